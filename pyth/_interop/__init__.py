"""Exchange with NumPy, DLPack, pickle, other processes and Dask."""

from pyth._core.declare import declare_lazily
from pyth._interop import numpy_protocols, pickling, shared_memory  # type: ignore[attr-defined]

declare_lazily(
    "pyth._interop.dlpack",
    functions="from_dlpack to_dlpack",
    methods="__dlpack__ __dlpack_device__",
)
declare_lazily(
    "pyth._interop.raw_copies",
    functions="tensor_of_data",
    methods="copy_data copy_from_array copy_to_array",
)
declare_lazily("pyth._interop.asarray", functions="asarray")
