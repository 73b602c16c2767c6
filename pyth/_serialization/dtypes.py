"""The dtypes that files name, including those that pyth lacks, and their tensors and storages."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, NamedTuple, cast

import pyth
from pyth._core.dtypes import ALL_DTYPES
from pyth._core.storage import checked_storage_view
from pyth._interop.high_rank import strided_view
from pyth._serialization.limits import as_size
from pyth._serialization.objects import Record

# PyTorch's later dtypes, such as uint16, have no class. Their storages are saved as bytes.
_DTYPE_OF_CLASS = {
    **{"Byte": "uint8", "Char": "int8", "Short": "int16", "Int": "int32", "Long": "int64"},
    **{"Half": "float16", "Float": "float32", "Double": "float64"},
    **{name: name.lower() for name in ("Bool", "BFloat16", "QInt8", "QUInt8", "QInt32")},
    **{name: name.lower() for name in ("QUInt4x2", "QUInt2x4")},
    "ComplexFloat": "complex64",
    "ComplexDouble": "complex128",
    "Untyped": "uint8",
}
STORAGE_CLASSES = {name: f"torch.{cls}Storage" for cls, name in reversed(_DTYPE_OF_CLASS.items())}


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


_TORCH_ONLY = {"complex32": 4, "bcomplex32": 4, "qint32": 4, "bits16": 2}
_ONE_BYTE = re.compile(r"float[48]_\w+|bits\w+|qu?int\w+|u?int[1-7]")
DTYPES = {
    **{name: DTypeInfo(name, size) for name, size in _TORCH_ONLY.items()},
    **{dtype._name: DTypeInfo(dtype._name, dtype.itemsize, dtype) for dtype in ALL_DTYPES},
}


def dtype_info(name: str) -> DTypeInfo:
    if name not in DTYPES and not _ONE_BYTE.fullmatch(name):
        raise ValueError(f"the size of the dtype {name!r:.80} is unknown")
    return DTYPES.get(name, DTypeInfo(name, 1))


def is_unquantized_dtype(name: str) -> bool:
    """Whether PyTorch can make a tensor of it from nothing but bytes, as it cannot if quantized."""
    return (name in DTYPES or bool(_ONE_BYTE.fullmatch(name))) and not name.startswith("q")


def make_tensor(info: DTypeInfo, storage: pyth.Storage, offset: Any, size: Any, stride: Any) -> Any:
    """A pyth tensor, or else a record whose last dimension is bytes."""
    sizes, strides = list(map(as_size, size)), list(map(as_size, stride))
    if info.dtype:
        return strided_view(storage, as_size(offset), sizes, strides)
    byte_strides = [*(step * info.size for step in strides), 1]
    raw = strided_view(storage, as_size(offset) * info.size, [*sizes, info.size], byte_strides)
    return Record("tensor", {"dtype": info.name, "bytes": raw})


def make_contiguous(
    info: DTypeInfo, storage: pyth.Storage, sizes: list[int], fortran_order: bool = False
) -> Any:
    strides, step = [], 1
    for size in sizes if fortran_order else reversed(sizes):
        strides.append(step)
        step *= max(size, 1)
    return make_tensor(info, storage, 0, sizes, strides if fortran_order else reversed(strides))


@lru_cache(maxsize=64)
def storage_class_info(name: str | None) -> DTypeInfo:
    """For `torch.FloatStorage` and its like."""
    match = re.fullmatch(r"torch\.(?:cuda\.|storage\.)?_?(\w+)Storage", name or "")
    if not match or match[1] not in _DTYPE_OF_CLASS:
        raise ValueError(f"{name!r:.80} is no storage class that pyth knows")
    return dtype_info(_DTYPE_OF_CLASS[match[1]])


def wrap_storage(info: DTypeInfo, storage: pyth.Storage) -> pyth.Storage | Record:
    """A storage of a dtype that pyth lacks loads as a record."""
    return storage if info.dtype else Record("storage", {"dtype": info.name, "bytes": storage})


def unwrap_storage(loaded: Any) -> tuple[DTypeInfo, pyth.Storage]:
    if isinstance(loaded, pyth.Storage):
        return DTYPES[loaded.dtype._name], loaded
    if isinstance(loaded, Record) and loaded.name == "storage":
        name, storage = loaded.fields["dtype"], loaded.fields["bytes"]
        info = dtype_info(name) if isinstance(name, str) else None
        if info and not info.dtype and isinstance(storage, pyth.ByteStorage):
            return info, storage
    raise TypeError(f"expected a storage, got a {type(loaded).__name__}")


def storage_view(storage: pyth.Storage, info: DTypeInfo, offset: Any, count: Any) -> pyth.Storage:
    start, size = as_size(offset) * info.size, info.storage_numel(as_size(count))
    return cast("pyth.Storage", checked_storage_view(storage, start, size, info.storage_dtype))
