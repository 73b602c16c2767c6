"""Makes batches from what a sampler gives, in a worker or in the caller."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice, repeat
from numbers import Integral
from typing import Any, NamedTuple

import pyth
from pyth import Tensor
from pyth.utils.data._utils.collate import default_collate, default_collate_fn_map, stack_tensors
from pyth.utils.data.dataset import IterableDataset, Subset, TensorDataset, samples_at


class Exhausted:
    """This class stands in for a batch once an iterable dataset has ended."""


class Source(NamedTuple):
    """What a loader's batches are made of, and how."""

    dataset: Any
    collate_fn: Callable[[Any], Any]
    is_batched: bool
    drop_last: bool

    def start_epoch(self) -> Callable[[Any], Any]:
        """Return the function from an index, or a list of them, to a batch."""
        if isinstance(self.dataset, IterableDataset):
            return _Stream(self).fetch
        return self._fetch_batch if self.is_batched else self._fetch_sample

    def _fetch_sample(self, index: Any) -> Any:
        return self.collate_fn(self.dataset[index])

    def _fetch_batch(self, indices: Any) -> Any:
        if self.collate_fn is default_collate and (batch := _gather(self.dataset, indices)):
            return batch
        return self.collate_fn(samples_at(self.dataset, indices))


class _Stream:
    """One pass over an iterable dataset. Of the indices, only their number matters."""

    def __init__(self, source: Source) -> None:
        self.source = source
        # `islice` wants an `__iter__`, which a program's iterator may lack.
        self.samples: Iterator[Any] = map(next, repeat(iter(source.dataset)))

    def fetch(self, indices: Any) -> Any:
        source = self.source
        wanted = len(indices) if source.is_batched else 1
        samples = list(islice(self.samples, wanted))
        if len(samples) < wanted:
            self.samples = iter(())  # some iterators would start again
            if source.drop_last or not samples:
                return Exhausted
        return source.collate_fn(samples if source.is_batched else samples[0])


def _is_indexed_as(dataset: object, cls: type) -> bool:
    own = type(dataset)
    return (
        getattr(own, "__getitem__", None) is vars(cls)["__getitem__"]
        and getattr(own, "__getitems__", None) is vars(cls).get("__getitems__")
        and "__getitems__" not in vars(dataset)
    )


def _is_plain(tensor: Any) -> bool:
    return (
        isinstance(tensor, Tensor)
        and type(tensor).__module__ == "pyth"  # and no subclass of the program's
        and tensor.layout is pyth.strided
        and not (tensor.is_quantized or any(tensor.names))
        and (tensor.ndim <= 3 or tensor.is_contiguous())  # or `stack` might keep channels last
    )


def _gather(dataset: Any, indices: Any) -> list[Tensor] | None:
    """A `TensorDataset`'s batch with one indexing per tensor, if that equals stacking samples."""
    subsets = []
    while _is_indexed_as(dataset, Subset):
        subsets.append(dataset.indices)
        dataset = dataset.dataset
    if not (
        _is_indexed_as(dataset, TensorDataset)
        and type(indices) is list
        and default_collate_fn_map.get(Tensor) is stack_tensors
        and tuple not in default_collate_fn_map
        and all(map(_is_plain, dataset.tensors))
    ):
        return None
    for chosen in subsets:
        indices = [chosen[index] for index in indices]
    kinds = set(map(type, indices))
    if not kinds or bool in kinds or not all(issubclass(kind, Integral) for kind in kinds):
        return None
    rows = pyth.tensor(indices, dtype=pyth.int64)
    return [tensor[rows].contiguous() for tensor in dataset.tensors]
