"""`lstsq`, `pinv` and `matrix_rank`, which all depend on the numerical rank."""

from __future__ import annotations

import pyth
import pyth._ops.linalg.lapack as lapack
from pyth import Tensor, return_types
from pyth._core.arguments import as_bool, check_choice
from pyth._core.declare import operation
from pyth._core.numerics import exponents, largest_magnitude, ldexp
from pyth._core.options import require_cpu
from pyth._ops.linalg.decompositions import NOT_CONVERGED, factor_eigh, factor_svd, singular_values
from pyth._ops.linalg.lapack_operands import (
    OP,
    broadcast_batch,
    contiguous_copy,
    expand_batch,
    lapack_error,
    right_hand_sides,
    transposed_view,
    write_out,
    write_out_all,
)

Tolerance = Tensor | float | None
DRIVERS = {None: b"y", "gelsy": b"y", "gelsd": b"d", "gelss": b"s", "gels": b" "}


def default_rtol(a_t: Tensor) -> float:
    epsilon = 2.0**-23 if a_t.dtype.to_real() is pyth.float32 else 2.0**-52
    return epsilon * int(max(a_t.shape[-2:]))


def as_number(value: object, name: str) -> float:
    if type(value) is int or type(value) is float:
        return float(value)
    if not hasattr(value, "__float__") or any(size != 1 for size in getattr(value, "shape", ())):
        raise TypeError(f"{name} must be a number, got {value!r:.80}")
    if isinstance(value, complex) or "complex" in str(getattr(value, "dtype", "")):
        raise TypeError(f"{name} must be real, got {value!r:.80}")
    return float(value)


def as_tolerance(value: Tensor | float, name: str) -> Tensor:
    """In a shape that broadcasts against the singular values."""
    if isinstance(value, Tensor):
        if value.is_complex():
            raise TypeError(f"{name} must be real, got {value.dtype}")
        return value.double().unsqueeze(-1)
    return pyth.full((1,), as_number(value, name), dtype=pyth.float64)


def rescale_if_needed(a_t: Tensor, hermitian: bool) -> tuple[Tensor, Tensor | None]:
    """Scales the matrices if a singular value or its reciprocal might not fit.

    The exponents that were divided out broadcast against their singular values.
    """
    largest = largest_magnitude(a_t.triu() if hermitian else a_t, (-2, -1))
    if ((largest < 1e20) & (largest > 1e-20)).all():
        return a_t, None
    exponent = exponents(largest)
    return ldexp(a_t, -exponent), exponent[..., 0]


def above_tolerance(
    values: Tensor, exponent: Tensor | None, atol: Tolerance, rtol: Tolerance, fallback_rtol: float
) -> Tensor:
    """Which singular values are above both tolerances. `exponent` is from `rescale_if_needed`."""
    absolute = as_tolerance(0 if atol is None else atol, "atol")
    relative = (
        (absolute <= 0).double() * fallback_rtol if rtol is None else as_tolerance(rtol, "rtol")
    )
    largest = values.amax(-1, True) if values.size(-1) else values
    try:
        scaled_atol = absolute if exponent is None else ldexp(absolute, -exponent.double())
        return values > pyth.maximum(scaled_atol, relative * largest)
    except ValueError:
        raise ValueError(
            f"tolerances of shapes {tuple(absolute.shape[:-1])} and "
            f"{tuple(relative.shape[:-1])} do not broadcast with batch {tuple(values.shape[:-1])}"
        ) from None


@operation(module="pyth.linalg")
def matrix_rank(
    input: Tensor,
    tol: Tolerance = None,
    hermitian: bool = False,
    *,
    atol: Tolerance = None,
    rtol: Tolerance = None,
    out: Tensor | None = None,
) -> Tensor:
    """Count the singular values that are above `atol`, and above `rtol` times the largest.

    Unless `atol` is positive, `rtol` defaults to the dtype's epsilon times the longer side. `tol`
    is `atol` with an `rtol` of 0. `hermitian` reads only the lower triangle of Hermitian matrices.
    """
    as_bool(hermitian, OP, "hermitian")
    if tol is not None:
        if atol is not None or rtol is not None:
            raise TypeError("got tol as well as atol or rtol")
        atol, rtol = tol, 0
    a_t, exponent = rescale_if_needed(transposed_view(input, square=hermitian), hermitian)
    values = factor_eigh(a_t, b"NL")[0].abs() if hermitian else singular_values(a_t)
    rank = above_tolerance(values, exponent, atol, rtol, default_rtol(a_t)).sum(-1)
    return write_out(rank, out, casts=True)


@operation(module="pyth.linalg")
def pinv(
    input: Tensor,
    rcond: Tolerance = None,
    hermitian: bool = False,
    *,
    atol: Tolerance = None,
    rtol: Tolerance = None,
    out: Tensor | None = None,
) -> Tensor:
    """Return the pseudo-inverse, from the singular values that `matrix_rank` would count.

    `rcond` is another name for `rtol`.
    """
    as_bool(hermitian, OP, "hermitian")
    if rcond is not None:
        if atol is not None or rtol is not None:
            raise TypeError("got rcond as well as atol or rtol")
        rtol = rcond
    a_t, exponent = rescale_if_needed(transposed_view(input, square=hermitian), hermitian)
    if hermitian:
        values, u = factor_eigh(a_t, b"VL")
        v = u
    else:
        u, values, vh = factor_svd(a_t, False)
        v = vh.mH
    keep = above_tolerance(values.abs(), exponent, atol, rtol, default_rtol(a_t))
    scales = pyth.where(keep, values.reciprocal(), 0.0)
    inverse = (v * scales.unsqueeze(-2)).matmul(u.mH)
    if exponent is not None:
        inverse = ldexp(inverse, -exponent.unsqueeze(-1))
    return write_out(inverse, out, casts=True)


@operation(module="pyth.linalg")
def lstsq(
    input: Tensor,
    b: Tensor,
    rcond: float | None = None,
    *,
    driver: str | None = None,
    out: tuple[Tensor, Tensor, Tensor, Tensor] | None = None,
) -> return_types._Results:
    """Return the `solution` X that minimises |AX - B|, `residuals`, `rank` and `singular_values`.

    `driver` names the routine: "gelsy" by default; "gelsd" or "gelss", which give singular values;
    or "gels", which assumes full rank and gives none. All but the first give squared residuals, if
    every matrix is tall and of full rank. What is not given is empty. `rcond` is `pinv`'s.
    """
    driver = driver.lower() if isinstance(driver, str) else driver
    check_choice(driver, DRIVERS, OP, "driver")
    a_t = transposed_view(input)
    b_t, vectors = right_hand_sides(a_t, b)
    require_cpu(b_t.device, OP)
    batch = broadcast_batch(a_t, b_t)
    tolerance = default_rtol(a_t) if rcond is None else as_number(rcond, "rcond")
    n, m = a_t.shape[-2:]
    dtype, real, nrhs = a_t.dtype, a_t.dtype.to_real(), b_t.size(-2)

    # LAPACK needs a right-hand side, and room in it for a solution.
    x_t = pyth.zeros((*batch, max(nrhs, 1), max(m, n)), dtype=dtype)
    x_t[..., :nrhs, :m] = b_t
    rank = pyth.zeros(batch, dtype=pyth.int64)
    values = pyth.empty((*batch, min(m, n)), dtype=real)
    operands = (contiguous_copy(expand_batch(a_t, batch)), x_t, rank, values)
    if failure := lapack.run(lapack.LEAST_SQUARES, operands, DRIVERS[driver], tolerance=tolerance):
        message = "lacks full rank: pivot {} is zero" if driver == "gels" else NOT_CONVERGED
        raise lapack_error(failure, x_t, message)

    residuals = pyth.empty(0, dtype=real)
    if m > n and (driver == "gels" or (driver in ("gelsd", "gelss") and (rank == n).all())):
        errors = x_t[..., :nrhs, n:]
        residuals = (errors * errors.conj()).real.sum(-1)
    solution = contiguous_copy(x_t[..., :nrhs, :n]).transpose(-2, -1)
    if a_t.shape[:-2] != batch and 0 not in batch:
        unbroadcast = (*[0] * (len(batch) + 2 - a_t.ndim), *map(slice, a_t.shape[:-2]))
        rank, values = contiguous_copy(rank[unbroadcast]), contiguous_copy(values[unbroadcast])
    results = (
        solution.squeeze(-1) if vectors else solution,
        residuals,
        pyth.empty(0, dtype=pyth.int64) if driver == "gels" else rank,
        values if driver in ("gelsd", "gelss") else pyth.empty(0, dtype=real),
    )
    return return_types.linalg_lstsq(write_out_all(results, out, casts=True))
