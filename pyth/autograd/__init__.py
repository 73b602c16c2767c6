"""Gradients of recorded operations. The functions load on first use."""

from pyth._autograd.grad_mode import enable_grad, no_grad, set_grad_enabled
from pyth._core.namespace import export_lazily

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pyth._autograd.debugging import (
        GradcheckError,
        detect_anomaly,
        gradcheck,
        set_detect_anomaly,
    )
    from pyth._autograd.function import Function, FunctionCtx
    from pyth._autograd.passes import backward, grad, run_backward
    from pyth.autograd import function
    from pyth.autograd.variable import Variable
del TYPE_CHECKING

__all__ = [
    "Function",
    "FunctionCtx",
    "GradcheckError",
    "Variable",
    "backward",
    "detect_anomaly",
    "enable_grad",
    "function",
    "grad",
    "gradcheck",
    "no_grad",
    "run_backward",
    "set_detect_anomaly",
    "set_grad_enabled",
]


export_lazily(
    globals(),
    "pyth.autograd.function",
    "pyth.autograd.variable",
    "pyth._autograd.passes",
    "pyth._autograd.debugging",
)
del export_lazily
