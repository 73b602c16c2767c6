"""A tensor or a storage for the duration of a C call: what C is given, and what it changed."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import pyth
from pyth.extension import _is_pytorch_tensor, declare_write
from pyth.ffi._calls import address_of, is_saved, private_alias

DLPACK_CPU_DEVICES = (1, 3)  # ordinary and pinned memory


def as_tensor(given: Any, kind: str, type_name: str) -> pyth.Tensor:
    """A tensor on the memory of an argument, which C can safely read and write."""
    wanted = getattr(pyth, f"{type_name}Tensor")
    is_foreign = kind == "Tensor" and not isinstance(given, pyth.Tensor)
    if not (hasattr(given, "__dlpack__") if is_foreign else isinstance(given, getattr(pyth, kind))):
        raise TypeError(f"expected a {type_name}{kind}, got {type(given).__name__}")
    if getattr(given, "is_sparse", False):
        raise TypeError("C cannot read a sparse tensor; call to_dense() first")
    is_on_device = (
        given.__dlpack_device__()[0] not in DLPACK_CPU_DEVICES if is_foreign else given.is_cuda
    )
    if is_on_device:
        raise TypeError(f"C cannot read memory on {given.device}; call cpu() first")
    if is_foreign:
        try:
            given = pyth.from_dlpack(given.detach() if _is_pytorch_tensor(given) else given)
        except BufferError as error:
            raise BufferError(str(error).replace("pass copy=True", "pass a copy")) from None
    if given.dtype != wanted.dtype:
        raise TypeError(f"expected a {type_name}{kind} ({wanted.dtype}), got {given.dtype}")
    tensor: pyth.Tensor = wanted(given) if kind == "Storage" else given
    _ = tensor.cptr  # refuses read-only and misaligned memory
    return tensor


def geometry(tensor: pyth.Tensor) -> object:
    """Where the elements lie. C sees size [1] for a 0-dim tensor, and any empty one alike."""
    steps = [step for size, step in zip(tensor.shape, tensor.stride(), strict=True) if size > 1]
    start = address_of(tensor.storage()), tensor.storage_offset()
    return tensor.numel() and (tuple(tensor.shape) or (1,), steps, start)


def span_of(tensor: pyth.Tensor) -> range:
    """From the first element to the last. Code that ignores strides writes between them too."""
    last = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    first = tensor.storage_offset()
    return range(first, first + last + 1 if tensor.numel() else first)


class Operand:
    def __init__(self, given: Any, tensor: pyth.Tensor, detect_writes: bool) -> None:
        self.given, self.is_pytorch = given, _is_pytorch_tensor(given)
        self.alias: pyth.Tensor = private_alias(tensor)
        self.storage = self.alias.storage()
        self.address: int = address_of(given if isinstance(given, pyth.Storage) else self.alias)
        self.geometry, self.span = geometry(self.alias), span_of(self.alias)
        self.snapshot = None
        # PyTorch does not say what it has saved.
        if detect_writes and self.geometry and (self.is_pytorch or is_saved(self.alias)):
            span = self.alias.as_strided((len(self.span),), (1,), self.span.start)
            self.snapshot = span, span.clone()

    def was_reassigned(self) -> bool:
        return not isinstance(self.given, pyth.Storage) and geometry(self.alias) != self.geometry

    def covers(self, tensor: pyth.Tensor) -> bool:
        """Whether the span that this argument had before the call holds all of `tensor`."""
        span, same = span_of(tensor), address_of(tensor.storage()) == address_of(self.storage)
        return same and self.span.start <= span.start and span.stop <= self.span.stop

    def declare_writes(self, operands: Iterable[Operand]) -> None:
        if self.was_reassigned() and not any(operand.covers(self.alias) for operand in operands):
            declare_write(self.alias)  # no snapshot has these elements
        if self.snapshot is not None:
            span, copy = self.snapshot
            was_shrunk = self.span.stop > len(self.storage)
            if was_shrunk or not pyth.equal(span.view(pyth.uint8), copy.view(pyth.uint8)):
                declare_write(self.given if self.is_pytorch else span)
