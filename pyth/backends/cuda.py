"""The CUDA backend."""

from types import SimpleNamespace

__all__ = ["is_built", "matmul"]

# A permission that pyth does not use: float32 products keep their precision.
matmul = SimpleNamespace(allow_tf32=False)


def is_built() -> bool:
    """Return True: every build can use a GPU, if the machine has one."""
    return True
