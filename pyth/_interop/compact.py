"""A view's own elements, apart from the rest of its storage, for sending to another process."""

from __future__ import annotations

from typing import Any

import pyth


def without_repeats(tensor: pyth.Tensor) -> pyth.Tensor:
    """The tensor with each broadcast dimension cut to one slice."""
    return tensor[tuple(slice(None if stride else 1) for stride in tensor.stride())]


def reach(tensor: pyth.Tensor) -> int:
    """How many elements lie from the tensor's first to its last."""
    spans = ((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    return 1 + sum(spans) if tensor.numel() else 0


def compact(tensor: pyth.Tensor) -> tuple[pyth.Tensor, tuple[int, ...]]:
    """The fewest elements that hold the tensor, and its strides in them. Only gaps force a copy."""
    held = without_repeats(tensor.detach())
    if reach(held) > held.numel():
        held = held.clone()
    return held.as_strided([reach(held)], [1]), held.expand(tensor.shape).stride()


def compact_bytes(tensor: pyth.Tensor) -> int:
    """The size of what `compact` gives."""
    return min(reach(tensor), without_repeats(tensor).numel()) * tensor.itemsize


def on_storage(
    reduced: Any, storage: object, stride: tuple[int, ...], offset: int = 0
) -> tuple[Any, ...]:
    """A tensor's `__reduce__` result, moved to another storage. Its class and attributes stay."""
    rebuild, (version, _, _, size, _, extras), *state = reduced
    return rebuild, (version, storage, offset, size, stride, extras), *state
