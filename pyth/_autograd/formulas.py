"""Parts of derivatives that several families use."""

from __future__ import annotations

from _operator import index  # `operator` would add to the time that `import pyth` takes

import pyth

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from pyth import Tensor

    Sizes = tuple[int, ...]

WIDE_BLOCK = 1 << 16  # elements


def same(grad: Tensor) -> Tensor:
    return grad


def flat(grad: Tensor) -> Tensor:
    return pyth.zeros_like(grad)


def scaled(grad: Tensor, factor: Any) -> Tensor:
    return grad if factor == 1 else grad * factor


def zeros(shape: Sequence[int], like: Tensor) -> Tensor:
    if like.is_cuda:
        return pyth.zeros(shape, dtype=like.dtype, device=like.device)
    return pyth.zeros(shape, dtype=like.dtype)  # much quicker without the keyword


def placed(grad: Tensor, shape: Sizes, view: Callable[[Tensor], Tensor]) -> Tensor:
    """Zeros, with the gradient in the elements of a view that has each at most once."""
    whole = zeros(shape, grad)
    view(whole).copy_(grad)
    return whole


def in_float32(formula: Callable[..., Tensor], grad: Tensor, *operands: Any) -> Tensor:
    """A pointwise formula of 16-bit floats, whose wide temporaries are no larger than a block."""

    def widened(*values: Any) -> Tensor:
        return formula(
            *(v.float() if isinstance(v, pyth.Tensor) and v.itemsize < 4 else v for v in values)
        )

    if grad.numel() <= WIDE_BLOCK or grad.is_cuda or pyth.is_grad_enabled():
        return widened(grad, *operands)
    shape, dim = grad.shape, grad.shape.index(max(grad.shape))
    step = max(WIDE_BLOCK * shape[dim] // grad.numel(), 1)
    whole = pyth.empty(shape, dtype=pyth.float32)  # since its elements may yet be summed
    for start in range(0, shape[dim], step):
        block = (slice(None),) * dim + (slice(start, start + step),)
        whole[block] = widened(
            *(v.expand(shape)[block] if getattr(v, "ndim", 0) else v for v in (grad, *operands))
        )
    return whole


def maximum_backward(grad: Tensor, ours: Any, theirs: Any) -> Tensor:
    """A tie splits the gradient."""
    return pyth.where(pyth.eq(ours, theirs), grad / 2, grad).masked_fill(pyth.lt(ours, theirs), 0)


def dims_of(dim: Any, rank: int) -> list[int]:
    if rank == 0:
        return []
    if isinstance(dim, (tuple, list)):
        return sorted(index(d) % rank for d in dim) or list(range(rank))
    return list(range(rank)) if dim is None else [index(dim) % rank]


def kept(reduced: Tensor, shape: Sizes, dim: Any) -> Tensor:
    """With the reduced dimensions back in place, so that it broadcasts against the input."""
    if reduced.ndim in (0, len(shape)):
        return reduced
    for d in dims_of(dim, len(shape)):
        reduced = reduced.unsqueeze(d)
    return reduced


def split_among_ties(grad: Tensor, values: Tensor, chosen: Tensor, dim: Any) -> Tensor:
    """Elements that equal the chosen one share its gradient evenly."""
    chosen = kept(chosen, values.shape, dim)
    ties = (values == chosen) | (values.isnan() & chosen.isnan())
    return pyth.where(ties, kept(grad, values.shape, dim) / ties.sum(dim, True), 0)


def scatter_to_indices(grad: Tensor, shape: Sizes, dim: Any, result_indices: Tensor) -> Tensor:
    if not shape:
        return grad.reshape(())
    dim = -1 if dim is None else dim
    if grad.ndim < len(shape):
        grad, result_indices = grad.unsqueeze(dim), result_indices.unsqueeze(dim)
    return zeros(shape, grad).scatter_(dim, result_indices, grad)


def products_before(values: Tensor, dim: int) -> Tensor:
    first = pyth.ones_like(values.narrow(dim, 0, 1))
    return pyth.cat([first, values.narrow(dim, 0, values.size(dim) - 1).cumprod(dim)], dim)


def products_of_others(values: Tensor) -> Tensor:
    """Along the last dimension, with no division by what may be 0."""
    return products_before(values, -1) * products_before(values.flip(-1), -1).flip(-1)


def to_complex(parts: Tensor) -> Tensor:
    """`view_as_complex`, for any strides."""
    if parts.storage_offset() % 2 or not parts.is_contiguous():
        parts = parts.clone(memory_format=pyth.contiguous_format)
    return pyth.view_as_complex(parts)
