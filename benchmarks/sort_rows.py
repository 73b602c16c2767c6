"""The rows for sorting, selecting and counting. NumPy does its quickest, unstable, equivalent."""

from __future__ import annotations

import numpy as np
from rows import Array, Cases, K, M, row, work

KINDS = ("uint8", "int16", "int64", "float32", "float64")
FLOATS = ("float32", "float64")
Shape = tuple[int, ...]


def shuffled(shape: Shape, dtype: str) -> Array:
    """Normal floats, or integers from the type's whole range."""
    rng = np.random.default_rng(0)
    if dtype in FLOATS:
        return rng.normal(size=shape).astype(dtype)
    numbers: Array = rng.integers(-(2**63), 2**63, shape)
    return numbers.astype(dtype)


def arranged(pattern: str, dtype: str) -> Array:
    array = shuffled((M,), dtype)
    if pattern == "few":
        return array[np.random.default_rng(1).integers(0, 10, M)]
    return np.sort(array)[:: -1 if pattern == "reversed" else 1].copy()


def sort_statements(rank: int, dim: int) -> tuple[str, str]:
    take = "$a.take(i)" if rank == 1 else f"np.take_along_axis($a, i, {dim})"
    return f"$a.sort({dim})", f"i = $a.argsort({dim}); {take}"


def headline() -> Cases:
    yield "", work(*sort_statements(1, 0), a=shuffled((M,), "float32"))


def each_type(ours: str, numpy: str, shape: Shape, dtypes: tuple[str, ...] = KINDS) -> Cases:
    for dtype in dtypes:
        job = work(ours, numpy, a=shuffled(shape, dtype))
        if not numpy:
            del job.statements["numpy"]
        yield dtype, job


def sort(shape: Shape, dim: int = 0) -> Cases:
    return each_type(*sort_statements(len(shape), dim), shape)


def patterned(pattern: str, ours: str, numpy: str) -> Cases:
    for dtype in KINDS:
        yield dtype, work(ours, numpy, a=arranged(pattern, dtype))


def topk(shape: Shape, k: int) -> Cases:
    numpy = (
        f"i = $a.argpartition(-{k})[..., -{k}:]; v = np.take_along_axis($a, i, -1); "
        "j = v.argsort(); np.take_along_axis(i, j, -1), np.take_along_axis(v, j, -1)"
    )
    return each_type(f"$a.topk({k})", numpy, shape)


def median(shape: Shape, dim: int) -> Cases:
    return each_type(f"$a.median({dim})", f"$a.argpartition({shape[dim] // 2}, {dim})", shape)


def unique(keywords: str, shape: Shape) -> Cases:
    numpy = f"np.unique($a, {keywords.replace('dim', 'axis')})"
    return each_type(f"$a.unique({keywords})", numpy, shape)


def histc(low: int, high: int) -> Cases:
    numpy = f"np.histogram($a, 100, {(low, high) if low < high else None})"
    return each_type(f"$a.histc(100, {low}, {high})", numpy, (M,), FLOATS)


def bincount(weights: str) -> Cases:
    for dtype, bins in (("uint8", 256), ("int32", 1000), ("int64", 10), ("int64", M)):
        a, w = np.random.default_rng(0).integers(0, bins, M, dtype), shuffled((M,), "float32")
        statements = f"$a.bincount({weights})", f"np.bincount($a, {weights})"
        yield f"{dtype}, {bins} bins", work(*statements, a=a, w=w)


SORT, WITH_ALL = sort_statements(1, 0), "return_inverse=True, return_counts=True"

ROWS = [
    row("order", "sort with indices, 1M", 2.5, headline),
    row("order", "sort, each type, 1,000,003", 0.9, sort, (1_000_003,)),
    row("order", "sort 10", 0.9, sort, (10,)),
    row("order", "sort 1000", 0.9, sort, (1000,)),
    row("order", "sort 20,000", 0.9, sort, (20_000,)),
    row("order", "sort rows of 3", 0.9, sort, (50_000, 3), 1),
    row("order", "sort rows of 20", 0.9, sort, (10_000, 20), 1),
    row("order", "sort rows of 500", 0.9, sort, (500, 500), 1),
    row("order", "sort along dim 0, 512 x 512", 0.9, sort, (512, 512), 0),
    row("order", "sort 1M in order already", 0.9, patterned, "sorted", *SORT),
    row("order", "sort 1M in reverse", 0.9, patterned, "reversed", *SORT),
    row("order", "sort 1M of 10 values", 0.9, patterned, "few", *SORT),
    row("order", "topk 10 of 1M", 0.9, topk, (M,), 10),
    row("order", "topk 100,000 of 1M", 0.9, topk, (M,), 100_000),
    row("order", "topk 5, rows of 1000", 0.9, topk, (K, 1000), 5),
    row("order", "topk 2, rows of 10", 0.9, topk, (20_000, 10), 2),
    row(
        "order", "median of 1M", 0.9, each_type, "$a.median()", f"np.partition($a, {M // 2})", (M,)
    ),
    row("order", "median, rows of 9", 0.9, median, (20_000, 9), 1),
    row("order", "median, rows of 1000", 0.9, median, (500, 1000), 1),
    row("order", "median along dim 0, 101 x 5000", 0.9, median, (101, 5000), 0),
    row("order", "mode, rows of 200", 0.9, each_type, "$a.mode()", "", (K, 200)),
    row("order", "unique 256K", 0.9, unique, "", (256 * K,)),
    row("order", "unique 256K, inverse and counts", 0.9, unique, WITH_ALL, (256 * K,)),
    row("order", "unique 1M of 10 values", 0.9, patterned, "few", "$a.unique()", "np.unique($a)"),
    row("order", "unique rows, 10,000 x 3", 0.9, unique, "dim=0", (10_000, 3)),
    row("order", "histc 1M", 0.9, histc, 0, 0),
    row("order", "histc 1M, part of the range", 0.9, histc, -1, 1),
    row("order", "bincount 1M", 0.9, bincount, ""),
    row("order", "bincount 1M, weighted", 0.9, bincount, "$w"),
]
