"""Gradients between any two views of one storage, by way of a buffer that stands for it."""

from __future__ import annotations

import pyth
from pyth import Tensor
from pyth._autograd.formulas import to_complex, zeros
from pyth._core.numerics import widened

Geometry = tuple[tuple[int, ...], tuple[int, ...], int]  # sizes, strides and offset


def end_of(geometry: Geometry) -> int:
    sizes, strides, offset = geometry
    return offset + 1 + sum((size - 1) * step for size, step in zip(sizes, strides, strict=True))


def may_overlap(geometry: Geometry) -> bool:
    span = 0
    for step, size in sorted(zip(geometry[1], geometry[0], strict=True)):
        if size > 1 and step <= span:
            return True
        span += (size - 1) * step
    return False


class Buffer:
    """A gradient for each memory location that some views span."""

    def __init__(self, grad: Tensor, geometry: Geometry, other: Geometry) -> None:
        self.start = min(geometry[2], other[2])
        self.values = zeros([max(end_of(geometry), end_of(other)) - self.start], grad)
        if may_overlap(geometry):
            self.values.index_add_(0, self.offsets(geometry), grad.flatten())
        else:
            self.view_of(self.values, geometry).copy_(grad)

    def view_of(self, flat: Tensor, geometry: Geometry) -> Tensor:
        return flat.as_strided(geometry[0], geometry[1], geometry[2] - self.start)

    def offsets(self, geometry: Geometry) -> Tensor:
        return self.view_of(
            pyth.arange(len(self.values), device=self.values.device), geometry
        ).flatten()

    def gradient_of(self, geometry: Geometry) -> Tensor:
        """Elements that lie at one memory location split its gradient."""
        gradient = self.view_of(self.values, geometry)
        if may_overlap(geometry):
            offsets = self.offsets(geometry)
            counts = zeros(self.values.shape, offsets)
            counts.index_add_(0, offsets, pyth.ones_like(offsets))
            return (widened(gradient) / self.view_of(counts, geometry)).to(gradient.dtype)
        return gradient


def through_view(grad: Tensor, source: Geometry, view: Geometry) -> Tensor:
    """The gradient of `source`, from that of `view`."""
    if 0 in source[0] or 0 in view[0]:
        return zeros(source[0], grad)
    return Buffer(grad, view, source).gradient_of(source)


def through_write(grad: Tensor, base: Geometry, view: Geometry) -> tuple[Tensor, Tensor]:
    """Split the gradient of `base`, after a write to `view`, into the old and the new values'."""
    if 0 in base[0] or 0 in view[0]:
        return grad, zeros(view[0], grad)
    buffer = Buffer(grad, base, view)
    written = buffer.gradient_of(view).clone()
    buffer.view_of(buffer.values, view).zero_()
    return buffer.gradient_of(base), written


def parts_of(geometry: Geometry) -> Geometry:
    """That of `view_as_real`."""
    sizes, strides, offset = geometry
    return (*sizes, 2), (*(2 * step for step in strides), 1), 2 * offset


def through_base(
    grad: Tensor, base: Geometry, view: Geometry, is_write: bool
) -> tuple[Tensor, ...]:
    return through_write(grad, base, view) if is_write else (through_view(grad, base, view),)


def through_parts(
    grad: Tensor, base: Geometry, view: Geometry, is_write: bool, base_is_complex: bool
) -> tuple[Tensor, ...]:
    """`through_base` where only one side is complex, which is taken as pairs of real numbers."""
    base, view = (parts_of(base), view) if base_is_complex else (base, parts_of(view))
    grad = pyth.view_as_real(grad) if grad.is_complex() else grad
    of_base, *of_written = through_base(grad, base, view, is_write)
    if base_is_complex:
        return to_complex(of_base), *of_written
    return of_base, *map(to_complex, of_written)
