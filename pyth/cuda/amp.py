"""The names of `pyth.amp`, without the device argument."""

from functools import partial

import pyth
from pyth import amp

__all__ = ["GradScaler", "autocast"]

GradScaler = partial(amp.GradScaler, "cuda")


def autocast(
    enabled: bool = True, dtype: pyth.dtype | None = None, cache_enabled: bool = True
) -> amp.autocast:
    """Return `pyth.amp.autocast`, which changes nothing."""
    return amp.autocast("cuda", dtype, enabled)
