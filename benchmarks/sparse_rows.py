"""Sparse tensors of a million entries. NumPy has none, so PyTorch is the only peer."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from harness import Work
from rows import Cases, row, values

import pyth

ENTRIES = 1_000_003
ROUNDS = 3


def sparse_work(
    statement: str,
    size: tuple[int, ...],
    dense_size: tuple[int, ...] = (),
    width: int = 1,
    dtype: str = "float32",
    coalesced: bool = False,
) -> Work:
    """`$` is the library, `@s` has random entries, and `@d` is a dense factor for it."""
    rng = np.random.default_rng(0)
    index = np.stack([rng.integers(length, size=ENTRIES) for length in size])
    data = values((ENTRIES, *dense_size), dtype)
    factor = values((size[-1] if "@d" in statement else 1, width), dtype)
    names: dict[str, Any] = {"pyth": pyth, "torch": torch}
    for who, library in list(names.items()):
        parts = library.from_numpy(index), library.from_numpy(data), size + dense_size
        made = library.sparse_coo_tensor(*parts, check_invariants=True)
        names[f"{who}_s"] = made.coalesce() if coalesced else made
        names[f"{who}_d"] = library.from_numpy(factor)
    statements = {
        who: statement.replace("$", who).replace("@", f"{who}_") for who in ("pyth", "torch")
    }
    return Work(statements, names, ROUNDS)


def coalescing(size: tuple[int, ...], dense_size: tuple[int, ...] = ()) -> Cases:
    yield "", sparse_work("@s.coalesce()", size, dense_size)


def multiplying(length: int, width: int, coalesced: bool, dtype: str = "float32") -> Cases:
    yield "", sparse_work("$.sparse.mm(@s, @d)", (length, length), (), width, dtype, coalesced)


ROWS = [
    row("sparse", "coalesce, 1M in 100,000^2", 1, coalescing, (100_000, 100_000)),
    row("sparse", "coalesce, 1M in 300^2", 1, coalescing, (300, 300)),
    row("sparse", "coalesce, 1M in (10^9)^2", 1, coalescing, (10**9, 10**9)),
    row("sparse", "coalesce, 1M rows of 16", 1, coalescing, (500_000,), (16,)),
    *(
        row("sparse", f"mm, 1M in {n:,}^2 by {width}{note}", 1, multiplying, n, width, not note)
        for n, width in [(100_000, 1), (100_000, 16), (10_000, 64), (10_000, 300)]
        for note in ("", ", unsorted")
    ),
    row("sparse", "mm, 1M in 100,000^2 by 33, float64", 1, multiplying, 100_000, 33, True, "d"),
]
