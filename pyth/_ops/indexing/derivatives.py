"""Reading and writing by keys, indices and masks."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import pyth
from pyth import Tensor, where
from pyth._autograd.formulas import (
    placed,
    same,
    scaled,
    zeros,
)
from pyth._core.declare import derivative, operation
from pyth._ops.indexing.advanced import write_advanced

Sizes = tuple[int, ...]
SLICING = (int, slice, type(None), type(Ellipsis))
MASK_TYPES = (pyth.bool, pyth.uint8)


@operation(module=None)
def index_backward(input: Tensor, shape: Sizes, key: Any) -> Tensor:
    """Zeros, with each element of `input` added where `key` would read it from."""
    whole = zeros(shape, input)
    write_advanced(whole, key, input, True)
    return whole


def of_item(grad: Tensor, shape: Sizes, key: Any) -> Any:
    parts = key if isinstance(key, tuple) else [key]
    if all(type(part) in SLICING or is_position(part) for part in parts):
        return placed(grad, shape, lambda whole: whole[key])
    return index_backward(grad, shape, key)


def is_position(part: Any) -> bool:
    return isinstance(part, Tensor) and part.ndim == 0 and not is_mask(part)


def is_mask(part: Any) -> bool:
    return isinstance(part, Tensor) and part.dtype in MASK_TYPES


def of_taken(grad: Tensor, shape: Sizes, index: Tensor) -> Tensor:
    whole = zeros((math.prod(shape),), grad)
    return whole.index_put_([index.flatten().long()], grad.flatten(), True).view(shape)


def of_selected_slices(grad: Tensor, shape: Sizes, dim: int, index: Tensor) -> Tensor:
    return zeros(shape, grad).index_add_(dim, index, grad)


def of_gathered(grad: Tensor, shape: Sizes, dim: int, index: Tensor) -> Tensor:
    return zeros(shape, grad).scatter_add_(dim, index, grad)


def cleared(grad: Tensor, key: Any) -> Tensor:
    rest = grad.clone(memory_format=pyth.contiguous_format)
    rest[key] = 0
    return rest


def of_assigned(grad: Tensor, key: Any) -> Tensor:
    parts = key if isinstance(key, tuple) else [key]
    if all(type(part) in SLICING or is_position(part) or is_mask(part) for part in parts):
        return grad[key]

    def written_and_read(whole: Tensor, numbers: Tensor) -> Tensor:
        whole[key] = numbers
        return whole[key]

    return last_writes(grad[key], grad.shape, written_and_read)


def last_writes(picked: Tensor, shape: Sizes, read_back: Callable[..., Tensor]) -> Tensor:
    """Zero the gradient of each value that a later one for the same position overwrote.

    `read_back` writes numbers into a tensor of `shape` as the values were, and reads them again.
    """
    if picked.is_cuda:  # where any of them may win
        return picked
    dtype = pyth.int32 if picked.numel() < 2**31 else pyth.int64
    numbers = pyth.arange(picked.numel(), dtype=dtype).view(picked.shape)
    return where(read_back(pyth.empty(shape, dtype=dtype), numbers) == numbers, picked, 0)


def as_key(indices: Any) -> tuple[Any, ...]:
    return tuple(slice(None) if index is None else index for index in indices)


def of_scattered_into(grad: Tensor, dim: int, index: Tensor, reduce: str | None) -> Tensor:
    require_plain(reduce)
    return grad if reduce else grad.scatter(dim, index, 0)


def of_scattered(grad: Tensor, dim: int, index: Tensor, src_shape: Sizes, reduce: Any) -> Tensor:
    """The source may be larger than the index, which reads only its first corner."""
    require_plain(reduce)
    if index.numel() == 0:
        return zeros(src_shape, grad)
    picked = grad.gather(dim, index)
    if not reduce:
        picked = last_writes(
            picked,
            grad.shape,
            lambda whole, src: whole.scatter_(dim, index, src).gather(dim, index),
        )
    if not src_shape or picked.shape == src_shape:
        return picked
    corner = tuple(map(slice, picked.shape or (1,)))
    return placed(picked, src_shape, lambda whole: whole[corner])


def require_plain(reduce: str | None) -> None:
    if reduce not in (None, "add"):
        raise NotImplementedError(f"backward: scatter has no derivative with reduce={reduce!r}")


def of_slices(grad: Tensor, dim: int, index: Tensor, source_shape: Sizes) -> Tensor:
    return (grad if grad.ndim else grad[None]).index_select(dim, index).reshape(source_shape)


def of_copied(grad: Tensor, dim: int, index: Tensor, source_shape: Sizes) -> Tensor:
    if grad.is_cuda:  # which has no advanced indexing, and where any slice may win
        return of_slices(grad, dim, index, source_shape)
    grad = grad if grad.ndim else grad[None]
    key = (*[slice(None)] * (dim % grad.ndim), index.flatten())
    return of_assigned(grad, key).reshape(source_shape)


def of_filling(grad: Tensor, dim: int, index: Tensor) -> Tensor:
    """A slice that is named twice is filled once."""
    filled = pyth.zeros_like(grad, dtype=pyth.bool).index_fill_(dim, index, True)
    return where(filled, grad, 0)


def of_selected(grad: Tensor, shape: Sizes, mask: Tensor) -> Tensor:
    return zeros(shape, grad).masked_scatter(mask, grad)


def of_masked_source(grad: Tensor, mask: Tensor, source_shape: Sizes) -> Tensor:
    used = grad.masked_select(mask)
    unused = zeros((math.prod(source_shape) - len(used),), grad)
    return pyth.cat([used, unused]).view(source_shape)


def of_diag(grad: Tensor, shape: Sizes, diagonal: int) -> Tensor:
    if len(shape) == 1:
        return grad.diagonal(diagonal)
    return placed(grad, shape, lambda whole: whole.diagonal(diagonal))


derivative("__getitem__", input=of_item)
derivative("index_backward", input=lambda grad, key: grad[key])
derivative("__setitem__", input=cleared, value=of_assigned)
derivative(
    "index_put",
    input=lambda grad, indices, accumulate: grad if accumulate else cleared(grad, as_key(indices)),
    values=lambda grad, indices, accumulate: (
        grad[as_key(indices)] if accumulate else of_assigned(grad, as_key(indices))
    ),
)
derivative("take", input=of_taken)
derivative("index_select", input=of_selected_slices)
derivative("gather", input=of_gathered)
derivative("scatter", input=of_scattered_into, src=of_scattered)
derivative(
    "scatter_add",
    input=same,
    src=lambda grad, dim, index, src_shape: of_scattered(grad, dim, index, src_shape, "add"),
)
derivative(
    "index_add",
    input=same,
    source=lambda grad, dim, index, source_shape, alpha: scaled(
        of_slices(grad, dim, index, source_shape), alpha
    ),
)
derivative(
    "index_copy", input=lambda grad, dim, index: grad.index_fill(dim, index, 0), source=of_copied
)
derivative(
    "index_fill", input=lambda grad, dim, index: grad.index_fill(dim, index, 0), value=of_filling
)
derivative("masked_select", input=of_selected)
derivative(
    "masked_fill",
    input=lambda grad, mask: grad.masked_fill(mask, 0),
    value=lambda grad, mask: where(mask, grad, 0),
)
derivative(
    "masked_scatter", input=lambda grad, mask: grad.masked_fill(mask, 0), source=of_masked_source
)
derivative("tril", input=lambda grad, diagonal: grad.tril(diagonal))
derivative("triu", input=lambda grad, diagonal: grad.triu(diagonal))
derivative("diag", input=of_diag)
derivative("trace", input=lambda grad, shape: placed(grad, shape, Tensor.diagonal))
