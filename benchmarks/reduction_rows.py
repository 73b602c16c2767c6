"""Reductions and scans. Each call allocates its result."""

from __future__ import annotations

import numpy as np
from harness import Work
from rows import FLOOR, Cases, K, M, Row, row, values, work

Shape = tuple[int, ...]
Dim = int | Shape | None

# NumPy's spelling where it differs, of an array {a} and a dimension {d}. Empty if it has none.
IN_NUMPY = {
    "amax": "{a}.max({d})",
    "max": "",
    "var": "{a}.var({d}, ddof=1)",
    "norm": "np.linalg.norm({a}, axis={d})",
    "nansum": "np.nansum({a}, {d})",
    "cummax": "np.maximum.accumulate({a}, {d})",
    "logcumsumexp": "np.logaddexp.accumulate({a}, {d})",
    "logsumexp": "",
    "softmax": "",
    "log_softmax": "",
}
SQUARE = (4096, 4096)
LAYOUTS: dict[str, tuple[Shape, Dim, str]] = {
    "64K": ((64 * K,), 0, ""),
    "1,000,003": ((1_000_003,), 0, ""),
    "255 x 257, dim 0": ((255, 257), 0, ""),
    "255 x 257, dim 1": ((255, 257), 1, ""),
    "1001 x 999, dim 0": ((1001, 999), 0, ""),
    "1001 x 999, dim 1": ((1001, 999), 1, ""),
    "100K x 3, dim 0": ((100_000, 3), 0, ""),
    "100K x 3, dim 1": ((100_000, 3), 1, ""),
    "3 x 100K, dim 0": ((3, 100_000), 0, ""),
    "30K x 10, dim 1": ((30_000, 10), 1, ""),
    "8K x 50, dim 1": ((8 * K, 50), 1, ""),
    "10K x 8 x 3, dim 1": ((10_000, 8, 3), 1, ""),
    "32 x 64 x 196, dim 1": ((32, 64, 196), 1, ""),
    "transposed, dim 0": ((700, 500), 0, ".T"),
    "every second, dim 1": ((500, 1400), 1, "[:, ::2]"),
}
SIZES = [
    ((100,), 0), ((5000,), 0), ((1_000_003,), 0), ((501, 1003), 0), ((501, 1003), 1),
    ((30_000, 5), 0), ((30_000, 5), 1),
]  # fmt: skip
COMPLEX = ("complex64", "complex128")
TYPES = ("uint8", "int16", "int32", "int64", "float16", "float64")


def job(name: str, shape: Shape, dim: Dim, dtype: str = "float32", view: str = "") -> Work:
    array = values(shape, dtype)
    if "prod" in name and "float" in dtype:
        array[:] = 1 + (array - 50) / 1e5
    elif "prod" in name and "complex" in dtype:
        array[:] = np.exp(1j * array)
    elif "softmax" in name or name.endswith("sumexp"):
        array /= 10
    elif name.startswith("nan"):
        array[array < 10] = np.nan
    elif name == "any":
        array[:] = 0  # or it would stop at the first element
    arguments = "" if dim is None else f"2, {dim}" if name == "norm" else dim
    numpy = IN_NUMPY.get(name, f"{{a}}.{name}({{d}})").format(a="$a", d=dim)
    made = work(f"$a.{name}({arguments})", numpy, a=eval(f"array{view}"))
    if not numpy:
        del made.statements["numpy"]
    return made


def single(name: str, shape: Shape, dim: Dim) -> Cases:
    yield "", job(name, shape, dim)


def layouts(name: str) -> Cases:
    for label, (shape, dim, view) in LAYOUTS.items():
        yield label, job(name, shape, dim, view=view)


def types(name: str, *dtypes: str) -> Cases:
    for dtype in dtypes:
        for dim in (0, 1):
            yield f"{dtype}, dim {dim}", job(name, (501, 1003), dim, dtype)


def sizes(name: str, *dtypes: str) -> Cases:
    for dtype in dtypes:
        for shape, dim in SIZES:
            yield f"{dtype}, {shape}, dim {dim}", job(name, shape, dim, dtype)


def running_maxima_of_a_walk() -> Cases:
    walk = np.random.default_rng(0).normal(0.3, size=100_003).cumsum()
    for dtype in ("int64", "float32"):
        yield dtype, work("$a.cummax(0)", "np.maximum.accumulate($a)", a=walk.astype(dtype))


def unsigned_sums() -> Cases:
    for dtype in ("uint16", "uint32", "uint64"):
        yield dtype, job("sum", (1_000_003,), 0, dtype)


def several_dims() -> Cases:
    for name in ("sum", "amax", "var"):
        for dims in ((0, 2, 3), (2, 3), (0, 1), (1, 3)):
            yield f"{name} {dims}", job(name, (32, 64, 14, 14), dims)


def norms() -> Cases:
    for power in ("0", "1", "2", "3", "1.5", "np.inf"):
        yield f"p = {power}", work(f"$a.norm({power})", f"np.linalg.norm($a, {power})", a=values(M))
    yield "dist", work("$a.dist($b)", "np.linalg.norm($a - $b)", a=values(M), b=values(M))


def early_answers() -> Cases:
    for dim in (None, 1):
        yield f"any, dim {dim}", work(f"$a.any({dim})", a=values((K, K)) > 50)
        yield f"all, dim {dim}", work(f"$a.all({dim})", a=values((K, K)) > 50)


def tiny() -> Cases:
    for name in ("sum", "mean", "var", "amax", "argmax", "any", "norm"):
        yield name, job(name, (4, 4), None)
    for name in ("sum", "max", "argmax", "cumsum", "softmax", "logsumexp"):
        yield f"{name}, dim 1", job(name, (4, 4), 1)


ROWS: list[Row] = [
    row("reduce", "argmax, dim 0, 4096 x 4096", 10, single, "argmax", SQUARE, 0),
    *(
        row("reduce", f"{name}, {label}, 4096 x 4096", 0.95, single, name, SQUARE, dim)
        for name in ("sum", "amax")
        for label, dim in (("whole", None), ("dim 0", 0), ("dim 1", 1))
    ),
    *(
        row("reduce", f"{name}, dim {dim}, 4096 x 4096", 0.9, single, name, SQUARE, dim)
        for name in ("max", "var", "cumsum", "softmax")
        for dim in (0, 1)
    ),
    row("reduce", "argmax, dim 1, 4096 x 4096", 0.9, single, "argmax", SQUARE, 1),
    *(
        row("reduce", f"{name}, by layout", 0.9, layouts, name)
        for name in (
            *("sum", "prod", "var", "norm", "amax", "argmax", "any"),
            *("logsumexp", "softmax", "log_softmax", "cumsum"),
        )
    ),
    *(
        row("reduce", f"{name}, by type", 0.9, types, name, *TYPES)
        for name in ("sum", "amax", "argmax", "cumsum")
    ),
    row("reduce", "any, by type", 0.9, types, "any", "bool", "int32"),
    *(
        row("reduce", f"{name}, by type", 0.9, types, name, "float16", "float64")
        for name in ("var", "softmax")
    ),
    *(
        row("reduce", f"{name}, by size", FLOOR, sizes, name, "float32", "float64")
        for name in ("nansum", "cummax", "logcumsumexp")
    ),
    row("reduce", "cummax of a random walk", FLOOR, running_maxima_of_a_walk),
    *(
        row("reduce", f"complex {name}, by size", FLOOR, sizes, name, *COMPLEX)
        for name in ("sum", "prod", "cumsum", "norm", "var")
    ),
    row("reduce", "sum of unsigned types", FLOOR, unsigned_sums),
    row("reduce", "several dimensions", 0.9, several_dims),
    row("reduce", "norms, 1M", 0.9, norms),
    row("reduce", "any and all, decided early", 0.9, early_answers),
    row("reduce", "reductions of 4 x 4", 0.9, tiny),
]
