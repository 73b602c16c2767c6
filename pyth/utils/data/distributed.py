"""Divides a dataset among several processes."""

from __future__ import annotations

from collections.abc import Iterator, Sized
from itertools import cycle, islice

import pyth
from pyth.utils.data.sampler import Sampler, count_batches


class DistributedSampler(Sampler[int]):
    """One of `num_replicas` equal shares of the indices. Both that and `rank` must be given.

    The first indices are repeated to make the shares equal, or with `drop_last` the last are
    omitted. The shuffle depends only on `seed` and on what was last given to `set_epoch`.
    """

    def __init__(
        self,
        dataset: Sized,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
    ) -> None:
        if num_replicas is None or rank is None or not 0 <= rank < num_replicas:
            raise ValueError(
                "DistributedSampler: expected an explicit num_replicas and a rank below it, "
                f"got {num_replicas} and {rank}"
            )
        self.dataset = dataset
        self.num_replicas = num_replicas
        self.rank = rank
        self.shuffle = shuffle
        self.seed = seed
        self.drop_last = drop_last
        self.epoch = 0
        self.num_samples = count_batches(len(dataset), num_replicas, drop_last)
        self.total_size = self.num_samples * num_replicas

    def set_epoch(self, epoch: int) -> None:
        """Choose the next shuffle."""
        self.epoch = epoch

    def __iter__(self) -> Iterator[int]:
        order = range(len(self.dataset))
        if self.shuffle:
            generator = pyth.Generator().manual_seed(self.seed + self.epoch)
            order = pyth.randperm(len(order), generator=generator).tolist()
        return islice(cycle(order), self.rank, self.total_size, self.num_replicas)

    def __len__(self) -> int:
        return self.num_samples
