"""Finds the batch normalizations that always get a batch, for which the stock layer will do."""

from __future__ import annotations

import re

from pyth._serialization.objects import Record
from pyth.torch7._structure import BRANCHING, Structure

_BATCH_RANKS = {"BatchNormalization": 2, "SpatialBatchNormalization": 4}
_KEEPS_RANK = re.compile(
    r"Spatial(Dilated|Full)?Convolution(MM)?|Spatial(Max|Average)Pooling|Linear|Identity|CAddTable"
    r"|(Leaky|P)?ReLU6?|ELU|Tanh|Sigmoid|(Spatial)?Dropout|MulConstant"
)


def always_batched(structure: Structure) -> set[int]:
    """The ids of their records. Each returns a batch, which proves it for the next."""
    proven: dict[int, bool] = {}

    def follow(record: Record, rank: int | None) -> int | None:
        """From the rank of each tensor of its input, if that is known, the same for its result."""
        name = record.name.rpartition(".")[2] if record.name in structure.known else ""
        parts = [part for _, part in structure.parts[id(record)]]
        if name in _BATCH_RANKS:
            proven[id(record)] = proven.get(id(record), True) and rank == _BATCH_RANKS[name]
            return _BATCH_RANKS[name]
        if name == "Sequential":
            for part in parts:
                rank = follow(part, rank)
            return rank
        is_branching = bool(name) and record.name in BRANCHING
        ranks = {follow(part, rank if is_branching else None) for part in parts}
        if is_branching:
            return ranks.pop() if len(ranks) == 1 else None
        return rank if _KEEPS_RANK.fullmatch(name) else None

    follow(structure.root, None)
    return {key for key, is_proven in proven.items() if is_proven}
