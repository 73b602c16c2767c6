"""Moves frequency 0 to the middle of a spectrum, and back."""

from __future__ import annotations

import pyth
from pyth._core.arguments import normalize_dim, require_tensor
from pyth._core.declare import operation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pyth import Shape, Tensor


def shift(input: Tensor, dim: Shape | None, sign: int) -> Tensor:
    shape = require_tensor(input, "fftshift", "input").shape
    if dim is None:
        dims = list(range(len(shape)))
    else:
        given = dim if isinstance(dim, (tuple, list, range)) else [dim]
        dims = [normalize_dim(each, len(shape), "fftshift") for each in given]
    if not shape or not dims:
        return input.clone()
    return pyth.roll(input, [sign * (shape[each] // 2) for each in dims], dims)


@operation(module="pyth.fft", composite=True)
def fftshift(input: Tensor, dim: Shape | None = None) -> Tensor:
    """Return a spectrum with its frequencies in rising order along `dim`, or all dimensions."""
    return shift(input, dim, 1)


@operation(module="pyth.fft", composite=True)
def ifftshift(input: Tensor, dim: Shape | None = None) -> Tensor:
    """Undo `fftshift`."""
    return shift(input, dim, -1)
