"""The less common exponentials, logarithms and powers."""

from __future__ import annotations

import math

import pyth
from pyth._core.arguments import require_tensor
from pyth._core.declare import derivative, inplace, method, operation
from pyth._core.forms import write_out
from pyth._core.numerics import as_operand
from pyth._ops.pointwise.ufunc import Ufunc, binary, floating

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pyth import Operand, Tensor

LOG_2, LOG_10 = math.log(2), math.log(10)
LOGIT = Ufunc("logit", types="floating")


def logaddexp_backward(grad: Tensor, input: Tensor, other: Any, log_base: float = 1) -> Tensor:
    """As in `logsumexp`, -inf has no gradient, and two of inf share it."""
    difference = input - (other if pyth.is_tensor(other) else other * 1.0)
    difference.masked_fill_((input == pyth.inf) & (input == other), 0)
    if log_base != 1:
        difference = difference * log_base
    return grad * difference.masked_fill_(input == -pyth.inf, -pyth.inf).sigmoid_()


def times_log_backward(grad: Tensor, input: Any, logarithm: Tensor, outside: Tensor) -> Tensor:
    """Where the logarithm does not exist, a factor of 0 has no gradient."""
    return grad * pyth.where(outside & (input == 0), 0, logarithm)


def xlogy_backward(grad: Tensor, input: Tensor, other: Any) -> Tensor:
    y = as_operand(other, grad.dtype)
    return times_log_backward(grad, input, y.log(), y <= 0)


def xlog1py_backward(grad: Tensor, input: Tensor, other: Any) -> Tensor:
    y = as_operand(other, grad.dtype)
    return times_log_backward(grad, input, y.log1p(), y <= -1)


floating(
    "expm1", "Return `exp(input) - 1`, accurately near 0.", lambda grad, input: grad * input.exp()
)
floating(
    "log1p", "Return `log(1 + input)`, accurately near 0.", lambda grad, input: grad / (input + 1)
)
floating("log2", "Return the logarithm to base 2.", lambda grad, input: grad / LOG_2 / input)
floating("log10", "Return the logarithm to base 10.", lambda grad, input: grad / LOG_10 / input)
binary(
    "logaddexp",
    "Return `log(exp(input) + exp(other))`, without overflow on the way.",
    lambda grad, input, other: logaddexp_backward(grad, input, other),
    lambda grad, input, other: logaddexp_backward(grad, other, input),
    in_place=False,
)
binary(
    "logaddexp2",
    "Return `log2(2**input + 2**other)`, without overflow on the way.",
    lambda grad, input, other: logaddexp_backward(grad, input, other, LOG_2),
    lambda grad, input, other: logaddexp_backward(grad, other, input, LOG_2),
    in_place=False,
)
floating(
    "exp2", "Return 2 to the power of each element.", lambda grad, result: grad * result * LOG_2
)
binary(
    "xlogy",
    "Return `input * log(other)`, or 0 where `input` is 0 and `other` is not NaN.",
    xlogy_backward,
    lambda grad, input, other: grad * (input / other),
    types="floating",
)
xlog1py = binary(
    "xlog1py",
    "Return `input * log1p(other)`, or 0 where `input` is 0 and `other` is not NaN.",
    xlog1py_backward,
    lambda grad, input, other: grad * (input / (other + 1)),
    types="floating",
    module="pyth.special",
)
entr = floating(
    "entr",
    "Return the entropy `-input * log(input)`, which is 0 for 0 and -inf below it.",
    lambda grad, input: grad * (-1 - input.log()),
    module="pyth.special",
)


def margin(eps: Any) -> Any:
    """How far probabilities are kept from 0 and 1. A negative `eps` is none, as in PyTorch."""
    if eps is not None and not hasattr(eps, "__float__"):
        raise TypeError(f"eps must be a number or None, got {type(eps).__name__}")
    return -math.inf if eps is None or eps < 0 else eps


@operation(method=True)
def logit(input: Tensor, eps: float | None = None, *, out: Tensor | None = None) -> Tensor:
    """Return `log(p / (1 - p))`, where `p` is `input`, clamped to [`eps`, `1 - eps`] if given."""
    require_tensor(input, "logit", "input")
    return LOGIT.apply("logit", input, parameters=(margin(eps),), out=out)


@inplace(logit)
def logit_(self: Tensor, eps: float | None = None) -> Tensor:
    """In-place version of `logit`."""
    require_tensor(self, "logit_", "self")
    return LOGIT.apply("logit_", self, parameters=(margin(eps),), in_place=True)


def logit_backward(grad: Tensor, input: Tensor, eps: float | None) -> Tensor:
    least = max(margin(eps), 0)
    outside = (input < least) | (input > 1 - least)
    p = pyth.where(outside, 0.5, input)
    return pyth.where(outside, math.nan if margin(eps) < 0 else 0, grad / (p * (1 - p)))


derivative("logit", input=logit_backward)


@operation(method=True, composite=True)
def float_power(input: Operand, exponent: Operand, *, out: Tensor | None = None) -> Tensor:
    """Return `input` to the power `exponent`, in `float64` or `complex128`."""
    dtype = pyth.complex128 if pyth.result_type(input, exponent).is_complex else pyth.float64
    if not isinstance(exponent, (int, float, complex)):
        exponent = pyth.as_tensor(exponent, dtype)
    return write_out(pyth.pow(pyth.as_tensor(input, dtype), exponent), out, casts=False)


@method(composite=True)
def float_power_(self: Tensor, exponent: Operand) -> Tensor:
    """In-place version of `float_power`."""
    if require_tensor(self, "float_power_", "self").dtype.to_real() is not pyth.float64:
        raise TypeError(f"expected pyth.float64 or pyth.complex128, got {self.dtype}")
    return self.pow_(exponent)
