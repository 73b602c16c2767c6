"""Layers, losses and the other parts of neural networks."""

from pyth.nn import functional
from pyth.nn.modules import *
