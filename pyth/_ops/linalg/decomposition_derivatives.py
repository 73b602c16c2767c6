"""The derivatives of the matrix decompositions, and of the exponential."""

from __future__ import annotations

import pyth
from pyth import Tensor, linalg
from pyth._core.declare import derivative, nonholomorphic
from pyth._core.numerics import exponents, largest_magnitude, ldexp
from pyth._ops.linalg.lapack_operands import batched_eye, copy_of_pivots
from pyth._ops.linalg.lu import reordered, row_order

Grads = list[Tensor | None]


def per_matrix(scalars: Tensor) -> Tensor:
    """A number for each matrix, in a shape that scales it."""
    return scalars[..., None, None]


def eye_like(matrices: Tensor) -> Tensor:
    return batched_eye((), matrices.size(-1), matrices.dtype)


def project_out(basis: Tensor, columns: Tensor) -> Tensor:
    """The part of `columns` that an orthonormal basis does not span."""
    return columns - basis @ (basis.mH @ columns)


def divide_by_gaps(matrices: Tensor, values: Tensor) -> Tensor:
    """Element (i, j) divided by values[j] - values[i], with 0 on the diagonal."""
    eye = batched_eye((), values.size(-1), values.dtype)
    return matrices * (1 - eye) / (values.unsqueeze(-2) - values.unsqueeze(-1) + eye)


def diagonal_of(matrices: Tensor) -> Tensor:
    return matrices.diagonal(0, -2, -1)


def check_phases(turns: Tensor, inner: Tensor) -> None:
    """Complex vectors are unique only up to a phase, whose gradient `turns` must therefore be 0."""
    if (turns.detach().abs() > 1e-2 * (1 + largest_magnitude(inner, (-2, -1))[..., 0])).any():
        raise RuntimeError(
            "backward: the result depends on the phases of complex eigenvectors or singular "
            "vectors, which are arbitrary"
        )


def cholesky_backward(grad: Tensor, result: Tensor, upper: bool) -> Tensor:
    lower, grad = (result.mH, grad.mH) if upper else (result, grad)
    inner = (lower.mH @ grad).tril()
    inner = (inner + inner.tril(-1).mH) / 2
    inner = linalg.solve_triangular(lower.mH, inner, upper=True)
    return linalg.solve_triangular(lower, inner, upper=False, left=False)


def tall_qr_backward(q: Tensor, r: Tensor, grad_q: Tensor, grad_r: Tensor) -> Tensor:
    inner = (r @ grad_r.mH - grad_q.mH @ q).tril()
    hermitian = inner + inner.tril(-1).mH
    if q.is_complex():
        hermitian = (hermitian + hermitian.mH) / 2
    total = grad_q + q @ hermitian
    return linalg.solve_triangular(r.mH, total, upper=False, left=False)


def qr_backward(grad: Grads, result_Q: Tensor, result_R: Tensor, mode: str) -> Tensor:
    q, r = result_Q, result_R
    rows, columns = r.shape[-2:]
    if mode == "r" or rows > columns:
        raise NotImplementedError(f'backward: qr has no derivative here with mode="{mode}"')
    grad_q = pyth.zeros_like(q) if grad[0] is None else grad[0]
    grad_r = pyth.zeros_like(r) if grad[1] is None else grad[1]
    if rows == columns:
        return tall_qr_backward(q, r, grad_q, grad_r)
    # The first columns fix Q. The others are only rotated by it.
    grad_rest = grad_r[..., rows:]
    grad_q = grad_q + q @ r[..., rows:] @ grad_rest.mH
    return pyth.cat(
        [tall_qr_backward(q, r[..., :rows], grad_q, grad_r[..., :rows]), q @ grad_rest], -1
    )


def svd_backward(grad: Grads, result_U: Tensor, result_S: Tensor, result_Vh: Tensor) -> Tensor:
    """Vectors past the number of singular values are arbitrary, so their gradients are ignored."""
    s, k = result_S, result_S.size(-1)
    u, v = result_U[..., :k], result_Vh.mH[..., :k]
    s_row = s.unsqueeze(-2)
    total, phases = pyth.zeros((), dtype=u.dtype), []
    if grad[1] is not None:
        total = total + (u * grad[1].unsqueeze(-2)) @ v.mH
    grad_v = None if grad[2] is None else grad[2].mH
    for basis, other_basis, gradient, is_left in ((u, v, grad[0], True), (v, u, grad_v, False)):
        if gradient is None:
            continue
        inner = basis.mH @ gradient[..., :k]
        # The gaps between squares are factored, since a square may not fit.
        ratios = s_row / (s_row + s.unsqueeze(-1) + batched_eye((), k, s.dtype))
        part = basis @ (divide_by_gaps(inner - inner.mH, s) * ratios)
        if inner.is_complex():
            phases.append(inner)
            turns = diagonal_of(inner).imag / s.masked_fill(s == 0, pyth.inf)
            part = part + basis * (0.5j * turns).unsqueeze(-2)
        if basis.size(-2) > k:
            part = part + project_out(basis, gradient[..., :k]) / s_row
        total = total + (part @ other_basis.mH if is_left else other_basis @ part.mH)
    if phases:
        check_phases(diagonal_of(sum(phases[1:], phases[0])).imag, phases[0])
    return total


def eigh_backward(grad: Grads, result_eigenvalues: Tensor, result_eigenvectors: Tensor) -> Tensor:
    v = result_eigenvectors
    inner = pyth.zeros_like(v) if grad[0] is None else eye_like(v) * grad[0].unsqueeze(-1)
    if grad[1] is not None:
        rotation = v.mH @ grad[1]
        if v.is_complex():
            check_phases(diagonal_of(rotation).imag, rotation)
        inner = inner + divide_by_gaps((rotation - rotation.mH) / 2, result_eigenvalues)
    return v @ inner @ v.mH


def eig_backward(grad: Grads, result_eigenvalues: Tensor, result_eigenvectors: Tensor) -> Tensor:
    v, adjoint = result_eigenvectors, result_eigenvectors.mH
    inner = pyth.zeros_like(v) if grad[0] is None else eye_like(v) * grad[0].unsqueeze(-1)
    if grad[1] is not None:
        mixing = adjoint @ grad[1]
        check_phases(diagonal_of(mixing).imag, mixing)
        # The vectors keep their length of 1.
        mixing = mixing - adjoint @ (v * diagonal_of(mixing).real.unsqueeze(-2))
        inner = inner + divide_by_gaps(mixing, result_eigenvalues.conj())
    return linalg.solve(adjoint, inner @ adjoint)


def lu_backward(grad: Grads, result_LU: Tensor, result_pivots: Tensor) -> Tensor:
    packed, whole, k = result_LU.mH, grad[0], result_pivots.size(-1)
    assert whole is not None
    square, corner = packed[..., :k, :k], whole[..., :k, :k]
    # Only one of these two has elements: what lies below the square, and to its right.
    below, right = whole[..., k:, :k], whole[..., :k, k:]
    lower = square.triu(1) @ corner + corner - right @ packed[..., k:, :k]
    upper = corner @ square.tril() - packed[..., :k, k:] @ below
    inner = lower.tril(-1) + upper.triu()

    def by_lower(rows: Tensor) -> Tensor:
        return linalg.solve_triangular(square, rows, upper=True, unitriangular=True)

    def by_upper(columns: Tensor) -> Tensor:
        return linalg.solve_triangular(square, columns, upper=False, left=False)

    if right.size(-1):
        total = by_lower(pyth.cat([by_upper(inner), right], -1))
    else:
        total = by_upper(pyth.cat([by_lower(inner), below], -2))
    return reordered(
        total, row_order(copy_of_pivots(result_pivots, packed), total.size(-2)).argsort(-1)
    )


def matrix_exp_backward(grad: Tensor, input: Tensor) -> Tensor:
    """The derivative along a direction is a corner of the exponential of a block matrix."""
    # A large direction would add squarings, and a small one might underflow.
    n, exponent = input.size(-1), exponents(largest_magnitude(grad, (-2, -1)))
    top = pyth.cat([input.mT, ldexp(grad, -exponent)], -1)
    bottom = pyth.cat([pyth.zeros_like(input), input.mT], -1)
    return ldexp(linalg.matrix_exp(pyth.cat([top, bottom], -2))[..., :n, n:], exponent)


derivative("linalg.cholesky", input=cholesky_backward)
derivative(
    "linalg.cholesky_ex",
    input=lambda grad, result_L, upper: cholesky_backward(grad[0], result_L, upper),
)
nonholomorphic("linalg.cholesky")
derivative("linalg.lu_factor", "linalg.lu_factor_ex", A=lu_backward)
derivative("linalg.qr", A=qr_backward)
derivative("linalg.svd", A=svd_backward)
derivative("linalg.eigh", input=eigh_backward)
derivative("linalg.eig", input=eig_backward)
derivative("linalg.matrix_exp", input=matrix_exp_backward)
