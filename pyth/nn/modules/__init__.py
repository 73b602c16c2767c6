"""The layers, in files that are named as in PyTorch, since programs import some by their path."""

from pyth.nn.modules import utils
from pyth.nn.modules.container import *
from pyth.nn.modules.flatten import *
from pyth.nn.modules.module import Module
from pyth.nn.modules.linear import *
from pyth.nn.modules.conv import *
from pyth.nn.modules.fold import *
