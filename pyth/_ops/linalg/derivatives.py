"""The derivatives of matmul and its kin, and of the functions that call LAPACK."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import pyth
from pyth import Tensor, linalg, where
from pyth._autograd.formulas import (
    flat,
    products_of_others,
    scaled,
)
from pyth._autograd.function import Function
from pyth._autograd.views import Geometry
from pyth._core.declare import derivative, keep_half_precision
from pyth._core.numerics import is_normal, ldexp
from pyth._ops.linalg.matrices import LinAlgError, identities

Parts = list[Tensor | None]


def turned(matrices: Tensor) -> Tensor:
    return matrices.transpose(-2, -1)


def laid_out(left: Tensor, right: Tensor, like: Geometry) -> Tensor:
    """A product in the order of `like`, so that a transposed weight's gradient needs no copy."""
    if left.ndim == right.ndim > 2 and math.prod(like[0][:-2]) == 1:
        # One matrix served the whole batch, and one product can sum over it.
        left, right = turned(turned(left).flatten(0, -2)), right.flatten(0, -2)
    if like[1][-2] == 1 != like[1][-1]:
        return turned(turned(right).matmul(turned(left)))
    return left.matmul(right)


def of_left(grad: Tensor, left: Geometry, right: Tensor) -> Tensor:
    rank = len(left[0])
    if rank == right.ndim == 2:
        return grad.mm(right.t()) if left[1][1] == 1 else right.mm(grad.t()).t()
    if right.ndim == 1:
        return grad.unsqueeze(-1) * right
    if rank == 1:
        return grad.unsqueeze(-2).matmul(turned(right))
    return laid_out(grad, turned(right), left)


def of_right(grad: Tensor, left: Tensor, right: Geometry) -> Tensor:
    rank = len(right[0])
    if rank == left.ndim == 2:
        return left.t().mm(grad) if right[1][1] == 1 else grad.t().mm(left).t()
    if left.ndim == 1:
        return left * grad if rank == 1 else left.unsqueeze(-1) * grad.unsqueeze(-2)
    if rank == 1:
        return grad.flatten().matmul(left.flatten(0, -2))
    return laid_out(turned(left), grad, right)


def of_addend(grad: Tensor, beta: Any) -> Tensor:
    return flat(grad) if beta == 0 else scaled(grad, beta)


def crossed(a: Tensor, b: Tensor, dim: int | None, input_shape: tuple[int, ...]) -> Tensor:
    return pyth.cross(a, b, input_shape.index(3) if dim is None else dim)


def each(numbers: Tensor) -> Tensor:
    """A number for each matrix, in a shape that scales it."""
    return numbers[..., None, None]


def eye_like(matrices: Tensor) -> Tensor:
    return identities((), matrices.size(-1), matrices.dtype)


def outside(basis: Tensor, columns: Tensor) -> Tensor:
    """The part of `columns` that an orthonormal basis does not span."""
    return columns - basis @ (turned(basis) @ columns)


def over_gaps(matrices: Tensor, values: Tensor) -> Tensor:
    """Element (i, j) divided by values[j] - values[i], with 0 on the diagonal."""
    eye = eye_like(matrices)
    return matrices * (1 - eye) / (values.unsqueeze(-2) - values.unsqueeze(-1) + eye)


def of_cholesky(grad: Tensor, result: Tensor, upper: bool) -> Tensor:
    lower, grad = (turned(result), turned(grad)) if upper else (result, grad)
    inner = (turned(lower) @ grad).tril()
    inner = (inner + turned(inner.tril(-1))) / 2
    inner = linalg.solve_triangular(turned(lower), inner, upper=True)
    return linalg.solve_triangular(lower, inner, upper=False, left=False)


def of_tall_qr(q: Tensor, r: Tensor, of_q: Tensor, of_r: Tensor) -> Tensor:
    inner = (r @ turned(of_r) - turned(of_q) @ q).tril()
    total = of_q + q @ (inner + turned(inner.tril(-1)))
    return linalg.solve_triangular(turned(r), total, upper=False, left=False)


def of_qr(grad: Parts, result_Q: Tensor, result_R: Tensor, mode: str) -> Tensor:
    q, r = result_Q, result_R
    rows, columns = r.shape[-2:]
    if mode == "r" or rows > columns:
        raise NotImplementedError(f'backward: qr has no derivative here with mode="{mode}"')
    of_q = pyth.zeros_like(q) if grad[0] is None else grad[0]
    of_r = pyth.zeros_like(r) if grad[1] is None else grad[1]
    if rows == columns:
        return of_tall_qr(q, r, of_q, of_r)
    # The first columns fix Q. The others are only turned by it.
    of_rest = of_r[..., rows:]
    of_q = of_q + q @ r[..., rows:] @ turned(of_rest)
    return pyth.cat([of_tall_qr(q, r[..., :rows], of_q, of_r[..., :rows]), q @ of_rest], -1)


def of_svd(grad: Parts, result_U: Tensor, result_S: Tensor, result_Vh: Tensor) -> Tensor:
    """Vectors past the number of singular values are arbitrary, so their gradients are ignored."""
    s, k = result_S, result_S.size(-1)
    u, v = result_U[..., :k], turned(result_Vh)[..., :k]
    across = s.unsqueeze(-2)
    total = pyth.zeros((), dtype=s.dtype)
    if grad[1] is not None:
        total = total + (u * grad[1].unsqueeze(-2)) @ turned(v)
    of_v = None if grad[2] is None else turned(grad[2])
    for ours, theirs, gradient, is_left in ((u, v, grad[0], True), (v, u, of_v, False)):
        if gradient is None:
            continue
        inner = turned(ours) @ gradient[..., :k]
        # The gaps between squares are factored, since a square may not fit.
        shares = across / (across + s.unsqueeze(-1) + eye_like(inner))
        part = ours @ (over_gaps(inner - turned(inner), s) * shares)
        if ours.size(-2) > k:
            part = part + outside(ours, gradient[..., :k]) / across
        total = total + (part @ turned(theirs) if is_left else theirs @ turned(part))
    return total


def of_eigh(grad: Parts, result_eigenvalues: Tensor, result_eigenvectors: Tensor) -> Tensor:
    v = result_eigenvectors
    inner = pyth.zeros_like(v) if grad[0] is None else eye_like(v) * grad[0].unsqueeze(-1)
    if grad[1] is not None:
        turning = turned(v) @ grad[1]
        inner = inner + over_gaps((turning - turned(turning)) / 2, result_eigenvalues)
    return v @ inner @ turned(v)


def cofactor_derivative(a: Tensor, directions: Sequence[Tensor]) -> Tensor:
    """The determinant's slopes, differentiated once along each direction.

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
    sign = each(linalg.slogdet(u).sign * linalg.slogdet(vh).sign)
    if not directions:
        return sign * (u * products_of_others(s.double()).to(s.dtype).unsqueeze(-2)) @ vh
    without_pairs = products_of_others(where(eye, 1, s.double().unsqueeze(-2))).masked_fill_(eye, 0)
    direction = turned(u) @ directions[0] @ turned(vh)
    diagonal = without_pairs @ direction.diagonal(0, -2, -1).unsqueeze(-1).double()
    inner = where(eye, diagonal, -without_pairs * turned(direction))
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
        # The directions can change places, so a direction's gradient takes its place.
        return tuple(
            Cofactors.apply(a, *(d for j, d in enumerate(directions, 1) if j != i), grad)
            if needed
            else None
            for i, needed in enumerate(ctx.needs_input_grad)
        )


def inverse_transposes(a: Tensor, singular: Tensor) -> Tensor:
    """`det` factors the transpose. With the same factors, a tiny pivot's error cancels."""
    return linalg.inv(turned(where(each(singular), eye_like(a), a)))


def of_determinant(grad: Tensor, A: Tensor, result: Tensor) -> Tensor:
    if is_normal(result).all():
        return each(grad) * (each(result) * linalg.inv(turned(A)))
    logarithm = linalg.slogdet(A.detach()).logabsdet
    # Where only the determinant is out of range, scale it to about 1.
    exponent = (logarithm.double() / math.log(2)).round().nan_to_num(0, 0, 0)
    share, rest = exponent // A.size(-1), exponent % A.size(-1)
    columns = (share[..., None] + (pyth.arange(A.size(-1)) < rest[..., None])).unsqueeze(-2)
    scaled = ldexp(A.double(), -columns)
    determinant = linalg.det(scaled)
    singular = (logarithm == -pyth.inf) | (determinant == 0)
    slopes = each(determinant) * inverse_transposes(scaled, singular)
    slopes = ldexp(slopes, each(exponent) - columns).to(A.dtype)
    if singular.any():
        slopes[singular] = Cofactors.apply(A[singular])
    return each(grad) * slopes


def of_log_determinant(grad: Parts, A: Tensor, result_sign: Tensor) -> Tensor:
    if grad[1] is None:
        return pyth.zeros_like(A)
    singular = result_sign == 0
    return each(grad[1]) * where(each(singular), float("nan"), inverse_transposes(A, singular))


def as_columns(x: Tensor, b_shape: Any, a: Tensor) -> tuple[Tensor, bool]:
    vectors = len(b_shape) == 1 or tuple(b_shape) == tuple(a.shape)[:-1]
    return x.unsqueeze(-1) if vectors else x, vectors


def of_right_side(grad: Tensor, A: Tensor, B_shape: Any, left: bool) -> Tensor:
    columns, vectors = as_columns(grad, B_shape, A)
    try:
        # The extra dimensions keep a batch of matrices from being taken for vectors.
        solved = linalg.solve(turned(A)[None], columns[None, None], left=left)[0, 0]
    except LinAlgError:  # rounding can leave a zero pivot in one order of factoring only
        solved = turned(linalg.inv(A)) @ columns if left else columns @ linalg.inv(turned(A))
    return solved.squeeze(-1) if vectors else solved


def of_system(of_b: Tensor, x: Tensor, left: bool) -> Tensor:
    return -(of_b @ turned(x) if left else turned(x) @ of_b)


def of_matrix(grad: Tensor, A: Tensor, B_shape: Any, result: Tensor, left: bool) -> Tensor:
    of_b = as_columns(of_right_side(grad, A, B_shape, left), B_shape, A)[0]
    return of_system(of_b, as_columns(result, B_shape, A)[0], left)


def of_triangular_side(
    grad: Tensor, input: Tensor, upper: bool, left: bool, unitriangular: bool
) -> Tensor:
    return linalg.solve_triangular(
        turned(input), grad, upper=not upper, left=left, unitriangular=unitriangular
    )


def of_triangle(
    grad: Tensor, input: Tensor, result: Tensor, upper: bool, left: bool, unitriangular: bool
) -> Tensor:
    whole = of_system(of_triangular_side(grad, input, upper, left, unitriangular), result, left)
    return whole.triu(int(unitriangular)) if upper else whole.tril(-int(unitriangular))


def of_pseudo_inverse(grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
    """Holds wherever the rank stays the same. No product is as large as the long side squared."""
    a, p, g = input, result, turned(grad)
    if a.size(-2) < a.size(-1):
        return turned(of_pseudo_inverse(g, turned(a), turned(p)))
    beside_rows = turned(p) @ (p @ (g - g @ (p @ a)))
    beside_columns = (g - a @ (p @ g)) @ p @ turned(p)
    return beside_rows + beside_columns - turned(p) @ (grad @ turned(p))


def of_fit(grad: Parts, input: Tensor, b: Tensor, rcond: Any, wants_matrix: bool) -> Tensor:
    inverse = linalg.pinv(input, rcond)
    columns, vectors = as_columns(b, b.shape, input)
    x = inverse @ columns
    total = pyth.zeros_like(input if wants_matrix else columns)
    if grad[0] is not None:
        of_x = grad[0].unsqueeze(-1) if vectors else grad[0]
        if wants_matrix:
            of_inverse = of_x @ turned(columns)
            total = of_pseudo_inverse(of_inverse, input, inverse)
        else:
            total = turned(inverse) @ of_x
    if grad[1] is not None and grad[1].numel():
        of_misses = (columns - input @ x) * grad[1].unsqueeze(-2) * 2
        total = total + (-of_misses @ turned(x) if wants_matrix else of_misses)
    if wants_matrix and grad[3] is not None and grad[3].numel():
        # These have the matrices' own batch, so each copy that broadcasting made takes a share.
        of_values = of_svd([None, grad[3], None], *linalg.svd(input, False))
        total = total + of_values * (input.numel() / total.numel())
    return total.squeeze(-1) if vectors and not wants_matrix else total


derivative("dot", input=lambda grad, tensor: grad * tensor, tensor=lambda grad, input: grad * input)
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
    input=lambda grad, input_geometry, mat2: of_left(grad, input_geometry, mat2),
    mat2=lambda grad, input, mat2_geometry: of_right(grad, input, mat2_geometry),
)
derivative(
    "matmul",
    input=lambda grad, input_geometry, other: of_left(grad, input_geometry, other),
    other=lambda grad, input, other_geometry: of_right(grad, input, other_geometry),
)
derivative(
    "addmm",
    input=of_addend,
    mat1=lambda grad, mat1_geometry, mat2, alpha: scaled(of_left(grad, mat1_geometry, mat2), alpha),
    mat2=lambda grad, mat1, mat2_geometry, alpha: scaled(
        of_right(grad, mat1, mat2_geometry), alpha
    ),
)
derivative(
    "addbmm",
    "baddbmm",
    input=of_addend,
    batch1=lambda grad, batch2, alpha: scaled(grad.matmul(turned(batch2)), alpha),
    batch2=lambda grad, batch1, alpha: scaled(turned(batch1).matmul(grad), alpha),
)
derivative(
    "addmv",
    input=of_addend,
    mat=lambda grad, vec, alpha: scaled(grad, alpha).outer(vec),
    vec=lambda grad, mat, alpha: scaled(mat.t().mv(grad), alpha),
)
derivative(
    "addr",
    input=of_addend,
    vec1=lambda grad, vec2, alpha: scaled(grad.mv(vec2.to(grad.dtype)), alpha),
    vec2=lambda grad, vec1, alpha: scaled(grad.t().mv(vec1.to(grad.dtype)), alpha),
)
derivative(
    "cross",
    input=lambda grad, other, dim, shape: crossed(other, grad, dim, shape),
    other=lambda grad, input, dim, shape: crossed(grad, input, dim, shape),
)
derivative("linalg.cholesky", input=of_cholesky)
derivative("linalg.qr", A=of_qr)
derivative("linalg.svd", A=of_svd)
derivative("linalg.eigh", input=of_eigh)
derivative("linalg.inv", A=lambda grad, result: -turned(result) @ grad @ turned(result))
derivative("linalg.det", A=of_determinant)
derivative("linalg.slogdet", A=of_log_determinant)
derivative("linalg.solve", A=of_matrix, B=of_right_side)
derivative("linalg.solve_triangular", input=of_triangle, B=of_triangular_side)
derivative("linalg.pinv", input=of_pseudo_inverse, rcond=None, atol=None, rtol=None)
derivative("linalg.matrix_rank", input=None, tol=None, atol=None, rtol=None)
derivative(
    "linalg.lstsq",
    input=lambda grad, input, b, rcond: of_fit(grad, input, b, rcond, True),
    b=lambda grad, input, b, rcond: of_fit(grad, input, b, rcond, False),
)
keep_half_precision("addbmm", "addmm", "addmv", "addr", "baddbmm", "bmm", "dot", "matmul")
keep_half_precision("mm", "mv", "outer")
