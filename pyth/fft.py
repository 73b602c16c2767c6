"""Helpers for discrete Fourier transforms."""

from pyth._ops.creation import windows as _signal
from pyth._core.dispatch import Operation as _Operation

__all__ = ["fftfreq", "rfftfreq"]

_signal.fftfreq.__module__ = _signal.rfftfreq.__module__ = __name__
fftfreq = _Operation(_signal.fftfreq, "fft.fftfreq")
rfftfreq = _Operation(_signal.rfftfreq, "fft.rfftfreq")
