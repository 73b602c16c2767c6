"""The files of `layers` as a second package, in which their classes are PyTorch's modules."""

import torch as library

from pyth.torch7 import layers

__path__ = layers.__path__
__all__ = ["library"]
