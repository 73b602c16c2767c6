"""Square systems: solutions, inverses and determinants."""

from __future__ import annotations

import math
from collections.abc import Sequence

import pyth
import pyth._ops.linalg.lapack as lapack
from pyth import Tensor, return_types
from pyth._core.arguments import as_bool, as_int, normalize_dims, require_tensor
from pyth._core.declare import operation
from pyth._core.numerics import ldexp
from pyth._ops.linalg.lapack_operands import (
    OP,
    SINGULAR,
    Shape,
    broadcast_batch,
    contiguous_copy,
    equilibrated,
    equilibrated_system,
    expand_batch,
    is_badly_scaled,
    lapack_error,
    new_info,
    readable,
    right_hand_sides,
    transposed_view,
    write_out,
    write_out_all,
)


def invert(a_t: Tensor, info: Tensor | None = None, checks_scale: bool = True) -> Tensor:
    x_t = contiguous_copy(a_t)
    if failure := lapack.run(lapack.INVERSE, (x_t,), b"", checks_scale, info):
        if not is_badly_scaled(failure):
            raise lapack_error(failure, x_t, SINGULAR)
        scaled, rows, columns = equilibrated(a_t)
        return ldexp(invert(scaled, info, False), -rows - columns).to(a_t.dtype)
    return x_t.transpose(-2, -1)


def substitution_operands(
    x_t: Tensor, factors_t: Tensor, pivots: Tensor, batch: Shape
) -> tuple[Tensor, Tensor, Tensor]:
    if factors_t.ndim > 2:
        return x_t, expand_batch(factors_t, batch), expand_batch(pivots, batch, 1)
    return x_t.flatten(0, -2) if batch else x_t, factors_t, pivots


def factor_and_solve(
    a_t: Tensor, b_t: Tensor, batch: Shape, info: Tensor | None, checks_scale: bool = True
) -> Tensor:
    """The transposed X of AX = B."""
    lu_t, x_t = contiguous_copy(a_t), contiguous_copy(expand_batch(b_t, batch))
    pivots = pyth.empty(tuple(lu_t.shape)[:-1], dtype=pyth.int32)
    if not (failure := lapack.run(lapack.LU, (lu_t, pivots), b"", checks_scale, info)):
        operands = substitution_operands(x_t, lu_t, pivots, batch)
        failure = lapack.run(lapack.LU_SOLVE, operands, b"", checks_scale)
    if not failure:
        return x_t
    if not is_badly_scaled(failure):
        raise lapack_error(failure, lu_t, SINGULAR)
    a_t, b_t, exponent = equilibrated_system(a_t, b_t)
    return ldexp(factor_and_solve(a_t, b_t, batch, info, False), exponent).to(x_t.dtype)


def solution(a_t: Tensor, b: Tensor, left: bool, info: Tensor | None = None) -> Tensor:
    as_bool(left, OP, "left")
    b_t, vectors = right_hand_sides(a_t, b)
    batch = broadcast_batch(a_t, b_t, left)
    if not left:
        a_t, b_t = a_t.transpose(-2, -1), b_t.transpose(-2, -1)
    x_t = factor_and_solve(a_t, b_t, batch, info)
    x = x_t.transpose(-2, -1) if left else x_t
    return x.squeeze(-1) if vectors else x


@operation(module="pyth.linalg")
def inv(A: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Return the inverse of each matrix. A singular one raises `LinAlgError`."""
    return write_out(invert(transposed_view(A, square=True)), out)


@operation(module="pyth.linalg")
def inv_ex(
    A: Tensor, *, check_errors: bool = False, out: tuple[Tensor, Tensor] | None = None
) -> return_types._Results:
    """Return the `inverse`, and `info`: the first pivot that is zero, from 1 up, or else 0.

    A singular matrix raises only with `check_errors`.
    """
    a_t = transposed_view(A, square=True)
    info, wanted = new_info(a_t, check_errors)
    return return_types.linalg_inv_ex(write_out_all((invert(a_t, wanted), info), out))


@operation(module="pyth.linalg")
def solve(A: Tensor, B: Tensor, *, left: bool = True, out: Tensor | None = None) -> Tensor:
    """Return X such that AX = B, or XA = B if `left` is false. Batches broadcast.

    B is taken as vectors if it has one dimension, or the shape of A without its last.
    """
    x = solution(transposed_view(A, square=True), B, left)
    return x if out is None else write_out(x, out)


@operation(module="pyth.linalg")
def solve_ex(
    A: Tensor,
    B: Tensor,
    *,
    left: bool = True,
    check_errors: bool = False,
    out: tuple[Tensor, Tensor] | None = None,
) -> return_types._Results:
    """Return the `result` of `solve`, and the `info` of `inv_ex`."""
    a_t = transposed_view(A, square=True)
    info, wanted = new_info(a_t, check_errors)
    return return_types.linalg_solve_ex(write_out_all((solution(a_t, B, left, wanted), info), out))


def as_square(tensor: Tensor, row_dims: int) -> Tensor:
    rows, columns = tuple(tensor.shape)[:row_dims], tuple(tensor.shape)[row_dims:]
    if math.prod(rows) != math.prod(columns):
        raise ValueError(f"the shapes {rows} and {columns} must have as many elements")
    return tensor.reshape(math.prod(rows), math.prod(rows))


@operation(module="pyth.linalg")
def tensorinv(input: Tensor, ind: int = 2, *, out: Tensor | None = None) -> Tensor:
    """Return the inverse for `tensordot`, taking the first `ind` dimensions as rows."""
    shape, ind = require_tensor(input, OP, "input").shape, as_int(ind, OP, "ind")
    if not 0 < ind <= len(shape):
        raise ValueError(f"ind must be from 1 to {len(shape)}, got {ind}")
    return write_out(inv(as_square(input, ind)).reshape(shape[ind:] + shape[:ind]), out)


@operation(module="pyth.linalg")
def tensorsolve(
    input: Tensor, other: Tensor, dims: Sequence[int] | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Return X such that `tensordot(input, X, X.ndim)` is `other`. `dims` first move to the end."""
    rank, row_dims = (
        require_tensor(input, OP, "input").ndim,
        require_tensor(other, OP, "other").ndim,
    )
    if dims is not None:
        moved = normalize_dims(dims, rank, OP)
        input = input.permute([d for d in range(rank) if d not in moved] + moved)
    x = solve(as_square(input, row_dims), other.flatten())
    return write_out(x.reshape(input.shape[row_dims:]), out)


@operation(module="pyth.linalg")
def solve_triangular(
    input: Tensor,
    B: Tensor,
    *,
    upper: bool,
    left: bool = True,
    unitriangular: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Like `solve` for matrices B, but read only the upper or the lower triangle of `input`.

    `unitriangular` takes its diagonal as ones. Otherwise a zero there gives infinities or NaN.
    """
    as_bool(upper, OP, "upper")
    as_bool(left, OP, "left")
    as_bool(unitriangular, OP, "unitriangular")
    a_t = transposed_view(input, square=True)
    b_t, _ = right_hand_sides(a_t, B, vectors=False)
    batch = broadcast_batch(a_t, b_t, left)
    x_t = contiguous_copy(expand_batch(b_t, batch))

    row_major = a_t.stride(-2) == 1
    stored = readable(a_t.transpose(-2, -1) if row_major else a_t)
    letters = "RL"[left] + "LU"[upper != row_major] + "NT"[row_major] + "NU"[unitriangular]
    if lapack.run(lapack.TRIANGULAR, (x_t, expand_batch(stored, batch)), letters.encode()):
        a_t = a_t.tril() if upper else a_t.triu()
        if unitriangular:
            a_t.diagonal(0, -2, -1).fill_(1)
        # XA = B is the same equation transposed.
        x = solve_scaled_triangle(*((a_t, b_t) if left else (a_t.mT, b_t.mT)), upper == left, batch)
        x_t.copy_(x if left else x.mT)
    return write_out(x_t.transpose(-2, -1), out)


def solve_scaled_triangle(a_t: Tensor, b_t: Tensor, upper: bool, batch: Shape) -> Tensor:
    a_t, b_t, exponent = equilibrated_system(a_t, b_t)
    x_t, letters = contiguous_copy(expand_batch(b_t, batch)), b"LUNN" if upper else b"LLNN"
    lapack.run(lapack.TRIANGULAR, (x_t, expand_batch(contiguous_copy(a_t), batch)), letters, False)
    return ldexp(x_t, exponent)


def determinants(a: Tensor, logarithmic: bool, checks_scale: bool = True) -> list[Tensor]:
    """The determinants, or else their signs and the logarithms of their magnitudes."""
    # A matrix has the determinant of its transpose, which is quicker to copy.
    copy = contiguous_copy(transposed_view(a, square=True).transpose(-2, -1))
    batch, dtype = tuple(copy.shape)[:-2], copy.dtype
    results = [pyth.full(batch, 1.0, dtype=dtype)]
    if logarithmic:
        results.append(pyth.full(batch, 0.0, dtype=dtype.to_real()))
    if not lapack.run(lapack.DETERMINANT, (copy, *results), b"", checks_scale):
        return results
    scaled, rows, columns = equilibrated(a)
    exponent = rows.sum((-2, -1)) + columns.sum((-2, -1))
    sign, logarithm = determinants(scaled, True, checks_scale=False)
    logabsdet = logarithm + exponent * math.log(2)
    if logarithmic:
        return [sign.to(dtype), logabsdet.to(dtype.to_real())]
    # A logarithm has fewer digits, so it serves only where the scaled determinant does not fit.
    value = ldexp(determinants(scaled, False, checks_scale=False)[0], exponent)
    return [pyth.where(logarithm.abs() < 700, value, sign * logabsdet.exp()).to(dtype)]


@operation(module="pyth.linalg")
def det(A: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Return the determinant of each matrix."""
    return write_out(determinants(A, False)[0], out)


@operation(module="pyth.linalg")
def slogdet(A: Tensor, *, out: tuple[Tensor, Tensor] | None = None) -> return_types._Results:
    """Return the `sign` of each determinant and `logabsdet`, the log of its magnitude."""
    return return_types.linalg_slogdet(write_out_all(determinants(A, True), out))
