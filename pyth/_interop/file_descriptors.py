"""Sends file descriptors through multiprocessing, whose receiver fetches each from the sender."""

from __future__ import annotations

import multiprocessing
import threading
import time
from multiprocessing import reduction, resource_sharer, util
from typing import Any

_LINGER_SECONDS = 5
# After queues are told to flush, and before the socket that serves descriptors is removed.
_EXIT_PRIORITY = 5


def handle_for(descriptor: int) -> Any:
    return reduction.DupFd(descriptor)


def _linger() -> None:
    """Keep a child alive while something that it sent has not been fetched."""
    deadline = time.monotonic() + _LINGER_SECONDS
    for thread in threading.enumerate():
        if thread.name == "QueueFeederThread":
            thread.join(max(0, deadline - time.monotonic()))
    unfetched = vars(resource_sharer)["_resource_sharer"]._cache
    while unfetched and time.monotonic() < deadline:
        time.sleep(0.005)
    # The last descriptor leaves that table before it is sent.
    resource_sharer.stop(max(0, deadline - time.monotonic()))


def _linger_at_exit(_: object = None) -> None:
    util.Finalize(None, _linger_if_child, exitpriority=_EXIT_PRIORITY)


def _linger_if_child() -> None:
    if multiprocessing.parent_process() is not None:
        _linger()


_linger_at_exit()
util.register_after_fork(_linger, _linger_at_exit)
