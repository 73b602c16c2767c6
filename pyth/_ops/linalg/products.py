"""The products and views in `pyth.linalg`."""

from __future__ import annotations

from itertools import pairwise

import pyth
from pyth._core.arguments import (
    as_int,
    broadcast_shapes,
    normalize_dim,
    require_tensor,
    require_tensors,
)
from pyth._core.declare import operation
from pyth._core.forms import write_out
from pyth._ops.linalg.composites import increasing_powers
from pyth._ops.linalg.lapack_operands import OP, check_same_dtype

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from pyth import Tensor

MAX_SHORT_VECTOR = 400  # matmul gives longer ones to BLAS


@operation(module="pyth.linalg", composite=True)
def matmul(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The same as `pyth.matmul`."""
    return pyth.matmul(input, other, out=out)


@operation(module="pyth.linalg", composite=True)
def cross(input: Tensor, other: Tensor, *, dim: int = -1, out: Tensor | None = None) -> Tensor:
    """Return the cross products along `dim`, of size 3. The other dimensions broadcast."""
    return pyth.cross(input, other, as_int(dim, OP, "dim"), out=out)


@operation(module="pyth.linalg", composite=True)
def diagonal(A: Tensor, *, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """The same as `pyth.diagonal`, but by default over the last two dimensions."""
    return pyth.diagonal(A, offset, dim1, dim2)


@operation(module="pyth.linalg", composite=True)
def vander(x: Tensor, *, N: int | None = None) -> Tensor:
    """Return the powers from 0 to `N` - 1 of each element, along a new last dimension."""
    return increasing_powers(x if require_tensor(x, OP, "x").ndim else x.unsqueeze(0), N, 2)


@operation(module="pyth.linalg", composite=True)
def vecdot(x: Tensor, y: Tensor, *, dim: int = -1, out: Tensor | None = None) -> Tensor:
    """Return the inner products along `dim`, with `x` conjugated. The operands broadcast."""
    check_same_dtype(require_tensor(x, OP, "x"), require_tensor(y, OP, "y"))
    if x.ndim and x.shape == y.shape and x.itemsize > 2:
        dim = normalize_dim(dim, x.ndim, OP)
        if x.ndim == 1:
            return write_out(x.vdot(y), out)
        # Vectors that are short or run across memory are quicker to multiply elementwise.
        if x.size(dim) <= MAX_SHORT_VECTOR or x.stride(dim) > 1:
            return write_out((x.conj() * y).sum(dim, dtype=x.dtype), out)
    if (shape := broadcast_shapes(tuple(x.shape), tuple(y.shape))) is None:
        raise ValueError(f"shapes {tuple(x.shape)} and {tuple(y.shape)} do not broadcast")
    shape, dim = shape or (1,), normalize_dim(dim, len(shape), OP)
    if len(shape) == 1:
        return write_out(x.expand(shape).vdot(y.expand(shape)), out)
    rows, columns = (t.expand(shape).movedim(dim, -1) for t in (x.conj(), y))
    return write_out(rows.unsqueeze(-2).matmul(columns.unsqueeze(-1))[..., 0, 0], out)


def cheapest_splits(sides: list[int]) -> dict[tuple[int, int], tuple[int, int]]:
    """For each range of a chain of matrices, its least multiplications and where to split it.

    Matrix i has `sides[i]` rows and `sides[i + 1]` columns.
    """
    best = {(i, i + 1): (0, i) for i in range(len(sides) - 1)}
    for length in range(2, len(sides)):
        for start, end in enumerate(range(length, len(sides))):
            best[start, end] = min(
                (best[start, at][0] + best[at, end][0] + sides[start] * sides[at] * sides[end], at)
                for at in range(start + 1, end)
            )
    return best


def chain_product(matrices: list[Tensor]) -> Tensor:
    if len(matrices) == 3:  # the commonest chain needs no table
        a, b, c = matrices
        (m, n), (p, q) = a.shape, c.shape
        return a.mm(b).mm(c) if m * p * (n + q) < n * q * (m + p) else a.mm(b.mm(c))
    splits = cheapest_splits([matrices[0].size(0), *(matrix.size(1) for matrix in matrices)])
    # A stack takes the place of recursion, since a chain may be long. None stands for a product.
    pending: list[tuple[int, int] | None] = [(0, len(matrices))]
    done: list[Tensor] = []
    while pending:
        if (span := pending.pop()) is None:
            done[-2:] = [done[-2].mm(done[-1])]
        elif span[1] - span[0] == 1:
            done.append(matrices[span[0]])
        else:
            pending += [None, (splits[span][1], span[1]), (span[0], splits[span][1])]
    return done[0]


@operation(module="pyth.linalg", composite=True)
def multi_dot(tensors: Sequence[Tensor], *, out: Tensor | None = None) -> Tensor:
    """Return the product of two or more matrices, in the order that multiplies least.

    The first and the last may be vectors.
    """
    if len(tensors := require_tensors(tensors, OP)) < 2:
        raise ValueError(f"expected at least 2 tensors, got {len(tensors)}")
    first, *middle, last = tensors
    matrices = [
        first[None] if first.ndim == 1 else first,
        *middle,
        last[:, None] if last.ndim == 1 else last,
    ]
    for left, right in pairwise(matrices):
        check_same_dtype(left, right)
        if left.ndim != 2 or right.ndim != 2 or left.size(1) != right.size(0):
            raise ValueError(f"shapes {[tuple(t.shape) for t in tensors]} cannot be multiplied")
    if first.dtype in (pyth.float16, pyth.bfloat16):
        matrices = [matrix.float() for matrix in matrices]
    product = chain_product(matrices).to(first.dtype)
    return write_out(product.view(first.shape[:-1] + last.shape[1:]), out)
