"""Sends a view through multiprocessing as its own elements, not as its whole storage.

Views in one message that share an element still do on arrival. One that overlaps earlier ones takes
along the span of memory that they all cover, and the receiver moves the earlier ones onto that.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from contextlib import suppress
from types import FrameType
from typing import Any
from weakref import WeakValueDictionary

import pyth
from pyth._core.dtypes import ALL_DTYPES
from pyth._interop.compact import (
    Reduced,
    as_tensor,
    compact,
    compact_bytes,
    storage_extent,
    with_storage,
)

_ALIGNMENT = max(dtype.itemsize for dtype in ALL_DTYPES)  # of a span

shares_tensors = False  # importing `pyth.multiprocessing` sets it


class _Span:
    """A range of a storage's bytes, and the views in it, each with its `__reduce__` result."""

    def __init__(self, begin: int, end: int) -> None:
        self.begin, self.end = begin, end
        self.views: list[tuple[pyth.Tensor, Any]] = []
        self.memory: pyth.Storage | None = None  # None while each view is sent as its own copy


class SentStorage:
    """What one message holds of one storage. The pickler's memo keeps this until the end."""

    def __init__(self, owner: pyth.Storage) -> None:
        self.owner = owner
        self.spans: list[_Span] = []  # in order, and disjoint
        self.cost = 0  # in bytes, so far
        self.covered: pyth.Tensor | None = None  # a flag for each byte of the copied views
        self.unmarked: list[pyth.Tensor] = []  # those not yet flagged

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ()

    def add(self, tensor: pyth.Tensor, reduced: Any) -> tuple[Any, list[Any]]:
        """How to rebuild the tensor, and the earlier views to move first."""
        if shares_tensors and self.cost == 0:
            with suppress(BufferError, NotImplementedError, ValueError):  # it cannot be moved
                self.owner.share_memory_()
                return reduced, []
        if tensor.numel() == 0:
            return (_reduce_compact(tensor, reduced) if self.owner.nbytes() else reduced), []
        begin = self._offset(tensor)
        end = begin + storage_extent(tensor) * tensor.itemsize
        intersecting = self.spans[self._intersecting(begin, end)]
        sent = [span for span in intersecting if span.memory is not None]
        moves = []
        if sent and sent[0].begin <= begin and end <= sent[0].end:
            span = sent[0]
        elif (
            sent
            or compact_bytes(tensor) >= self.owner.nbytes()
            or (intersecting and self._overlaps_copied(tensor))
        ):
            span = self._send(begin, end, sum(span.end - span.begin for span in sent))
            for view, earlier in span.views:
                rebuild, parts, *_ = self._reduce_in_span(view, earlier, span)
                moves.append((view, Reduced(rebuild, (*parts[:-1], {}))))
        else:
            self._merge(begin, end).views.append((tensor, reduced))
            self.unmarked.append(tensor)
            self.cost += compact_bytes(tensor)
            return _reduce_compact(tensor, reduced), []
        span.views.append((tensor, reduced))
        return self._reduce_in_span(tensor, reduced, span), moves

    def _offset(self, tensor: pyth.Tensor) -> int:
        return tensor.data_ptr() - self.owner.data_ptr()

    def _intersecting(self, begin: int, end: int) -> slice:
        first = bisect_right(self.spans, begin, key=lambda span: span.end)
        return slice(first, bisect_left(self.spans, end, key=lambda span: span.begin))

    def _merge(self, begin: int, end: int) -> _Span:
        """One span for this range and all that intersect it."""
        index = self._intersecting(begin, end)
        intersecting = self.spans[index] or [_Span(begin, end)]
        span = intersecting[0]
        span.begin, span.end = min(begin, span.begin), max(end, intersecting[-1].end)
        for other in intersecting[1:]:
            span.views += other.views
        self.spans[index] = [span]
        return span

    def _send(self, begin: int, end: int, resent: int) -> _Span:
        """A span that is sent again grows by its size, or sliding windows would each resend it."""
        total = self.owner.nbytes()
        span = self._merge(max(begin - resent, 0), min(end + resent, total))
        while span.begin % _ALIGNMENT or (span.end % _ALIGNMENT and span.end < total):
            end = min(span.end + -span.end % _ALIGNMENT, total)
            span = self._merge(span.begin - span.begin % _ALIGNMENT, end)
        self.cost += span.end - span.begin
        if self.cost >= total:
            span = self._merge(0, total)
            span.memory = self.owner
        else:
            flat = as_tensor(self.owner)
            part = flat[span.begin // flat.itemsize : span.end // flat.itemsize]
            span.memory = part.clone().storage()
        return span

    def _reduce_in_span(self, tensor: pyth.Tensor, reduced: Any, span: _Span) -> Any:
        if span.memory is self.owner:
            return reduced
        offset = self._offset(tensor) - span.begin
        if tensor.dtype is self.owner.dtype and offset % tensor.itemsize == 0:
            return with_storage(reduced, span.memory, tensor.stride(), offset // tensor.itemsize)
        version, name = reduced[1][0], tensor.dtype._name
        parts = version, name, span.memory, offset, storage_extent(tensor)
        return with_storage(reduced, Reduced(vars(pyth)["_rebuild_window"], parts), tensor.stride())

    def _overlaps_copied(self, tensor: pyth.Tensor) -> bool:
        """Whether it shares a byte with a view that was sent as a copy. Columns only interleave."""
        if self.covered is None:
            self.covered = pyth.zeros(self.owner.nbytes(), dtype=pyth.bool)
        while self.unmarked:
            self._flags(self.covered, self.unmarked.pop()).fill_(True)
        return bool(self._flags(self.covered, tensor).any())

    def _flags(self, covered: pyth.Tensor, tensor: pyth.Tensor) -> pyth.Tensor:
        pairs = zip(tensor.shape, tensor.stride(), strict=True)
        dims = [(size, step * tensor.itemsize) for size, step in pairs if size > 1 and step]
        sizes, strides = zip(*dims, (tensor.itemsize, 1), strict=True)
        return covered.as_strided(sizes, strides, self._offset(tensor))


_SENT: WeakValueDictionary[tuple[int, int], SentStorage] = WeakValueDictionary()


def _reduce_compact(tensor: pyth.Tensor, reduced: Any) -> Any:
    elements, stride = compact(tensor)
    return with_storage(reduced, elements.clone().storage(), stride)


def storage_in_message(owner: pyth.Storage, message: FrameType) -> SentStorage:
    """A message is identified by the frame of the pickler's call."""
    return _SENT.setdefault((id(message), id(owner)), SentStorage(owner))
