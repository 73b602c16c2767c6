"""What runs in a worker process."""

from __future__ import annotations

import fcntl
import os
import random
import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NamedTuple

from numpy import random as numpy_random

import pyth
from pyth.utils.data._utils import worker_info
from pyth.utils.data._utils.failure import Failure
from pyth.utils.data._utils.fetch import Source
from pyth.utils.data._utils.mailbox import Mailbox, Receipt
from pyth.utils.data._utils.worker_info import WorkerInfo


class Link(NamedTuple):
    """One side's ends of what joins a worker to its loader."""

    receipts: Connection
    lifeline: Connection  # never written: its end tells the worker that the loader has gone
    tasks: Mailbox
    batches: Mailbox


def _set_up_signals(lifeline: Connection) -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # the caller decides what Ctrl-C means
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # The kernel ends this process when the lifeline closes, even if the dataset is stuck in C.
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    if lifeline.poll():
        signal.raise_signal(signal.SIGIO)


def _seed(info: WorkerInfo) -> None:
    random.seed(info.seed)
    pyth.manual_seed(info.seed)
    if hasattr(numpy_random, "set_bit_generator"):  # NumPy 1.24
        # A new one has a new lock. Another thread may have held the old one at the fork.
        numpy_random.set_bit_generator(numpy_random.MT19937())
    high, low = divmod(info.seed - info.id, 1 << 32)
    numpy_random.seed(numpy_random.SeedSequence([info.id, low, high, 0]).generate_state(4))


def serve(
    link: Link, source: Source, info: WorkerInfo, init_fn: Callable[[int], None] | None
) -> None:
    """Answer each task with a batch's receipt or a `Failure`, until the loader hangs up."""
    worker_info.current = info
    _set_up_signals(link.lifeline)
    pyth.set_num_threads(1)
    failed_start = None
    try:
        _seed(info)
        if init_fn is not None:
            init_fn(info.id)
    except BaseException as error:
        failed_start = Failure(error, info.id)

    current_epoch, fetch = None, None

    def answer(task: Receipt) -> Receipt | Failure:
        nonlocal current_epoch, fetch
        try:
            epoch, indices = link.tasks.take(task)
            if fetch is None or epoch != current_epoch:
                fetch, current_epoch = source.start_epoch(), epoch
            return link.batches.put(fetch(indices))
        except BaseException as error:
            return Failure(error, info.id)

    with suppress(EOFError, ConnectionError):
        while True:
            task = link.receipts.recv()
            link.receipts.send(failed_start or answer(task))
