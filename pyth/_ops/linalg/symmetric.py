"""The Cholesky and LDL factorisations, and what is solved with them."""

from __future__ import annotations

import pyth
import pyth._ops.linalg.lapack as lapack
from pyth import Tensor, return_types
from pyth._core.arguments import as_bool, require_tensor
from pyth._core.declare import operation
from pyth._core.numerics import exponents, in_double, ldexp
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
    transposed_view,
    write_out,
    write_out_all,
)
from pyth._ops.linalg.solve import solve_triangular, substitution_operands


def factor_cholesky(view_t: Tensor, upper: bool, info: Tensor | None = None) -> Tensor:
    a_t, letter = contiguous_copy(view_t), b"U" if as_bool(upper, OP, "upper") else b"L"
    if failure := lapack.run(lapack.CHOLESKY, (a_t,), letter, True, info):
        if is_badly_scaled(failure):
            wide = in_double(view_t)
            columns = (exponents(wide.diagonal(0, -2, -1)) / 2).floor().unsqueeze(-1)
            a_t = contiguous_copy(ldexp(wide, -columns - columns.mT))
            failure = lapack.run(lapack.CHOLESKY, (a_t,), letter, False, info)
            a_t = ldexp(a_t, columns if upper else columns.mT).to(view_t.dtype)
        if failure:
            message = "is not positive definite: see its leading minor of order {}"
            raise lapack_error(failure, a_t, message)
    return a_t.transpose(-2, -1)


@operation(module="pyth.linalg")
def cholesky(input: Tensor, *, upper: bool = False, out: Tensor | None = None) -> Tensor:
    """Return the lower-triangular L for which L Lᴴ is `input`, or with `upper` its adjoint.

    Only that triangle is read. A matrix that is not positive definite raises `LinAlgError`.
    """
    factor = factor_cholesky(transposed_view(input, square=True), upper)
    return factor if out is None else write_out(factor, out)


@operation(module="pyth.linalg")
def cholesky_ex(
    input: Tensor,
    *,
    upper: bool = False,
    check_errors: bool = False,
    out: tuple[Tensor, Tensor] | None = None,
) -> return_types._Results:
    """Return `L`, and `info`: the order of the first leading minor that is not positive, or 0.

    Such a matrix raises only with `check_errors`.
    """
    a_t = transposed_view(input, square=True)
    info, wanted = new_info(a_t, check_errors)
    results = factor_cholesky(a_t, upper, wanted), info
    return return_types.linalg_cholesky_ex(write_out_all(results, out))


@operation(method=True)
def cholesky_solve(
    input: Tensor, input2: Tensor, upper: bool = False, *, out: Tensor | None = None
) -> Tensor:
    """Return X such that AX is `input`, where `input2` is the Cholesky factor of A."""
    require_tensor(input, OP, "input")
    factor_t = transposed_view(input2, square=True)
    lower, adjoint = factor_t.transpose(-2, -1), factor_t.conj()
    if as_bool(upper, OP, "upper"):
        lower, adjoint = adjoint, lower
    x = solve_triangular(adjoint, solve_triangular(lower, input, upper=False), upper=True)
    return write_out(x, out, casts=True)


@operation(method=True)
def cholesky_inverse(input: Tensor, upper: bool = False, *, out: Tensor | None = None) -> Tensor:
    """Return the inverse of the matrix whose Cholesky factor is `input`."""
    a_t = contiguous_copy(transposed_view(input, square=True))
    letter = b"U" if as_bool(upper, OP, "upper") else b"L"
    if failure := lapack.run(lapack.CHOLESKY_INVERSE, (a_t,), letter):
        raise lapack_error(failure, a_t, SINGULAR)
    everywhere = pyth.ones(a_t.shape[-2:], dtype=pyth.bool)
    is_written = everywhere.tril() if upper else everywhere.triu()
    return write_out(pyth.where(is_written, a_t, a_t.mH).mT, out, casts=True)


def symmetry_letter(hermitian: bool) -> bytes:
    return b"H" if as_bool(hermitian, OP, "hermitian") else b"S"


def factor_ldl(input: Tensor, hermitian: bool, check_errors: bool) -> tuple[Tensor, Tensor, Tensor]:
    a_t = contiguous_copy(transposed_view(input, square=True).triu())
    pivots = pyth.empty(tuple(a_t.shape)[:-1], dtype=pyth.int32)
    info, wanted = new_info(a_t, check_errors)
    if failure := lapack.run(lapack.LDL, (a_t, pivots), symmetry_letter(hermitian), False, wanted):
        raise lapack_error(failure, a_t, SINGULAR)
    return a_t.transpose(-2, -1), pivots, info


@operation(module="pyth.linalg")
def ldl_factor(
    input: Tensor, *, hermitian: bool = False, out: tuple[Tensor, Tensor] | None = None
) -> return_types._Results:
    """Return `LD` and `pivots`, LAPACK's compact factorisation of symmetric or Hermitian matrices.

    Only the lower triangle is read. A singular matrix raises `LinAlgError`.
    """
    results = factor_ldl(input, hermitian, True)[:2]
    return return_types.linalg_ldl_factor(write_out_all(results, out))


@operation(module="pyth.linalg")
def ldl_factor_ex(
    input: Tensor,
    *,
    hermitian: bool = False,
    check_errors: bool = False,
    out: tuple[Tensor, Tensor, Tensor] | None = None,
) -> return_types._Results:
    """Return the results of `ldl_factor`, and an `info` like that of `inv_ex`."""
    results = factor_ldl(input, hermitian, check_errors)
    return return_types.linalg_ldl_factor_ex(write_out_all(results, out))


@operation(module="pyth.linalg")
def ldl_solve(
    LD: Tensor, pivots: Tensor, B: Tensor, *, hermitian: bool = False, out: Tensor | None = None
) -> Tensor:
    """Return X such that AX = B, from the results of `ldl_factor`. Batches broadcast."""
    factors_t = transposed_view(LD, square=True)
    if require_tensor(pivots, OP, "pivots").dtype is pyth.int64:
        pivots = pivots.clamp(-(2**31), 2**31 - 1).int()
    pivots = copy_of_pivots(pivots, factors_t)
    b_t, _ = right_hand_sides(factors_t, B, vectors=False)
    batch = broadcast_batch(factors_t, b_t)
    x_t = contiguous_copy(expand_batch(b_t, batch))
    operands = substitution_operands(x_t, readable(factors_t), pivots, batch)
    if failure := lapack.run(lapack.LDL_SOLVE, operands, symmetry_letter(hermitian)):
        row = expand_batch(pivots, batch, 1).reshape(-1, x_t.size(-1))[failure[0]]
        raise ValueError(f"the pivots {row.tolist()!r:.80} are not ones that ldl_factor could give")
    return write_out(x_t.transpose(-2, -1), out)
