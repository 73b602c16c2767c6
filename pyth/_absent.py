"""The answers for each backend that pyth does not have."""


def is_available() -> bool:
    """Return False: pyth does not have this backend."""
    return False


def device_count() -> int:
    """Return 0: pyth does not have this backend."""
    return 0
