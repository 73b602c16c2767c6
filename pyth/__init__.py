"""Small, fast tensors with PyTorch's meanings, on a C core compatible with Torch7's TH."""

# Importing a family installs its methods and lists its functions.
import pyth._autograd.grad_mode
import pyth._interop.raw_copies
import pyth._core.capi
import pyth._ops.creation.constants
import pyth._ops.creation.from_data
import pyth._ops.sorting.unique_histogram
import pyth._interop.dlpack
import pyth._ops.reduction.min_max
import pyth._ops.indexing.gather_scatter
import pyth._autograd.attributes
import pyth._ops.shape.handles
import pyth._ops.shape.cat
import pyth._ops.creation.from_file
import pyth._ops.indexing.masked
import pyth._ops.copy.pin_memory
import pyth._interop.numpy_protocols
import pyth._ops.indexing.advanced
import pyth._interop.pickling
import pyth._ops.linalg.matmul
import pyth._ops.random.integers
import pyth._ops.random.distributions
import pyth._ops.shape.flip_roll_repeat
import pyth._ops.reduction.reduce
import pyth._ops.shape.reshape
import pyth._ops.random.sampling
import pyth._ops.reduction.scans
import pyth._ops.creation.ranges
import pyth._interop.shared_memory
import pyth._ops.sorting.sort
import pyth._ops.shape.metadata
import pyth._ops.shape.views
import pyth._serialization.api
import pyth._core.type_info
import pyth._core.paths
import pyth._ops.pointwise.table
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
import pyth._printing.api  # noqa: E402

__all__ = sorted(name for name in _NAMES if not name.startswith("_"))
globals().update(_NAMES)
del pyth, guard_public_names
