"""Derivatives that are one kernel, unless they are to be differentiated or are complex."""

from __future__ import annotations

import pyth
from pyth._core.numerics import widened
from pyth._ops.pointwise.ufunc import Ufunc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from pyth import Tensor

    Formula = Callable[..., Tensor]


def fused(name: str, formula: Formula) -> Formula:
    """The kernel `<name>_backward`, and what it does in terms of public operations.

    Both take the gradient, the tensor that was saved, and the parameters.
    """
    kernel = Ufunc(f"{name}_backward")

    def backward(grad: Tensor, saved: Tensor, *parameters: float) -> Tensor:
        if pyth.is_grad_enabled() or grad.is_complex() or grad.is_sparse:
            return formula(grad, widened(saved), *parameters)
        return kernel.apply(name, grad, saved, parameters=parameters)

    return backward


threshold_backward = fused("threshold", lambda grad, x, limit, *_: pyth.where(x <= limit, 0, grad))
sigmoid_backward = fused("sigmoid", lambda grad, y: grad * (1 - y) * y)
tanh_backward = fused("tanh", lambda grad, y: grad * (1 - y * y))
