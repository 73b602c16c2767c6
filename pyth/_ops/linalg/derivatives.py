"""The derivatives of `matmul` and the other products, and of `pyth.linalg`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import pyth
from pyth import Tensor, linalg, where
from pyth._autograd.formulas import flat, products_of_others, scaled
from pyth._autograd.function import Function
from pyth._autograd.views import Geometry
from pyth._core.declare import derivative, keep_half_precision, nonholomorphic
from pyth._core.numerics import is_normal, ldexp
from pyth._ops.linalg.lapack_operands import LinAlgError, batched_eye

Grads = list[Tensor | None]


def operand_gradient(grad: Tensor, other: Tensor, like: Geometry, is_left: bool) -> Tensor:
    """For a matrix operand, in its own layout, so that a transposed weight's needs no copy."""
    shape, strides, _ = like
    column_major = strides[-1] != 1 and (strides[-2] == 1 or grad.ndim == 2)
    if is_left:
        a, b = (other, grad.mT) if column_major else (grad, other.mT)
    else:
        a, b = (grad.mT, other) if column_major else (other.mT, grad)
    if grad.ndim > 2 and a.ndim == b.ndim and math.prod(shape[:-2]) == 1:
        # One matrix was broadcast over the batch, and one product can sum over it.
        a, b = a.mT.flatten(0, -2).mT, b.flatten(0, -2)
    return a.matmul(b).mT if column_major else a.matmul(b)


def matmul_backward_left(grad: Tensor, input_geometry: Geometry, other: Tensor) -> Tensor:
    if other.ndim == 1:
        return grad.unsqueeze(-1) * other
    if len(input_geometry[0]) == 1:
        return grad.unsqueeze(-2).matmul(other.mT)
    return operand_gradient(grad, other, input_geometry, True)


def matmul_backward_right(grad: Tensor, input: Tensor, other_geometry: Geometry) -> Tensor:
    is_vector = len(other_geometry[0]) == 1
    if input.ndim == 1:
        return input * grad if is_vector else input.unsqueeze(-1) * grad.unsqueeze(-2)
    if is_vector:
        return grad.flatten().matmul(input.flatten(0, -2))
    return operand_gradient(grad, input, other_geometry, False)


def addend_backward(grad: Tensor, beta: Any) -> Tensor:
    return flat(grad) if beta == 0 else scaled(grad, beta)


def cross_product(a: Tensor, b: Tensor, dim: int | None, input_shape: tuple[int, ...]) -> Tensor:
    return pyth.cross(a, b, input_shape.index(3) if dim is None else dim)


def per_matrix(scalars: Tensor) -> Tensor:
    """A number for each matrix, in a shape that scales it."""
    return scalars[..., None, None]


def eye_like(matrices: Tensor) -> Tensor:
    return batched_eye((), matrices.size(-1), matrices.dtype)


def project_out(basis: Tensor, columns: Tensor) -> Tensor:
    """The part of `columns` that an orthonormal basis does not span."""
    return columns - basis @ (basis.mT @ columns)


def divide_by_gaps(matrices: Tensor, values: Tensor) -> Tensor:
    """Element (i, j) divided by values[j] - values[i], with 0 on the diagonal."""
    eye = eye_like(matrices)
    return matrices * (1 - eye) / (values.unsqueeze(-2) - values.unsqueeze(-1) + eye)


def cholesky_backward(grad: Tensor, result: Tensor, upper: bool) -> Tensor:
    lower, grad = (result.mT, grad.mT) if upper else (result, grad)
    inner = (lower.mT @ grad).tril()
    inner = (inner + inner.tril(-1).mT) / 2
    inner = linalg.solve_triangular(lower.mT, inner, upper=True)
    return linalg.solve_triangular(lower, inner, upper=False, left=False)


def tall_qr_backward(q: Tensor, r: Tensor, grad_q: Tensor, grad_r: Tensor) -> Tensor:
    inner = (r @ grad_r.mT - grad_q.mT @ q).tril()
    total = grad_q + q @ (inner + inner.tril(-1).mT)
    return linalg.solve_triangular(r.mT, total, upper=False, left=False)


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
    grad_q = grad_q + q @ r[..., rows:] @ grad_rest.mT
    return pyth.cat(
        [tall_qr_backward(q, r[..., :rows], grad_q, grad_r[..., :rows]), q @ grad_rest], -1
    )


def svd_backward(grad: Grads, result_U: Tensor, result_S: Tensor, result_Vh: Tensor) -> Tensor:
    """Vectors past the number of singular values are arbitrary, so their gradients are ignored."""
    s, k = result_S, result_S.size(-1)
    u, v = result_U[..., :k], result_Vh.mT[..., :k]
    s_row = s.unsqueeze(-2)
    total = pyth.zeros((), dtype=s.dtype)
    if grad[1] is not None:
        total = total + (u * grad[1].unsqueeze(-2)) @ v.mT
    grad_v = None if grad[2] is None else grad[2].mT
    for basis, other_basis, gradient, is_left in ((u, v, grad[0], True), (v, u, grad_v, False)):
        if gradient is None:
            continue
        inner = basis.mT @ gradient[..., :k]
        # The gaps between squares are factored, since a square may not fit.
        ratios = s_row / (s_row + s.unsqueeze(-1) + eye_like(inner))
        part = basis @ (divide_by_gaps(inner - inner.mT, s) * ratios)
        if basis.size(-2) > k:
            part = part + project_out(basis, gradient[..., :k]) / s_row
        total = total + (part @ other_basis.mT if is_left else other_basis @ part.mT)
    return total


def eigh_backward(grad: Grads, result_eigenvalues: Tensor, result_eigenvectors: Tensor) -> Tensor:
    v = result_eigenvectors
    inner = pyth.zeros_like(v) if grad[0] is None else eye_like(v) * grad[0].unsqueeze(-1)
    if grad[1] is not None:
        rotation = v.mT @ grad[1]
        inner = inner + divide_by_gaps((rotation - rotation.mT) / 2, result_eigenvalues)
    return v @ inner @ v.mT


def cofactor_derivative(a: Tensor, directions: Sequence[Tensor]) -> Tensor:
    """The determinant's gradient (the cofactors), differentiated once along each direction.

    Unlike an inverse, they exist for a singular matrix.
    """
    size, eye = a.size(-1), eye_like(a) == 1
    if size <= len(directions):
        return pyth.zeros_like(a)
    if len(directions) > 1:
        # A cofactor is linear in each row but its own.
        total, (*others, last) = pyth.zeros_like(a), directions
        for row in eye.unsqueeze(-1):
            rest = [direction.masked_fill(row, 0) for direction in others]
            total += cofactor_derivative(where(row, last, a), rest).masked_fill_(row, 0)
        return total
    # In the basis of the singular vectors, the matrix is diagonal.
    u, s, vh = linalg.svd(a)
    sign = per_matrix(linalg.slogdet(u).sign * linalg.slogdet(vh).sign)
    if not directions:
        return sign * (u * products_of_others(s.double()).to(s.dtype).unsqueeze(-2)) @ vh
    without_pairs = products_of_others(where(eye, 1, s.double().unsqueeze(-2))).masked_fill_(eye, 0)
    direction = u.mT @ directions[0] @ vh.mT
    diagonal = without_pairs @ direction.diagonal(0, -2, -1).unsqueeze(-1).double()
    inner = where(eye, diagonal, -without_pairs * direction.mT)
    return sign * (u @ inner.to(s.dtype) @ vh)


class Cofactors(Function):
    """Each derivative is the same operation with one more direction, so none needs the minors."""

    @staticmethod
    def forward(ctx: Any, a: Tensor, *directions: Tensor) -> Tensor:
        ctx.save_for_backward(a, *directions)
        return cofactor_derivative(a.detach(), [d.detach() for d in directions])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        a, *directions = ctx.saved_tensors
        # It is symmetric in the directions, so `grad` replaces the one being differentiated.
        return tuple(
            Cofactors.apply(a, *(d for j, d in enumerate(directions, 1) if j != i), grad)
            if needed
            else None
            for i, needed in enumerate(ctx.needs_input_grad)
        )


def inverse_transposes(a: Tensor, singular: Tensor) -> Tensor:
    """`det` factors the transpose. With the same factors, a tiny pivot's error cancels."""
    return linalg.inv(where(per_matrix(singular), eye_like(a), a).mT)


def det_backward(grad: Tensor, A: Tensor, result: Tensor) -> Tensor:
    if is_normal(result).all():
        return per_matrix(grad) * (per_matrix(result) * linalg.inv(A.mT))
    logarithm = linalg.slogdet(A.detach()).logabsdet
    # Where only the determinant is out of range, scale it to about 1.
    exponent = (logarithm.double() / math.log(2)).round().nan_to_num(0, 0, 0)
    quotient, rest = exponent // A.size(-1), exponent % A.size(-1)
    columns = (quotient[..., None] + (pyth.arange(A.size(-1)) < rest[..., None])).unsqueeze(-2)
    scaled = ldexp(A.double(), -columns)
    determinant = linalg.det(scaled)
    singular = (logarithm == -pyth.inf) | (determinant == 0)
    cofactors = per_matrix(determinant) * inverse_transposes(scaled, singular)
    cofactors = ldexp(cofactors, per_matrix(exponent) - columns).to(A.dtype)
    if singular.any():
        cofactors[singular] = Cofactors.apply(A[singular])
    return per_matrix(grad) * cofactors


def slogdet_backward(grad: Grads, A: Tensor, result_sign: Tensor) -> Tensor:
    if grad[1] is None:
        return pyth.zeros_like(A)
    singular = result_sign == 0
    return per_matrix(grad[1]) * where(
        per_matrix(singular), float("nan"), inverse_transposes(A, singular)
    )


def as_columns(x: Tensor, b_shape: Any, a: Tensor) -> tuple[Tensor, bool]:
    vectors = len(b_shape) == 1 or tuple(b_shape) == tuple(a.shape)[:-1]
    return x.unsqueeze(-1) if vectors else x, vectors


def solve_backward_rhs(grad: Tensor, A: Tensor, B_shape: Any, left: bool) -> Tensor:
    columns, vectors = as_columns(grad, B_shape, A)
    try:
        # The extra dimensions keep a batch of matrices from being taken for vectors.
        solved = linalg.solve(A.mT[None], columns[None, None], left=left)[0, 0]
    except LinAlgError:  # rounding can leave a zero pivot in one order of factoring only
        solved = linalg.inv(A).mT @ columns if left else columns @ linalg.inv(A.mT)
    return solved.squeeze(-1) if vectors else solved


def matrix_gradient(grad_b: Tensor, x: Tensor, left: bool) -> Tensor:
    return -(grad_b @ x.mT if left else x.mT @ grad_b)


def solve_backward_matrix(
    grad: Tensor, A: Tensor, B_shape: Any, result: Tensor, left: bool
) -> Tensor:
    grad_b = as_columns(solve_backward_rhs(grad, A, B_shape, left), B_shape, A)[0]
    return matrix_gradient(grad_b, as_columns(result, B_shape, A)[0], left)


def triangular_backward_rhs(
    grad: Tensor, input: Tensor, upper: bool, left: bool, unitriangular: bool
) -> Tensor:
    return linalg.solve_triangular(
        input.mT, grad, upper=not upper, left=left, unitriangular=unitriangular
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
    a, p, g = input, result, grad.mT
    if a.size(-2) < a.size(-1):
        return pinv_backward(g, a.mT, p.mT).mT
    row_term = p.mT @ (p @ (g - g @ (p @ a)))
    column_term = (g - a @ (p @ g)) @ p @ p.mT
    return row_term + column_term - p.mT @ (grad @ p.mT)


def lstsq_backward(grad: Grads, input: Tensor, b: Tensor, rcond: Any, for_matrix: bool) -> Tensor:
    inverse = linalg.pinv(input, rcond)
    columns, vectors = as_columns(b, b.shape, input)
    x = inverse @ columns
    total = pyth.zeros_like(input if for_matrix else columns)
    if grad[0] is not None:
        grad_x = grad[0].unsqueeze(-1) if vectors else grad[0]
        if for_matrix:
            grad_inverse = grad_x @ columns.mT
            total = pinv_backward(grad_inverse, input, inverse)
        else:
            total = inverse.mT @ grad_x
    if grad[1] is not None and grad[1].numel():
        grad_residuals = (columns - input @ x) * grad[1].unsqueeze(-2) * 2
        total = total + (-grad_residuals @ x.mT if for_matrix else grad_residuals)
    if for_matrix and grad[3] is not None and grad[3].numel():
        # These have the matrices' own batch, so each copy that broadcasting made takes a share.
        grad_values = svd_backward([None, grad[3], None], *linalg.svd(input, False))
        total = total + grad_values * (input.numel() / total.numel())
    return total.squeeze(-1) if vectors and not for_matrix else total


derivative("dot", input=lambda grad, tensor: grad * tensor, tensor=lambda grad, input: grad * input)
derivative(
    "vdot", input=lambda grad, other: grad.conj() * other, other=lambda grad, input: grad * input
)
nonholomorphic("vdot")
derivative(
    "outer",
    input=lambda grad, vec2: grad.mv(vec2.to(grad.dtype)),
    vec2=lambda grad, input: grad.t().mv(input.to(grad.dtype)),
)
derivative(
    "mv", input=lambda grad, vec: grad.outer(vec), vec=lambda grad, input: input.t().mv(grad)
)
derivative(
    "mm",
    "bmm",
    input=lambda grad, input_geometry, mat2: operand_gradient(grad, mat2, input_geometry, True),
    mat2=lambda grad, input, mat2_geometry: operand_gradient(grad, input, mat2_geometry, False),
)
derivative("matmul", input=matmul_backward_left, other=matmul_backward_right)
derivative(
    "addmm",
    input=addend_backward,
    mat1=lambda grad, mat1_geometry, mat2, alpha: scaled(
        operand_gradient(grad, mat2, mat1_geometry, True), alpha
    ),
    mat2=lambda grad, mat1, mat2_geometry, alpha: scaled(
        operand_gradient(grad, mat1, mat2_geometry, False), alpha
    ),
)
derivative(
    "addbmm",
    "baddbmm",
    input=addend_backward,
    batch1=lambda grad, batch2, alpha: scaled(grad.matmul(batch2.mT), alpha),
    batch2=lambda grad, batch1, alpha: scaled(batch1.mT.matmul(grad), alpha),
)
derivative(
    "addmv",
    input=addend_backward,
    mat=lambda grad, vec, alpha: scaled(grad, alpha).outer(vec),
    vec=lambda grad, mat, alpha: scaled(mat.t().mv(grad), alpha),
)
derivative(
    "addr",
    input=addend_backward,
    vec1=lambda grad, vec2, alpha: scaled(grad.mv(vec2.to(grad.dtype)), alpha),
    vec2=lambda grad, vec1, alpha: scaled(grad.t().mv(vec1.to(grad.dtype)), alpha),
)
derivative(
    "cross",
    input=lambda grad, other, dim, shape: cross_product(other, grad, dim, shape),
    other=lambda grad, input, dim, shape: cross_product(grad, input, dim, shape),
)
derivative("linalg.cholesky", input=cholesky_backward)
derivative("linalg.qr", A=qr_backward)
derivative("linalg.svd", A=svd_backward)
derivative("linalg.eigh", input=eigh_backward)
derivative("linalg.inv", A=lambda grad, result: -result.mT @ grad @ result.mT)
derivative("linalg.det", A=det_backward)
derivative("linalg.slogdet", A=slogdet_backward)
derivative("linalg.solve", A=solve_backward_matrix, B=solve_backward_rhs)
derivative("linalg.solve_triangular", input=triangular_backward_matrix, B=triangular_backward_rhs)
derivative("linalg.pinv", input=pinv_backward, rcond=None, atol=None, rtol=None)
derivative("linalg.matrix_rank", input=None, tol=None, atol=None, rtol=None)
derivative(
    "linalg.lstsq",
    input=lambda grad, input, b, rcond: lstsq_backward(grad, input, b, rcond, True),
    b=lambda grad, input, b, rcond: lstsq_backward(grad, input, b, rcond, False),
)
keep_half_precision("addbmm", "addmm", "addmv", "addr", "baddbmm", "bmm", "dot", "matmul")
keep_half_precision("mm", "mv", "outer", "vdot")
