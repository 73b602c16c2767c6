"""Intel's MKL, which pyth does not use."""

from pyth._absent import is_available

__all__ = ["is_available"]
