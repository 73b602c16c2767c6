"""PyTorch's storages and tensors, including those of element types that pyth lacks."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, NamedTuple, cast

import pyth
from pyth._core.dtypes import ALL_DTYPES
from pyth._core.storage import checked_window
from pyth._serialization.objects import Record
from pyth._serialization.source import as_tensor


class Element(NamedTuple):
    name: str
    size: int
    dtype: pyth.dtype | None = None  # None where pyth lacks the type, whose data is then bytes

    @property
    def carrier(self) -> pyth.dtype:
        return self.dtype or pyth.uint8

    def carried(self, count: int) -> int:
        """How many of the carrier's elements hold `count` of these."""
        return count * self.size // self.carrier.itemsize

    @property
    def swap_width(self) -> int:
        return self.size // 2 if "complex" in self.name else self.size


IN_NUMPY = {"complex64": 8, "complex128": 16, "uint16": 2, "uint32": 4, "uint64": 8}
_NOWHERE = {"complex32": 4, "bcomplex32": 4, "qint32": 4, "bits16": 2}
_ONE_BYTE = re.compile(r"float[48]_\w+|bits\w+|qu?int\w+|u?int[1-7]")
ELEMENTS = {
    **{name: Element(name, size) for name, size in (IN_NUMPY | _NOWHERE).items()},
    **{dtype._name: Element(dtype._name, dtype.itemsize, dtype) for dtype in ALL_DTYPES},
}
_STORED = {
    **{dtype._legacy_name: dtype._name for dtype in ALL_DTYPES},
    **{name: name.lower() for name in ("QInt8", "QUInt8", "QInt32", "QUInt4x2", "QUInt2x4")},
    "ComplexFloat": "complex64",
    "ComplexDouble": "complex128",
    "Untyped": "uint8",
}
STORAGE_CLASSES = {element: f"torch.{cls}Storage" for cls, element in reversed(_STORED.items())}


def element_named(name: str) -> Element:
    if name not in ELEMENTS and not _ONE_BYTE.fullmatch(name):
        raise ValueError(f"the size of the element type {name!r:.80} is unknown")
    return ELEMENTS.get(name, Element(name, 1))


def is_plain_type(name: str) -> bool:
    """Whether PyTorch can make a tensor of it from nothing but bytes, as it cannot if quantized."""
    return (name in ELEMENTS or bool(_ONE_BYTE.fullmatch(name))) and not name.startswith("q")


@lru_cache(maxsize=64)
def element_of_class(name: str | None) -> Element:
    """For `torch.FloatStorage` and its like."""
    match = re.fullmatch(r"torch\.(?:cuda\.|storage\.)?_?(\w+)Storage", name or "")
    if not match or match[1] not in _STORED:
        raise ValueError(f"{name!r:.80} is no storage class that pyth knows")
    return element_named(_STORED[match[1]])


def whole(value: Any) -> int:
    if type(value) is not int or not 0 <= value < 2**63:
        shown = value if type(value) is int and value.bit_length() < 99 else type(value).__name__
        raise ValueError(f"expected a size, a stride or an offset, got {shown}")
    return value


def as_loaded(element: Element, storage: pyth.Storage) -> pyth.Storage | Record:
    return (
        storage if element.dtype else Record("storage", {"dtype": element.name, "bytes": storage})
    )


def unwrapped(loaded: Any) -> tuple[Element, pyth.Storage]:
    if isinstance(loaded, pyth.Storage):
        return ELEMENTS[loaded.dtype._name], loaded
    if isinstance(loaded, Record) and loaded.name == "storage":
        name, storage = loaded.fields["dtype"], loaded.fields["bytes"]
        if isinstance(name, str) and isinstance(storage, pyth.ByteStorage):
            return element_named(name), storage
    raise TypeError(f"expected a storage, got a {type(loaded).__name__}")


def part_of(storage: pyth.Storage, element: Element, offset: Any, count: Any) -> pyth.Storage:
    start, size = whole(offset) * element.size, element.carried(whole(count))
    return cast("pyth.Storage", checked_window(storage, start, size, element.carrier))


def make_tensor(
    element: Element, storage: pyth.Storage, offset: Any, size: Any, stride: Any
) -> Any:
    """A pyth tensor, or else a NumPy array, or else a record whose last dimension is bytes."""
    sizes, strides = list(map(whole, size)), list(map(whole, stride))
    if element.dtype:
        return as_tensor(storage).as_strided(sizes, strides, whole(offset))
    cells = as_tensor(storage).as_strided(
        [*sizes, element.size],
        [*(step * element.size for step in strides), 1],
        whole(offset) * element.size,
    )
    if element.name in IN_NUMPY:
        return cells.numpy().view(element.name)[..., 0]
    return Record("tensor", {"dtype": element.name, "bytes": cells})


def make_packed(
    element: Element, storage: pyth.Storage, sizes: list[int], by_columns: bool = False
) -> Any:
    strides, step = [], 1
    for size in sizes if by_columns else reversed(sizes):
        strides.append(step)
        step *= max(size, 1)
    return make_tensor(element, storage, 0, sizes, strides if by_columns else reversed(strides))
