"""Gradients of recorded operations. The functions load on first use."""

from pyth._autograd.grad_mode import enable_grad, no_grad, set_grad_enabled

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


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pyth._autograd import function
    from pyth._autograd import passes

    globals()[name] = found = getattr(function if name.startswith("Function") else passes, name)
    found.__module__ = __name__
    return found


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
