"""The functions and methods that PyTorch had before `linalg`, and which now call that."""

from __future__ import annotations

import pyth
from pyth import linalg, return_types
from pyth._core.arguments import as_bool, require_tensor
from pyth._core.declare import method, operation
from pyth._core.forms import write_out, write_outs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from pyth import Tensor


@operation(method=True, composite=True)
def det(input: Tensor) -> Tensor:
    """The same as `linalg.det`."""
    return linalg.det(input)


@operation(method=True, composite=True)
def slogdet(input: Tensor, *, out: tuple[Tensor, Tensor] | None = None) -> return_types._Results:
    """The same as `linalg.slogdet`."""
    return return_types.slogdet(linalg.slogdet(input, out=out))


@operation(method=True, composite=True)
def logdet(input: Tensor) -> Tensor:
    """Return the logarithm of each determinant. A real one that is negative gives NaN."""
    sign, logarithm = linalg.slogdet(input)
    if sign.is_complex():
        return pyth.complex(logarithm, sign.angle())
    return logarithm.masked_fill(sign < 0, float("nan"))


@operation(method=True, composite=True)
def inverse(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The same as `linalg.inv`."""
    return linalg.inv(input) if out is None else linalg.inv(input, out=out)


@operation(method=True, composite=True)
def pinverse(input: Tensor, rcond: float = 1e-15) -> Tensor:
    """The same as `linalg.pinv`, with another default tolerance."""
    return linalg.pinv(input, rcond)


@operation(method=True, composite=True)
def matrix_power(input: Tensor, n: int, *, out: Tensor | None = None) -> Tensor:
    """The same as `linalg.matrix_power`."""
    return linalg.matrix_power(input, n, out=out)


@operation(method=True, composite=True)
def matrix_exp(input: Tensor) -> Tensor:
    """The same as `linalg.matrix_exp`."""
    return linalg.matrix_exp(input)


@operation(method=True, composite=True)
def cholesky(input: Tensor, upper: bool = False, *, out: Tensor | None = None) -> Tensor:
    """The same as `linalg.cholesky`."""
    return write_out(linalg.cholesky(input, upper=upper), out)


@operation(method=True, composite=True)
def qr(
    input: Tensor, some: bool = True, *, out: tuple[Tensor, Tensor] | None = None
) -> return_types._Results:
    """The same as `linalg.qr`, whose mode is "reduced", or "complete" if `some` is false."""
    mode = "reduced" if as_bool(some, "qr", "some") else "complete"
    return return_types.qr(linalg.qr(input, mode, out=out))


@operation(method=True, composite=True)
def orgqr(input: Tensor, input2: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The same as `linalg.householder_product`."""
    return linalg.householder_product(input, input2, out=out)


@operation(method=True, composite=True)
def svd(
    input: Tensor,
    some: bool = True,
    compute_uv: bool = True,
    *,
    out: tuple[Tensor, Tensor, Tensor] | None = None,
) -> return_types._Results:
    """Return `U`, `S` and `V`, for which U diag(S) Vᴴ is `input`.

    U and V are square if `some` is false, and square zeros if `compute_uv` is.
    """
    as_bool(some, "svd", "some")
    if as_bool(compute_uv, "svd", "compute_uv"):
        u, values, vh = linalg.svd(input, not some)
        return write_outs(return_types.svd((u, values, vh.mH)), out)
    values = linalg.svdvals(input)
    u, v = (input.new_zeros((*input.shape[:-2], side, side)) for side in input.shape[-2:])
    return write_outs(return_types.svd((u, values, v)), out)


@operation(composite=True)
def lu(
    A: Tensor, pivot: bool = True, get_infos: bool = False, out: Sequence[Tensor] | None = None
) -> tuple[Tensor, ...]:
    """The same as `linalg.lu_factor_ex`, but with `info` only if `get_infos` is true."""
    results = linalg.lu_factor_ex(A, pivot=pivot)
    return write_outs(results if get_infos else results[:2], out)


@method(name="lu", composite=True)
def lu_method(self: Tensor, pivot: bool = True, get_infos: bool = False) -> tuple[Tensor, ...]:
    """The same as `pyth.lu`."""
    return tuple(lu(self, pivot, get_infos))


@operation(method=True, composite=True)
def lu_solve(
    input: Tensor, LU_data: Tensor, LU_pivots: Tensor, *, out: Tensor | None = None
) -> Tensor:
    """The same as `linalg.lu_solve`, with the right-hand sides first."""
    return linalg.lu_solve(LU_data, LU_pivots, input, out=out)


@operation(method=True, composite=True)
def triangular_solve(
    input: Tensor,
    A: Tensor,
    upper: bool = True,
    transpose: bool = False,
    unitriangular: bool = False,
    *,
    out: tuple[Tensor, Tensor] | None = None,
) -> return_types._Results:
    """Return the `solution` X of AX = `input`, or with `transpose` of AᵀX, and a copy of A.

    It is `linalg.solve_triangular` otherwise.
    """
    op = "triangular_solve"
    require_tensor(input, op, "input")
    matrices = require_tensor(A, op, "A").mT if as_bool(transpose, op, "transpose") else A
    is_upper = as_bool(upper, op, "upper") != transpose
    x = linalg.solve_triangular(matrices, input, upper=is_upper, unitriangular=unitriangular)
    copy = A.expand(x.shape[:-2] + A.shape[-2:]).clone()
    return write_outs(return_types.triangular_solve((x, copy)), out)
