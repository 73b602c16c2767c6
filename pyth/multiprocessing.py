"""The standard module's names. Once this is imported, sending a tensor shares its memory.

Memory that `share_memory_` cannot move is still copied: exported, read-only or on a GPU.
"""

import multiprocessing as _standard
from multiprocessing import *  # noqa: F403

import pyth
from pyth._interop import multiprocessing as _sending

__all__ = ["get_all_sharing_strategies", "get_sharing_strategy", "set_sharing_strategy"]
__all__ += _standard.__all__

_sending.shares_tensors = True
# The first sharing registers with the pickler, which is too late for a message already begun.
pyth.empty(0).share_memory_()


def get_all_sharing_strategies() -> set[str]:
    """Return the names that `set_sharing_strategy` accepts."""
    return {"file_descriptor", "file_system"}


def get_sharing_strategy() -> str:
    """Return "file_descriptor", which is how memory is always shared."""
    return "file_descriptor"


def set_sharing_strategy(new_strategy: str) -> None:
    """Do nothing. Programs call this to save descriptors, and a loader's batches hold none."""
    if new_strategy not in get_all_sharing_strategies():
        raise ValueError(f"set_sharing_strategy: unknown strategy {new_strategy!r}")
