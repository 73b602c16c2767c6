"""Sends a view through multiprocessing as its own elements, not as its whole storage.

Views in one message that share an element still do on arrival. The first to overlap an earlier one
takes the whole storage along, and the receiver moves the earlier ones onto that.
"""

from __future__ import annotations

from types import FrameType
from typing import Any
from weakref import WeakValueDictionary

import pyth
from pyth._compact import compact, compact_bytes, on_storage
from pyth._core.pickling import Reduced, owner_of, repoint


class _Sent:
    """What one message holds of one storage. The pickler's memo keeps this until the end."""

    def __init__(self, owner: pyth.Storage) -> None:
        self.owner = owner
        self.is_whole = False
        self.apart: list[tuple[pyth.Tensor, Any]] = []  # each with its `__reduce__` result
        self.taken: pyth.Tensor | None = None  # a flag for each byte of those

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ()

    def overlaps(self, tensor: pyth.Tensor) -> bool:
        if not self.apart:
            return False
        if self.taken is None:
            self.taken = pyth.zeros(self.owner.nbytes(), dtype=pyth.bool)
        self._flags(self.taken, self.apart[-1][0]).fill_(True)  # the rest are marked already
        return bool(self._flags(self.taken, tensor).any())

    def _flags(self, taken: pyth.Tensor, tensor: pyth.Tensor) -> pyth.Tensor:
        if tensor.numel() == 0:
            return taken[:0]
        pairs = zip(tensor.shape, tensor.stride(), strict=True)
        dims = [(size, step * tensor.itemsize) for size, step in pairs if size > 1 and step]
        sizes, strides = zip(*dims, (tensor.itemsize, 1), strict=True)
        return taken.as_strided(sizes, strides, tensor.data_ptr() - self.owner.data_ptr())


_SENT: WeakValueDictionary[tuple[int, int], _Sent] = WeakValueDictionary()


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
    moves = []
    if sent.is_whole or compact_bytes(tensor) >= owner.nbytes() or sent.overlaps(tensor):
        moves = [(view, Reduced(call, (*parts[:-1], {}))) for view, (call, parts, *_) in sent.apart]
        sent.is_whole, sent.apart, sent.taken = True, [], None
    else:
        sent.apart.append((tensor, reduced))
        elements, stride = compact(tensor)
        reduced = on_storage(reduced, elements.clone().storage(), stride)
    rebuild, parts, *state = reduced
    return _receive, (sent, moves, rebuild, parts), *state
