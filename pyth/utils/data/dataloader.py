"""The loader, which joins a dataset, a sampler and a collate function."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import pyth
from pyth.utils.data._utils.collate import default_collate, default_convert, pinned
from pyth.utils.data._utils.fetch import Exhausted, Source
from pyth.utils.data._utils.worker_info import get_worker_info
from pyth.utils.data.dataset import Dataset, IterableDataset
from pyth.utils.data.sampler import (
    BatchSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
    count_batches,
    draw_seed,
)

if TYPE_CHECKING:
    from multiprocessing.context import BaseContext

__all__ = ["DataLoader", "default_collate", "default_convert", "get_worker_info"]

T_co = TypeVar("T_co", covariant=True)

# The batch sampler is made from these, so it would not follow a change.
_FIXED = {"dataset", "batch_size", "sampler", "batch_sampler", "drop_last", "persistent_workers"}


class _EndlessSampler(Sampler[Any]):
    """For an iterable dataset, which says itself when it ends."""

    def __iter__(self) -> Iterator[Any]:
        return repeat(None)


def _refuse(reason: str, **given: object) -> None:
    if names := [name for name, is_given in given.items() if is_given]:
        raise ValueError(f"DataLoader: {' and '.join(names)} cannot be used with {reason}")


def _start_context(choice: str | BaseContext | None) -> BaseContext | None:
    if choice is None:
        return None
    from multiprocessing import context, get_context

    if not isinstance(choice, (str, context.BaseContext)):
        raise TypeError(f"DataLoader: expected a start method or its context, got {choice!r}")
    return get_context(choice) if isinstance(choice, str) else choice


class DataLoader(Generic[T_co]):
    """Iterates over a dataset in batches, or over its samples if `batch_size` is None.

    With `num_workers`, that many processes each make up to `prefetch_factor` batches ahead. They
    last for one pass, or with `persistent_workers` as long as the loader. One that raises, dies or
    takes over `timeout` seconds is an error in the caller.
    """

    __initialized = False  # subclasses clear this to replace their sampler

    def __init__(
        self,
        dataset: Dataset[T_co],
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Any] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: str | BaseContext | None = None,
        generator: pyth.Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        if num_workers < 0 or timeout < 0 or (prefetch_factor is not None and prefetch_factor < 1):
            raise ValueError(
                "DataLoader: num_workers and timeout must be at least 0, and prefetch_factor 1, "
                f"got {num_workers}, {timeout} and {prefetch_factor}"
            )
        if num_workers == 0:
            _refuse(
                "num_workers=0",
                prefetch_factor=prefetch_factor,
                persistent_workers=persistent_workers,
                multiprocessing_context=multiprocessing_context,
            )
        ordering = {"shuffle": shuffle, "sampler": sampler is not None}
        if isinstance(dataset, IterableDataset):
            _refuse("an IterableDataset", **ordering, batch_sampler=batch_sampler is not None)
            sampler = _EndlessSampler()
        elif sampler is not None:
            _refuse("a sampler", shuffle=shuffle)
        else:
            sized: Any = dataset
            sampler = (
                RandomSampler(sized, generator=generator) if shuffle else SequentialSampler(sized)
            )
        if batch_sampler is not None:
            _refuse("a batch_sampler", **ordering, batch_size=batch_size != 1, drop_last=drop_last)
            batch_size = None
        elif batch_size is None:
            _refuse("batch_size=None", drop_last=drop_last)
        else:
            batch_sampler = BatchSampler(sampler, batch_size, drop_last)
        if collate_fn is None:
            collate_fn = default_convert if batch_sampler is None else default_collate

        self.dataset = dataset
        self.batch_size = batch_size
        self.sampler = sampler
        self.batch_sampler = batch_sampler
        self.num_workers = num_workers
        self.collate_fn = collate_fn
        self.pin_memory = pin_memory
        self.drop_last = drop_last
        self.timeout = timeout
        self.worker_init_fn = worker_init_fn
        self.multiprocessing_context = multiprocessing_context
        self.generator = generator
        self.prefetch_factor = prefetch_factor or (2 if num_workers else None)
        self.persistent_workers = persistent_workers
        self.pin_memory_device = pin_memory_device
        self.in_order = in_order
        self._iterator: _ParallelIterator | None = None
        self.__initialized = True

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FIXED and self.__initialized:
            raise ValueError(f"DataLoader: {name} cannot be changed; make another loader")
        if name == "multiprocessing_context":
            value = _start_context(value)
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_iterator": None}  # a copy starts its own workers

    @property
    def _index_sampler(self) -> Any:
        return self.sampler if self.batch_sampler is None else self.batch_sampler

    def __len__(self) -> int:
        if not isinstance(self.dataset, IterableDataset):
            return len(self._index_sampler)
        samples = len(self.dataset)  # type: ignore[arg-type]
        return count_batches(samples, self.batch_size or 1, self.drop_last)

    def __iter__(self) -> _BaseDataLoaderIter:
        if self._iterator is not None and self._iterator.restart():
            return self._iterator
        iterator = self._get_iterator()
        if self.persistent_workers and isinstance(iterator, _ParallelIterator):
            self._iterator = iterator
        return iterator

    def _get_iterator(self) -> _BaseDataLoaderIter:
        return _ParallelIterator(self) if self.num_workers else _SerialIterator(self)


class _BaseDataLoaderIter:
    """It has no reference to its loader, so that dropping both ends the workers at once."""

    def __init__(self, loader: DataLoader[Any]) -> None:
        is_batched = loader.batch_sampler is not None
        self._source = Source(loader.dataset, loader.collate_fn, is_batched, loader.drop_last)
        self._sampler = loader._index_sampler
        # PyTorch starts the sampler and then draws a seed, whether or not there are workers.
        self._tasks = iter(self._sampler)
        self._seed = draw_seed(loader.generator)
        self._pins = loader.pin_memory and pyth.cuda.is_available()
        if loader.pin_memory and not self._pins:
            warnings.warn("DataLoader: pin_memory has no effect without a GPU", stacklevel=4)

    def _next_batch(self) -> Any:
        raise NotImplementedError

    def __next__(self) -> Any:
        batch = self._next_batch()
        if batch is Exhausted:
            raise StopIteration
        return pinned(batch) if self._pins else batch

    def __iter__(self) -> _BaseDataLoaderIter:
        return self

    def __len__(self) -> int:
        return len(self._sampler)


class _SerialIterator(_BaseDataLoaderIter):
    def __init__(self, loader: DataLoader[Any]) -> None:
        super().__init__(loader)
        self._fetch = self._source.start_epoch()

    def _next_batch(self) -> Any:
        return self._fetch(next(self._tasks))


class _ParallelIterator(_BaseDataLoaderIter):
    def __init__(self, loader: DataLoader[Any]) -> None:
        from pyth.utils.data._utils.pool import Pool  # which imports multiprocessing and NumPy

        super().__init__(loader)
        self._is_persistent = loader.persistent_workers
        self._lock = threading.Lock()  # several threads may take batches from one iterator
        self._pool = Pool(loader.prefetch_factor or 2, loader.timeout, loader.in_order)
        context, init_fn = loader.multiprocessing_context, loader.worker_init_fn
        self._pool.start(loader.num_workers, context, self._source, self._seed, init_fn)
        self.restart()  # which starts the sampler a second time, as PyTorch does

    def restart(self) -> bool:
        """Begin an epoch, unless the workers have been stopped."""
        if self._pool.why_unusable():
            return False
        with self._lock:
            self._pool.start_epoch(self._sampler)
        return True

    def _next_batch(self) -> Any:
        self._pool.check_usable()  # first, since a forked process may find the lock taken
        with self._lock:
            batch = self._pool.next_batch()
            if batch is Exhausted and not self._is_persistent:
                self._pool.stop()
        return batch
