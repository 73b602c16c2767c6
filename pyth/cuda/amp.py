"""The names of `pyth.amp`, without the device argument."""

from functools import partial

import pyth
from pyth import amp
from pyth.amp import custom_bwd, custom_fwd

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd"]

GradScaler = partial(amp.GradScaler, "cuda")


def autocast(
    enabled: bool = True, dtype: pyth.dtype | None = None, cache_enabled: bool = True
) -> amp.autocast:
    """Return `pyth.amp.autocast`, which changes nothing."""
    return amp.autocast("cuda", dtype, enabled)
