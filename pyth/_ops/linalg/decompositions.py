"""The QR, singular value and eigenvalue decompositions."""

from __future__ import annotations

import pyth
import pyth._ops.linalg.lapack as lapack
from pyth import Tensor, return_types
from pyth._core.arguments import as_bool, check_choice
from pyth._core.declare import operation
from pyth._core.numerics import ldexp
from pyth._ops.linalg.lapack_operands import (
    OP,
    batched_eye,
    contiguous_copy,
    lapack_error,
    scaled_columns,
    transposed_view,
    write_out,
    write_out_all,
)

NOT_CONVERGED = "did not converge (LAPACK's info is {})"


def factor_qr(view_t: Tensor, mode: str, checks_scale: bool = True) -> tuple[Tensor, Tensor]:
    a_t = contiguous_copy(view_t)
    *batch, n, m = a_t.shape
    dtype, k = a_t.dtype, m if mode == "complete" else min(m, n)
    r_t = pyth.empty((*batch, n, k), dtype=dtype)
    if mode == "r":
        failure = lapack.run(lapack.QR, (a_t, r_t), b"", checks_scale)
        q = pyth.empty(0, dtype=dtype)
    else:
        q_t = a_t if k == n else pyth.empty((*batch, k, m), dtype=dtype)
        failure = lapack.run(lapack.QR, (a_t, r_t, q_t), b"", checks_scale)
        q = batched_eye(batch, m, dtype) if n == 0 < k else q_t.transpose(-2, -1)
    if not failure:
        return q, r_t.transpose(-2, -1)
    # Scaling the columns leaves Q as it is.
    scaled, columns = scaled_columns(view_t)
    q, r = factor_qr(scaled, mode, False)
    return q.to(dtype), ldexp(r, columns.mT).to(dtype)


@operation(module="pyth.linalg")
def qr(
    A: Tensor, mode: str = "reduced", *, out: tuple[Tensor, Tensor] | None = None
) -> return_types._Results:
    """Return `Q`, with orthonormal columns, and the upper-triangular `R` for which QR is `A`.

    The mode "complete" makes Q square, and "r" leaves it empty.
    """
    check_choice(mode, ("reduced", "complete", "r"), OP, "mode")
    return return_types.linalg_qr(write_out_all(factor_qr(transposed_view(A), mode), out))


def singular_values(a_t: Tensor) -> Tensor:
    a_t = contiguous_copy(a_t)
    *batch, n, m = a_t.shape
    values = pyth.empty((*batch, min(m, n)), dtype=a_t.dtype.to_real())
    if failure := lapack.run(lapack.SVD, (a_t, values), b"N"):
        raise lapack_error(failure, a_t, NOT_CONVERGED)
    return values


def factor_svd(a_t: Tensor, full: bool) -> tuple[Tensor, Tensor, Tensor]:
    *batch, n, m = a_t.shape
    dtype, k = a_t.dtype, min(m, n)
    values = pyth.empty((*batch, k), dtype=dtype.to_real())
    if k == 0 and full:
        return batched_eye(batch, m, dtype), values, batched_eye(batch, n, dtype)
    u_t = pyth.empty((*batch, m if full else k, m), dtype=dtype)
    vh_t = pyth.empty((*batch, n, n if full else k), dtype=dtype)
    if failure := lapack.run(
        lapack.SVD, (contiguous_copy(a_t), values, u_t, vh_t), b"A" if full else b"S"
    ):
        raise lapack_error(failure, a_t, NOT_CONVERGED)
    return u_t.transpose(-2, -1), values, vh_t.transpose(-2, -1)


@operation(module="pyth.linalg")
def svd(
    A: Tensor,
    full_matrices: bool = True,
    *,
    driver: None = None,
    out: tuple[Tensor, Tensor, Tensor] | None = None,
) -> return_types._Results:
    """Return `U`, the descending singular values `S`, and `Vh`, for which U diag(S) Vh is `A`.

    With `full_matrices`, U and Vh are square. PyTorch's `driver` is for GPUs, so it stays None.
    """
    as_bool(full_matrices, OP, "full_matrices")
    check_choice(driver, (None,), OP, "driver")
    results = factor_svd(transposed_view(A), full_matrices)
    return return_types.linalg_svd(write_out_all(results, out))


def factor_eigh(a_t: Tensor, letters: bytes) -> tuple[Tensor, Tensor]:
    """The first letter is V if the vectors are wanted, or else N. The second names the triangle."""
    a_t = contiguous_copy(a_t)
    values = pyth.empty(tuple(a_t.shape)[:-1], dtype=a_t.dtype.to_real())
    if failure := lapack.run(lapack.EIGH, (a_t, values), letters):
        raise lapack_error(failure, a_t, NOT_CONVERGED)
    return values, a_t.transpose(-2, -1)


@operation(module="pyth.linalg")
def eigh(
    input: Tensor, UPLO: str = "L", *, out: tuple[Tensor, Tensor] | None = None
) -> return_types._Results:
    """Return the ascending `eigenvalues` of Hermitian matrices, and `eigenvectors` in columns.

    Only the lower triangle is read, or the upper if `UPLO` is "U".
    """
    check_choice(UPLO, ("L", "U", "l", "u"), OP, "UPLO")
    results = factor_eigh(transposed_view(input, square=True), b"VL" if UPLO in "Ll" else b"VU")
    return return_types.linalg_eigh(write_out_all(results, out))


@operation(module="pyth.linalg")
def svdvals(A: Tensor, *, driver: None = None, out: Tensor | None = None) -> Tensor:
    """Return the singular values of `svd` alone."""
    check_choice(driver, (None,), OP, "driver")
    a_t = transposed_view(A)
    # Only the gradient needs the vectors.
    values = svd(A, False).S if a_t.requires_grad else singular_values(a_t)
    return write_out(values, out)


@operation(module="pyth.linalg")
def eigvalsh(input: Tensor, UPLO: str = "L", *, out: Tensor | None = None) -> Tensor:
    """Return the eigenvalues of `eigh` alone."""
    check_choice(UPLO, ("L", "U", "l", "u"), OP, "UPLO")
    a_t = transposed_view(input, square=True)
    if a_t.requires_grad:
        return write_out(eigh(input, UPLO).eigenvalues, out)
    return write_out(factor_eigh(a_t, b"NL" if UPLO in "Ll" else b"NU")[0], out)


def factor_eig(view_t: Tensor, with_vectors: bool) -> list[Tensor]:
    a_t = contiguous_copy(view_t)
    shape, dtype = tuple(a_t.shape), a_t.dtype.to_complex()
    results = [pyth.empty(shape[:-1], dtype=dtype)]
    if with_vectors:
        results.append(pyth.empty(shape, dtype=dtype))
    if failure := lapack.run(lapack.EIG, (a_t, *results)):
        raise lapack_error(failure, a_t, NOT_CONVERGED)
    return results


@operation(module="pyth.linalg")
def eig(input: Tensor, *, out: tuple[Tensor, Tensor] | None = None) -> return_types._Results:
    """Return the complex `eigenvalues`, in no set order, and unit `eigenvectors` in columns."""
    values, vectors_t = factor_eig(transposed_view(input, square=True), True)
    return return_types.linalg_eig(
        write_out_all((values, vectors_t.transpose(-2, -1)), out, casts=True)
    )


@operation(module="pyth.linalg")
def eigvals(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Return the eigenvalues of `eig` alone."""
    a_t = transposed_view(input, square=True)
    values = eig(input).eigenvalues if a_t.requires_grad else factor_eig(a_t, False)[0]
    return write_out(values, out, casts=True)
