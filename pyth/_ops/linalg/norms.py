"""Norms of vectors and matrices, and condition numbers."""

from __future__ import annotations

import math
from collections.abc import Sequence

import pyth
from pyth import Tensor
from pyth._core.arguments import (
    dim_or_axis,
    normalize_dims,
    read_keepdim,
    require_float_tensor,
    require_tensor,
)
from pyth._core.declare import operation
from pyth._ops.linalg.decompositions import singular_values, svdvals
from pyth._ops.linalg.lapack_operands import OP, transposed_view, write_out
from pyth._ops.linalg.least_squares import as_number, rescale_if_needed
from pyth._ops.linalg.solve import inv_ex

MATRIX_ORDERS = ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)


def matrix_order(ord: float | str) -> float | str:
    order = ord if isinstance(ord, str) else as_number(ord, "ord")
    if order not in MATRIX_ORDERS:
        raise ValueError(f"a matrix's ord must be one of {MATRIX_ORDERS}, got {ord!r}")
    return order


def one_or_two_dims(input: Tensor, dim: int | Sequence[int]) -> list[int]:
    dims = normalize_dims(dim, input.ndim, OP)
    if len(dims) not in (1, 2):
        raise ValueError(f"dim must be one dimension or two, got {dim}")
    return dims


def max_or_min(values: Tensor, dim: int, order: float) -> Tensor:
    """The largest along `dim` for a positive order, and otherwise the smallest. Keeps `dim`."""
    if values.size(dim) > 0:
        return values.amax(dim, True) if order > 0 else values.amin(dim, True)
    if order < 0:
        raise ValueError(f"an empty matrix has no norm of order {order}")
    return values.sum(dim, True)


def norms_of_matrices(input: Tensor, order: float | str, row_dim: int, col_dim: int) -> Tensor:
    """Keeps both dimensions."""
    if order == "fro":
        return input.norm(2, (row_dim, col_dim), True)
    if not isinstance(order, str) and abs(order) != 2:
        summed, compared = (row_dim, col_dim) if abs(order) == 1 else (col_dim, row_dim)
        return max_or_min(input.norm(1, summed, True), compared, order)
    others = [d for d in range(input.ndim) if d not in (row_dim, col_dim)]
    a_t = transposed_view(input.permute(*others, row_dim, col_dim))
    # Only the gradient needs the singular vectors.
    values = pyth.linalg.svd(a_t, False).S if a_t.requires_grad else singular_values(a_t)
    norms = values.sum(-1) if isinstance(order, str) else max_or_min(values, -1, order)
    return norms.view([size if d in others else 1 for d, size in enumerate(input.shape)])


@operation(module="pyth.linalg")
def norm(
    input: Tensor,
    ord: float | str | None = None,
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
    *,
    out: Tensor | None = None,
    dtype: pyth.dtype | None = None,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Return the norms of vectors along one `dim`, or of matrices over two.

    Vectors take any `ord`. Matrices take "fro", "nuc", 1 or inf (the largest sum of a column or a
    row), 2 (the largest singular value), or a negative of those for the smallest. With no `ord` it
    is the root of the sum of squares, over the whole tensor if there is no `dim`.
    """
    if not require_tensor(input, OP, "input").is_complex():
        require_float_tensor(input, OP, "input")
    dim, keepdim = dim_or_axis(dim, axis, OP), read_keepdim(keepdim, keepdims, OP)
    if dtype is not None:
        target = pyth.empty(0, dtype=dtype).dtype
        same_kind = target.is_complex if input.is_complex() else target.is_floating_point
        widens = same_kind and target.itemsize > input.element_size()
        if target is not input.dtype and not widens:
            raise TypeError(f"{target} cannot hold every value of {input.dtype}")
        input = input.to(target)
    if ord is None:
        return write_out(
            input.norm(2, None if dim is None else one_or_two_dims(input, dim), keepdim), out
        )

    order = ord if isinstance(ord, str) else as_number(ord, "ord")
    if dim is None and input.ndim not in (1, 2):
        raise ValueError(f"ord {ord!r} needs a dim for shape {tuple(input.shape)}")
    dims = list(range(input.ndim)) if dim is None else one_or_two_dims(input, dim)
    if len(dims) == 2:
        norms = norms_of_matrices(input, matrix_order(ord), *dims)
        return write_out(norms if keepdim else norms.squeeze(dims), out)
    if isinstance(order, str):
        raise ValueError(f"a vector's ord must be a number, got {ord!r}")
    if input.ndim and input.size(dims[0]) == 0 and not 0 <= order < math.inf:
        raise ValueError(f"an empty vector has no norm of order {ord}")
    return write_out(input.norm(order, dims[0], keepdim), out)


@operation(module="pyth.linalg")
def vector_norm(
    x: Tensor,
    ord: float = 2,
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
    *,
    dtype: pyth.dtype | None = None,
    out: Tensor | None = None,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Return the norms of vectors that span `dim`, which may be several, or the whole tensor."""
    require_tensor(x, OP, "x")
    dim, keepdim = dim_or_axis(dim, axis, OP), read_keepdim(keepdim, keepdims, OP)
    return write_out(x.norm(as_number(ord, "ord"), dim, keepdim, dtype=dtype), out)


@operation(module="pyth.linalg")
def matrix_norm(
    input: Tensor,
    ord: float | str = "fro",
    dim: Sequence[int] = (-2, -1),
    keepdim: bool = False,
    *,
    dtype: pyth.dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Return the norms of the matrices over two dimensions. `norm` lists the values of `ord`."""
    if require_tensor(input, OP, "input").ndim < 2:
        raise ValueError(f"expected matrices, got shape {tuple(input.shape)}")
    if len(normalize_dims(dim, input.ndim, OP)) != 2:
        raise ValueError(f"dim must be two dimensions, got {dim}")
    return write_out(norm(input, matrix_order(ord), dim, keepdim, dtype=dtype), out)


@operation(module="pyth.linalg")
def cond(input: Tensor, p: float | str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Return each `matrix_norm` times that of the inverse, or infinity if there is none.

    The orders 2, which is the default, and -2 also take matrices that are not square.
    """
    order = 2 if p is None else matrix_order(p)
    a_t = transposed_view(input, square=order not in (2, -2))
    if a_t.numel() == 0:
        return write_out(a_t.abs().sum((-2, -1)), out, casts=True)
    a = rescale_if_needed(a_t, False)[0].mT
    if order in (2, -2):
        values = svdvals(a)
        largest, smallest = values[..., 0], values[..., -1]
        return write_out(largest / smallest if order == 2 else smallest / largest, out, casts=True)
    inverse, info = inv_ex(a)
    overflows = ~inverse.isfinite().flatten(-2).all(-1) & a.isfinite().flatten(-2).all(-1)
    is_singular = (info != 0) | overflows
    inverse = inverse.masked_fill(is_singular[..., None, None], 1)
    ratios = matrix_norm(a, order) * matrix_norm(inverse, order)
    return write_out(ratios.masked_fill(is_singular, math.inf), out, casts=True)
