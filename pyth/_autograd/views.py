"""Gradients between any two views of one storage, by way of a buffer that stands for it."""

from __future__ import annotations

import pyth
from pyth import Tensor
from pyth._autograd.formulas import zeros
from pyth._core.numerics import widened

Geometry = tuple[tuple[int, ...], tuple[int, ...], int]  # sizes, strides and offset


def end_of(geometry: Geometry) -> int:
    sizes, strides, offset = geometry
    return offset + 1 + sum((size - 1) * step for size, step in zip(sizes, strides, strict=True))


def may_overlap(geometry: Geometry) -> bool:
    reach = 0
    for step, size in sorted(zip(geometry[1], geometry[0], strict=True)):
        if size > 1 and step <= reach:
            return True
        reach += (size - 1) * step
    return False


class Buffer:
    """A gradient for each position of the storage that some views reach."""

    def __init__(self, grad: Tensor, place: Geometry, other: Geometry) -> None:
        self.start = min(place[2], other[2])
        self.values = zeros([max(end_of(place), end_of(other)) - self.start], grad)
        if may_overlap(place):
            self.values.index_add_(0, self.positions(place), grad.flatten())
        else:
            self.seen(self.values, place).copy_(grad)

    def seen(self, flat: Tensor, place: Geometry) -> Tensor:
        return flat.as_strided(place[0], place[1], place[2] - self.start)

    def positions(self, place: Geometry) -> Tensor:
        return self.seen(pyth.arange(len(self.values), device=self.values.device), place).flatten()

    def share_of(self, place: Geometry) -> Tensor:
        """Elements that lie at one position split its gradient."""
        share = self.seen(self.values, place)
        if may_overlap(place):
            positions = self.positions(place)
            counts = zeros(self.values.shape, positions)
            counts.index_add_(0, positions, pyth.ones_like(positions))
            return (widened(share) / self.seen(counts, place)).to(share.dtype)
        return share


def through_view(grad: Tensor, source: Geometry, view: Geometry) -> Tensor:
    """The gradient of `source`, from that of `view`."""
    if 0 in source[0] or 0 in view[0]:
        return zeros(source[0], grad)
    return Buffer(grad, view, source).share_of(source)


def through_write(grad: Tensor, base: Geometry, view: Geometry) -> tuple[Tensor, Tensor]:
    """Split the gradient of `base`, after a write to `view`, into the old and the new values'."""
    if 0 in base[0] or 0 in view[0]:
        return grad, zeros(view[0], grad)
    buffer = Buffer(grad, base, view)
    written = buffer.share_of(view).clone()
    buffer.seen(buffer.values, view).zero_()
    return buffer.share_of(base), written
