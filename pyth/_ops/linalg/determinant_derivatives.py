"""The derivatives of determinants, which exist for singular matrices too."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import pyth
from pyth import Tensor, linalg, where
from pyth._autograd.formulas import products_of_others
from pyth._autograd.function import Function
from pyth._core.declare import derivative
from pyth._core.numerics import in_double, is_normal, ldexp
from pyth._ops.linalg.decomposition_derivatives import Grads, eye_like, per_matrix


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
    u, vh = u.conj(), vh.conj()
    if not directions:
        return sign * (u * products_of_others(s.double()).to(s.dtype).unsqueeze(-2)) @ vh
    without_pairs = products_of_others(where(eye, 1, s.double().unsqueeze(-2))).masked_fill_(eye, 0)
    direction = u.mT @ directions[0] @ vh.mT
    along = in_double(direction.diagonal(0, -2, -1).unsqueeze(-1))
    diagonal = without_pairs.to(along.dtype) @ along
    inner = diagonal.where(eye, -without_pairs * direction.mT)
    return sign * (u @ inner.to(a.dtype) @ vh)


class Cofactors(Function):
    """Each derivative is the same operation with one more direction, so none needs the minors."""

    @staticmethod
    def forward(ctx: Any, a: Tensor, *directions: Tensor) -> Tensor:
        ctx.save_for_backward(a, *directions)
        return cofactor_derivative(a.detach(), [d.detach() for d in directions])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        a, *directions = (tensor.conj() for tensor in ctx.saved_tensors)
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
    scaled = ldexp(in_double(A), -columns)
    determinant = linalg.det(scaled)
    singular = (logarithm == -pyth.inf) | (determinant == 0)
    cofactors = per_matrix(determinant) * inverse_transposes(scaled, singular)
    cofactors = ldexp(cofactors, per_matrix(exponent) - columns).to(A.dtype)
    if singular.any():
        cofactors[singular] = Cofactors.apply(A[singular])
    return per_matrix(grad) * cofactors


def slogdet_backward(grad: Grads, A: Tensor, result_sign: Tensor) -> Tensor:
    weight = grad[1]
    if A.is_complex() and grad[0] is not None:
        turn = 1j * (grad[0] * result_sign.conj()).imag
        weight = turn if weight is None else weight + turn
    if weight is None:
        return pyth.zeros_like(A)
    singular = result_sign == 0
    inverses = inverse_transposes(A, singular).conj()
    return per_matrix(weight) * inverses.masked_fill(per_matrix(singular), float("nan"))


derivative("linalg.det", A=det_backward)
derivative("linalg.slogdet", A=slogdet_backward)
