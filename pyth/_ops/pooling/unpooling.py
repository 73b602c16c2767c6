"""Puts the results of max pooling back where they came from."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pyth
from pyth._core.arguments import require_tensor
from pyth._core.declare import functional
from pyth._ops.pooling.kernels import per_dim, unpool

if TYPE_CHECKING:
    from collections.abc import Sequence

    from pyth import Tensor
    from pyth._ops.pooling.sizes import Ints

__all__ = ["max_unpool1d", "max_unpool2d", "max_unpool3d"]


def unpooled(
    input: Tensor,
    indices: Tensor,
    dims: int,
    kernel_size: Ints,
    stride: Ints | None,
    padding: Ints,
    output_size: Sequence[int] | None,
) -> Tensor:
    shape = tuple(require_tensor(input, "max_unpool", "input").shape)
    if require_tensor(indices, "max_unpool", "indices").dtype is not pyth.int64:
        raise TypeError(f"indices must be pyth.int64, got {indices.dtype}")
    if len(shape) - dims not in (1, 2) or 0 in shape[1:]:
        raise ValueError(
            f"expected {dims + 1} dimensions, or {dims + 2} with a batch, and elements in all "
            f"but the first; got shape {shape}"
        )
    kernels = per_dim(kernel_size, dims, 1, "kernel_size")
    strides = kernels if stride is None else per_dim(stride, dims, 1, "stride")
    axes = zip(shape[-dims:], kernels, strides, per_dim(padding, dims, 0, "padding"), strict=True)
    sizes = [(count - 1) * step + kernel - 2 * pad for count, kernel, step, pad in axes]
    if output_size is not None:
        if len(output_size) not in (dims, dims + 2):
            raise ValueError(f"output_size must have {dims} or {dims + 2} sizes, got {output_size}")
        wanted = list(output_size[-dims:])
        if any(abs(a - b) >= step for a, b, step in zip(wanted, sizes, strides, strict=True)):
            raise ValueError(
                f"output_size {tuple(wanted)} must be less than a stride, {strides}, "
                f"from {tuple(sizes)}"
            )
        sizes = wanted
    return unpool(input, indices, (*shape[:-dims], *sizes), dims, False)


@functional
def max_unpool1d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Return zeros, with `input` at the `indices` that `max_pool1d` gave."""
    return unpooled(input, indices, 1, kernel_size, stride, padding, output_size)


@functional
def max_unpool2d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Return zeros, with `input` at the `indices` that `max_pool2d` gave."""
    return unpooled(input, indices, 2, kernel_size, stride, padding, output_size)


@functional
def max_unpool3d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Return zeros, with `input` at the `indices` that `max_pool3d` gave."""
    return unpooled(input, indices, 3, kernel_size, stride, padding, output_size)
