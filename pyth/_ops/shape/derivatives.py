"""The derivatives of views, reshaping and concatenation."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import pyth
from pyth import Tensor
from pyth._autograd.formulas import placed, same, to_complex, zeros
from pyth._autograd.views import through_view
from pyth._core.declare import derivative
from pyth._core.numerics import widened

Shape = tuple[int, ...]
Grads = list[Tensor | None]


def slicing_backward(method: str) -> Callable[..., Tensor]:
    view = getattr(Tensor, method)
    return lambda grad, shape, args, kwargs: placed(grad, shape, lambda t: view(t, *args, **kwargs))


def reshape_backward(grad: Tensor, shape: Shape) -> Tensor:
    return grad.reshape(shape)


def view_backward(grad: Tensor, shape: Shape, args: Any, kwargs: Any) -> Tensor:
    if isinstance(dtype := kwargs.get("dtype", args and args[0]), pyth.dtype):
        raise NotImplementedError(f"backward: view has no derivative when it is given {dtype}")
    return grad.reshape(shape)


def permute_backward(grad: Tensor, args: Any, kwargs: Any) -> Tensor:
    rank = grad.ndim
    if rank < 2:
        return grad
    order = args if len(args) > 1 else args[0] if args else kwargs["dims"]
    return grad.permute(sorted(range(rank), key=lambda d: operator.index(order[d]) % rank))


def unfold_backward(grad: Tensor, shape: Shape, dimension: int, size: int, step: int) -> Tensor:
    """Windows overlap, so add one at a time, or `step` offsets of all, whichever are fewer."""
    grad = widened(grad) if step < size else grad
    base = zeros(shape, grad)
    dim = operator.index(dimension) % len(shape) if shape else -1
    dim, block = (dim, 1) if grad.size(dim) * step < size else (-1, step)
    windows = base.unfold(dimension, size, step)
    for window, part in zip(windows.split(block, dim), grad.split(block, dim), strict=True):
        window.add_(part)
    return base


def materialize_grads(grad: Grads, shape: Shape, split: Callable[[Tensor], Any]) -> list[Tensor]:
    zero_parts = split(zeros((), next(part for part in grad if part is not None)).expand(shape))
    return [zero if part is None else part for part, zero in zip(grad, zero_parts, strict=True)]


def unbind_backward(grad: Grads, shape: Shape, dim: int) -> Tensor:
    return pyth.stack(materialize_grads(grad, shape, lambda base: base.unbind(dim)), dim)


def chunk_backward(grad: Grads, shape: Shape, chunks: int, dim: int) -> Tensor:
    return pyth.cat(materialize_grads(grad, shape, lambda base: base.chunk(chunks, dim)), dim)


def split_backward(grad: Grads, shape: Shape, dim: int, args: Any, kwargs: Any) -> Tensor:
    # The function and the method name this parameter differently.
    sizes = args[0] if args else kwargs.get("split_size", kwargs.get("split_size_or_sections"))
    return pyth.cat(materialize_grads(grad, shape, lambda base: base.split(sizes, dim)), dim)


def tensor_split_backward(grad: Grads, shape: Shape, dim: int, args: Any, kwargs: Any) -> Tensor:
    parts = materialize_grads(grad, shape, lambda base: base.tensor_split(*args, **kwargs))
    if sum(part.size(dim) for part in parts) == shape[dim]:
        return pyth.cat(parts, dim)
    base = zeros(shape, widened(parts[0]))  # indices that go back give parts that overlap
    for view, part in zip(base.tensor_split(*args, **kwargs), parts, strict=True):
        view.add_(part)
    return base


def cat_backward(grad: Tensor, tensors_shape: list[Shape], dim: int) -> list[Tensor]:
    # A tensor of shape (0,) is skipped, whatever the rank of the others.
    sizes = [0 if shape == (0,) else shape[dim] for shape in tensors_shape]
    parts = grad.split(sizes, dim if grad.ndim > 1 else 0)
    return [part.reshape(shape) for part, shape in zip(parts, tensors_shape, strict=True)]


def repeat_backward(grad: Tensor, shape: Shape) -> Tensor:
    if grad.numel() == 0:
        return zeros(shape, grad)
    dtype = pyth.float32 if grad.itemsize < 4 else None  # a partial sum may not fit 16 bits
    for d, size in enumerate(shape, grad.ndim - len(shape)):
        if grad.size(d) != size:
            sizes = tuple(grad.shape)
            grad = grad.reshape(*sizes[:d], -1, size, *sizes[d + 1 :]).sum(d, dtype=dtype)
    return grad


def roll_backward(grad: Tensor, shifts: Any, dims: Any) -> Tensor:
    is_sequence = hasattr(shifts, "__len__") and getattr(shifts, "ndim", 1) > 0
    return grad.roll([-operator.index(s) for s in (shifts if is_sequence else [shifts])], dims)


derivative("view", input=view_backward)
derivative("reshape", "flatten", "squeeze", "unsqueeze", input=reshape_backward)
derivative("view_as", "reshape_as", input=reshape_backward, other=None)
derivative("expand", input=same)
derivative("expand_as", input=same, other=None)
derivative("t", input=lambda grad: grad.t())
derivative("T", input=lambda grad: grad.T)
derivative("transpose", input=lambda grad, dim0, dim1: grad.transpose(dim0, dim1))
derivative("permute", input=permute_backward)
derivative("narrow", input=slicing_backward("narrow"))
derivative("select", input=slicing_backward("select"))
derivative("diagonal", input=slicing_backward("diagonal"))
derivative("unfold", input=unfold_backward)
derivative(
    "as_strided",
    input=lambda grad, input_geometry, result_geometry: through_view(
        grad, input_geometry, result_geometry
    ),
)
derivative("unbind", input=unbind_backward)
derivative("chunk", input=chunk_backward)
derivative("split", input=split_backward)
derivative("tensor_split", input=tensor_split_backward)
derivative("cat", tensors=cat_backward)
derivative("stack", tensors=lambda grad, dim: grad.unbind(dim))
derivative("repeat", input=repeat_backward)
derivative("flip", input=lambda grad, args, kwargs: grad.flip(*args, **kwargs))
derivative("roll", input=roll_backward)
derivative("type", input=same)
derivative("view_as_real", input=to_complex)
derivative("view_as_complex", input=lambda grad: pyth.view_as_real(grad))
