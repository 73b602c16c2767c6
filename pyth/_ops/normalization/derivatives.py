"""The derivative of the normalizations: a kernel, unless it is to be differentiated in turn."""

from __future__ import annotations

import pyth
from pyth import Tensor
from pyth._core.declare import derivative
from pyth._ops.normalization.kernels import Normalization, normalization_backward


def needs_doubles(input: Tensor, call: Normalization) -> bool:
    """Whether in float32 the mean would cancel digits, or powers of the variance overflow."""
    if input.dtype is pyth.float64:
        return True
    means, variances = call.moments()
    variances += call.eps
    least, most = map(float, variances.aminmax())
    return not (least > 1e-8 and most < 1e8 and (means.square_() / variances).max() < 64)


def differentiable_backward(
    grad: Tensor, operands: list[Tensor], call: Normalization
) -> list[Tensor]:
    """The kernel's formula, in public operations."""
    input, *parameters = operands
    shape, dims, parameter_shape = call.sets_of(input)
    dtype = pyth.float64 if needs_doubles(input, call) else pyth.float32
    x, grad = input.to(dtype).reshape(shape), grad.to(dtype).reshape(shape)
    is_centered = call.name != "rms_norm"
    if call.is_fixed:
        mean, variance = (moment.to(dtype).view(parameter_shape) for moment in call.moments())
        x = x - mean
    else:
        x = x - x.mean(dims, True) if is_centered else x
        variance = x.square().mean(dims, True)
    scale = (variance + call.eps).rsqrt()
    standard = x * scale

    terms = [grad * standard] if call.has_weight else []
    terms += [grad] * call.has_bias
    parameter_grads = [
        term.sum_to_size(parameter_shape).reshape(parameter.shape)
        for term, parameter in zip(terms, parameters, strict=True)
    ]
    if call.has_weight:
        grad = grad * parameters[0].reshape(parameter_shape)
    if not call.is_fixed:
        along = standard * (grad * standard).mean(dims, True)
        grad = (grad - grad.mean(dims, True) if is_centered else grad) - along
    return [(grad * scale).reshape(input.shape), *parameter_grads]


def backward(grad: Tensor, operands: list[Tensor], call: Normalization) -> list[Tensor]:
    if grad.numel() == 0:
        zero = (grad * operands[0]).sum()  # with a history, for a second derivative
        return [zero.expand(operand.shape) for operand in operands]
    if pyth.is_grad_enabled():
        return differentiable_backward(grad, operands, call)
    return normalization_backward(grad, operands, call)


derivative("normalization", operands=backward)
