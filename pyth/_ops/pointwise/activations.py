"""The activation functions of neural networks."""

from __future__ import annotations

import pyth
from pyth import Tensor, relu_, sigmoid, tanh
from pyth._core.arguments import check_choice, normalize_dim, require_float_tensor, require_tensor
from pyth._core.declare import functional, operation
from pyth._core.forms import write_out
from pyth._core.numerics import widened
from pyth._ops.pointwise import activation_kernels as kernels

__all__ = [
    "celu", "celu_", "elu", "elu_", "gelu", "glu", "hardshrink", "hardsigmoid", "hardswish",
    "hardtanh", "hardtanh_", "leaky_relu", "leaky_relu_", "logsigmoid", "mish", "prelu", "relu",
    "relu6", "relu_", "selu", "selu_", "sigmoid", "silu", "softplus", "softshrink", "softsign",
    "tanh", "tanhshrink", "threshold", "threshold_",
]  # fmt: skip

SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def is_integral(input: Tensor) -> bool:
    """Integers have no gradients, so public operations serve them as well as a kernel would."""
    if require_tensor(input, "activation", "input").is_floating_point():
        return False
    if input.dtype is pyth.bool or input.is_complex():
        raise TypeError(f"not defined for {input.dtype}")
    return True


def rectify(
    kernel: kernels.Activation, input: Tensor, below: float, above: float, inplace: bool
) -> Tensor:
    """With a negative factor `below` 0, the result no longer tells on which side the input was."""
    if not inplace:
        return kernel.new(input, below, above)
    if below < 0 and require_tensor(input, "activation", "input").requires_grad:
        return input.copy_(kernel.new(input.clone(), below, above))
    return kernel.in_place(input, below, above)


@functional
def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `max(input, 0)`."""
    return relu_(input) if inplace else pyth.relu(input)


@functional
def hardtanh(
    input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Tensor:
    """Clamp to [`min_val`, `max_val`]. Unlike `clamp`, the limits themselves have no gradient."""
    if min_val > max_val:
        raise ValueError(f"min_val must not exceed max_val, got {min_val} and {max_val}")
    if is_integral(input):
        if min_val < 0 and not input.dtype.is_signed:
            raise ValueError(f"{input.dtype} cannot have the negative limit {min_val}")
        return (input.clamp_ if inplace else input.clamp)(int(min_val), int(max_val))
    return (kernels.HARDTANH.in_place if inplace else kernels.HARDTANH.new)(input, min_val, max_val)


@functional
def hardtanh_(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    """In-place version of `hardtanh`."""
    return hardtanh(input, min_val, max_val, True)


@functional
def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `min(max(input, 0), 6)`."""
    return hardtanh(input, 0, 6, inplace)


def replace_low(input: Tensor, threshold: float, value: float, inplace: bool) -> Tensor:
    if is_integral(input):
        fill = input.masked_fill_ if inplace else input.masked_fill
        return fill(input <= int(threshold), int(value))
    kernel = kernels.THRESHOLD
    return (kernel.in_place if inplace else kernel.new)(input, threshold, value)


@functional
def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    """Replace the elements that are at most `threshold` with `value`."""
    return replace_low(input, threshold, value, inplace)


@operation(composite=True, name="threshold")
def threshold_out_of_place(input: Tensor, threshold: float, value: float) -> Tensor:
    """As `nn.functional.threshold`."""
    return replace_low(input, threshold, value, False)


@operation(composite=True)
def threshold_(input: Tensor, threshold: float, value: float) -> Tensor:
    """In-place version of `threshold`."""
    return replace_low(input, threshold, value, True)


@functional
def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """Multiply the negative elements by `negative_slope`."""
    return rectify(kernels.LEAKY_RELU, input, negative_slope, 1, inplace)


@functional
def leaky_relu_(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """In-place version of `leaky_relu`."""
    return leaky_relu(input, negative_slope, True)


@operation(composite=True, method=True)
def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """`leaky_relu` whose slope is `weight`: one number, or one for each channel of dimension 1."""
    require_float_tensor(input, "prelu", "input")
    if require_tensor(weight, "prelu", "weight").dtype is not input.dtype:
        raise TypeError(f"the input is {input.dtype}, but weight is {weight.dtype}")
    channels = input.size(1) if input.ndim > 1 else 1
    if weight.ndim > 1 or weight.numel() not in (1, channels):
        raise ValueError(
            f"an input of shape {tuple(input.shape)} needs a weight of shape (1,) or "
            f"({channels},), got {tuple(weight.shape)}"
        )
    shape = (weight.numel(), *[1] * (input.ndim - 2)) if input.ndim else ()
    return kernels.scale_negatives(input, weight.reshape(shape))


@functional
def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """Return `input` where it is positive, and elsewhere `alpha * (exp(input) - 1)`."""
    return rectify(kernels.ELU, input, alpha, 1, inplace)


@functional
def elu_(input: Tensor, alpha: float = 1.0) -> Tensor:
    """In-place version of `elu`."""
    return elu(input, alpha, True)


@functional
def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """Return the multiple of `elu` that keeps a mean of 0 and a variance of 1."""
    return rectify(kernels.ELU, input, SELU_ALPHA * SELU_SCALE, SELU_SCALE, inplace)


@operation(composite=True, name="selu")
def selu_out_of_place(input: Tensor) -> Tensor:
    """As `nn.functional.selu`."""
    return selu(input)


@operation(composite=True)
def selu_(input: Tensor) -> Tensor:
    """In-place version of `selu`."""
    return selu(input, True)


@functional
def celu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """Return `input` where it is positive, and elsewhere `alpha * (exp(input / alpha) - 1)`."""
    if alpha == 0:
        raise ValueError("alpha must not be 0")
    return (kernels.CELU.in_place if inplace else kernels.CELU.new)(input, alpha)


@operation(composite=True, name="celu")
def celu_out_of_place(input: Tensor, alpha: float = 1.0) -> Tensor:
    """As `nn.functional.celu`."""
    return celu(input, alpha)


@operation(composite=True)
def celu_(input: Tensor, alpha: float = 1.0) -> Tensor:
    """In-place version of `celu`."""
    return celu(input, alpha, True)


@functional
def gelu(input: Tensor, approximate: str = "none", *, out: Tensor | None = None) -> Tensor:
    """Return `input` times its normal distribution function, or the `"tanh"` approximation."""
    if approximate == "none":
        return write_out(kernels.GELU.new(input), out)
    check_choice(approximate, ("none", "tanh"), "gelu", "approximate")
    return write_out(kernels.TANH_GELU.new(input), out)


@functional
def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `input * sigmoid(input)`."""
    if require_tensor(input, "silu", "input").is_complex():
        return input.mul_(input.sigmoid()) if inplace else input * input.sigmoid()
    return kernels.SILU.in_place(input) if inplace else kernels.SILU.new(input)


@functional
def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `input * tanh(softplus(input))`."""
    return kernels.MISH.in_place(input) if inplace else kernels.MISH.new(input)


@functional
def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `relu6(input + 3) / 6`."""
    return kernels.HARDSIGMOID.in_place(input) if inplace else kernels.HARDSIGMOID.new(input)


@functional
def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `input * hardsigmoid(input)`."""
    return kernels.HARDSWISH.in_place(input) if inplace else kernels.HARDSWISH.new(input)


@functional
def softplus(
    input: Tensor, beta: float = 1.0, threshold: float = 20.0, *, out: Tensor | None = None
) -> Tensor:
    """Return `log(1 + exp(beta * input)) / beta`, or `input` where `beta * input > threshold`."""
    return write_out(kernels.SOFTPLUS.new(input, beta, threshold), out)


@functional
def logsigmoid(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Return `log(sigmoid(input))`, without underflow on the way."""
    return write_out(kernels.LOGSIGMOID.new(input).contiguous(), out)


@functional
def softsign(input: Tensor) -> Tensor:
    """Return `input / (1 + abs(input))`."""
    if require_tensor(input, "softsign", "input").is_complex():
        return input / (1 + input.abs())
    return kernels.SOFTSIGN.new(input if input.is_floating_point() else input * 1.0)


@operation(composite=True, method=True)
def hardshrink(input: Tensor, lambd: float = 0.5, *, out: Tensor | None = None) -> Tensor:
    """Replace the elements that are within `lambd` of 0 with 0."""
    return write_out(kernels.HARDSHRINK.new(input, lambd), out)


@functional
def softshrink(input: Tensor, lambd: float = 0.5, *, out: Tensor | None = None) -> Tensor:
    """Move each element towards 0 by `lambd`, and no further than 0."""
    if not lambd >= 0:
        raise ValueError(f"lambd must be 0 or more, got {lambd}")
    return write_out(kernels.SOFTSHRINK.new(input, lambd), out)


@functional
def tanhshrink(input: Tensor) -> Tensor:
    """Return `input - tanh(input)`."""
    if require_tensor(input, "tanhshrink", "input").is_floating_point() and input.itemsize < 4:
        return tanhshrink(input.float()).to(input.dtype)
    return input - input.tanh()


@functional
def glu(input: Tensor, dim: int = -1) -> Tensor:
    """Return the first half along `dim`, times the sigmoid of the second."""
    dim = normalize_dim(dim, require_float_tensor(input, "glu", "input").ndim, "glu")
    if input.ndim == 0 or input.size(dim) % 2:
        raise ValueError(f"dimension {dim} of shape {tuple(input.shape)} cannot be halved")
    values, gates = input.split([input.size(dim) // 2] * 2, dim)
    return (values * widened(gates).sigmoid()).to(input.dtype)
