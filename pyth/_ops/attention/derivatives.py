"""The derivative of attention: a kernel, unless it is to be differentiated in turn."""

from __future__ import annotations

import pyth
from pyth import Tensor
from pyth._core.declare import derivative
from pyth._ops.attention.kernels import Settings, attention_backward
from pyth._ops.attention.unfused import dropped, for_each_head, group_size, weights_of


def differentiable_backward(
    grad: Tensor,
    operands: list[Tensor],
    mask: Tensor | None,
    kept: Tensor | None,
    settings: Settings,
) -> list[Tensor]:
    query, key, value = operands
    weights = weights_of(query, key, mask, settings)
    slopes = dropped(grad.matmul(for_each_head(value, query, settings).mT), kept, settings)
    slopes = weights * (slopes - (weights * slopes).sum(-1, True)) * settings.scale
    return [
        slopes.matmul(for_each_head(key, query, settings)),
        slopes.mT.matmul(query),
        dropped(weights, kept, settings).mT.matmul(grad),
    ]


def backward(
    grad: Tensor,
    operands: list[Tensor],
    mask: Tensor | None,
    kept: Tensor | None,
    result: Tensor,
    settings: Settings,
) -> list[Tensor]:
    if pyth.is_grad_enabled():
        gradients = differentiable_backward(grad, operands, mask, kept, settings)
    else:
        gradients = attention_backward(grad, operands, mask, kept, result, settings)
    for i in 1, 2:
        if (size := group_size(operands[i], operands[0], settings)) > 1:
            gradients[i] = gradients[i].unflatten(-3, (-1, size)).sum(-3)
    return gradients


derivative("attention", operands=backward)
