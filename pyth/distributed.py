"""Distributed training, which pyth does not have. Programs import these, and often never call."""

from typing import NoReturn

from pyth._absent import is_available

__all__ = ["destroy_process_group", "init_process_group", "is_available", "is_initialized"]

is_initialized = is_available


def init_process_group(backend: str | None = None, **options: object) -> NoReturn:
    """Raise `NotImplementedError`."""
    raise NotImplementedError("init_process_group: pyth has no distributed training")


def destroy_process_group(group: object = None) -> NoReturn:
    """Raise `RuntimeError`, since there is never a group."""
    raise RuntimeError("destroy_process_group: there is no process group")
