"""The activations' kernels as private operations, a row each, with their derivatives."""

from __future__ import annotations

import math

import pyth
from pyth._core.arguments import require_float_tensor
from pyth._core.declare import LAZY_OPERATIONS, derivative, keep_half_precision, operation
from pyth._ops.pointwise.fused_backward import fused, threshold_backward
from pyth._ops.pointwise.ufunc import Ufunc, binary

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pyth import Tensor
    from pyth._ops.pointwise.fused_backward import Formula

# Past this the gates below are 0 or 1, and an infinity must not multiply that 0.
SATURATED = 1000
TANH_GATE = math.sqrt(8 / math.pi)
TANH_CUBIC = 0.044715
HARDSIGMOID_SLOPE = 0.1666666716337204  # PyTorch rounds it to float32, whatever the dtype


class Activation:
    """A kernel of one tensor and the numbers `p` and `q`, as `new` and `in_place`.

    `backward` is given the input. So that `in_place` need not copy that, it may have a
    `result_backward`, which holds where the result has the input's sign.
    """

    def __init__(
        self, name: str, backward: Formula, result_backward: Formula | None = None
    ) -> None:
        kernel = Ufunc(name)
        # Derivatives are found by name, so this must not be that of a function of `pyth`.
        name = f"{name}_kernel" if name in LAZY_OPERATIONS else name

        def new(input: Tensor, p: float = 0, q: float = 0) -> Tensor:
            return kernel.apply(name, require_float_tensor(input, name, "input"), parameters=(p, q))

        def in_place(input: Tensor, p: float = 0, q: float = 0) -> Tensor:
            require_float_tensor(input, name, "input")
            return kernel.apply(name, input, parameters=(p, q), in_place=True)

        self.new = operation(new, module=None, name=name)
        self.in_place = operation(
            in_place, module=None, name=f"{name}_", mutates="input", variant_of=self.new
        )
        derivative(name, input=lambda grad, input, p, q: backward(grad, input, p, q))
        if result_backward:
            derivative(
                f"{name}_", input=lambda grad, result, p, q: result_backward(grad, result, p, q)
            )
        keep_half_precision(name, f"{name}_")


def gelu_formula(grad: Tensor, x: Tensor, *_: float) -> Tensor:
    x = x.clamp(-SATURATED, SATURATED)
    return grad * (pyth.special.ndtr(x) + x * (x * x / -2).exp() / math.sqrt(2 * math.pi))


def gated_formula(grad: Tensor, x: Tensor, linear: float, cubic: float) -> Tensor:
    """For `x * sigmoid(linear * x + cubic * x**3)`."""
    x = x.clamp(-SATURATED, SATURATED)
    gate, rate = x * (linear + cubic * x * x), x * (linear + 3 * cubic * x * x)
    return grad * gate.sigmoid() * (1 + rate * (-gate).sigmoid())


def hardsigmoid_formula(grad: Tensor, x: Tensor, *_: float) -> Tensor:
    return pyth.where(x.abs() < 3, grad * HARDSIGMOID_SLOPE, 0)


def hardswish_formula(grad: Tensor, x: Tensor, *_: float) -> Tensor:
    return pyth.where(x <= -3, 0, grad * pyth.where(x >= 3, 1, x / 3 + 0.5))


def mish_formula(grad: Tensor, x: Tensor, *_: float) -> Tensor:
    x = x.clamp(-SATURATED, SATURATED)
    gate = SOFTPLUS.new(x, 1, math.inf).tanh()
    return grad * (gate + x * x.sigmoid() * (1 - gate * gate))


def negative_part(x: Tensor) -> Tensor:
    """Unlike `clamp`, it has no slope at 0, where PyTorch's exponential units have no curvature."""
    return pyth.where(x >= 0, 0, x)


def elu_formula(grad: Tensor, x: Tensor, below: float, above: float) -> Tensor:
    return grad * pyth.where(x > 0, above, below * negative_part(x).exp())


def softplus_formula(grad: Tensor, x: Tensor, beta: float, threshold: float) -> Tensor:
    return grad * pyth.where(x * beta > threshold, 1, (x * beta).sigmoid())


def softsign_backward(grad: Tensor, x: Tensor, *_: float) -> Tensor:
    divisor = 1 + x.abs()
    return grad / divisor / divisor


leaky_backward = fused("leaky_relu", lambda grad, x, p, _: pyth.where(x > 0, grad, grad * p))
shrink_backward = fused("shrink", lambda grad, x, p, _: pyth.where(x.abs() > p, grad, 0))

CELU = Activation("celu", fused("celu", lambda grad, x, p, _: grad * (negative_part(x) / p).exp()))
ELU = Activation(
    "elu",
    fused("elu", elu_formula),
    fused("elu_result", lambda grad, y, p, q: grad * pyth.where(y > 0, q, negative_part(y) + p)),
)
GELU = Activation("gelu", fused("gelu", gelu_formula))
HARDSHRINK = Activation("hardshrink", shrink_backward)
HARDSIGMOID = Activation("hardsigmoid", fused("hardsigmoid", hardsigmoid_formula))
HARDSWISH = Activation("hardswish", fused("hardswish", hardswish_formula))
HARDTANH = Activation(
    "hardtanh", fused("hardtanh", lambda grad, x, p, q: pyth.where((x > p) & (x < q), grad, 0))
)
LEAKY_RELU = Activation("leaky_relu", leaky_backward, leaky_backward)
LOGSIGMOID = Activation(
    "logsigmoid", fused("logsigmoid", lambda grad, x, *_: grad * (-x).sigmoid())
)
MISH = Activation("mish", fused("mish", mish_formula))
SILU = Activation("silu", fused("silu", lambda grad, x, *_: gated_formula(grad, x, 1, 0)))
SOFTPLUS = Activation("softplus", fused("softplus", softplus_formula))
SOFTSHRINK = Activation("softshrink", shrink_backward)
SOFTSIGN = Activation("softsign", softsign_backward)
TANH_GELU = Activation(
    "tanh_gelu",
    fused(
        "tanh_gelu", lambda grad, x, *_: gated_formula(grad, x, TANH_GATE, TANH_GATE * TANH_CUBIC)
    ),
)
THRESHOLD = Activation("threshold", threshold_backward)

scale_negatives = binary(
    "scale_negatives",
    "Return `input`, times `other` where it is not positive.",
    lambda grad, input, other: pyth.where(input > 0, grad, grad * other),
    lambda grad, input: grad * input.clamp_max(0),
    kernel="prelu",
    module=None,
)
