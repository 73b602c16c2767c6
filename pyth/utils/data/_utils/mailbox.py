"""Shared memory through which one process passes objects to another.

Only a short receipt goes down the pipe, so neither side waits for the other to read. The memory is
used again and again, since new pages cost more than copying does, and what is taken out is the
receiver's own and holds no descriptor.
"""

from __future__ import annotations

import io
import os
import pickle
import tempfile
from collections import deque
from multiprocessing.reduction import DupFd
from typing import Any

import pyth
from pyth._interop.compact import compact, compact_bytes, with_storage

Receipt = tuple[int, list[int]]  # an offset, and the sizes of the pickle and of its buffers

_LARGE = 1 << 15  # bytes, from which a buffer bypasses the pickle


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A sample is often a view of the whole dataset, so send only its own elements."""
        if not isinstance(value, pyth.Tensor) or value.layout is not pyth.strided:
            return NotImplemented
        reduced = value.__reduce_ex__(5)
        is_dense = reduced[0] is vars(pyth)["_rebuild_tensor"]
        if not is_dense or compact_bytes(value) >= value.untyped_storage().nbytes():
            return reduced
        elements, stride = compact(value)
        return with_storage(reduced, elements.clone().storage(), stride)


def _serialize(value: object) -> list[memoryview]:
    buffers = []

    def is_inline(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < _LARGE:
            return True
        buffers.append(buffer.raw())
        return False

    stream = io.BytesIO()
    _Pickler(stream, 5, buffer_callback=is_inline).dump(value)
    return [stream.getbuffer(), *buffers]


def _anonymous_file() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("pyth")
    with tempfile.TemporaryFile(dir="/dev/shm") as file:  # for Pythons built on an old glibc
        return os.dup(file.fileno())


def _reopen(handle: Any, capacity: int) -> Mailbox:
    return Mailbox(capacity, handle.detach())


class Mailbox:
    """Holds the last `capacity` objects that were put in. One process puts, and one takes.

    It is written as a file and never mapped, so a lack of memory is an error and not a SIGBUS.
    """

    def __init__(self, capacity: int, descriptor: int | None = None) -> None:
        self.capacity = capacity
        self.file = io.FileIO(_anonymous_file() if descriptor is None else descriptor, "r+")
        self.occupied: deque[tuple[int, int]] = deque(maxlen=capacity - 1)

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (DupFd(self.file.fileno()), self.capacity)

    def close(self) -> None:
        self.file.close()

    def put(self, value: object) -> Receipt:
        parts = _serialize(value)
        sizes = [part.nbytes for part in parts]
        start = offset = self._first_gap(sum(sizes))
        try:
            for part in parts:
                while part:
                    written = os.pwrite(self.file.fileno(), part, offset)
                    part, offset = part[written:], offset + written
        except OSError as error:
            reason = f"cannot put {sum(sizes)} bytes in shared memory: {error.strerror}"
            raise OSError(error.errno, reason) from None
        self.occupied.append((start, offset))
        return start, sizes

    def take(self, receipt: Receipt) -> Any:
        offset, sizes = receipt
        parts = [memoryview(pyth.empty(size, dtype=pyth.uint8)) for size in sizes]
        for part in parts:
            while part:
                count = os.preadv(self.file.fileno(), [part], offset)
                part, offset = part[count:], offset + count
        return pickle.loads(parts[0], buffers=parts[1:])

    def _first_gap(self, size: int) -> int:
        start = 0
        for begin, end in sorted(self.occupied):
            if start + size <= begin:
                break
            start = end
        return start
