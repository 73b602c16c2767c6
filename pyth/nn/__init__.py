"""Layers, losses and the other parts of neural networks."""

from pyth.nn import functional, init, utils
from pyth.nn.modules import *
from pyth.nn.parallel import DataParallel
from pyth.nn.parameter import Buffer, Parameter
