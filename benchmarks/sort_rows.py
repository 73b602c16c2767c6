"""The rows for sorting, selecting and counting. NumPy does its quickest, unstable, equivalent."""

from __future__ import annotations

import numpy as np
from rows import FLOOR, Array, Cases, K, M, row, work

KINDS = ("uint8", "int16", "int64", "float32", "float64")
FLOATS = ("float32", "float64")
UNSIGNED = ("uint16", "uint32", "uint64")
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


def sort_unsigned(shape: Shape) -> Cases:
    for dtype, job in each_type(*sort_statements(len(shape), 0), shape, UNSIGNED):
        del job.statements["torch"]  # which cannot sort long tensors of these types
        yield dtype, job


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


def searchsorted() -> Cases:
    for dtype in ("int64", "float32"):
        for length, count in ((100, 10), (10, 300_001), (1000, 100_000), (M, 1000), (M, 100_003)):
            a, v = np.sort(shuffled((length,), dtype)), shuffled((count + length,), dtype)[length:]
            statements = "pyth.searchsorted($a, $v)", "$a.searchsorted($v)"
            yield f"{dtype}, {count} in {length}", work(*statements, a=a, v=v)
        yield f"{dtype}, in order", work(*statements, a=a, v=np.sort(v))


def bucketize() -> Cases:
    for dtype in FLOATS:
        for length, count in ((5, 100), (3, 100_000), (255, 300_001)):
            a, v = np.linspace(-2, 2, length, dtype=dtype), shuffled((count,), dtype)
            statements = "pyth.bucketize($v, $a)", "$a.searchsorted($v)"
            yield f"{dtype}, {count} in {length}", work(*statements, a=a, v=v)


def isin() -> Cases:
    for dtype in ("int64", "float32"):
        for count, tests in ((100, 5), (300_001, 2), (300_001, 50), (100_000, 30_000)):
            a = np.random.default_rng(0).integers(0, 100_000, count + tests).astype(dtype)
            a = a / np.float32(7) if dtype in FLOATS else a
            statements = "pyth.isin($a, $b)", "np.isin($a, $b)"
            yield f"{dtype}, {count} in {tests}", work(*statements, a=a[tests:], b=a[:tests])


def unique_consecutive() -> Cases:
    for dtype in ("uint8", "int64", "float32"):
        for count, run in ((100, 3), (300_001, 1.2), (300_001, 5), (M, 500)):
            a = (np.random.default_rng(0).random(count) < 1 / run).cumsum().astype(dtype)
            numpy = "$a[np.concatenate(([True], $a[1:] != $a[:-1]))]"
            yield f"{dtype}, {count} in runs of {run}", work("$a.unique_consecutive()", numpy, a=a)


def histogram() -> Cases:
    for dtype in FLOATS:
        edges = np.sort(shuffled((101,), dtype))
        for count in (100, 1_000_003):
            a = shuffled((count,), dtype)
            for given in ("20", "1000, range=(-1.0, 1.0)", "$e", "50, weight=$a"):
                numpy = f"np.histogram($a, {given.replace('weight', 'weights')})"
                job = work(f"$a.histogram({given})", numpy, a=a, e=edges)
                yield f"{dtype}, {count}, {given.replace('$', '')}", job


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
    row("order", "sort unsigned types", FLOOR, sort_unsigned, (200_003,)),
    row("order", "searchsorted", FLOOR, searchsorted),
    row("order", "bucketize", FLOOR, bucketize),
    row("order", "isin", FLOOR, isin),
    row("order", "unique_consecutive", FLOOR, unique_consecutive),
    row("order", "histogram", FLOOR, histogram),
]
