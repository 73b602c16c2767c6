"""The optional libraries that pyth can use, and those that PyTorch programs ask about."""

from pyth.backends import cuda, cudnn, mkl, mkldnn, mps

__all__ = ["cuda", "cudnn", "mkl", "mkldnn", "mps"]
