"""Tools for the parameters and inputs of networks."""

from pyth.nn.utils import rnn
from pyth.nn.utils.clip_grad import *
from pyth.nn.utils.convert_parameters import *
from pyth.nn.utils.spectral_norm import remove_spectral_norm, spectral_norm
from pyth.nn.utils.weight_norm import remove_weight_norm, weight_norm
