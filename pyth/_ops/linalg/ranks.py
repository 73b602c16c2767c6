"""What depends on a matrix's numerical rank: that rank, pseudo-inverses and least squares."""

from __future__ import annotations

import pyth
import pyth._ops.linalg.lapack as lapack
from pyth import Tensor, return_types
from pyth._core.arguments import as_bool
from pyth._core.declare import operation
from pyth._core.numerics import exponents, largest_magnitude, ldexp
from pyth._ops.linalg.decompositions import (
    UNCONVERGED,
    eigenpairs,
    singular_triplets,
    singular_values,
)
from pyth._ops.linalg.matrices import (
    check_choice,
    common_batch,
    failure,
    packed,
    right_hand_sides,
    spread,
    transposed,
    write_out,
    write_out_all,
)

Tolerance = Tensor | float | None
DRIVERS = {None: b"y", "gelsy": b"y", "gelsd": b"d", "gelss": b"s", "gels": b" "}


def rounding_error(a_t: Tensor) -> float:
    epsilon = 2.0**-23 if a_t.dtype is pyth.float32 else 2.0**-52
    return epsilon * int(max(a_t.shape[-2:]))


def as_number(value: object, op: str, name: str) -> float:
    if not hasattr(value, "__float__") or any(size != 1 for size in getattr(value, "shape", ())):
        raise TypeError(f"{op}: {name} must be a number, got {value!r:.80}")
    return float(value)


def as_tolerance(value: Tensor | float, op: str, name: str) -> Tensor:
    """In a shape that broadcasts against the singular values."""
    if isinstance(value, Tensor):
        return value.double().unsqueeze(-1)
    return pyth.full((1,), as_number(value, op, name), dtype=pyth.float64)


def within_range(a_t: Tensor, hermitian: bool) -> tuple[Tensor, Tensor | None]:
    """Scales the matrices if a singular value or its reciprocal might not fit.

    The exponents that they lose then broadcast against their singular values.
    """
    peaks = largest_magnitude(a_t.triu() if hermitian else a_t, (-2, -1))
    if ((peaks < 1e20) & (peaks > 1e-20)).all():
        return a_t, None
    exponent = exponents(peaks)
    return ldexp(a_t, -exponent), exponent[..., 0]


def significant(
    sizes: Tensor,
    exponent: Tensor | None,
    atol: Tolerance,
    rtol: Tolerance,
    rounding: float,
    op: str,
) -> Tensor:
    """Which singular values are above both tolerances. `exponent` is from `within_range`."""
    absolute = as_tolerance(0 if atol is None else atol, op, "atol")
    relative = (
        (absolute <= 0).double() * rounding if rtol is None else as_tolerance(rtol, op, "rtol")
    )
    largest = sizes.amax(-1, True) if sizes.size(-1) else sizes
    try:
        least = absolute if exponent is None else ldexp(absolute, -exponent.double())
        return sizes > pyth.maximum(least, relative * largest)
    except ValueError:
        raise ValueError(
            f"{op}: tolerances of sizes {tuple(absolute.shape[:-1])} and "
            f"{tuple(relative.shape[:-1])} do not fit a batch of size {tuple(sizes.shape[:-1])}"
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

    Unless `atol` is positive, `rtol` defaults to the type's epsilon times the longer side. `tol` is
    `atol` with an `rtol` of 0. `hermitian` reads only the lower triangle of symmetric matrices.
    """
    op = "linalg.matrix_rank"
    as_bool(hermitian, op, "hermitian")
    if tol is not None:
        if atol is not None or rtol is not None:
            raise TypeError(f"{op}: got tol as well as atol or rtol")
        atol, rtol = tol, 0
    a_t, exponent = within_range(transposed(input, op, square=hermitian), hermitian)
    sizes = eigenpairs(a_t, b"NL", op)[0].abs() if hermitian else singular_values(a_t, op)
    rank = significant(sizes, exponent, atol, rtol, rounding_error(a_t), op).sum(-1)
    return write_out(rank, out, op, casts=True)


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
    op = "linalg.pinv"
    as_bool(hermitian, op, "hermitian")
    if rcond is not None:
        if atol is not None or rtol is not None:
            raise TypeError(f"{op}: got rcond as well as atol or rtol")
        rtol = rcond
    a_t, exponent = within_range(transposed(input, op, square=hermitian), hermitian)
    if hermitian:
        values, u = eigenpairs(a_t, b"VL", op)
        v = u
    else:
        u, values, vh = singular_triplets(a_t, False, op)
        v = vh.transpose(-2, -1)
    kept = significant(values.abs(), exponent, atol, rtol, rounding_error(a_t), op)
    scales = pyth.where(kept, values.reciprocal(), 0.0)
    inverse = (v * scales.unsqueeze(-2)).matmul(u.transpose(-2, -1))
    if exponent is not None:
        inverse = ldexp(inverse, -exponent.unsqueeze(-1))
    return write_out(inverse, out, op, casts=True)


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
    op = "linalg.lstsq"
    driver = driver.lower() if isinstance(driver, str) else driver
    check_choice(driver, tuple(DRIVERS), op, "driver")
    a_t = transposed(input, op)
    b_t, vectors = right_hand_sides(a_t, b, op)
    batch = common_batch(a_t, b_t, op)
    tolerance = rounding_error(a_t) if rcond is None else as_number(rcond, op, "rcond")
    n, m = a_t.shape[-2:]
    dtype, sides = a_t.dtype, b_t.size(-2)

    # LAPACK needs a right-hand side, and room in it for a solution.
    x_t = pyth.zeros((*batch, max(sides, 1), max(m, n)), dtype=dtype)
    x_t[..., :sides, :m] = b_t
    rank = pyth.zeros(batch, dtype=pyth.int64)
    values = pyth.empty((*batch, min(m, n)), dtype=dtype)
    operands = (packed(spread(a_t, batch)), x_t, rank, values)
    if found := lapack.run(
        lapack.LEAST_SQUARES, op, operands, DRIVERS[driver], tolerance=tolerance
    ):
        complaint = "lacks full rank: pivot {} is zero" if driver == "gels" else UNCONVERGED
        raise failure(found, x_t, op, complaint)

    residuals = pyth.empty(0, dtype=dtype)
    if m > n and (driver == "gels" or (driver in ("gelsd", "gelss") and (rank == n).all())):
        misses = x_t[..., :sides, n:]
        residuals = (misses * misses).sum(-1)
    solution = packed(x_t[..., :sides, :n]).transpose(-2, -1)
    if a_t.shape[:-2] != batch and 0 not in batch:
        own = (*[0] * (len(batch) + 2 - a_t.ndim), *map(slice, a_t.shape[:-2]))
        rank, values = packed(rank[own]), packed(values[own])
    results = (
        solution.squeeze(-1) if vectors else solution,
        residuals,
        pyth.empty(0, dtype=pyth.int64) if driver == "gels" else rank,
        values if driver in ("gelsd", "gelss") else pyth.empty(0, dtype=dtype),
    )
    return return_types.linalg_lstsq(write_out_all(results, out, op, casts=True))
