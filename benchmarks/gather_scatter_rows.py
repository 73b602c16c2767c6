"""The rows for functions that take an index or a mask, and for triangles and diagonals."""

from __future__ import annotations

import numpy as np
from harness import Work
from indexing_rows import DENSITIES, positions
from rows import Array, Cases, K, M, row, values, work

TYPES = ("int16", "float32", "float64")
Shape = tuple[int, ...]


def beside(ours: str, numpy: str, **arrays: Array) -> Work:
    """Without a statement for NumPy, PyTorch is the only peer."""
    job = work(ours, numpy, **arrays)
    if not numpy:
        del job.statements["numpy"]
    return job


def sliced(ours: str, numpy: str, shape: Shape, dim: int, count: int) -> Cases:
    """`i` is a vector of positions in `dim`, and `v` has a slice for each."""
    i, value_shape = positions(shape[dim], count), (*shape[:dim], count, *shape[dim + 1 :])
    for dtype in TYPES:
        yield dtype, beside(ours, numpy, a=values(shape, dtype), i=i, v=values(value_shape, dtype))


def selected(shape: Shape, dim: int, count: int) -> Cases:
    return sliced(f"$a.index_select({dim}, $i)", f"$a.take($i, {dim})", shape, dim, count)


def added(shape: Shape, dim: int, count: int) -> Cases:
    numpy = "np.add.at($a, $i, $v)" if len(shape) == 1 else ""
    return sliced(f"$a.index_add_({dim}, $i, $v)", numpy, shape, dim, count)


def gathered(ours: str, numpy: str, shape: Shape, dim: int, index_shape: Shape) -> Cases:
    """`i` and `v` have the shape `index_shape`, and `#` stands for `dim`."""
    i = positions(shape[dim], int(np.prod(index_shape))).reshape(index_shape)
    ours, numpy = ours.replace("#", str(dim)), numpy.replace("#", str(dim))
    for dtype in TYPES:
        yield dtype, beside(ours, numpy, a=values(shape, dtype), i=i, v=values(index_shape, dtype))


def masked(ours: str, numpy: str, shape: Shape, mask_shape: Shape | None = None) -> Cases:
    for density in DENSITIES:
        m = np.random.default_rng(0).random(mask_shape or shape) < density
        for dtype in TYPES[1:] if density == 0.5 else TYPES[:1]:
            a, v = values(shape, dtype), values(shape, dtype)
            yield f"{density:.0%}, {dtype}", beside(ours, numpy, a=a, m=m, v=v)


def sparse(ours: str, numpy: str, shape: Shape) -> Cases:
    for density in DENSITIES:
        flags = np.random.default_rng(0).random(shape) < density
        for dtype in ("bool", "float32"):
            yield f"{density:.0%}, {dtype}", work(ours, numpy, a=flags.astype(dtype))


def unary(ours: str, numpy: str, shape: Shape) -> Cases:
    for dtype in TYPES:
        yield dtype, beside(ours, numpy, a=values(shape, dtype))


def tiny() -> Cases:
    arrays = {"a": values((4, 4)), "v": values((4, 4)), "i": positions(4, 4)}
    arrays |= {"e": positions(4, 16).reshape(4, 4), "m": values((4, 4)) > 50}
    for ours, numpy in {
        "index_select(0, $i)": "$a.take($i, 0)",
        "take($i)": "$a.take($i)",
        "gather(1, $e)": "np.take_along_axis($a, $e, 1)",
        "take_along_dim($e, 1)": "np.take_along_axis($a, $e, 1)",
        "fill_diagonal_(1)": "np.fill_diagonal($a, 1)",
        "diag_embed()": "np.zeros((4, 4, 4), 'f').reshape(4, 16)[:, ::5] = $a",
        "scatter_(1, $e, $v)": "np.put_along_axis($a, $e, $v, 1)",
        "index_add_(0, $i, $v)": "np.add.at($a, $i, $v)",
        "masked_select($m)": "$a[$m]",
        "masked_fill_($m, 1)": "np.putmask($a, $m, 1)",
        "nonzero()": "np.argwhere($a)",
        "tril()": "np.tril($a)",
        "diag()": "np.diag($a).copy()",
        "trace()": "$a.trace()",
    }.items():
        yield ours.partition("(")[0], work(f"$a.{ours}", numpy, **arrays)


def reduced(ours: str, shape: Shape, dim: int, index_shape: Shape) -> Cases:
    """`?` stands for the reduction. Factors of 1 keep a product in range."""
    i = positions(shape[dim], int(np.prod(index_shape))).reshape(index_shape)
    source_shape = index_shape if len(index_shape) == len(shape) else (*index_shape, *shape[1:])
    for how, ufunc in {"sum": "add", "prod": "multiply", "amax": "maximum", "mean": ""}.items():
        if how == "sum" and "index_reduce" in ours:
            continue
        numpy = f"np.{ufunc}.at($a.copy(), $i, $v)" if ufunc and len(shape) == 1 else ""
        for dtype in "float32", "int64":
            v = np.ones(source_shape, dtype) if how == "prod" else values(source_shape, dtype)
            job = beside(ours.replace("?", repr(how)), numpy, a=values(shape, dtype), i=i, v=v)
            yield f"{how}, {dtype}", job


def wide(ours: str, numpy: str) -> Cases:
    for dtype in "uint32", "complex64", "complex128":
        a, i = values((100_003,), dtype), positions(100_003, 100_003)
        yield dtype, work(ours, numpy, a=a, i=i, v=a.copy(), m=values(a.shape) < 50)


def tiny_reductions() -> Cases:
    return reduced(REDUCE, (4,), 0, (16,))


SQUARE, TABLE, TOKENS = (1001, 1003), (50_000, 128), (64, 500, 96)
GATHER = "$a.gather(#, $i)", "np.take_along_axis($a, $i, #)"
SCATTER = "$a.scatter_(#, $i, $v)", "np.put_along_axis($a, $i, $v, #)"
SCATTER_ADD = "$a.scatter_add_(#, $i, $v)", ""
ALONG = "$a.take_along_dim($i, #)", "np.take_along_axis($a, $i, #)"
REDUCE, REDUCE_ROWS = "$a.scatter_reduce(0, $i, $v, ?)", "$a.index_reduce(0, $i, $v, ?)"
REDUCE_OTHERS = "$a.scatter_reduce(1, $i, $v, ?, include_self=False)"
DIAGONAL = "$a.fill_diagonal_(1)", "np.fill_diagonal($a, 1)"
ONE_HOT = "$a.scatter_(#, $i, 1)", "np.put_along_axis($a, $i, 1, #)"
EXPANDED_GATHER = "$a.gather(#, $i.expand(-1, -1, 96))", ""
EXPANDED_ADD = "$a.scatter_add_(0, $i[:, None].expand(-1, 64), $v)", ""
TAKE, TAKE_ACROSS = ("$a.take($i)", "$a.take($i)"), ("$a.T.take($i)", "$a.T.take($i)")
COPY, FILL = (
    ("$a.index_copy_(0, $i, $v)", "$a[$i] = $v"),
    ("$a.index_fill_(1, $i, 1)", "$a[:, $i] = 1"),
)
ACCUMULATE = "$a.index_put_(($i,), $v, True)", "np.add.at($a, $i, $v)"
SELECT = "$a.masked_select($m)", "$a[$m]"
FILL_MARKED = "$a.masked_fill_($m, 1)", "np.copyto($a, 1, where=$m)"
FILLED = "$a.masked_fill($m, 1)", "np.where($m, 1, $a)"
MASKED_SCATTER = "$a.masked_scatter_($m, $v)", "np.place($a, $m, $v)"

ROWS = [
    row("gather", "index_select 1M of 16K", 0.9, selected, (16 * K,), 0, M),
    row("gather", "index_select rows of 128", 0.9, selected, TABLE, 0, 20_001),
    row("gather", "index_select 64 rows", 0.9, selected, TABLE, 0, 64),
    row("gather", "index_select columns", 0.9, selected, SQUARE, 1, 501),
    row("gather", "take 1M of 1M", 0.9, gathered, *TAKE, (M,), 0, (M,)),
    row("gather", "take, transposed", 0.9, gathered, *TAKE_ACROSS, SQUARE, 0, (100 * K,)),
    row("gather", "gather along rows", 0.9, gathered, *GATHER, SQUARE, 1, SQUARE),
    row("gather", "gather down columns", 0.9, gathered, *GATHER, SQUARE, 0, SQUARE),
    row("gather", "gather one of each row", 0.9, gathered, *GATHER, TABLE, 1, (50_000, 1)),
    row("gather", "gather five of each row", 0.9, gathered, *GATHER, TABLE, 1, (50_000, 5)),
    row(
        "gather", "gather, expanded index", 0.9, gathered, *EXPANDED_GATHER, TOKENS, 1, (64, 200, 1)
    ),
    row("gather", "take_along_dim", 0.9, gathered, *ALONG, SQUARE, 1, SQUARE),
    row("gather", "take_along_dim, broadcast", 0.9, gathered, *ALONG, TOKENS, 1, (64, 200, 1)),
    row("gather", "index by a tensor, new dtypes", 0.9, wide, "$a[$i]", ""),
    row("scatter", "scatter_reduce 1M into 1001", 0.9, reduced, REDUCE, (1001,), 0, (M,)),
    row("scatter", "scatter_reduce 100K into 1M", 0.9, reduced, REDUCE, (M,), 0, (100_003,)),
    row("scatter", "scatter_reduce along rows", 0.9, reduced, REDUCE_OTHERS, SQUARE, 1, SQUARE),
    row("scatter", "index_reduce rows of 65", 0.9, reduced, REDUCE_ROWS, (1000, 65), 0, (20_001,)),
    row("scatter", "scatter_ along rows", 0.9, gathered, *SCATTER, SQUARE, 1, SQUARE),
    row("scatter", "scatter_ down columns", 0.9, gathered, *SCATTER, SQUARE, 0, SQUARE),
    row("scatter", "scatter_ one-hot", 0.9, gathered, *ONE_HOT, TABLE, 1, (50_000, 1)),
    row("scatter", "scatter_add_ 1M into 1000", 0.9, gathered, *SCATTER_ADD, (1000,), 0, (M,)),
    row("scatter", "scatter_add_ along rows", 0.9, gathered, *SCATTER_ADD, SQUARE, 1, SQUARE),
    row("scatter", "scatter_add_ down columns", 0.9, gathered, *SCATTER_ADD, SQUARE, 0, SQUARE),
    row(
        "scatter", "scatter_add_, expanded index", 0.9, sliced, *EXPANDED_ADD, (1000, 64), 0, 50_000
    ),
    row("scatter", "index_add_ 1M into 4M", 0.9, added, (4 * M,), 0, M),
    row("scatter", "index_add_ rows of 128", 0.9, added, TABLE, 0, 20_001),
    row("scatter", "index_add_ rows of 3", 0.9, added, (10_000, 3), 0, 50_000),
    row("scatter", "index_add_ columns", 0.9, added, SQUARE, 1, 501),
    row("scatter", "index_copy_ rows of 128", 0.9, sliced, *COPY, TABLE, 0, 20_001),
    row("scatter", "index_fill_ columns", 0.9, sliced, *FILL, SQUARE, 1, 501),
    row("scatter", "index_put_, accumulating", 0.9, sliced, *ACCUMULATE, (16 * K,), 0, M),
    row("masked", "masked_select 1M", 0.9, masked, *SELECT, SQUARE),
    row("masked", "masked_fill_ 1M", 0.9, masked, *FILL_MARKED, SQUARE),
    row("masked", "masked_fill, broadcast mask", 0.9, masked, *FILLED, (64, 127, 127), (127, 127)),
    row("masked", "masked_scatter_ 1M", 0.9, masked, *MASKED_SCATTER, SQUARE),
    row("masked", "nonzero, vector", 0.9, sparse, "$a.nonzero()", "$a.nonzero()", (M,)),
    row(
        "masked",
        "nonzero, 3 dimensions",
        0.9,
        sparse,
        "$a.nonzero()",
        "$a.nonzero()",
        (500, 700, 3),
    ),
    row("triangle", "tril", 0.9, unary, "$a.tril()", "np.tril($a)", SQUARE),
    row("triangle", "triu, transposed", 0.9, unary, "$a.T.triu(1)", "np.triu($a.T, 1)", SQUARE),
    row("triangle", "triu_", 0.9, unary, "$a.triu_()", "", SQUARE),
    row(
        "triangle", "tril of 4 x 4 matrices", 0.9, unary, "$a.tril()", "np.tril($a)", (50_000, 4, 4)
    ),
    row("triangle", "diag of a vector", 0.9, unary, "$a.diag()", "np.diag($a)", (1001,)),
    row("triangle", "diag of a matrix", 0.9, unary, "$a.diag()", "np.diag($a).copy()", SQUARE),
    row("triangle", "diag_embed", 0.9, unary, "$a.diag_embed()", "", (101, 99)),
    row("triangle", "diag_embed, vectors of 3", 0.9, unary, "$a.diag_embed()", "", (50_000, 3)),
    row("triangle", "fill_diagonal_", 0.9, unary, *DIAGONAL, SQUARE),
    row("triangle", "trace", 0.9, unary, "$a.trace()", "$a.trace()", SQUARE),
    row("call", "scatter_reduce, 16 into 4", 0.9, tiny_reductions),
    row("call", "index functions, 4 x 4", 0.9, tiny),
]
