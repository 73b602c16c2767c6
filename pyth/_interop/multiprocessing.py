"""Sends a view through multiprocessing as its own elements, not as its whole storage.

Views in one message that share an element still do on arrival. One that overlaps earlier ones takes
along the span of memory that they all cover, and the receiver moves the earlier ones onto that.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from types import FrameType
from typing import Any
from weakref import WeakValueDictionary

import pyth
from pyth._interop.compact import compact, compact_bytes, on_storage, reach
from pyth._interop.pickling import Reduced, owner_of, repoint

_ALIGNMENT = 8  # of a span, so that it suits every element type


class _Span:
    """A range of a storage's bytes, and the views in it, each with its `__reduce__` result."""

    def __init__(self, begin: int, end: int) -> None:
        self.begin, self.end = begin, end
        self.views: list[tuple[pyth.Tensor, Any]] = []
        self.memory: pyth.Storage | None = None  # None while the views travel apart


class _Sent:
    """What one message holds of one storage. The pickler's memo keeps this until the end."""

    def __init__(self, owner: pyth.Storage) -> None:
        self.owner = owner
        self.spans: list[_Span] = []  # in order, and disjoint
        self.cost = 0  # in bytes, so far
        self.taken: pyth.Tensor | None = None  # a flag for each byte of the views that went apart
        self.unmarked: list[pyth.Tensor] = []  # those not yet flagged

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ()

    def add(self, tensor: pyth.Tensor, reduced: Any) -> tuple[Any, list[Any]]:
        """How to rebuild the tensor, and the earlier views to move first."""
        if tensor.numel() == 0:
            return (_apart(tensor, reduced) if self.owner.nbytes() else reduced), []
        begin = self._offset(tensor)
        end = begin + reach(tensor) * tensor.itemsize
        met = self.spans[self._meeting(begin, end)]
        sent = [span for span in met if span.memory is not None]
        moves = []
        if sent and sent[0].begin <= begin and end <= sent[0].end:
            span = sent[0]
        elif sent or compact_bytes(tensor) >= self.owner.nbytes() or (met and self._hits(tensor)):
            span = self._send(begin, end, sum(span.end - span.begin for span in sent))
            for view, earlier in span.views:
                call, parts, *_ = self._placed(view, earlier, span)
                moves.append((view, Reduced(call, (*parts[:-1], {}))))
        else:
            self._join(begin, end).views.append((tensor, reduced))
            self.unmarked.append(tensor)
            self.cost += compact_bytes(tensor)
            return _apart(tensor, reduced), []
        span.views.append((tensor, reduced))
        return self._placed(tensor, reduced, span), moves

    def _offset(self, tensor: pyth.Tensor) -> int:
        return tensor.data_ptr() - self.owner.data_ptr()

    def _meeting(self, begin: int, end: int) -> slice:
        first = bisect_right(self.spans, begin, key=lambda span: span.end)
        return slice(first, bisect_left(self.spans, end, key=lambda span: span.begin))

    def _join(self, begin: int, end: int) -> _Span:
        """One span for this range and all that meet it."""
        place = self._meeting(begin, end)
        met = self.spans[place] or [_Span(begin, end)]
        span = met[0]
        span.begin, span.end = min(begin, span.begin), max(end, met[-1].end)
        for other in met[1:]:
            span.views += other.views
        self.spans[place] = [span]
        return span

    def _send(self, begin: int, end: int, resent: int) -> _Span:
        """A span that is sent again grows by its size, or sliding windows would each resend it."""
        total = self.owner.nbytes()
        span = self._join(max(begin - resent, 0), min(end + resent, total))
        while span.begin % _ALIGNMENT or (span.end % _ALIGNMENT and span.end < total):
            end = min(span.end + -span.end % _ALIGNMENT, total)
            span = self._join(span.begin - span.begin % _ALIGNMENT, end)
        self.cost += span.end - span.begin
        if self.cost >= total:
            span = self._join(0, total)
            span.memory = self.owner
        else:
            whole = pyth.empty(0, dtype=self.owner.dtype, device=self.owner.device).set_(self.owner)
            part = whole[span.begin // whole.itemsize : span.end // whole.itemsize]
            span.memory = part.clone().storage()
        return span

    def _placed(self, tensor: pyth.Tensor, reduced: Any, span: _Span) -> Any:
        if span.memory is self.owner:
            return reduced
        offset = self._offset(tensor) - span.begin
        if tensor.dtype is self.owner.dtype and offset % tensor.itemsize == 0:
            return on_storage(reduced, span.memory, tensor.stride(), offset // tensor.itemsize)
        version, name = reduced[1][0], str(tensor.dtype).removeprefix("pyth.")
        parts = version, name, span.memory, offset, reach(tensor)
        return on_storage(reduced, Reduced(vars(pyth)["_rebuild_window"], parts), tensor.stride())

    def _hits(self, tensor: pyth.Tensor) -> bool:
        """Whether it shares a byte with a view that went apart. Columns only interleave."""
        if self.taken is None:
            self.taken = pyth.zeros(self.owner.nbytes(), dtype=pyth.bool)
        while self.unmarked:
            self._flags(self.taken, self.unmarked.pop()).fill_(True)
        return bool(self._flags(self.taken, tensor).any())

    def _flags(self, taken: pyth.Tensor, tensor: pyth.Tensor) -> pyth.Tensor:
        pairs = zip(tensor.shape, tensor.stride(), strict=True)
        dims = [(size, step * tensor.itemsize) for size, step in pairs if size > 1 and step]
        sizes, strides = zip(*dims, (tensor.itemsize, 1), strict=True)
        return taken.as_strided(sizes, strides, self._offset(tensor))


_SENT: WeakValueDictionary[tuple[int, int], _Sent] = WeakValueDictionary()


def _apart(tensor: pyth.Tensor, reduced: Any) -> Any:
    elements, stride = compact(tensor)
    return on_storage(reduced, elements.clone().storage(), stride)


def _receive(_: object, moves: list[Any], rebuild: Any, parts: tuple[Any, ...]) -> Any:
    for tensor, place in moves:
        repoint(tensor, place)
    return rebuild(*parts)


def reduce_for_message(tensor: pyth.Tensor, reduced: Any, message: FrameType) -> Any:
    """`reduced` is how plain pickle takes the tensor, and `message` is the pickler's call."""
    owner = owner_of(tensor.storage())
    if owner.is_shared():
        return reduced
    sent = _SENT.setdefault((id(message), id(owner)), _Sent(owner))
    (rebuild, parts, *state), moves = sent.add(tensor, reduced)
    return _receive, (sent, moves, rebuild, parts), *state
