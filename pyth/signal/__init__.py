"""Signal processing."""

from pyth.signal import windows

__all__ = ["windows"]
