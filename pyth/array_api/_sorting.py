"""The standard's sorting, searching and set functions."""

from __future__ import annotations

from typing import NamedTuple

import pyth
from pyth import Tensor
from pyth.array_api._dtypes import as_indices, promoted


def argsort(
    x: Tensor, /, *, axis: int = -1, descending: bool = False, stable: bool = True
) -> Tensor:
    return pyth.argsort(x, dim=axis, descending=descending, stable=stable)


def sort(x: Tensor, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Tensor:
    values: Tensor = pyth.sort(x, dim=axis, descending=descending, stable=stable).values
    return values


def nonzero(x: Tensor, /) -> tuple[Tensor, ...]:
    if x.ndim == 0:
        raise ValueError("nonzero: a 0-dim tensor has no indices")
    return tuple(pyth.nonzero(x, as_tuple=True))


def searchsorted(
    x1: Tensor, x2: Tensor, /, *, side: str = "left", sorter: Tensor | None = None
) -> Tensor:
    sorter = None if sorter is None else as_indices(sorter)
    return pyth.searchsorted(*promoted(x1, x2), side=side, sorter=sorter)


class _UniqueAll(NamedTuple):
    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class _UniqueCounts(NamedTuple):
    values: Tensor
    counts: Tensor


class _UniqueInverse(NamedTuple):
    values: Tensor
    inverse_indices: Tensor


def unique_all(x: Tensor, /) -> _UniqueAll:
    keys = flat = x.flatten()
    if x.is_complex():  # which has no order, so each part is replaced by its rank
        real, imag = (pyth.unique(part, return_inverse=True)[1] for part in (flat.real, flat.imag))
        keys = real * len(flat) + imag
    _, inverse, counts = pyth.unique(keys, return_inverse=True, return_counts=True)
    positions = pyth.arange(len(flat))
    first = pyth.empty_like(counts).scatter_reduce_(
        0, inverse, positions, "amin", include_self=False
    )
    return _UniqueAll(flat[first], first, inverse.view(x.shape), counts)


def unique_counts(x: Tensor, /) -> _UniqueCounts:
    found = unique_all(x)[::3] if x.is_complex() else pyth.unique(x, return_counts=True)
    return _UniqueCounts(*found)


def unique_inverse(x: Tensor, /) -> _UniqueInverse:
    found = unique_all(x)[::2] if x.is_complex() else pyth.unique(x, return_inverse=True)
    return _UniqueInverse(*found)


def unique_values(x: Tensor, /) -> Tensor:
    return unique_all(x).values if x.is_complex() else pyth.unique(x)
