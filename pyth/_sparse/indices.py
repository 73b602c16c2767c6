"""Sorting and matching COO indices: int64, with a column for each entry (specified element)."""

from __future__ import annotations

from collections.abc import Sequence

import pyth
from pyth import Tensor

_MAX_KEY = 2**63 - 1


def check_bounds(index: Tensor, sizes: Sequence[int], op: str) -> None:
    if index.numel() == 0:
        return
    limits = zip(index.amin(1).tolist(), index.amax(1).tolist(), sizes, strict=False)
    for dim, (low, high, size) in enumerate(limits):
        if low < 0 or high >= size:
            bad = low if low < 0 else high
            raise IndexError(
                f"{op}: sparse index {bad} is out of bounds for dimension {dim} with size {size}"
            )


def _ranks(keys: Tensor) -> tuple[Tensor, int]:
    """Numbers in the same order as the keys and without gaps, and how many they are."""
    distinct, ranks = keys.unique(return_inverse=True)
    return ranks, len(distinct)


def linear_keys(index: Tensor, sizes: Sequence[int]) -> Tensor:
    """A number for each entry, in row-major order: its linear index, if all those fit in int64."""
    keys, span = pyth.zeros((), dtype=pyth.int64).expand(index.size(1)), 1
    for row, size in zip(index, sizes, strict=False):
        if span * size > _MAX_KEY:
            keys, span = _ranks(keys)
        if span * size > _MAX_KEY:
            row, size = _ranks(row)
        keys = row if span == 1 else row.add(keys, alpha=size)
        span *= size
    return keys


def is_strictly_increasing(keys: Tensor) -> bool:
    return bool((keys[1:] > keys[:-1]).all())


def _sort_and_mark_unique(keys: Tensor) -> tuple[Tensor, Tensor]:
    """The order that sorts the keys, and which sorted keys differ from the one before."""
    keys, order = keys.sort()
    starts = pyth.ones(len(keys), dtype=pyth.bool)
    pyth.ne(keys[1:], keys[:-1], out=starts[1:])
    return order, starts


def first_occurrences(index: Tensor, sizes: Sequence[int]) -> Tensor:
    """The first entry with each index, in sorted order."""
    order, starts = _sort_and_mark_unique(linear_keys(index, sizes))
    return order[starts]


def sum_duplicates(index: Tensor, values: Tensor, sizes: Sequence[int]) -> tuple[Tensor, Tensor]:
    """New indices and values, sorted. Duplicates are summed in their original order."""
    keys = linear_keys(index, sizes)
    if is_strictly_increasing(keys):
        return index.clone(), values.clone()
    order, starts = _sort_and_mark_unique(keys)
    repeats = (~starts).nonzero().view(-1)
    firsts = order[starts] if len(repeats) else order
    sums = values.index_select(0, firsts)
    if len(repeats):
        targets = repeats - pyth.arange(1, len(repeats) + 1)
        sums.index_add_(0, targets, values.index_select(0, order[repeats]))
    return index.index_select(1, firsts), sums


def intersect(left: Tensor, right: Tensor, sizes: Sequence[int]) -> tuple[Tensor, Tensor]:
    """The left and the right entry at each common index. `right` has no duplicates."""
    ranks, count = _ranks(linear_keys(pyth.cat([left, right], 1), sizes))
    right_entries = pyth.full((count,), -1)
    right_entries[ranks[left.size(1) :]] = pyth.arange(right.size(1))
    partners = right_entries[ranks[: left.size(1)]]
    matched = (partners >= 0).nonzero().view(-1)
    return matched, partners[matched]


def equal_ranges(wanted: Tensor, keys: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Where each wanted key begins and ends among the sorted `keys`. All are below `size`."""
    if size > len(wanted) + len(keys):
        ranks, size = _ranks(pyth.cat([wanted, keys]))
        wanted, keys = ranks[: len(wanted)], ranks[len(wanted) :]
    lengths = keys.bincount(minlength=size)
    ends = lengths.cumsum(0)[wanted]
    return ends - lengths[wanted], ends


def advanced_index(dense: Tensor, index: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
    """A view of `dense`, and the advanced index that selects a slice of it for each entry.

    A dimension of size 1 is broadcast.
    """
    zeros = pyth.zeros((), dtype=pyth.int64).expand(index.size(1))
    if len(index) == 0:
        return dense.unsqueeze(0), (zeros,)
    rows = zip(index, dense.shape, strict=False)
    return dense, tuple(zeros if size == 1 else row for row, size in rows)
