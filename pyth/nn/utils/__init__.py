"""Tools for the parameters and inputs of networks."""

from pyth.nn.utils.clip_grad import *
from pyth.nn.utils.convert_parameters import *
from pyth.nn.utils.reparametrization import *
