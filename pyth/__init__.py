"""Small, fast tensors with PyTorch's meanings, on a C core compatible with Torch7's TH."""

# Importing a family installs its methods and lists its functions.
from pyth import _paths  # noqa: F401
from pyth._core import construction, namespace, reshaping, sampling, structure, views

__version__ = "0.1.0"
__all__ = sorted(namespace.NAMES)

globals().update(namespace.NAMES)
del construction, namespace, reshaping, sampling, structure, views
