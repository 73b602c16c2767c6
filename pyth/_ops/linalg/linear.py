"""The functions behind the linear layers."""

from __future__ import annotations

import pyth
from pyth import Tensor
from pyth._core.arguments import require_tensors
from pyth._core.declare import operation
from pyth._ops.linalg.matmul import linear

__all__ = ["bilinear", "linear"]


@operation(composite=True)
def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return `input1 @ weight[i] @ input2 + bias[i]` for each output feature `i`.

    The inputs have their features last, and the same sizes before that.
    """
    require_tensors((input1, input2, weight) + (() if bias is None else (bias,)), "bilinear")
    shape1, shape2, sizes = tuple(input1.shape), tuple(input2.shape), tuple(weight.shape)
    if len(sizes) != 3 or shape1[-1:] + shape2[-1:] != sizes[1:] or shape1[:-1] != shape2[:-1]:
        raise ValueError(
            "expected inputs of shapes (*, in1_features) and (*, in2_features), and a weight of "
            f"shape (out_features, in1_features, in2_features), got {shape1}, {shape2} and {sizes}"
        )
    if bias is not None and bias.shape != sizes[:1]:
        raise ValueError(f"expected a bias of shape {sizes[:1]}, got {tuple(bias.shape)}")
    for operand in input2, weight, bias:
        if operand is not None and operand.dtype != input1.dtype:
            raise TypeError(f"expected the same dtype, got {input1.dtype} and {operand.dtype}")
    if input1.dtype in (pyth.float16, pyth.bfloat16):
        wide_bias = None if bias is None else bias.float()
        return bilinear(input1.float(), input2.float(), weight.float(), wide_bias).to(input1.dtype)
    if sizes[2] < sizes[0]:  # of the two orders, the one with the smaller temporary
        pairs = input1.unsqueeze(-1) * input2.unsqueeze(-2)
        return linear(pairs.flatten(-2), weight.flatten(1), bias)
    partial = linear(input2, weight.flatten(0, 1)).unflatten(-1, sizes[:2])
    result = partial.matmul(input1.unsqueeze(-1)).squeeze(-1)
    return result if bias is None else result + bias
