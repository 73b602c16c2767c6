"""The accelerator, if there is one. The only kind that pyth knows is CUDA."""

from __future__ import annotations

import pyth
from pyth.cuda import device_count, is_available

__all__ = ["current_accelerator", "device_count", "is_available", "synchronize"]


def current_accelerator(check_available: bool = False) -> pyth.device | None:
    """Return the device "cuda" if there is a GPU, and otherwise None."""
    return pyth.device("cuda") if is_available() else None


def synchronize(device: pyth.DeviceLike | None = None, /) -> None:
    """Wait until the accelerator, if there is one, has done all its work."""
    if is_available():
        pyth.cuda.synchronize(device)
