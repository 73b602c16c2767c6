"""Making complex tensors, and their conjugates, signs and angles."""

from __future__ import annotations

import pyth
from pyth._autograd.formulas import flat
from pyth._core.arguments import require_tensor
from pyth._core.declare import derivative, inplace, nonholomorphic, operation
from pyth._core.forms import write_out
from pyth._ops.pointwise.ufunc import Ufunc, unary

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pyth import Tensor

COMPLEX, POLAR = Ufunc("complex"), Ufunc("polar")
CONJUGATE = Ufunc("same", for_complex="conj")


def from_parts(
    ufunc: Ufunc, name: str, first: Tensor, second: Tensor, out: Tensor | None
) -> Tensor:
    dtypes = [require_tensor(part, name, "each operand").dtype for part in (first, second)]
    if dtypes[0] is not dtypes[1] or dtypes[0] not in (pyth.float32, pyth.float64):
        raise TypeError(
            f"expected two of pyth.float32 or of pyth.float64, got {dtypes[0]} and {dtypes[1]}"
        )
    if isinstance(out, pyth.Tensor) and out.dtype is not dtypes[0].to_complex():
        raise TypeError(f"the result is {dtypes[0].to_complex()}, but out is {out.dtype}")
    return ufunc.apply(name, first, second, out=out)


@operation
def complex(real: Tensor, imag: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Return the complex numbers with these real and imaginary parts."""
    return from_parts(COMPLEX, "complex", real, imag, out)


@operation
def polar(abs: Tensor, angle: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Return the complex numbers with these absolute values and angles."""
    return from_parts(POLAR, "polar", abs, angle, out)


conjugate = unary(
    "conjugate", "", lambda grad: grad.conj(), kernel="same", for_complex="conj", module=None
)


@inplace(conjugate)
def conj_physical_(self: Tensor) -> Tensor:
    """In-place version of `conj_physical`."""
    if not require_tensor(self, "conj_physical_", "self").is_complex():
        return write_out(self, self)  # which still refuses read-only memory
    return CONJUGATE.apply("conj_physical_", self, in_place=True)


@operation(method=True, composite=True)
def conj(input: Tensor) -> Tensor:
    """Return the complex conjugate, in new memory. A real tensor gives itself."""
    return conjugate(input) if require_tensor(input, "conj", "input").is_complex() else input


@operation(method=True, composite=True)
def conj_physical(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The same as `conj`, with `out`."""
    if require_tensor(input, "conj_physical", "input").is_complex():
        return conjugate(input, out=out)
    return write_out(input, out)


@operation(method=True, composite=True)
def is_conj(input: Tensor) -> bool:
    """Return False, since conjugation is never deferred."""
    require_tensor(input, "is_conj", "input")
    return False


@operation(method=True, composite=True)
def is_neg(input: Tensor) -> bool:
    """Return False, since negation is never deferred."""
    require_tensor(input, "is_neg", "input")
    return False


@operation(method=True, composite=True)
def resolve_conj(input: Tensor) -> Tensor:
    """Return the tensor itself, since conjugation is never deferred."""
    return require_tensor(input, "resolve_conj", "input")


@operation(method=True, composite=True)
def resolve_neg(input: Tensor) -> Tensor:
    """Return the tensor itself, since negation is never deferred."""
    return require_tensor(input, "resolve_neg", "input")


@operation(method=True, composite=True)
def isreal(input: Tensor) -> Tensor:
    """Return where the imaginary part is 0."""
    if require_tensor(input, "isreal", "input").is_complex():
        return input.imag == 0
    return pyth.ones_like(input, dtype=pyth.bool)


def over_nonzero(dividend: Tensor, divisor: Tensor) -> Tensor:
    """The quotient, or 0 for a divisor of 0, whose derivative is then 0 too."""
    zero = divisor == 0
    return pyth.where(zero, 0, dividend / pyth.where(zero, 1, divisor))


def sgn_backward(grad: Tensor, input: Tensor) -> Tensor:
    """Only the gradient's component tangent to the unit circle counts."""
    if not input.is_complex():
        return flat(grad)
    sign = input.sgn()
    return over_nonzero((sign.conj() * grad).imag, input.abs()) * (sign * 1j)


def angle_backward(grad: Tensor, input: Tensor) -> Tensor:
    return over_nonzero(grad * 1j, input.conj()) if input.is_complex() else flat(grad)


def polar_backward_abs(grad: Tensor, angle: Tensor) -> Tensor:
    return grad.real * angle.real.cos() + grad.imag * angle.real.sin()


unary(
    "sgn",
    "Return `input / abs(input)`, or 0 for 0. For real numbers that is `sign`.",
    sgn_backward,
    kernel="sign",
    for_complex="sgn",
)
unary(
    "angle",
    "Return the angle in the complex plane, from -pi to pi.",
    angle_backward,
    types="floating",
    in_place=False,
)
derivative("complex", real=lambda grad: grad.real, imag=lambda grad: grad.imag)
derivative("polar", abs=polar_backward_abs, angle=lambda grad, result: (result.conj() * grad).imag)
nonholomorphic("sgn", "polar")
