"""Small, fast tensors with PyTorch's meanings, on a C core compatible with Torch7's TH."""

from pyth._core.api import *  # noqa: F403
from pyth._paths import get_include as get_include
from pyth._paths import get_library as get_library

__version__ = "0.1.0"
