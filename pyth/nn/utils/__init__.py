"""Tools for the parameters and inputs of networks."""

from pyth.nn.utils import rnn
