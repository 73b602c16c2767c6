"""Apple's GPUs, which pyth does not use."""

from pyth._absent import device_count, is_available

__all__ = ["device_count", "is_available"]
