"""Square systems: solutions, inverses, determinants and powers."""

from __future__ import annotations

import math

import pyth
import pyth._ops.linalg.lapack as lapack
from pyth import Tensor, return_types
from pyth._core.arguments import as_bool, as_int
from pyth._core.declare import operation
from pyth._core.numerics import ldexp
from pyth._ops.linalg.matrices import (
    Sizes,
    common_batch,
    failure,
    identities,
    packed,
    right_hand_sides,
    spread,
    transposed,
    write_out,
    write_out_all,
)
from pyth._ops.linalg.scaling import equilibrated, equilibrated_system, is_badly_scaled

SINGULAR = "is singular: pivot {} is zero"


def invert(a_t: Tensor, op: str, checks_scale: bool = True) -> Tensor:
    x_t = packed(a_t)
    if found := lapack.run(lapack.INVERSE, op, (x_t,), b"", checks_scale):
        if not is_badly_scaled(found):
            raise failure(found, x_t, op, SINGULAR)
        scaled, rows, columns = equilibrated(a_t)
        return ldexp(invert(scaled, op, False), -rows - columns).to(a_t.dtype)
    return x_t.transpose(-2, -1)


def solution(a_t: Tensor, b_t: Tensor, batch: Sizes, op: str, checks_scale: bool = True) -> Tensor:
    """The transposed X of AX = B."""
    lu_t, x_t = packed(a_t), packed(spread(b_t, batch))
    pivots = pyth.empty(tuple(lu_t.shape)[:-1], dtype=pyth.int32)
    if not (found := lapack.run(lapack.LU, op, (lu_t, pivots), b"", checks_scale)):
        if lu_t.ndim > 2:
            operands = x_t, spread(lu_t, batch), spread(pivots, batch, 1)
        else:
            operands = x_t.flatten(0, -2) if batch else x_t, lu_t, pivots
        found = lapack.run(lapack.LU_SOLVE, op, operands, b"", checks_scale)
    if not found:
        return x_t
    if not is_badly_scaled(found):
        raise failure(found, lu_t, op, SINGULAR)
    a_t, b_t, exponent = equilibrated_system(a_t, b_t)
    return ldexp(solution(a_t, b_t, batch, op, False), exponent).to(x_t.dtype)


@operation(module="pyth.linalg")
def inv(A: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Return the inverse of each matrix. A singular one raises `LinAlgError`."""
    op = "linalg.inv"
    return write_out(invert(transposed(A, op, square=True), op), out, op)


@operation(module="pyth.linalg")
def solve(A: Tensor, B: Tensor, *, left: bool = True, out: Tensor | None = None) -> Tensor:
    """Return X such that AX = B, or XA = B if `left` is false. Batches broadcast.

    B is taken as vectors if it has one dimension, or the shape of A without its last.
    """
    op = "linalg.solve"
    as_bool(left, op, "left")
    a_t = transposed(A, op, square=True)
    b_t, vectors = right_hand_sides(a_t, B, op)
    batch = common_batch(a_t, b_t, op, left)
    if not left:
        a_t, b_t = a_t.transpose(-2, -1), b_t.transpose(-2, -1)
    x_t = solution(a_t, b_t, batch, op)
    x = x_t.transpose(-2, -1) if left else x_t
    return write_out(x.squeeze(-1) if vectors else x, out, op)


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
    op = "linalg.solve_triangular"
    as_bool(upper, op, "upper")
    as_bool(left, op, "left")
    as_bool(unitriangular, op, "unitriangular")
    a_t = transposed(input, op, square=True)
    b_t, _ = right_hand_sides(a_t, B, op, vectors=False)
    batch = common_batch(a_t, b_t, op, left)
    x_t = packed(spread(b_t, batch))

    # A is only read, so it is used where it lies if it can be.
    by_rows = a_t.stride(-2) == 1
    stored = a_t.transpose(-2, -1) if by_rows else a_t
    if not stored.is_contiguous() or stored.data_ptr() % stored.element_size():
        stored = packed(stored)
    letters = "RL"[left] + "LU"[upper != by_rows] + "NT"[by_rows] + "NU"[unitriangular]
    if lapack.run(lapack.TRIANGULAR, op, (x_t, spread(stored, batch)), letters.encode()):
        a_t = a_t.tril() if upper else a_t.triu()
        if unitriangular:
            a_t.diagonal(0, -2, -1).fill_(1)
        # XA = B is the same equation transposed.
        x = solve_scaled_triangle(*((a_t, b_t) if left else (a_t.mT, b_t.mT)), upper == left, batch)
        x_t.copy_(x if left else x.mT)
    return write_out(x_t.transpose(-2, -1), out, op)


def solve_scaled_triangle(a_t: Tensor, b_t: Tensor, upper: bool, batch: Sizes) -> Tensor:
    a_t, b_t, exponent = equilibrated_system(a_t, b_t)
    x_t, letters = packed(spread(b_t, batch)), b"LUNN" if upper else b"LLNN"
    lapack.run(
        lapack.TRIANGULAR,
        "linalg.solve_triangular",
        (x_t, spread(packed(a_t), batch)),
        letters,
        False,
    )
    return ldexp(x_t, exponent)


def determinants(a: Tensor, op: str, *starts: float, checks_scale: bool = True) -> list[Tensor]:
    """`starts` are the results for a matrix of no rows: one, or two for a sign and a logarithm."""
    # A matrix has the determinant of its transpose, which is quicker to copy.
    copy = packed(transposed(a, op, square=True).transpose(-2, -1))
    batch, dtype = tuple(copy.shape)[:-2], copy.dtype
    results = [pyth.full(batch, start, dtype=dtype) for start in starts]
    if not lapack.run(lapack.DETERMINANT, op, (copy, *results), b"", checks_scale):
        return results
    scaled, rows, columns = equilibrated(a)
    exponent = rows.sum((-2, -1)) + columns.sum((-2, -1))
    sign, logarithm = determinants(scaled, op, 1.0, 0.0, checks_scale=False)
    whole = logarithm + exponent * math.log(2)
    if len(starts) == 2:
        return [sign.to(dtype), whole.to(dtype)]
    # A logarithm has fewer digits, so it serves only where the scaled determinant does not fit.
    value = ldexp(determinants(scaled, op, 1.0, checks_scale=False)[0], exponent)
    return [pyth.where(logarithm.abs() < 700, value, sign * whole.exp()).to(dtype)]


@operation(module="pyth.linalg")
def det(A: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Return the determinant of each matrix."""
    return write_out(determinants(A, "linalg.det", 1.0)[0], out, "linalg.det")


@operation(module="pyth.linalg")
def slogdet(A: Tensor, *, out: tuple[Tensor, Tensor] | None = None) -> return_types._Results:
    """Return the `sign` of each determinant and `logabsdet`, the log of its magnitude."""
    op = "linalg.slogdet"
    return return_types.linalg_slogdet(write_out_all(determinants(A, op, 1.0, 0.0), out, op))


@operation(module="pyth.linalg")
def matrix_power(input: Tensor, n: int, *, out: Tensor | None = None) -> Tensor:
    """Return each matrix to the power `n`. Integer matrices take any `n` but a negative one."""
    op = "linalg.matrix_power"
    n = as_int(n, op, "n")
    if not -(2**63) <= n < 2**63:
        raise OverflowError(f"{op}: n must fit in int64, got an int of {n.bit_length()} bits")
    a_t = transposed(input, op, square=True, any_type=n >= 0)
    if n == 0:
        ones = identities(a_t.shape[:-2], a_t.size(-1), a_t.dtype)
        if input.requires_grad:  # a constant, but one that stays in the graph
            ones = input.clone().copy_(ones)
        return write_out(ones, out, op)
    if n > 1 and a_t.dtype is pyth.bool:
        raise TypeError(f"{op}: cannot multiply tensors of {a_t.dtype}")
    if n < 0:
        base = pyth.linalg.inv(input) if input.requires_grad else invert(a_t, op)
    else:
        base = a_t.transpose(-2, -1)
    power = base.clone(memory_format=pyth.contiguous_format) if n == 1 else base
    for bit in f"{abs(n):b}"[1:]:
        power = power.matmul(power)
        if bit == "1":
            power = power.matmul(base)
    return write_out(power, out, op)
