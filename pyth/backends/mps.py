"""Apple's Metal Performance Shaders, which pyth does not use."""

from pyth._absent import is_available

__all__ = ["is_available", "is_built"]

is_built = is_available
