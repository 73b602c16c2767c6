"""The derivatives of inverses, and of the solutions of linear systems."""

from __future__ import annotations

from typing import Any

import pyth
from pyth import Tensor, linalg
from pyth._core.declare import derivative, nonholomorphic
from pyth._ops.linalg.decomposition_derivatives import Grads, svd_backward
from pyth._ops.linalg.lapack_operands import LinAlgError


def inverse_backward(grad: Tensor, result: Tensor) -> Tensor:
    adjoint = result.mH
    return -adjoint @ grad @ adjoint


def as_columns(x: Tensor, b_shape: Any, a: Tensor) -> tuple[Tensor, bool]:
    vectors = len(b_shape) == 1 or tuple(b_shape) == tuple(a.shape)[:-1]
    return x.unsqueeze(-1) if vectors else x, vectors


def solve_backward_rhs(grad: Tensor, A: Tensor, B_shape: Any, left: bool) -> Tensor:
    columns, vectors = as_columns(grad, B_shape, A)
    try:
        # The extra dimensions keep a batch of matrices from being taken for vectors.
        solved = linalg.solve(A.mH[None], columns[None, None], left=left)[0, 0]
    except LinAlgError:  # rounding can leave a zero pivot in one order of factoring only
        inverse = linalg.inv_ex(A if left else A.mH).inverse
        solved = inverse.mH @ columns if left else columns @ inverse
    return solved.squeeze(-1) if vectors else solved


def matrix_gradient(grad_b: Tensor, x: Tensor, left: bool) -> Tensor:
    return -(grad_b @ x.mH if left else x.mH @ grad_b)


def solve_backward_matrix(
    grad: Tensor, A: Tensor, B_shape: Any, result: Tensor, left: bool
) -> Tensor:
    grad_b = as_columns(solve_backward_rhs(grad, A, B_shape, left), B_shape, A)[0]
    return matrix_gradient(grad_b, as_columns(result, B_shape, A)[0], left)


def triangular_backward_rhs(
    grad: Tensor, input: Tensor, upper: bool, left: bool, unitriangular: bool
) -> Tensor:
    return linalg.solve_triangular(
        input.mH, grad, upper=not upper, left=left, unitriangular=unitriangular
    )


def triangular_backward_matrix(
    grad: Tensor, input: Tensor, result: Tensor, upper: bool, left: bool, unitriangular: bool
) -> Tensor:
    full = matrix_gradient(
        triangular_backward_rhs(grad, input, upper, left, unitriangular), result, left
    )
    return full.triu(int(unitriangular)) if upper else full.tril(-int(unitriangular))


def pinv_backward(grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
    """Holds wherever the rank stays the same. No product is as large as the long side squared."""
    a, p, g = input, result, grad.mH
    if a.size(-2) < a.size(-1):
        return pinv_backward(g, a.mH, p.mH).mH
    row_term = p.mH @ (p @ (g - g @ (p @ a)))
    column_term = (g - a @ (p @ g)) @ p @ p.mH
    return row_term + column_term - p.mH @ (grad @ p.mH)


def lstsq_backward(grad: Grads, input: Tensor, b: Tensor, rcond: Any, for_matrix: bool) -> Tensor:
    inverse = linalg.pinv(input, rcond)
    columns, vectors = as_columns(b, b.shape, input)
    x = inverse @ columns
    total = pyth.zeros_like(input if for_matrix else columns)
    if grad[0] is not None:
        grad_x = grad[0].unsqueeze(-1) if vectors else grad[0]
        if for_matrix:
            grad_inverse = grad_x @ columns.mH
            total = pinv_backward(grad_inverse, input, inverse)
        else:
            total = inverse.mH @ grad_x
    if grad[1] is not None and grad[1].numel():
        grad_residuals = (columns - input @ x) * grad[1].unsqueeze(-2) * 2
        total = total + (-grad_residuals @ x.mH if for_matrix else grad_residuals)
    if for_matrix and grad[3] is not None and grad[3].numel():
        # These have the matrices' own batch, so each copy that broadcasting made takes a share.
        grad_values = svd_backward([None, grad[3], None], *linalg.svd(input, False))
        total = total + grad_values * (input.numel() / total.numel())
    return total.squeeze(-1) if vectors and not for_matrix else total


def factor_gradient(grad_matrix: Tensor, factor: Tensor, upper: bool) -> Tensor:
    """For a Cholesky factor, from the gradient of its product. It is full, as in PyTorch."""
    hermitian = grad_matrix + grad_matrix.mH
    # The other triangle was read as zeros.
    factor = factor - (factor.tril(-1) if upper else factor.triu(1)).detach()
    return factor @ hermitian if upper else hermitian @ factor


derivative("linalg.inv", A=inverse_backward)
derivative(
    "linalg.inv_ex", A=lambda grad, result_inverse: inverse_backward(grad[0], result_inverse)
)
derivative("linalg.solve", A=solve_backward_matrix, B=solve_backward_rhs)
derivative(
    "linalg.solve_ex",
    A=lambda grad, A, B_shape, result_result, left: solve_backward_matrix(
        grad[0], A, B_shape, result_result, left
    ),
    B=lambda grad, A, B_shape, left: solve_backward_rhs(grad[0], A, B_shape, left),
)
derivative("linalg.solve_triangular", input=triangular_backward_matrix, B=triangular_backward_rhs)
derivative(
    "cholesky_solve",
    input=lambda grad, input2, upper: grad.cholesky_solve(input2, upper),
    input2=lambda grad, input2, result, upper: factor_gradient(
        matrix_gradient(grad.cholesky_solve(input2, upper), result, True), input2, upper
    ),
)
derivative(
    "cholesky_inverse",
    input=lambda grad, input, result, upper: factor_gradient(
        inverse_backward(grad, result), input, upper
    ),
)
derivative("linalg.pinv", input=pinv_backward, rcond=None, atol=None, rtol=None)
derivative("linalg.matrix_rank", input=None, tol=None, atol=None, rtol=None)
derivative(
    "linalg.lstsq",
    input=lambda grad, input, b, rcond: lstsq_backward(grad, input, b, rcond, True),
    b=lambda grad, input, b, rcond: lstsq_backward(grad, input, b, rcond, False),
)
nonholomorphic("linalg.inv", "linalg.solve", "linalg.solve_triangular", "linalg.pinv")
nonholomorphic("cholesky_solve", "cholesky_inverse")
