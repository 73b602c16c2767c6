"""The derivatives of the pointwise operations whose rows do not give them."""

from __future__ import annotations

from typing import Any

import pyth
from pyth import Tensor, where
from pyth._autograd.formulas import flat, in_float32, same, scaled
from pyth._core.declare import derivative, keep_half_precision, nonholomorphic
from pyth._core.numerics import as_operand


def div_backward_input(grad: Tensor, other: Any, rounding_mode: str | None) -> Tensor:
    if rounding_mode:
        return flat(grad)
    if grad.itemsize < 4 and isinstance(other, Tensor):
        return in_float32(pyth.div, grad, other)
    return grad / other


def div_backward_other(
    grad: Tensor, input: Any, other: Tensor, rounding_mode: str | None
) -> Tensor:
    if rounding_mode:
        return flat(grad)
    if grad.itemsize < 4:
        return in_float32(div_backward_other, grad, input, other, None)
    return (pyth.div(input, other) / other * grad).neg_()


def pow_backward_base(grad: Tensor, input: Tensor, exponent: Any) -> Tensor:
    if grad.itemsize < 4:
        return in_float32(pow_backward_base, grad, input, exponent)
    if isinstance(exponent, Tensor):
        # The power is kept finite where it is masked, for the sake of the next derivative.
        zero_to_zero = (exponent == 0) & (input == 0)
        slope = exponent * input ** where(zero_to_zero, 1, exponent - 1)
        return grad * where((exponent == 0) & ~slope.isfinite(), 0, slope).conj()
    if exponent == 0:
        return flat(grad)
    return grad * ((input if exponent == 2 else input ** (exponent - 1)) * exponent).conj()


def pow_backward_exponent(grad: Tensor, input: Any, exponent: Tensor, result: Tensor) -> Tensor:
    if grad.itemsize < 4:
        return in_float32(pow_backward_exponent, grad, input, exponent, result)
    base = as_operand(input, grad.dtype)
    logarithm = where((base == 0) & (exponent.real >= 0), 1, base).log()
    return grad * result.conj() * logarithm.conj()


def clamp_backward(grad: Tensor, input: Tensor, min: Any, max: Any) -> Tensor:
    if min is None or max is None:
        return where(input <= max if min is None else input >= min, grad, 0)
    return where((input >= min) & (input <= max), grad, 0)


def clamp_backward_min(grad: Tensor, input: Tensor, min: Tensor, max: Any) -> Tensor:
    return where(input < min if max is None else (input < min) & (min < max), grad, 0)


def clamp_backward_max(grad: Tensor, input: Tensor, min: Any, max: Tensor) -> Tensor:
    return where(input > max if min is None else (input > max) | (max < min), grad, 0)


derivative("add", input=same, other=lambda grad, alpha: scaled(grad, alpha))
derivative("sub", input=same, other=lambda grad, alpha: -scaled(grad, alpha))
derivative("div", input=div_backward_input, other=div_backward_other)
derivative("pow", input=pow_backward_base, exponent=pow_backward_exponent)
nonholomorphic("pow")  # a negative real base is on the branch cut, and is its own conjugate
derivative("square", input=lambda grad, input: grad * input * 2)
derivative("round", input=flat)
derivative(
    "addcmul",
    input=same,
    tensor1=lambda grad, tensor2, value: scaled(grad * tensor2, value),
    tensor2=lambda grad, tensor1, value: scaled(grad * tensor1, value),
)
derivative(
    "addcdiv",
    input=same,
    tensor1=lambda grad, tensor2, value: scaled(grad / tensor2, value),
    tensor2=lambda grad, tensor1, tensor2, value: -grad * (tensor1 / tensor2 / tensor2) * value,
)
derivative(
    "lerp",
    input=lambda grad, weight: grad * (1 - weight),
    end=lambda grad, weight: grad * weight,
    weight=lambda grad, input, end: grad * (end / 2 - input / 2) * 2,  # the distance may overflow
)
derivative("clamp", input=clamp_backward, min=clamp_backward_min, max=clamp_backward_max)
derivative(
    "clamp_min",
    input=lambda grad, input, min: clamp_backward(grad, input, min, None),
    min=lambda grad, input, min: clamp_backward_min(grad, input, min, None),
)
derivative(
    "clamp_max",
    input=lambda grad, input, max: clamp_backward(grad, input, None, max),
    max=lambda grad, input, max: clamp_backward_max(grad, input, None, max),
)
derivative(
    "where",
    input=lambda grad, condition: where(condition, grad, 0),
    other=lambda grad, condition: where(condition, 0, grad),
)


# These write piecewise constant values.
derivative("eq_", "ne_", "lt_", "le_", "gt_", "ge_", input=flat, other=flat)
derivative("logical_and_", "logical_or_", "logical_xor_", input=flat, other=flat)
derivative("logical_not_", input=flat)


keep_half_precision("abs", "clamp", "clamp_max", "clamp_min", "maximum", "minimum", "mul", "relu")
keep_half_precision(
    "cos", "exp", "expm1", "log", "log1p", "sigmoid", "sin", "sqrt", "square", "tanh"
)
keep_half_precision("div", "pow")  # these upcast by themselves, a block at a time
