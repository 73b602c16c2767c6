"""The optional libraries that pyth can use."""

from pyth.backends import cudnn

__all__ = ["cudnn"]
