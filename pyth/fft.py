"""Discrete Fourier transforms. The functions load on first use."""

from pyth._core.namespace import export_lazily

__all__ = [
    *("fft", "fft2", "fftn", "ifft", "ifft2", "ifftn"),
    *("rfft", "rfft2", "rfftn", "irfft", "irfft2", "irfftn"),
    *("hfft", "hfft2", "hfftn", "ihfft", "ihfft2", "ihfftn"),
    *("fftfreq", "rfftfreq", "fftshift", "ifftshift"),
]

_SOURCES = "creation.windows", "fft.shifts", "fft.transforms"
export_lazily(globals(), *(f"pyth._ops.{name}" for name in _SOURCES))
del export_lazily
