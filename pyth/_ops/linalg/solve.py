"""Square systems: solutions, inverses, determinants and powers."""

from __future__ import annotations

import math

import pyth
import pyth._ops.linalg.lapack as lapack
from pyth import Tensor, return_types
from pyth._core.arguments import as_bool, as_int
from pyth._core.declare import operation
from pyth._core.numerics import ldexp
from pyth._ops.linalg.lapack_operands import (
    OP,
    Shape,
    batched_eye,
    broadcast_batch,
    contiguous_copy,
    equilibrated,
    equilibrated_system,
    expand_batch,
    is_badly_scaled,
    lapack_error,
    right_hand_sides,
    transposed_view,
    write_out,
    write_out_all,
)

SINGULAR = "is singular: pivot {} is zero"


def invert(a_t: Tensor, checks_scale: bool = True) -> Tensor:
    x_t = contiguous_copy(a_t)
    if failure := lapack.run(lapack.INVERSE, (x_t,), b"", checks_scale):
        if not is_badly_scaled(failure):
            raise lapack_error(failure, x_t, SINGULAR)
        scaled, rows, columns = equilibrated(a_t)
        return ldexp(invert(scaled, False), -rows - columns).to(a_t.dtype)
    return x_t.transpose(-2, -1)


def lu_solve(a_t: Tensor, b_t: Tensor, batch: Shape, checks_scale: bool = True) -> Tensor:
    """The transposed X of AX = B."""
    lu_t, x_t = contiguous_copy(a_t), contiguous_copy(expand_batch(b_t, batch))
    pivots = pyth.empty(tuple(lu_t.shape)[:-1], dtype=pyth.int32)
    if not (failure := lapack.run(lapack.LU, (lu_t, pivots), b"", checks_scale)):
        if lu_t.ndim > 2:
            operands = x_t, expand_batch(lu_t, batch), expand_batch(pivots, batch, 1)
        else:
            operands = x_t.flatten(0, -2) if batch else x_t, lu_t, pivots
        failure = lapack.run(lapack.LU_SOLVE, operands, b"", checks_scale)
    if not failure:
        return x_t
    if not is_badly_scaled(failure):
        raise lapack_error(failure, lu_t, SINGULAR)
    a_t, b_t, exponent = equilibrated_system(a_t, b_t)
    return ldexp(lu_solve(a_t, b_t, batch, False), exponent).to(x_t.dtype)


@operation(module="pyth.linalg")
def inv(A: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Return the inverse of each matrix. A singular one raises `LinAlgError`."""
    return write_out(invert(transposed_view(A, square=True)), out)


@operation(module="pyth.linalg")
def solve(A: Tensor, B: Tensor, *, left: bool = True, out: Tensor | None = None) -> Tensor:
    """Return X such that AX = B, or XA = B if `left` is false. Batches broadcast.

    B is taken as vectors if it has one dimension, or the shape of A without its last.
    """
    as_bool(left, OP, "left")
    a_t = transposed_view(A, square=True)
    b_t, vectors = right_hand_sides(a_t, B)
    batch = broadcast_batch(a_t, b_t, left)
    if not left:
        a_t, b_t = a_t.transpose(-2, -1), b_t.transpose(-2, -1)
    x_t = lu_solve(a_t, b_t, batch)
    x = x_t.transpose(-2, -1) if left else x_t
    return write_out(x.squeeze(-1) if vectors else x, out)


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

    # A is only read, so it is not copied unless it must be.
    row_major = a_t.stride(-2) == 1
    stored = a_t.transpose(-2, -1) if row_major else a_t
    if not stored.is_contiguous() or stored.data_ptr() % stored.element_size():
        stored = contiguous_copy(stored)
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


def determinants(a: Tensor, *initial: float, checks_scale: bool = True) -> list[Tensor]:
    """`initial` are the results for a matrix of no rows: one, or two for a sign and a logarithm."""
    # A matrix has the determinant of its transpose, which is quicker to copy.
    copy = contiguous_copy(transposed_view(a, square=True).transpose(-2, -1))
    batch, dtype = tuple(copy.shape)[:-2], copy.dtype
    results = [pyth.full(batch, number, dtype=dtype) for number in initial]
    if not lapack.run(lapack.DETERMINANT, (copy, *results), b"", checks_scale):
        return results
    scaled, rows, columns = equilibrated(a)
    exponent = rows.sum((-2, -1)) + columns.sum((-2, -1))
    sign, logarithm = determinants(scaled, 1.0, 0.0, checks_scale=False)
    logabsdet = logarithm + exponent * math.log(2)
    if len(initial) == 2:
        return [sign.to(dtype), logabsdet.to(dtype)]
    # A logarithm has fewer digits, so it serves only where the scaled determinant does not fit.
    value = ldexp(determinants(scaled, 1.0, checks_scale=False)[0], exponent)
    return [pyth.where(logarithm.abs() < 700, value, sign * logabsdet.exp()).to(dtype)]


@operation(module="pyth.linalg")
def det(A: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Return the determinant of each matrix."""
    return write_out(determinants(A, 1.0)[0], out)


@operation(module="pyth.linalg")
def slogdet(A: Tensor, *, out: tuple[Tensor, Tensor] | None = None) -> return_types._Results:
    """Return the `sign` of each determinant and `logabsdet`, the log of its magnitude."""
    return return_types.linalg_slogdet(write_out_all(determinants(A, 1.0, 0.0), out))


@operation(module="pyth.linalg")
def matrix_power(input: Tensor, n: int, *, out: Tensor | None = None) -> Tensor:
    """Return each matrix to the power `n`. Integer matrices take any `n` but a negative one."""
    n = as_int(n, OP, "n")
    a_t = transposed_view(input, square=True, any_dtype=n >= 0)
    if n == 0:
        identity = batched_eye(a_t.shape[:-2], a_t.size(-1), a_t.dtype).to(a_t.device)
        if input.requires_grad:  # a constant, but one that stays in the graph
            identity = input.clone().copy_(identity)
        return write_out(identity, out)
    if n > 1 and a_t.dtype is pyth.bool:
        raise TypeError(f"cannot multiply tensors of {a_t.dtype}")
    base = a_t.transpose(-2, -1)
    if n < 0:
        base = inv(input) if input.requires_grad else invert(a_t)
    power = base.clone(memory_format=pyth.contiguous_format) if n == 1 else base
    for bit in f"{abs(n):b}"[1:]:
        power = power.matmul(power)
        if bit == "1":
            power = power.matmul(base)
    return write_out(power, out)
