"""Helpers for discrete Fourier transforms."""

from pyth._ops.creation.windows import fftfreq, rfftfreq

__all__ = ["fftfreq", "rfftfreq"]
