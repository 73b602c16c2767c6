"""Exchange with NumPy, DLPack, pickle, other processes and Dask."""

from pyth._core.declare import declare_lazily
from pyth._interop import dlpack, numpy_protocols, pickling, raw_copies, shared_memory  # type: ignore[attr-defined]

declare_lazily("pyth._interop.asarray", functions="asarray")
