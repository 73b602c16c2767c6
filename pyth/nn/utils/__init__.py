"""Tools for the parameters and inputs of networks."""

from pyth.nn.utils import rnn
from pyth.nn.utils.clip_grad import *
from pyth.nn.utils.convert_parameters import *
from pyth.nn.utils.spectral_norm import remove_spectral_norm as remove_spectral_norm
from pyth.nn.utils.spectral_norm import spectral_norm as spectral_norm
from pyth.nn.utils.weight_norm import remove_weight_norm as remove_weight_norm
from pyth.nn.utils.weight_norm import weight_norm as weight_norm
