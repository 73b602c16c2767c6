"""The standard module's names. Once this is imported, sending a tensor shares its memory.

Memory that `share_memory_` cannot move is still copied: exported, read-only or on a GPU.
"""

import multiprocessing as _standard
from collections.abc import Callable, Iterable
from multiprocessing import *  # noqa: F403
from multiprocessing.connection import wait
from typing import Any

import pyth
from pyth._interop import multiprocessing as _sending

__all__ = ["get_all_sharing_strategies", "get_sharing_strategy", "set_sharing_strategy", "spawn"]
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


def spawn(
    fn: Callable[..., object],
    args: Iterable[Any] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> None:
    """Run `fn(i, *args)` in `nprocs` processes. If one fails, end the others and raise."""
    if not join:
        raise NotImplementedError("spawn: join=False is not supported; start each Process instead")
    context: Any = _standard.get_context(start_method)
    running = {}
    try:
        for index in range(nprocs):
            process = context.Process(target=fn, args=(index, *args), daemon=daemon)
            process.start()
            running[process.sentinel] = index, process
        while running:
            index, process = running.pop(wait(list(running))[0])
            process.join()
            if code := process.exitcode:
                raise RuntimeError(f"spawn: process {index} ended with exit code {code}")
    finally:
        for _, process in running.values():
            process.kill()
            process.join()
