"""The standard's manipulation and indexing functions."""

from __future__ import annotations

from collections.abc import Sequence

import pyth
from pyth import Tensor
from pyth._core.arguments import normalize_dim, normalize_dims
from pyth.array_api._dtypes import as_indices, promoted

Axes = int | tuple[int, ...]


def broadcast_arrays(*arrays: Tensor) -> list[Tensor]:
    return list(pyth.broadcast_tensors(*arrays)) if arrays else []


def broadcast_to(x: Tensor, /, shape: tuple[int, ...]) -> Tensor:
    return pyth.broadcast_to(x, shape)


def concat(arrays: Sequence[Tensor], /, *, axis: int | None = 0) -> Tensor:
    if axis is None:
        return pyth.cat([x.flatten() for x in arrays])
    return pyth.cat(arrays, axis)


def expand_dims(x: Tensor, /, axis: int = 0) -> Tensor:
    return pyth.unsqueeze(x, axis)


def flip(x: Tensor, /, *, axis: Axes | None = None) -> Tensor:
    return pyth.flip(x, tuple(range(x.ndim)) if axis is None else axis)


def moveaxis(x: Tensor, source: Axes, destination: Axes, /) -> Tensor:
    return pyth.movedim(x, source, destination)


def permute_dims(x: Tensor, /, axes: tuple[int, ...]) -> Tensor:
    return pyth.permute(x, axes)


def repeat(x: Tensor, repeats: int | Tensor, /, *, axis: int | None = None) -> Tensor:
    return pyth.repeat_interleave(
        x, as_indices(repeats) if isinstance(repeats, Tensor) else repeats, axis
    )


def reshape(x: Tensor, /, shape: tuple[int, ...], *, copy: bool | None = None) -> Tensor:
    if copy is None:
        return pyth.reshape(x, shape)
    return (x.clone(memory_format=pyth.contiguous_format) if copy else x).view(shape)


def roll(x: Tensor, /, shift: Axes, *, axis: Axes | None = None) -> Tensor:
    if axis == ():
        return x.clone()
    if isinstance(axis, tuple) and not isinstance(shift, tuple):
        shift = (shift,) * len(axis)
    return pyth.roll(x, shift, axis)


def squeeze(x: Tensor, /, axis: Axes) -> Tensor:
    dims = normalize_dims(axis, x.ndim, "squeeze")
    if any(x.size(dim) != 1 for dim in dims):
        raise ValueError(f"squeeze: axis {axis} of shape {tuple(x.shape)} does not have size 1")
    return x.squeeze(dims)


def stack(arrays: Sequence[Tensor], /, *, axis: int = 0) -> Tensor:
    return pyth.stack(promoted(*arrays), axis)


def tile(x: Tensor, repetitions: tuple[int, ...], /) -> Tensor:
    return pyth.tile(x, repetitions)


def unstack(x: Tensor, /, *, axis: int = 0) -> tuple[Tensor, ...]:
    return pyth.unbind(x, axis)


def _from_start(indices: Tensor, length: int) -> Tensor:
    """Negative indices count from the end. Any that is out of bounds stays as it is."""
    indices = as_indices(indices)
    return indices + ((indices < 0) & (indices >= -length)) * length


def take(x: Tensor, indices: Tensor, /, *, axis: int | None = None) -> Tensor:
    if axis is None and x.ndim != 1:
        raise ValueError(f"take: a tensor of shape {tuple(x.shape)} needs an axis")
    return x[(slice(None),) * normalize_dim(axis or 0, x.ndim, "take") + (as_indices(indices),)]


def take_along_axis(x: Tensor, indices: Tensor, /, *, axis: int = -1) -> Tensor:
    return pyth.take_along_dim(x, _from_start(indices, x.size(axis)), axis)
