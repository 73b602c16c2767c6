"""The dtypes that files name, including those that pyth lacks, and making tensors of them."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import pyth
from pyth._core.dtypes import ALL_DTYPES
from pyth._interop.high_rank import strided_view
from pyth._serialization.objects import Record


class DTypeInfo(NamedTuple):
    name: str
    size: int
    dtype: pyth.dtype | None = None  # None where pyth lacks the type, whose data is then bytes

    @property
    def storage_dtype(self) -> pyth.dtype:
        return self.dtype or pyth.uint8

    def storage_numel(self, count: int) -> int:
        """How many elements of `storage_dtype` hold `count` of these."""
        return count * self.size // self.storage_dtype.itemsize

    @property
    def swap_width(self) -> int:
        return self.size // 2 if "complex" in self.name else self.size


NUMPY_ONLY = {"complex64": 8, "complex128": 16, "uint16": 2, "uint32": 4, "uint64": 8}
_TORCH_ONLY = {"complex32": 4, "bcomplex32": 4, "qint32": 4, "bits16": 2}
_ONE_BYTE = re.compile(r"float[48]_\w+|bits\w+|qu?int\w+|u?int[1-7]")
DTYPES = {
    **{name: DTypeInfo(name, size) for name, size in (NUMPY_ONLY | _TORCH_ONLY).items()},
    **{dtype._name: DTypeInfo(dtype._name, dtype.itemsize, dtype) for dtype in ALL_DTYPES},
}


def dtype_info(name: str) -> DTypeInfo:
    if name not in DTYPES and not _ONE_BYTE.fullmatch(name):
        raise ValueError(f"the size of the dtype {name!r:.80} is unknown")
    return DTYPES.get(name, DTypeInfo(name, 1))


def is_unquantized_dtype(name: str) -> bool:
    """Whether PyTorch can make a tensor of it from nothing but bytes, as it cannot if quantized."""
    return (name in DTYPES or bool(_ONE_BYTE.fullmatch(name))) and not name.startswith("q")


def as_size(value: Any) -> int:
    """Check a size, a stride or an offset that comes from a file."""
    if type(value) is not int or not 0 <= value < 2**63:
        shown = value if type(value) is int and value.bit_length() < 99 else type(value).__name__
        raise ValueError(f"expected a size, a stride or an offset, got {shown}")
    return value


def make_tensor(info: DTypeInfo, storage: pyth.Storage, offset: Any, size: Any, stride: Any) -> Any:
    """A pyth tensor, or else a NumPy array, or else a record whose last dimension is bytes."""
    sizes, strides = list(map(as_size, size)), list(map(as_size, stride))
    if info.dtype:
        return strided_view(storage, as_size(offset), sizes, strides)
    byte_strides = [*(step * info.size for step in strides), 1]
    raw = strided_view(storage, as_size(offset) * info.size, [*sizes, info.size], byte_strides)
    if info.name in NUMPY_ONLY:
        return raw.numpy().view(info.name)[..., 0]
    return Record("tensor", {"dtype": info.name, "bytes": raw})


def make_contiguous(
    info: DTypeInfo, storage: pyth.Storage, sizes: list[int], fortran_order: bool = False
) -> Any:
    strides, step = [], 1
    for size in sizes if fortran_order else reversed(sizes):
        strides.append(step)
        step *= max(size, 1)
    return make_tensor(info, storage, 0, sizes, strides if fortran_order else reversed(strides))
