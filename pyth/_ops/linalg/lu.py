"""The LU factorisation with partial pivoting, and what is solved with it."""

from __future__ import annotations

import pyth
import pyth._ops.linalg.lapack as lapack
from pyth import Tensor, return_types
from pyth._core.arguments import as_bool
from pyth._core.declare import operation
from pyth._core.forms import write_outs
from pyth._ops.linalg.lapack_operands import (
    OP,
    SINGULAR,
    broadcast_batch,
    contiguous_copy,
    copy_of_pivots,
    expand_batch,
    is_badly_scaled,
    lapack_error,
    new_info,
    readable,
    right_hand_sides,
    scaled_columns,
    transposed_view,
    unscaled_upper,
    write_out,
    write_out_all,
)
from pyth._ops.linalg.solve import solve_triangular, substitution_operands


def check_pivoting(pivot: bool) -> None:
    if not as_bool(pivot, OP, "pivot"):
        raise NotImplementedError("there is no LU factorisation with pivot=False")


def factor_packed(
    view_t: Tensor, info: Tensor | None, checks_scale: bool = True
) -> tuple[Tensor, Tensor]:
    a_t = contiguous_copy(view_t)
    *batch, n, m = a_t.shape
    pivots = pyth.empty((*batch, min(m, n)), dtype=pyth.int32)
    if not (failure := lapack.run(lapack.LU, (a_t, pivots), b"", checks_scale, info)):
        return a_t.transpose(-2, -1), pivots
    if not is_badly_scaled(failure):
        raise lapack_error(failure, a_t, SINGULAR)
    # Scaling the columns leaves the pivots and L as they are.
    scaled, columns = scaled_columns(view_t)
    packed, pivots = factor_packed(scaled, info, False)
    return unscaled_upper(packed, columns).to(a_t.dtype), pivots


@operation(module="pyth.linalg")
def lu_factor(
    A: Tensor, *, pivot: bool = True, out: tuple[Tensor, Tensor] | None = None
) -> return_types._Results:
    """Return `LU`, which holds both factors, and the `pivots`: the row that each was swapped with.

    Rows count from 1. A pivot of zero raises `LinAlgError`.
    """
    check_pivoting(pivot)
    return return_types.linalg_lu_factor(
        write_out_all(factor_packed(transposed_view(A), None), out)
    )


@operation(module="pyth.linalg")
def lu_factor_ex(
    A: Tensor,
    *,
    pivot: bool = True,
    check_errors: bool = False,
    out: tuple[Tensor, Tensor, Tensor] | None = None,
) -> return_types._Results:
    """Return the results of `lu_factor`, and the `info` of `inv_ex`."""
    check_pivoting(pivot)
    a_t = transposed_view(A)
    info, wanted = new_info(a_t, check_errors)
    return return_types.linalg_lu_factor_ex(write_out_all((*factor_packed(a_t, wanted), info), out))


def factor_unpacked(view_t: Tensor) -> tuple[Tensor, Tensor, Tensor] | None:
    """The fast path of `lu`. It declines what is empty or badly scaled."""
    a_t = contiguous_copy(view_t)
    *batch, n, m = a_t.shape
    k, dtype = min(m, n), a_t.dtype
    other_t, p_t = pyth.empty((*batch, k, k), dtype=dtype), pyth.zeros((*batch, m, m), dtype=dtype)
    if k == 0 or lapack.run(lapack.LU_FACTORS, (a_t, other_t, p_t)):
        return None
    lower_t, upper_t = (a_t, other_t) if m >= n else (other_t, a_t)
    return p_t.transpose(-2, -1), lower_t.transpose(-2, -1), upper_t.transpose(-2, -1)


@operation(module="pyth.linalg", composite=True)
def lu(
    A: Tensor, *, pivot: bool = True, out: tuple[Tensor, Tensor, Tensor] | None = None
) -> return_types._Results:
    """Return the permutation `P`, unit lower-triangular `L` and upper-triangular `U` of A = PLU."""
    check_pivoting(pivot)
    a_t = transposed_view(A)
    factors = None if a_t.requires_grad else factor_unpacked(a_t)
    if factors is not None:
        return write_outs(return_types.linalg_lu(factors), out)
    packed, pivots, _ = lu_factor_ex(A)
    return write_outs(return_types.linalg_lu(lu_unpack(packed, pivots)), out)


def row_order(pivots: Tensor, rows: int) -> Tensor:
    """Which row of A each row of LU is. This also checks the pivots, which are a private copy."""
    order = pyth.empty((*pivots.shape[:-1], rows), dtype=pyth.int64)
    lapack.apply_swaps(order, pivots)
    return order


@operation(composite=True)
def lu_unpack(
    LU_data: Tensor,
    LU_pivots: Tensor,
    unpack_data: bool = True,
    unpack_pivots: bool = True,
    *,
    out: tuple[Tensor, Tensor, Tensor] | None = None,
) -> return_types._Results:
    """Return `P`, `L` and `U` from the results of `linalg.lu_factor`. Unwanted ones are empty."""
    packed_t = transposed_view(LU_data, any_dtype=True)
    *batch, n, m = packed_t.shape
    k, dtype = min(m, n), packed_t.dtype
    p, lower, upper = (pyth.empty(0, dtype=dtype) for _ in range(3))
    if as_bool(unpack_pivots, OP, "unpack_pivots"):
        order = row_order(copy_of_pivots(LU_pivots, packed_t), m)
        p = pyth.zeros((*batch, m, m), dtype=dtype).scatter_(-2, order.unsqueeze(-2), 1)
    if as_bool(unpack_data, OP, "unpack_data"):
        lower, upper = LU_data[..., :k].tril(-1), LU_data[..., :k, :].triu()
        lower.diagonal(0, -2, -1).fill_(1)
    return write_outs(return_types.lu_unpack((p, lower, upper)), out)


def reordered(rows: Tensor, order: Tensor) -> Tensor:
    return rows.gather(-2, order.unsqueeze(-1).expand(rows.shape))


@operation(module="pyth.linalg")
def lu_solve(
    LU: Tensor,
    pivots: Tensor,
    B: Tensor,
    *,
    left: bool = True,
    adjoint: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Return X such that AX = B, or XA = B if `left` is false, from the results of `lu_factor`.

    With `adjoint`, Aᴴ takes the place of A. Batches broadcast.
    """
    as_bool(adjoint, OP, "adjoint")
    lu_t = transposed_view(LU, square=True)
    b_t, _ = right_hand_sides(lu_t, B, vectors=False)
    batch = broadcast_batch(lu_t, b_t, as_bool(left, OP, "left"))
    if not left:
        return write_out(lu_solve(LU, pivots, B.mH, adjoint=not adjoint).mH, out)
    swaps = copy_of_pivots(pivots, lu_t)
    order, b_t = row_order(swaps, lu_t.size(-1)), expand_batch(b_t, batch)
    if adjoint:
        factors = lu_t.conj()
        x = solve_triangular(factors, B, upper=False)
        x = solve_triangular(factors, x, upper=True, unitriangular=True)
        return write_out(reordered(x, order.argsort(-1)), out)
    if not (lu_t.requires_grad or b_t.requires_grad):
        x_t = contiguous_copy(b_t)
        if not lapack.run(
            lapack.LU_SOLVE, substitution_operands(x_t, readable(lu_t), swaps, batch)
        ):
            return write_out(x_t.transpose(-2, -1), out)
    x = solve_triangular(LU, reordered(b_t.mT, order), upper=False, unitriangular=True)
    return write_out(solve_triangular(LU, x, upper=True), out)
