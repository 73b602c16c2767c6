"""The memory that a view covers, and pickling only that for another process."""

from __future__ import annotations

from typing import Any

import pyth


class Reduced:
    """Pickles as whatever the given `__reduce__` result rebuilds."""

    def __init__(self, *reduced: Any) -> None:
        self.reduced = reduced

    def __reduce__(self) -> tuple[Any, ...]:
        return self.reduced


def as_tensor(storage: pyth.Storage) -> pyth.Tensor:
    return pyth.empty(0, dtype=storage.dtype, device=storage.device).set_(storage)


def unbroadcast(tensor: pyth.Tensor) -> pyth.Tensor:
    """The tensor with each broadcast dimension cut to one slice."""
    return tensor[tuple(slice(None if stride else 1) for stride in tensor.stride())]


def storage_extent(tensor: pyth.Tensor) -> int:
    """How many elements lie from the tensor's first to its last."""
    spans = ((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    return 1 + sum(spans) if tensor.numel() else 0


def compact(tensor: pyth.Tensor) -> tuple[pyth.Tensor, tuple[int, ...]]:
    """The fewest elements that hold the tensor, and its strides in them. Only gaps force a copy."""
    elements = unbroadcast(tensor.detach())
    if storage_extent(elements) > elements.numel():
        elements = elements.clone()
    flat = elements.as_strided([storage_extent(elements)], [1])
    return flat, elements.expand(tensor.shape).stride()


def compact_bytes(tensor: pyth.Tensor) -> int:
    """The size of what `compact` gives."""
    return min(storage_extent(tensor), unbroadcast(tensor).numel()) * tensor.itemsize


def with_storage(
    reduced: Any, storage: object, stride: tuple[int, ...], offset: int = 0
) -> tuple[Any, ...]:
    """A tensor's `__reduce__` result, moved to another storage. Its class and attributes stay."""
    rebuild, (version, _, _, size, _, extras), *state = reduced
    return rebuild, (version, storage, offset, size, stride, extras), *state


def data_bytes(value: pyth.Tensor | pyth.Storage) -> int:
    if isinstance(value, pyth.Storage):
        return value.nbytes()
    return compact_bytes(value) if value.defined() else 0
