"""The standard's Fourier transform extension."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import pyth
from pyth import Tensor
from pyth._core.namespace import name_functions

if TYPE_CHECKING:
    from pyth import DeviceLike

Transform = Callable[..., Tensor]


def _along_one_axis(op: Transform) -> Transform:
    def function(
        x: Tensor, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
    ) -> Tensor:
        return op(x, n, axis, norm)

    return function


def _along_several(op: Transform) -> Transform:
    def function(
        x: Tensor,
        /,
        *,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = None,
        norm: str = "backward",
    ) -> Tensor:
        return op(x, s, axes, norm)

    return function


def _frequencies(op: Transform) -> Transform:
    def function(
        n: int,
        /,
        *,
        d: float = 1.0,
        dtype: pyth.dtype | None = None,
        device: DeviceLike | None = None,
    ) -> Tensor:
        return op(n, d, dtype=dtype, device=device)

    return function


def _shift(op: Transform) -> Transform:
    def function(x: Tensor, /, *, axes: int | Sequence[int] | None = None) -> Tensor:
        return x.clone() if axes == () or axes == [] else op(x, axes)

    return function


fft, ifft = map(_along_one_axis, (pyth.fft.fft, pyth.fft.ifft))
rfft, irfft = map(_along_one_axis, (pyth.fft.rfft, pyth.fft.irfft))
hfft, ihfft = map(_along_one_axis, (pyth.fft.hfft, pyth.fft.ihfft))
fftn, ifftn = map(_along_several, (pyth.fft.fftn, pyth.fft.ifftn))
rfftn, irfftn = map(_along_several, (pyth.fft.rfftn, pyth.fft.irfftn))
fftfreq, rfftfreq = map(_frequencies, (pyth.fft.fftfreq, pyth.fft.rfftfreq))
fftshift, ifftshift = map(_shift, (pyth.fft.fftshift, pyth.fft.ifftshift))


name_functions(globals())
