"""Views, joins and rearrangements."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import pyth
from pyth import Tensor
from pyth._autograd.formulas import (
    placed,
    same,
    zeros,
)
from pyth._autograd.views import through_view
from pyth._core.declare import derivative
from pyth._core.numerics import widened

Sizes = tuple[int, ...]


def through(method: str) -> Callable[..., Tensor]:
    view = getattr(Tensor, method)
    return lambda grad, shape, args, kwargs: placed(grad, shape, lambda t: view(t, *args, **kwargs))


def reshaped(grad: Tensor, shape: Sizes) -> Tensor:
    return grad.reshape(shape)


def of_view(grad: Tensor, shape: Sizes, args: Any, kwargs: Any) -> Tensor:
    if isinstance(dtype := kwargs.get("dtype", args and args[0]), pyth.dtype):
        raise NotImplementedError(f"backward: view has no derivative when it is given {dtype}")
    return grad.reshape(shape)


def of_permutation(grad: Tensor, args: Any, kwargs: Any) -> Tensor:
    rank = grad.ndim
    if rank < 2:
        return grad
    order = args if len(args) > 1 else args[0] if args else kwargs["dims"]
    return grad.permute(sorted(range(rank), key=lambda d: operator.index(order[d]) % rank))


def of_windows(grad: Tensor, shape: Sizes, dimension: int, size: int, step: int) -> Tensor:
    """Windows overlap, but no one window does, nor one position in them all."""
    grad = widened(grad) if step < size else grad
    whole = zeros(shape, grad)
    along = operator.index(dimension) % len(shape) if shape else -1
    along = along if grad.size(along) < size else -1
    windows = whole.unfold(dimension, size, step)
    for window, part in zip(windows.unbind(along), grad.unbind(along), strict=True):
        window.add_(part)
    return whole


def of_parts(grad: list[Tensor | None], shape: Sizes, cut: Callable[[Tensor], Any]) -> list[Tensor]:
    blanks = cut(zeros((), next(part for part in grad if part is not None)).expand(shape))
    return [blank if part is None else part for part, blank in zip(grad, blanks, strict=True)]


def of_split(grad: list[Tensor | None], shape: Sizes, dim: int, args: Any, kwargs: Any) -> Tensor:
    # The function and the method name this parameter differently.
    sizes = args[0] if args else kwargs.get("split_size", kwargs.get("split_size_or_sections"))
    return pyth.cat(of_parts(grad, shape, lambda whole: whole.split(sizes, dim)), dim)


def of_joined(grad: Tensor, tensors_shape: list[Sizes], dim: int) -> list[Tensor]:
    # A tensor of size (0,) is passed over, whatever the rank of the others.
    sizes = [0 if shape == (0,) else shape[dim] for shape in tensors_shape]
    parts = grad.split(sizes, dim if grad.ndim > 1 else 0)
    return [part.reshape(shape) for part, shape in zip(parts, tensors_shape, strict=True)]


def of_repeated(grad: Tensor, shape: Sizes) -> Tensor:
    if grad.numel() == 0:
        return zeros(shape, grad)
    dtype = pyth.float32 if grad.itemsize == 2 else None  # a partial sum may not fit 16 bits
    for d, size in enumerate(shape, grad.ndim - len(shape)):
        if grad.size(d) != size:
            sizes = tuple(grad.shape)
            grad = grad.reshape(*sizes[:d], -1, size, *sizes[d + 1 :]).sum(d, dtype=dtype)
    return grad


def of_rolled(grad: Tensor, shifts: Any, dims: Any) -> Tensor:
    is_sequence = hasattr(shifts, "__len__") and getattr(shifts, "ndim", 1) > 0
    return grad.roll([-operator.index(s) for s in (shifts if is_sequence else [shifts])], dims)


derivative("view", input=of_view)
derivative("reshape", "flatten", "squeeze", "unsqueeze", input=reshaped)
derivative("view_as", "reshape_as", input=reshaped, other=None)
derivative("expand", input=same)
derivative("expand_as", input=same, other=None)
derivative("t", input=lambda grad: grad.t())
derivative("T", input=lambda grad: grad.T)
derivative("transpose", input=lambda grad, dim0, dim1: grad.transpose(dim0, dim1))
derivative("permute", input=of_permutation)
derivative("narrow", input=through("narrow"))
derivative("select", input=through("select"))
derivative("diagonal", input=through("diagonal"))
derivative("unfold", input=of_windows)
derivative(
    "as_strided",
    input=lambda grad, input_geometry, result_geometry: through_view(
        grad, input_geometry, result_geometry
    ),
)
derivative(
    "unbind",
    input=lambda grad, shape, dim: pyth.stack(of_parts(grad, shape, lambda t: t.unbind(dim)), dim),
)
derivative(
    "chunk",
    input=lambda grad, shape, chunks, dim: pyth.cat(
        of_parts(grad, shape, lambda whole: whole.chunk(chunks, dim)), dim
    ),
)
derivative("split", input=of_split)
derivative("cat", "concat", tensors=of_joined)
derivative("stack", tensors=lambda grad, dim: grad.unbind(dim))
derivative("repeat", input=of_repeated)
derivative("flip", input=lambda grad, args, kwargs: grad.flip(*args, **kwargs))
derivative("roll", input=of_rolled)
derivative("type", input=same)
