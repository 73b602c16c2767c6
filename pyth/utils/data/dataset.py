"""Datasets, and ways to combine and split them."""

from __future__ import annotations

import math
import warnings
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, Generic, TypeVar

import pyth
from pyth import Generator, Tensor

T_co = TypeVar("T_co", covariant=True)


class Dataset(Generic[T_co]):
    """Samples by index. A subclass defines `__getitem__`, and usually `__len__`.

    It may also define `__getitems__`, which a loader gives the indices of a whole batch.
    """

    def __getitem__(self, index: Any) -> T_co:
        raise NotImplementedError(f"{type(self).__name__} does not define __getitem__")

    def __add__(self, other: Dataset[T_co]) -> Dataset[T_co]:
        return ConcatDataset([self, other])


class IterableDataset(Dataset[T_co], Iterable[T_co]):
    """A stream of samples. A subclass defines `__iter__`.

    Each worker iterates over its own copy, so use `get_worker_info` to divide the samples.
    """

    def __add__(self, other: Dataset[T_co]) -> Dataset[T_co]:
        return ChainDataset([self, other])


def samples_at(dataset: Any, indices: Any) -> Any:
    """Several samples, in one call if the dataset has a way."""
    if get_items := getattr(dataset, "__getitems__", None):
        return get_items(indices)
    return [dataset[index] for index in indices]


def _require_equal(lengths: list[int], name: str) -> None:
    if len(set(lengths)) > 1:
        raise ValueError(f"{name}: expected equal lengths, got {lengths}")


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Tuples of the tensors' slices along their first dimension."""

    def __init__(self, *tensors: Tensor) -> None:
        _require_equal([len(tensor) for tensor in tensors], "TensorDataset")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple([tensor[index] for tensor in self.tensors])

    def __len__(self) -> int:
        return len(self.tensors[0])


class StackDataset(Dataset[Any]):
    """Tuples of a sample from each dataset, or dicts if the datasets are given by keyword."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if bool(args) == bool(kwargs):
            raise ValueError(
                "StackDataset: expected datasets either by position or by keyword, "
                f"got {len(args)} and {len(kwargs)}"
            )
        self.datasets = args or kwargs
        _require_equal([len(part) for part in self._parts()], "StackDataset")

    def _parts(self) -> Sequence[Any]:
        return list(self.datasets.values()) if isinstance(self.datasets, dict) else self.datasets

    def _combined(self, fields: Iterable[Any]) -> Any:
        if isinstance(self.datasets, dict):
            return dict(zip(self.datasets, fields, strict=True))
        return tuple(fields)

    def __getitem__(self, index: Any) -> Any:
        return self._combined([part[index] for part in self._parts()])

    def __getitems__(self, indices: Sequence[Any]) -> list[Any]:
        if type(self).__getitem__ is not StackDataset.__getitem__:
            return [self[index] for index in indices]
        columns = [samples_at(part, indices) for part in self._parts()]
        _require_equal([len(indices), *map(len, columns)], "StackDataset.__getitems__")
        return [self._combined(fields) for fields in zip(*columns, strict=True)]

    def __len__(self) -> int:
        return len(self._parts()[0])


class ConcatDataset(Dataset[T_co]):
    """Indexed datasets, one after another."""

    def __init__(self, datasets: Iterable[Dataset[T_co]]) -> None:
        self.datasets: list[Any] = list(datasets)
        if not self.datasets:
            raise ValueError("ConcatDataset: expected at least one dataset")
        for part in self.datasets:
            if isinstance(part, IterableDataset):
                raise TypeError(f"ConcatDataset: {type(part).__name__} needs ChainDataset")
        self.cumulative_sizes = self.cumsum(self.datasets)

    @staticmethod
    def cumsum(sequence: Iterable[Any]) -> list[int]:
        """Return the running total of the datasets' lengths."""
        return list(accumulate(map(len, sequence)))

    def __getitem__(self, idx: int) -> T_co:
        ends = self.cumulative_sizes
        if not -ends[-1] <= idx < ends[-1]:
            # PyTorch's types: only IndexError ends a `for` loop.
            error = ValueError if idx < 0 else IndexError
            raise error(f"ConcatDataset: index {idx} is out of range for {ends[-1]} samples")
        position = idx + ends[-1] if idx < 0 else idx
        which = bisect_right(ends, position)
        sample: T_co = self.datasets[which][position - ends[which - 1] if which else position]
        return sample

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class ChainDataset(IterableDataset[Any]):
    """Iterable datasets, one after another."""

    def __init__(self, datasets: Iterable[Dataset[Any]]) -> None:
        self.datasets = datasets

    def _streams(self) -> Iterator[Any]:
        for part in self.datasets:
            if not isinstance(part, IterableDataset):
                raise TypeError(f"ChainDataset: {type(part).__name__} is not an IterableDataset")
            yield part

    def __iter__(self) -> Iterator[Any]:
        for stream in self._streams():
            yield from stream

    def __len__(self) -> int:
        return sum(map(len, self._streams()))


class Subset(Dataset[T_co]):
    """The samples of `dataset` at `indices`."""

    def __init__(self, dataset: Dataset[T_co], indices: Sequence[int]) -> None:
        self.dataset = dataset
        self.indices = indices

    def __getitem__(self, idx: Any) -> T_co:
        own = self.indices
        return self.dataset[[own[i] for i in idx] if isinstance(idx, list) else own[idx]]

    def __getitems__(self, indices: Sequence[int]) -> Any:
        if type(self).__getitem__ is not Subset.__getitem__:
            return [self[index] for index in indices]
        return samples_at(self.dataset, [self.indices[index] for index in indices])

    def __len__(self) -> int:
        return len(self.indices)


def _apportion(total: int, fractions: Sequence[float]) -> list[int]:
    """Each share is rounded down, and the rest is dealt out from the first."""
    counts = [math.floor(total * fraction) for fraction in fractions]
    for turn in range(total - sum(counts)):
        counts[turn % len(counts)] += 1
    if 0 in counts:
        warnings.warn(f"random_split: some of the lengths {counts} are 0", stacklevel=3)
    return counts


def random_split(
    dataset: Dataset[T_co],
    lengths: Sequence[int | float],
    generator: Generator | None = pyth.default_generator,
) -> list[Subset[T_co]]:
    """Split a dataset at random into subsets of these lengths, or fractions that sum to 1."""
    total = len(dataset)  # type: ignore[arg-type]
    if any(length < 0 for length in lengths):
        raise ValueError(f"random_split: lengths cannot be negative, got {list(lengths)}")
    counts: Any = _apportion(total, lengths) if math.isclose(sum(lengths), 1) else lengths
    if sum(counts) != total:
        raise ValueError(
            f"random_split: lengths {list(lengths)} sum neither to 1 nor to the dataset's {total}"
        )
    order = pyth.randperm(total, generator=generator).tolist()
    ends = accumulate(counts)
    return [Subset(dataset, order[end - n : end]) for n, end in zip(counts, ends, strict=True)]
