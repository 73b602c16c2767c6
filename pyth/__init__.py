"""Small, fast tensors with PyTorch's meanings, on a C core compatible with Torch7's TH."""

# Importing a family installs its methods and lists its functions.
import pyth._autograd.modes
import pyth._core.bulk
import pyth._core.capi
import pyth._core.constants
import pyth._core.construction
import pyth._core.counting
import pyth._core.dlpack
import pyth._core.extremes
import pyth._core.gathering
import pyth._core.gradients
import pyth._core.handles
import pyth._core.joining
import pyth._core.mapped
import pyth._core.masking
import pyth._core.memory
import pyth._core.numpy_protocols
import pyth._core.picking
import pyth._core.pickling
import pyth._core.products
import pyth._core.random_integers
import pyth._core.random_parameters
import pyth._core.rearranging
import pyth._core.reducing
import pyth._core.reshaping
import pyth._core.sampling
import pyth._core.scans
import pyth._core.sequences
import pyth._core.sharing
import pyth._core.sorting
import pyth._core.structure
import pyth._core.views
import pyth._files.api
import pyth._numbers
import pyth._paths
import pyth._pointwise
import pyth._quantized.api
import pyth.autograd
import pyth.backends.cudnn
import pyth.cuda
import pyth.extension
import pyth.ffi
import pyth.fft
import pyth.linalg
import pyth.return_types
import pyth.sparse
from pyth._absent import nn, optim  # noqa: F401
from pyth._core.dispatch import guard_public_names
from pyth._core.namespace import NAMES as _NAMES

__version__ = "0.1.0"

guard_public_names()
import pyth._composites  # noqa: E402  # these need no guard
import pyth._print_options  # noqa: E402

__all__ = sorted(name for name in _NAMES if not name.startswith("_"))
globals().update(_NAMES)
del pyth, guard_public_names
