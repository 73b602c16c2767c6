"""Helpers for discrete Fourier transforms."""

from pyth._core.signal import fftfreq, rfftfreq

__all__ = ["fftfreq", "rfftfreq"]
