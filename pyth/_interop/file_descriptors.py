"""An exit hook: multiprocessing fetches a file descriptor from its sender, which must be alive."""

from __future__ import annotations

import multiprocessing
import threading
import time
from multiprocessing import resource_sharer, util

_TIMEOUT_SECONDS = 5
# After queues are told to flush, and before the socket that serves descriptors is removed.
_EXIT_PRIORITY = 5


def _wait_for_receivers() -> None:
    """Keep a child alive while something that it sent has not been fetched."""
    if multiprocessing.parent_process() is None:
        return
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    for thread in threading.enumerate():
        if thread.name == "QueueFeederThread":
            thread.join(max(0, deadline - time.monotonic()))
    unfetched = vars(resource_sharer)["_resource_sharer"]._cache
    while unfetched and time.monotonic() < deadline:
        time.sleep(0.005)
    # The last descriptor leaves that table before it is sent.
    resource_sharer.stop(max(0, deadline - time.monotonic()))


def _register_exit_hook(_: object = None) -> None:
    util.Finalize(None, _wait_for_receivers, exitpriority=_EXIT_PRIORITY)


_register_exit_hook()
util.register_after_fork(_wait_for_receivers, _register_exit_hook)
