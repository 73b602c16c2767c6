"""The error, gamma and Bessel functions, and the normal distribution."""

from __future__ import annotations

import math

import pyth
from pyth._core.arguments import as_int, require_tensor
from pyth._core.declare import derivative, method, operation
from pyth._core.forms import declare_inplace, write_out
from pyth._ops.pointwise.ufunc import Ufunc, binary, floating

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pyth import Tensor

ERF_SLOPE, ROOT_2, ROOT_2_PI = 2 / math.sqrt(math.pi), math.sqrt(2), math.sqrt(2 * math.pi)
POLYGAMMAS = [Ufunc(name, types="floating") for name in ("digamma", "trigamma", "polygamma")]


def special(name: str, doc: str, formula: Any) -> Any:
    return floating(name, doc, formula, module="pyth.special")


def erf_backward(grad: Tensor, input: Tensor) -> Tensor:
    return grad * (-(input**2)).exp() * ERF_SLOPE


def erfcx_backward(grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
    """The closed form cancels for a large input, where a continued fraction takes over."""
    large = input > 8
    x = tail = pyth.where(large, input, 8)
    for k in range(12, 1, -1):
        tail = x + k / 2 / tail
    return grad * pyth.where(large, -result / tail, 2 * input * result - ERF_SLOPE)


floating("erf", "Return the error function.", erf_backward)
floating(
    "erfc",
    "Return `1 - erf(input)`, accurately in the tail.",
    lambda grad, input: erf_backward(-grad, input),
)
floating(
    "erfinv",
    "Return the inverse of `erf`.",
    lambda grad, result: grad * (result**2).exp() / ERF_SLOPE,
)
erfcx = special("erfcx", "Return `exp(input**2) * erfc(input)`.", erfcx_backward)
ndtr = special(
    "ndtr",
    "Return the standard normal distribution function.",
    lambda grad, input: grad * (input**2 / -2).exp() / ROOT_2_PI,
)
log_ndtr = special(
    "log_ndtr",
    "Return `log(ndtr(input))`, accurately in both tails.",
    lambda grad, input: grad * (2 / ROOT_2_PI) / erfcx(input / -ROOT_2),
)
ndtri = special(
    "ndtri",
    "Return the inverse of `ndtr`.",
    lambda grad, result: grad * (result**2 / 2).exp() * ROOT_2_PI,
)

floating(
    "lgamma",
    "Return the logarithm of the gamma function's absolute value.",
    lambda grad, input: grad * input.digamma(),
)


@operation
def polygamma(n: int, input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Return the derivative of `digamma` of order `n`."""
    order = as_int(n, "polygamma", "n")
    if order < 0:
        raise ValueError(f"n must be 0 or more, got {order}")
    require_tensor(input, "polygamma", "input")
    return POLYGAMMAS[min(order, 2)].apply("polygamma", input, parameters=(order,), out=out)


@method(name="polygamma", composite=True)
def polygamma_method(self: Tensor, n: int) -> Tensor:
    """Return the derivative of `digamma` of order `n`."""
    return polygamma(n, self)


declare_inplace(polygamma_method)
floating(
    "digamma", "Return the derivative of `lgamma`.", lambda grad, input: grad * polygamma(1, input)
)
derivative("polygamma", input=lambda grad, n, input: grad * polygamma(n + 1, input))


@operation(method=True, composite=True)
def mvlgamma(input: Tensor, p: int, *, out: Tensor | None = None) -> Tensor:
    """Return the logarithm of the multivariate gamma function of dimension `p`."""
    if require_tensor(input, "mvlgamma", "input").dtype is pyth.bool:
        raise TypeError("not defined for pyth.bool")
    count = as_int(p, "mvlgamma", "p")
    if count < 1:
        raise ValueError(f"p must be 1 or more, got {count}")
    dtype = pyth.result_type(input, 1.0)
    wide = input.to(pyth.promote_types(dtype, pyth.float32))
    total = wide.lgamma()
    for step in range(1, count):
        total += (wide - step / 2).lgamma_()
    return write_out(total.add_(count * (count - 1) / 4 * math.log(math.pi)).to(dtype), out)


declare_inplace(mvlgamma)


def igamma_backward(grad: Tensor, input: Any, other: Tensor) -> Tensor:
    """The gamma distribution's density. The terms of its logarithm cancel, so they are doubles."""
    shape, x = pyth.as_tensor(input, pyth.float64), other.double()
    return grad * (pyth.xlogy(shape - 1, x) - x - shape.lgamma()).exp()


binary("igamma", "Return the regularized lower incomplete gamma function.", types="floating")
binary("igammac", "Return `1 - igamma(input, other)`, accurately in the tail.", types="floating")
derivative("igamma", other=igamma_backward)
derivative("igammac", other=lambda grad, input, other: igamma_backward(-grad, input, other))
zeta = binary(
    "zeta",
    "Return Hurwitz's zeta function: the sum of `(other + k) ** -input` for k from 0.",
    types="floating",
    module="pyth.special",
)
derivative("special.zeta", other=lambda grad, input, other: -grad * input * zeta(input + 1, other))


def over_input(first_order: Tensor, input: Tensor) -> Tensor:
    """A Bessel function of order 1 over its argument, which tends to 1 / 2."""
    tiny = input.abs() < pyth.finfo(input.dtype).tiny
    return pyth.where(tiny, 0.5, first_order / pyth.where(tiny, 1, input))


floating(
    "i0",
    "Return the modified Bessel function of the first kind, of order 0.",
    lambda grad, input: grad * i1(input),
)
i1: Any = special(
    "i1",
    "Return the modified Bessel function of the first kind, of order 1.",
    lambda grad, input, result: grad * (input.i0() - over_input(result, input)),
)
i0e: Any = special(
    "i0e",
    "Return `exp(-abs(input)) * i0(input)`.",
    lambda grad, input, result: grad * (i1e(input) - input.sign() * result),
)
i1e: Any = special(
    "i1e",
    "Return `exp(-abs(input)) * i1(input)`.",
    lambda grad, input, result: grad * (i0e(input) - result.abs() - over_input(result, input)),
)
