"""The real and imaginary parts of a complex tensor, as views."""

from __future__ import annotations

import pyth
from pyth._core.arguments import require_tensor
from pyth._core.declare import operation
from pyth._core.runtime import install

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pyth import Operand, Tensor


@operation(composite=True)
def real(input: Tensor) -> Tensor:
    """Return a view of the real parts. A real tensor gives itself."""
    if not require_tensor(input, "real", "input").is_complex():
        return input
    return pyth.view_as_real(input).select(-1, 0)


@operation(composite=True)
def imag(input: Tensor) -> Tensor:
    """Return a view of the imaginary parts of a complex tensor."""
    if not require_tensor(input, "imag", "input").is_complex():
        raise TypeError(f"expected a complex tensor, got {input.dtype}")
    return pyth.view_as_real(input).select(-1, 1)


def _real(self: Tensor) -> Tensor:
    """A view of the real parts, or the tensor itself if it is real. It can be assigned to."""
    return real(self)


def _set_real(self: Tensor, value: Operand) -> None:
    real(self)[...] = value


def _imag(self: Tensor) -> Tensor:
    """A view of the imaginary parts of a complex tensor. It can be assigned to."""
    return imag(self)


def _set_imag(self: Tensor, value: Operand) -> None:
    imag(self)[...] = value


install(pyth.Tensor, "real", property(_real, _set_real))
install(pyth.Tensor, "imag", property(_imag, _set_imag))
