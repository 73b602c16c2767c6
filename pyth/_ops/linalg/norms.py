"""Norms of vectors and matrices."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence

import pyth
from pyth import Tensor
from pyth._core.arguments import dim_or_axis, read_keepdim
from pyth._core.declare import operation
from pyth._ops.linalg.decompositions import singular_values
from pyth._ops.linalg.matrices import check_tensor, transposed, write_out
from pyth._ops.linalg.ranks import as_number

OP = "linalg.norm"
MATRIX_ORDERS = ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)


def dims_of(input: Tensor, dim: int | Sequence[int]) -> list[int]:
    given = list(dim) if isinstance(dim, (tuple, list)) else [dim]
    rank, dims = max(input.ndim, 1), []
    for entry in given:
        if isinstance(entry, bool) or not hasattr(entry, "__index__"):
            raise TypeError(f"{OP}: dim must be an int or ints, got {dim!r:.80}")
        index = operator.index(entry)
        if not -rank <= index < rank:
            raise IndexError(
                f"{OP}: a tensor of size {tuple(input.shape)} has no dimension {index}"
            )
        dims.append(index % rank)
    if len(dims) not in (1, 2) or len(set(dims)) != len(dims):
        raise ValueError(f"{OP}: dim must be one dimension or two different ones, got {dim}")
    return dims


def extreme(sizes: Tensor, dim: int, order: float) -> Tensor:
    """The largest along `dim` for a positive order, and otherwise the smallest. Keeps `dim`."""
    if sizes.size(dim) > 0:
        return sizes.amax(dim, True) if order > 0 else sizes.amin(dim, True)
    if order < 0:
        raise ValueError(f"{OP}: an empty matrix has no norm of order {order}")
    return sizes.sum(dim, True)


def matrix_norm(input: Tensor, order: float | str, down: int, across: int) -> Tensor:
    """Keeps both dimensions."""
    if order == "fro":
        return input.norm(2, (down, across), True)
    if not isinstance(order, str) and abs(order) != 2:
        summed, compared = (down, across) if abs(order) == 1 else (across, down)
        return extreme(input.norm(1, summed, True), compared, order)
    others = [d for d in range(input.ndim) if d not in (down, across)]
    a_t = transposed(input.permute(*others, down, across), OP)
    # Only the gradient needs the singular vectors.
    values = pyth.linalg.svd(a_t, False).S if a_t.requires_grad else singular_values(a_t, OP)
    norms = values.sum(-1) if isinstance(order, str) else extreme(values, -1, order)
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
    check_tensor(input, OP)
    dim, keepdim = dim_or_axis(dim, axis, OP), read_keepdim(keepdim, keepdims, OP)
    if not input.is_floating_point():
        raise TypeError(f"{OP}: needs a floating-point type, got {input.dtype}")
    if dtype is not None:
        wanted = pyth.empty(0, dtype=dtype).dtype
        widens = wanted.is_floating_point and wanted.itemsize > input.element_size()
        if wanted is not input.dtype and not widens:
            raise TypeError(f"{OP}: {wanted} cannot hold every value of {input.dtype}")
        input = input.to(wanted)
    if ord is None:
        return write_out(
            input.norm(2, None if dim is None else dims_of(input, dim), keepdim), out, OP
        )

    order = ord if isinstance(ord, str) else as_number(ord, OP, "ord")
    if dim is None and input.ndim not in (1, 2):
        raise ValueError(f"{OP}: ord {ord!r} needs a dim for a tensor of size {tuple(input.shape)}")
    dims = list(range(input.ndim)) if dim is None else dims_of(input, dim)
    if len(dims) == 2:
        if order not in MATRIX_ORDERS:
            raise ValueError(f"{OP}: a matrix's ord must be one of {MATRIX_ORDERS}, got {ord!r}")
        norms = matrix_norm(input, order, *dims)
        return write_out(norms if keepdim else norms.squeeze(dims), out, OP)
    if isinstance(order, str):
        raise ValueError(f"{OP}: a vector's ord must be a number, got {ord!r}")
    if input.ndim and input.size(dims[0]) == 0 and not 0 <= order < math.inf:
        raise ValueError(f"{OP}: an empty vector has no norm of order {ord}")
    return write_out(input.norm(order, dims[0], keepdim), out, OP)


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
    op = "linalg.vector_norm"
    check_tensor(x, op)
    dim, keepdim = dim_or_axis(dim, axis, op), read_keepdim(keepdim, keepdims, op)
    return write_out(x.norm(as_number(ord, op, "ord"), dim, keepdim, dtype=dtype), out, op)
