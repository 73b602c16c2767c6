"""Products of vectors and matrices."""

from __future__ import annotations

import math
from typing import Any

import pyth
from pyth import Tensor
from pyth._core.namespace import derivative
from pyth._ops.pointwise.derivatives import scaled
from pyth._autograd.views import Geometry
from pyth._ops.pointwise.table import flat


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
