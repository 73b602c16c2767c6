"""PyTorch's storage classes, including those of dtypes that pyth lacks."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, cast

import pyth
from pyth._core.storage import checked_storage_view
from pyth._serialization.dtypes import DTYPES, DTypeInfo, as_size, dtype_info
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
STORAGE_CLASSES = {info: f"torch.{cls}Storage" for cls, info in reversed(_DTYPE_OF_CLASS.items())}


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
        if isinstance(name, str) and isinstance(storage, pyth.ByteStorage):
            return dtype_info(name), storage
    raise TypeError(f"expected a storage, got a {type(loaded).__name__}")


def storage_view(storage: pyth.Storage, info: DTypeInfo, offset: Any, count: Any) -> pyth.Storage:
    start, size = as_size(offset) * info.size, info.storage_numel(as_size(count))
    return cast("pyth.Storage", checked_storage_view(storage, start, size, info.storage_dtype))
