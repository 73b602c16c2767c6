"""Gradients of recorded operations. The functions load on first use."""

from pyth._autograd.grad_mode import enable_grad, no_grad, set_grad_enabled
from pyth._core.namespace import export_lazily

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pyth._autograd.function import Function, FunctionCtx
    from pyth._autograd.passes import backward, grad, run_backward
del TYPE_CHECKING

__all__ = [
    "Function",
    "FunctionCtx",
    "backward",
    "enable_grad",
    "grad",
    "no_grad",
    "run_backward",
    "set_grad_enabled",
]


export_lazily(globals(), "pyth._autograd.function", "pyth._autograd.passes")
del export_lazily
