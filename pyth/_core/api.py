"""Everything that the core adds to the `pyth` namespace. Importing a module installs its methods."""

from pyth._core import sampling  # noqa: F401
from pyth._core.buffers import from_numpy, frombuffer
from pyth._core.construction import as_tensor, tensor
from pyth._core.copying import clone
from pyth._core.dtypes import ALL_DTYPES as _ALL_DTYPES
from pyth._core.dtypes import dtype
from pyth._core.generator import (
    Generator,
    default_generator,
    get_rng_state,
    initial_seed,
    manual_seed,
    seed,
    set_rng_state,
)
from pyth._core.options import (
    Size,
    channels_last,
    channels_last_3d,
    contiguous_format,
    device,
    layout,
    memory_format,
    preserve_format,
    strided,
)
from pyth._core.reshaping import flatten, reshape
from pyth._core.runtime import get_instruction_set, get_num_threads, set_num_threads
from pyth._core.storage import STORAGE_CLASSES as _STORAGE_CLASSES
from pyth._core.storage import Storage
from pyth._core.structure import is_floating_point, is_storage, is_tensor, numel
from pyth._core.tensor import TENSOR_CLASSES as _TENSOR_CLASSES
from pyth._core.tensor import Tensor
from pyth._core.views import (
    as_strided,
    chunk,
    diagonal,
    narrow,
    permute,
    select,
    split,
    squeeze,
    t,
    transpose,
    unbind,
    unsqueeze,
)

_names = globals()
_names.update({cls.__name__: cls for cls in _STORAGE_CLASSES + _TENSOR_CLASSES})
_names.update({element._name: element for element in _ALL_DTYPES})
# PyTorch's short names. It has none for the one-byte types.
_names.update({e._legacy_name.lower(): e for e in _ALL_DTYPES if e.itemsize > 1})

del sampling
__all__ = [name for name in _names if not name.startswith("_")]
