"""A loader's worker processes, as the caller sees them. There are no threads."""

from __future__ import annotations

import math
import multiprocessing
import os
import signal
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Pipe, wait
from multiprocessing.util import Finalize
from typing import Any
from weakref import WeakSet

from pyth.utils.data._utils.failure import Failure
from pyth.utils.data._utils.fetch import Exhausted, Source
from pyth.utils.data._utils.mailbox import Mailbox, Receipt
from pyth.utils.data._utils.worker import Link, serve
from pyth.utils.data._utils.worker_info import WorkerInfo

_MAX_PREFETCH = 128  # so that the receipts of a worker's tasks always fit in its socket
_GRACE_SECONDS = 5.0  # for a worker to finish its batch before it is killed
_CHECK_SECONDS = 1.0  # a dead worker's socket stays open if a child of its own has inherited it

# A forked process closes these, or they would keep the workers and their memory alive.
_private: WeakSet[Any] = WeakSet()


def _close_all(resources: Iterable[Any]) -> None:
    for resource in list(resources):
        resource.close()


os.register_at_fork(after_in_child=lambda: _close_all(_private))


class _Worker:
    def __init__(self, context: Any, capacity: int, *arguments: Any) -> None:
        self.answers: deque[Receipt | Failure] = deque()
        (receipts, its_receipts), (its_lifeline, lifeline) = Pipe(), Pipe(duplex=False)
        _private.update([receipts, lifeline])
        mailboxes = Mailbox(capacity), Mailbox(capacity)
        self.link = Link(receipts, lifeline, *mailboxes)
        its_link = Link(its_receipts, its_lifeline, *mailboxes)
        self.process = context.Process(target=serve, args=(its_link, *arguments), daemon=True)
        with its_receipts, its_lifeline:
            try:
                self.process.start()
            except BaseException:
                _close_all(self.link)
                raise
        _private.update(mailboxes)

    def fileno(self) -> int:
        return self.link.receipts.fileno()

    def describe_exit(self) -> str:
        self.process.join(_CHECK_SECONDS)
        code = self.process.exitcode
        if code is None:
            fate = "closed its connection"
        elif code < 0:
            fate = f"was killed by signal {-code} ({signal.strsignal(-code)})"
        else:
            fate = f"exited with code {code}"
        return f"DataLoader worker (pid {self.process.pid}) {fate}"


def _stop(workers: list[_Worker], grace: float) -> None:
    deadline = time.monotonic() + grace
    try:
        _close_all(worker.link.receipts for worker in workers)
        for worker in workers:
            worker.process.join(max(0, deadline - time.monotonic()))
    finally:
        while workers:
            worker = workers.pop()
            _close_all(worker.link)
            worker.process.kill()
            worker.process.join()
            with suppress(ValueError):  # something else has reaped it
                worker.process.close()


class Pool:
    """Deals tasks to the workers in turn, and gives each a new one as its batch is taken."""

    def __init__(self, prefetch: int, timeout: float, in_order: bool) -> None:
        self.prefetch = min(prefetch, _MAX_PREFETCH)
        self.timeout = timeout or math.inf
        self.in_order = in_order
        self.workers: list[_Worker] = []
        self.turns: deque[_Worker] = deque()  # who has each task, oldest first
        self.tasks: Iterator[Any] = iter(())
        self.epoch = 0
        self.owner_pid = os.getpid()
        self.abort_reason: str | None = None
        grace = min(self.timeout, _GRACE_SECONDS)
        self.stop = Finalize(self, _stop, (self.workers, grace), exitpriority=0)

    def start(
        self,
        count: int,
        context: Any,
        source: Source,
        seed: int,
        init_fn: Callable[[int], None] | None,
    ) -> None:
        try:
            for number in range(count):
                info = WorkerInfo(number, count, seed + number, source.dataset)
                worker = _Worker(context or multiprocessing, self.prefetch, source, info, init_fn)
                self.workers.append(worker)
        except BaseException:
            self._abort("the DataLoader's workers could not be started")
            raise

    def why_unusable(self) -> str | None:
        if self.owner_pid != os.getpid():
            return f"this DataLoader iterator's workers belong to process {self.owner_pid}"
        return self.abort_reason

    def check_usable(self) -> None:
        if reason := self.why_unusable():
            raise RuntimeError(reason)

    def start_epoch(self, tasks: Iterable[Any]) -> None:
        while self.turns:  # left from an epoch that was abandoned
            self._next_answer()
        self.epoch += 1
        self.tasks = iter(tasks)
        for worker in self.workers * self.prefetch:
            self._assign(worker)

    def next_batch(self) -> Any:
        """Return `Exhausted` at the end of the epoch."""
        self.check_usable()
        while self.turns:
            worker, answer = self._next_answer()
            batch = None
            try:
                if isinstance(answer, Failure):
                    raise answer.exception()
                batch = worker.link.batches.take(answer)
            finally:
                if batch is not Exhausted:
                    self._assign(worker)
            if batch is not Exhausted:
                return batch
        return Exhausted

    def _assign(self, worker: _Worker) -> None:
        indices = next(self.tasks, Exhausted)
        if indices is not Exhausted:
            receipt = worker.link.tasks.put((self.epoch, indices))
            self.turns.append(worker)
            with suppress(ConnectionError):  # it has died, which waiting for it will report
                worker.link.receipts.send(receipt)

    def _next_answer(self) -> tuple[_Worker, Receipt | Failure]:
        candidates: Sequence[_Worker] = [self.turns[0]] if self.in_order else self.turns
        deadline = time.monotonic() + self.timeout
        while not (worker := next((each for each in candidates if each.answers), None)):
            remaining = deadline - time.monotonic()
            if remaining <= 0:
                raise RuntimeError(f"DataLoader timed out after {self.timeout} seconds")
            try:
                dead = self._receive(min(remaining, _CHECK_SECONDS))
            except BaseException:  # such as Ctrl-C, perhaps in the middle of a message
                self._abort("the DataLoader was interrupted, and its workers have been stopped")
                raise
            if dead:
                self._abort(dead.describe_exit())
                raise RuntimeError(self.abort_reason)
        self.turns.remove(worker)
        return worker, worker.answers.popleft()

    def _receive(self, seconds: float) -> _Worker | None:
        """Wait for answers. Return a worker that has died, if there is one."""
        ready: list[Any] = wait(self.workers, seconds)  # type: ignore[arg-type]
        for worker in ready:
            try:
                worker.answers.append(worker.link.receipts.recv())
            except (EOFError, OSError):
                return worker  # type: ignore[no-any-return]
        if ready:
            return None
        return next((each for each in self.workers if not each.process.is_alive()), None)

    def _abort(self, reason: str) -> None:
        self.abort_reason = reason
        self.turns.clear()
        _stop(self.workers, 0)
