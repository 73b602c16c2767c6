"""Batches of sequences of unequal length, padded or packed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import pyth
from pyth import Tensor

__all__ = [
    "PackedSequence",
    "invert_permutation",
    "pack_padded_sequence",
    "pack_sequence",
    "pad_packed_sequence",
    "pad_sequence",
    "unpack_sequence",
    "unpad_sequence",
]


class _PackedFields(NamedTuple):
    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None
    unsorted_indices: Tensor | None


class PackedSequence(_PackedFields):
    """Sequences without padding, longest first.

    `data` has `batch_sizes[t]` rows for step `t`. `sorted_indices` says where each sequence was in
    the original batch, or is None if that was sorted. `batch_sizes` stays on the CPU.
    """

    __slots__ = ()

    def __new__(
        cls,
        data: Tensor,
        batch_sizes: Tensor | None = None,
        sorted_indices: Tensor | None = None,
        unsorted_indices: Tensor | None = None,
    ) -> PackedSequence:
        if batch_sizes is None:  # code that rebuilds tuples passes one sequence
            if isinstance(data, Tensor):
                raise TypeError("PackedSequence: batch_sizes is missing")
            return cls(*data)
        if unsorted_indices is None:
            unsorted_indices = invert_permutation(sorted_indices)
        return super().__new__(cls, data, batch_sizes, sorted_indices, unsorted_indices)

    def to(self, *args: Any, **kwargs: Any) -> PackedSequence:
        """Convert `data` as `Tensor.to` does. The indices follow it to its device."""
        return self._with_data(self.data.to(*args, **kwargs))

    def _with_data(self, data: Tensor) -> PackedSequence:
        if data is self.data:
            return self
        indices = (None if x is None else x.to(data.device) for x in self[2:])
        return type(self)(data, self.batch_sizes, *indices)

    def cpu(self) -> PackedSequence:
        return self._with_data(self.data.cpu())

    def cuda(self, *args: Any, **kwargs: Any) -> PackedSequence:
        return self._with_data(self.data.cuda(*args, **kwargs))

    def pin_memory(self) -> PackedSequence:
        return self._with_data(self.data.pin_memory())

    def double(self) -> PackedSequence:
        return self.to(pyth.float64)

    def float(self) -> PackedSequence:
        return self.to(pyth.float32)

    def half(self) -> PackedSequence:
        return self.to(pyth.float16)

    def long(self) -> PackedSequence:
        return self.to(pyth.int64)

    def int(self) -> PackedSequence:
        return self.to(pyth.int32)

    def short(self) -> PackedSequence:
        return self.to(pyth.int16)

    def char(self) -> PackedSequence:
        return self.to(pyth.int8)

    def byte(self) -> PackedSequence:
        return self.to(pyth.uint8)

    @property
    def is_cuda(self) -> bool:
        return self.data.is_cuda

    def is_pinned(self) -> bool:
        return self.data.is_pinned()


def invert_permutation(permutation: Tensor | None) -> Tensor | None:
    """Return the indices that undo `permutation`."""
    if permutation is None:
        return None
    positions = pyth.arange(len(permutation), device=permutation.device)
    return pyth.empty_like(positions).scatter_(0, permutation, positions)


def checked_batch_sizes(sequence: PackedSequence, op: str) -> tuple[int, ...]:
    sizes, shape = tuple(sequence.batch_sizes.tolist()), tuple(sequence.data.shape)
    if not sizes or (sum(sizes),) != shape[:1] or any(a < b for a, b in pairwise((*sizes, 1))):
        raise ValueError(
            f"{op}: batch_sizes must be positive, never increase and sum to the rows of the data, "
            f"got {list(sizes)} for shape {shape}"
        )
    return sizes


def _positions(present: Tensor, order: Tensor | None, device: pyth.device) -> tuple[Tensor, Tensor]:
    """The step and the original sequence of each packed row, from a flag for each padded one."""
    steps, ranks = present.nonzero().to(device).unbind(1)
    return steps, ranks if order is None else order[ranks]


def _longest_first(lengths: list[int]) -> list[int]:
    """Ties fall as in PyTorch, since dropout masks follow the order.

    That is a quicksort about medians of three, which leaves runs of 16 to a stable sort.
    """
    order = list(range(len(lengths)))

    def length(position: int) -> int:
        return lengths[order[position]]

    runs = [(0, len(order))]
    for start, end in runs:
        if end - start <= 16:
            continue
        left, right, middle = start + 1, end - 1, (start + end) // 2
        a, b, c = length(left), length(middle), length(right)
        if a > b:
            median = middle if b > c else right if a > c else left
        else:
            median = left if a > c else right if b > c else middle
        order[start], order[median] = order[median], order[start]
        pivot = length(start)
        while True:
            while lengths[order[left]] > pivot:
                left += 1
            while lengths[order[right]] < pivot:
                right -= 1
            if left >= right:
                break
            order[left], order[right] = order[right], order[left]
            left, right = left + 1, right - 1
        runs += (start, left), (left, end)
    return sorted(order, key=lengths.__getitem__, reverse=True)


def pack_padded_sequence(
    input: Tensor,
    lengths: Tensor | Sequence[int],
    batch_first: bool = False,
    enforce_sorted: bool = True,
) -> PackedSequence:
    """Pack a batch of shape `(steps, batch, *)`. With `enforce_sorted`, the longest come first."""
    op, shape = "pack_padded_sequence", tuple(input.shape)
    lengths = pyth.as_tensor(lengths).to("cpu", pyth.int64)
    if len(shape) < 2 or input.numel() == 0:
        raise ValueError(f"{op}: expected elements in at least 2 dimensions, got shape {shape}")
    padded = input.transpose(0, 1) if batch_first else input
    steps, batch = padded.shape[:2]
    if lengths.shape != (batch,) or lengths.min() < 1 or lengths.max() > steps:
        raise ValueError(
            f"{op}: expected {batch} lengths from 1 to {steps}, got {lengths.tolist()}"
        )
    order = None
    if not enforce_sorted:
        order = pyth.tensor(_longest_first(lengths.tolist()))
        lengths, order = lengths[order], order.to(input.device)
    elif (lengths.diff() > 0).any():
        raise ValueError(
            f"{op}: lengths {lengths.tolist()} are not in decreasing order; "
            "pass enforce_sorted=False"
        )
    present = pyth.arange(int(lengths[0]))[:, None] < lengths
    return PackedSequence(padded[_positions(present, order, input.device)], present.sum(1), order)


def pad_packed_sequence(
    sequence: PackedSequence,
    batch_first: bool = False,
    padding_value: float = 0.0,
    total_length: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Return the padded batch and the lengths, both in the original order."""
    data, sizes = sequence.data, checked_batch_sizes(sequence, "pad_packed_sequence")
    steps = len(sizes) if total_length is None else total_length
    if steps < len(sizes):
        raise ValueError(
            f"pad_packed_sequence: total_length is {steps}, but a sequence has {len(sizes)} steps"
        )
    present = pyth.arange(sizes[0]) < sequence.batch_sizes[:, None]
    padded = data.new_full((steps, sizes[0], *data.shape[1:]), padding_value)
    padded[_positions(present, sequence.sorted_indices, data.device)] = data
    padded, lengths = padded.transpose(0, 1) if batch_first else padded, present.sum(0)
    if sequence.unsorted_indices is None:
        return padded, lengths
    return padded.contiguous(), lengths[sequence.unsorted_indices.cpu()]


def pad_sequence(
    sequences: Tensor | Iterable[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stack tensors of shapes `(length, *)` into `(longest, batch, *)`, with the first's dtype."""
    if padding_side not in ("left", "right"):
        raise ValueError(f"pad_sequence: padding_side is 'left' or 'right', got {padding_side!r}")
    sequences = list(sequences)
    if not sequences or not all(isinstance(x, Tensor) and x.ndim for x in sequences):
        raise ValueError("pad_sequence: expected one or more tensors, each with a dimension")
    first, longest = sequences[0], max(map(len, sequences))
    sizes = (len(sequences), longest) if batch_first else (longest, len(sequences))
    features = first.shape[1:]
    if any(x.requires_grad for x in sequences) and pyth.is_grad_enabled():
        # Each assignment's gradient would copy the whole batch.
        padding, rows = first.new_full((longest, *features), padding_value), []
        for x in sequences:
            parts = [x.to(first.dtype).expand(len(x), *features), padding[len(x) :]]
            rows.append(pyth.cat(parts if padding_side == "right" else parts[::-1]))
        return pyth.stack(rows, 0 if batch_first else 1)
    padded = first.new_full((*sizes, *features), padding_value)
    by_sequence = padded if batch_first else padded.transpose(0, 1)
    for i, x in enumerate(sequences):
        start = 0 if padding_side == "right" else longest - len(x)
        by_sequence[i, start : start + len(x)] = x
    return padded


def unpad_sequence(
    padded_sequences: Tensor, lengths: Tensor, batch_first: bool = False
) -> list[Tensor]:
    """Return a copy of each sequence in a padded batch, without its padding."""
    sequences, counts = padded_sequences.unbind(0 if batch_first else 1), list(map(int, lengths))
    if len(counts) != len(sequences) or min(counts, default=0) < 0:
        raise ValueError(f"unpad_sequence: expected {len(sequences)} lengths, got {counts}")
    return [x[:count].clone() for x, count in zip(sequences, counts, strict=True)]


def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """Pack tensors of shapes `(length, *)`. With `enforce_sorted`, the longest come first."""
    padded, lengths = pad_sequence(sequences), list(map(len, sequences))
    return pack_padded_sequence(padded, lengths, enforce_sorted=enforce_sorted)


def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    """Return the sequences, in their original order."""
    return unpad_sequence(*pad_packed_sequence(packed_sequences))
