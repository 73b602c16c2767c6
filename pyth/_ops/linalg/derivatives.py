"""The derivatives of `matmul` and the other products, and by import those of `pyth.linalg`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import pyth
from pyth import Tensor
from pyth._autograd.formulas import flat, same, scaled
from pyth._autograd.views import Geometry
from pyth._core.declare import derivative, keep_half_precision, nonholomorphic
from pyth._ops.linalg import decomposition_derivatives, determinant_derivatives, solve_derivatives  # noqa: F401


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


def linear_backward_input(grad: Tensor, weight: Tensor) -> Tensor:
    return grad.matmul(weight) if weight.ndim == 2 else grad.unsqueeze(-1) * weight


def linear_backward_weight(grad: Tensor, input: Tensor) -> Tensor:
    rank = input.ndim
    if grad.ndim < rank:  # the weight is a vector
        return linear_backward_weight(grad.unsqueeze(-1), input)[0]
    if rank > 2:
        return grad.flatten(0, -2).t().mm(input.flatten(0, -2))
    return grad.t().mm(input) if rank == 2 else grad.outer(input)


def addend_backward(grad: Tensor, beta: Any) -> Tensor:
    return flat(grad) if beta == 0 else scaled(grad, beta)


def cross_product(a: Tensor, b: Tensor, dim: int | None, input_shape: tuple[int, ...]) -> Tensor:
    return pyth.cross(a, b, input_shape.index(3) if dim is None else dim)


def kron_backward(grad: Tensor, factor: Tensor, shape: Sequence[int], is_left: bool) -> Tensor:
    """For the operand of `shape`, where `factor` is the other."""
    own, others = ((1,) * (grad.ndim - len(s)) + tuple(s) for s in (shape, factor.shape))
    pairs = zip(own, others, strict=True) if is_left else zip(others, own, strict=True)
    blocks = grad.reshape([size for pair in pairs for size in pair])
    dims = list(range(is_left, blocks.ndim, 2)), list(range(grad.ndim))
    return pyth.tensordot(blocks, factor.to(grad.dtype).reshape(others), dims).reshape(shape)


derivative(
    "kron",
    input=lambda grad, other, shape: kron_backward(grad, other, shape, True),
    other=lambda grad, input, other_shape: kron_backward(grad, input, other_shape, False),
)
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
    "nn.functional.linear", input=linear_backward_input, weight=linear_backward_weight, bias=same
)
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
keep_half_precision("addbmm", "addmm", "addmv", "addr", "baddbmm", "bmm", "dot", "matmul")
keep_half_precision("kron", "mm", "mv", "nn.functional.linear", "outer", "vdot")
