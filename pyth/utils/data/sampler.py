"""The orders in which a loader visits a dataset.

The random ones draw only once their first index is asked for, as PyTorch's do.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import islice
from typing import Generic, TypeVar

import pyth
from pyth import Generator, Tensor

T_co = TypeVar("T_co", covariant=True)

_DRAWS_AT_ONCE = 32  # PyTorch's, which shows when something else draws from the same generator


def draw_seed(generator: Generator | None) -> int:
    return int(pyth.empty((), dtype=pyth.int64).random_(generator=generator))


def _require_count(value: object, name: str) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or value <= 0:
        raise ValueError(f"{name} must be a positive int, got {value!r}")


def _require_bool(value: object, name: str, error: type[Exception] = ValueError) -> None:
    if not isinstance(value, bool):
        raise error(f"{name} must be a bool, got {value!r}")


def count_batches(samples: int, batch_size: int, drop_last: bool) -> int:
    return samples // batch_size if drop_last else -(-samples // batch_size)


class Sampler(Generic[T_co]):
    """An order of indices. A subclass defines `__iter__`, and usually `__len__`."""

    def __init__(self, data_source: Sized | None = None) -> None:
        """Older programs pass their dataset, which is not used."""

    def __iter__(self) -> Iterator[T_co]:
        raise NotImplementedError(f"{type(self).__name__} does not define __iter__")


class SequentialSampler(Sampler[int]):
    """Every index, in order."""

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self.data_source)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """`num_samples` indices: those of successive shuffles, or independent with `replacement`."""

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Generator | None = None,
    ) -> None:
        self.data_source = data_source
        self.replacement = replacement
        self._num_samples = num_samples
        self.generator = generator
        _require_bool(replacement, "RandomSampler: replacement", TypeError)
        _require_count(self.num_samples, "RandomSampler: num_samples, or the dataset's length,")

    @property
    def num_samples(self) -> int:
        """The number of indices, which by default follows the dataset's length."""
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        size, count = len(self.data_source), self.num_samples
        if size == 0:
            raise ValueError("RandomSampler: the dataset is empty")
        generator = self.generator or Generator().manual_seed(draw_seed(None))
        if self.replacement:
            for done in range(0, count, _DRAWS_AT_ONCE):
                shape = (min(_DRAWS_AT_ONCE, count - done),)
                yield from pyth.randint(size, shape, generator=generator).tolist()
            return
        shuffles, rest = divmod(count, size)
        for _ in range(shuffles):
            yield from pyth.randperm(size, generator=generator).tolist()
        # PyTorch shuffles again even for no indices, which advances the caller's generator.
        if rest or generator is self.generator:
            yield from pyth.randperm(size, generator=generator)[:rest].tolist()

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    """The given indices, shuffled."""

    def __init__(self, indices: Sequence[int], generator: Generator | None = None) -> None:
        self.indices = indices
        self.generator = generator

    def __iter__(self) -> Iterator[int]:
        order = pyth.randperm(len(self.indices), generator=self.generator)
        yield from map(self.indices.__getitem__, order.tolist())

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(Sampler[int]):
    """`num_samples` indices, each drawn with a probability in proportion to its weight."""

    def __init__(
        self,
        weights: Sequence[float] | Tensor,
        num_samples: int,
        replacement: bool = True,
        generator: Generator | None = None,
    ) -> None:
        _require_count(num_samples, "WeightedRandomSampler: num_samples")
        _require_bool(replacement, "WeightedRandomSampler: replacement")
        self.weights = pyth.as_tensor(weights, dtype=pyth.float64)
        if self.weights.ndim != 1:
            shape = tuple(self.weights.shape)
            raise ValueError(f"WeightedRandomSampler: expected 1-D weights, got shape {shape}")
        self.num_samples = num_samples
        self.replacement = replacement
        self.generator = generator

    def __iter__(self) -> Iterator[int]:
        count, generator = self.num_samples, self.generator
        yield from self.weights.multinomial(count, self.replacement, generator=generator).tolist()

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler[list[int]]):
    """Another sampler's indices, in lists of `batch_size`. `drop_last` omits a shorter one."""

    def __init__(self, sampler: Iterable[int], batch_size: int, drop_last: bool) -> None:
        _require_count(batch_size, "batch_size")
        _require_bool(drop_last, "drop_last")
        self.sampler = sampler
        self.batch_size = batch_size
        self.drop_last = drop_last

    def __iter__(self) -> Iterator[list[int]]:
        indices = iter(self.sampler)
        while batch := list(islice(indices, self.batch_size)):
            if self.drop_last and len(batch) < self.batch_size:
                return
            yield batch

    def __len__(self) -> int:
        samples = len(self.sampler)  # type: ignore[arg-type]
        return count_batches(samples, self.batch_size, self.drop_last)
