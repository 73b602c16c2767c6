"""Arithmetic, comparisons and elementary functions."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from rows import FLOOR, Array, Cases, K, M, Row, row, values, work

AREA = "pointwise"
NUMPY_NAMES = {"sub": "subtract", "mul": "multiply", "div": "divide", "pow": "power", "lt": "less"}
NUMBER_TYPES = ("uint8", "int16", "int32", "int64", "float16", "float32", "float64")
FUNCTIONS = ["sqrt", "exp", "expm1", "log", "log1p", "log2", "log10", "sin", "cos", "tan", "asin"]
FUNCTIONS += ["acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf", "lgamma"]
SPECIAL_CALLS = """
    erfc $x; erfinv $p; digamma $y; exp2 $x; logit $p; xlogy $x, $y; hypot $x, $y; i0 $x; sinc $x;
    special.ndtr $x; special.ndtri $p; special.log_ndtr $x; special.erfcx $x; polygamma 1, $y
"""

Shape = int | tuple[int, ...]
Layout = Callable[[], tuple[Array, Array]]


def positive(shape: Shape, dtype: str = "float32", offset: int = 0) -> Array:
    array = values(shape, dtype, offset)
    array += 1
    return array


def between(name: str, a: Array, b: Array | float, label: str = "") -> Cases:
    peer = NUMPY_NAMES.get(name, name)
    result = getattr(np, peer)(a, b)
    arrays = {"a": a, "out": values(result.shape, result.dtype.name)}
    if isinstance(b, np.ndarray):
        arrays["b"] = b
    operands = f"($a, {'$b' if 'b' in arrays else b}, out=$out)"
    yield label, work(f"pyth.{name}{operands}", f"np.{peer}{operands}", **arrays)


def pair(name: str, shape: Shape, other: Shape | None = None, offset: int = 0) -> Cases:
    return between(
        name, positive(shape, offset=offset), positive(other or shape, offset=2 * offset)
    )


def each_type(name: str, count: int, types: tuple[str, ...], number: float | None = None) -> Cases:
    for dtype in types:
        a = positive(count, dtype)
        yield from between(name, a, number or positive(count + 7, dtype)[7:], dtype)


def laid_out(layout: Layout) -> Cases:
    return between("add", *layout())


def expression(ours: str, numpy: str, shape: Shape) -> Cases:
    a, b = values(shape), values(shape)
    b[:] = b[::-1].copy()
    yield "", work(ours, numpy, a=a, b=b, mask=a > b)


def function(name: str, dtype: str = "float32", label: str = "") -> Cases:
    a = values(M, dtype)
    a[:] = a / 51 - 0.98 if name in ("asin", "acos", "atanh") else a / 12.5 - 4
    if name.startswith(("log", "sqrt", "lgamma", "acosh")):
        a += 5
    timed = work(
        f"pyth.{name}($a, out=$out)", f"np.{name}($a, out=$out)", a=a, out=values(M, dtype)
    )
    if not hasattr(np, name):
        del timed.statements["numpy"]
    yield label, timed


def functions(dtype: str) -> Cases:
    for name in FUNCTIONS:
        yield from function(name, dtype, name)
    for name in ("pow", "atan2", "fmod", "remainder", "floor_divide"):
        yield from between(name, positive(M, dtype), positive(M + 7, dtype)[7:] / 16, name)


def special_functions(dtype: str, count: int) -> Cases:
    p = (np.random.default_rng(0).random(count) * 0.998 + 0.001).astype(dtype)
    arrays = {"p": p, "x": p * 8 - 4, "y": p[::-1] * 20, "out": values(count, dtype)}
    for text in SPECIAL_CALLS.split(";"):
        name, _, operands = text.strip().partition(" ")
        call = f"{name}({operands}, out=$out)"
        timed = work(f"pyth.{call}", f"np.{call}", **arrays)
        if not hasattr(np, name) or name in ("i0", "sinc"):  # which take no `out`
            del timed.statements["numpy"]
        yield name, timed


def complex_operations(dtype: str, count: int) -> Cases:
    a, b = ((values(2 * count + 7)[at:][: 2 * count] / 25 - 2).view("complex64") for at in (0, 7))
    a, b = a.astype(dtype), b.astype(dtype)
    for name in ("add", "mul", "div", "pow"):
        yield from between(name, a, b, name)
    for name in ("abs", "exp", "log", "sqrt", "sin", "tanh", "angle"):
        yield name, work(f"pyth.{name}($a)", f"np.{name}($a)", a=a)


LAYOUTS: dict[str, Layout] = {
    "a short row, 1M x 3": lambda: (values((M, 3)), values(3)),
    "a row of 100, 1M": lambda: (values((10_007, 100)), values(100)),
    "a column, 1001 x 1003": lambda: (values((1001, 1003)), values((1001, 1))),
    "a column of short rows, 1M": lambda: (values((200_003, 5)), values((200_003, 1))),
    "a channel's bias, 16 x 64 x 28 x 28": lambda: (values((16, 64, 28, 28)), values((64, 1, 1))),
    "outer, 1001 x 1003": lambda: (values((1001, 1)), values(1003)),
    "a transpose, 2001 x 2003": lambda: (values((2001, 2003)), values((2003, 2001)).T),
    "every second element, 1M": lambda: (values(2 * M)[::2], values(2 * M)[1::2]),
    "every second element, 64K": lambda: (values(128 * K)[::2], values(128 * K)[1::2]),
    "a crop, 1000 x 900": lambda: (values((1000, 1000))[:, :900], values((1000, 1000))[:, 100:]),
    "a narrow crop, 20,000 x 50": lambda: (values((20_000, 64))[:, :50], values((20_000, 50))),
    "uint8 to float32, 1M": lambda: (values(M), values(M, "uint8")),
}
INTEGERS, FLOATS = NUMBER_TYPES[:4], NUMBER_TYPES[4:]

ROWS: list[Row] = [
    row("call", "a + b, 4 elements", 2, expression, "$a + $b", "", 4),
    row("call", "a * 2, 4 elements", 0.9, expression, "$a * 2", "", 4),
    row("call", "exp, 4 elements", 0.9, expression, "pyth.exp($a)", "np.exp($a)", 4),
    row(AREA, "a + b, 1000 elements", 0.9, expression, "$a + $b", "", 1000),
    row(AREA, "add, 16M", 1.25, pair, "add", 16 * M),
    row(AREA, "add, 15,000,017 at odd offsets", 1.25, pair, "add", 15_000_017, None, 1),
    row(AREA, "multiply, 16M", 1.25, pair, "mul", 16 * M),
    row(AREA, "add a row, 4096 x 4096", 1.25, pair, "add", (4096, 4096), 4096),
    row(AREA, "add a row, 4001 x 3997", 1.25, pair, "add", (4001, 3997), 3997),
    row(AREA, "a + b allocating, 16M", 1.5, expression, "$a + $b", "", 16 * M),
    row(AREA, "add in place, 16M", 0.9, expression, "$a.add_($b)", "$a.__iadd__($b)", 16 * M),
    row(AREA, "add, 1M", 0.9, pair, "add", M),
    row(AREA, "add, 65,003 at odd offsets", 0.95, pair, "add", 65_003, None, 1),
    *(
        row(AREA, f"{name} by type, 64K", 0.95, each_type, name, 64 * K, NUMBER_TYPES)
        for name in ("add", "mul", "maximum", "lt")
    ),
    row(AREA, "div by type, 64K", 0.95, each_type, "div", 64 * K, FLOATS),
    row(AREA, "mul by a number, 64K", 0.95, each_type, "mul", 64 * K, NUMBER_TYPES, 3),
    row(AREA, "floor_divide of integers, 64K", 0.9, each_type, "floor_divide", 64 * K, INTEGERS),
    row(AREA, "floor_divide by a number, 64K", 0.9, each_type, "floor_divide", 64 * K, INTEGERS, 7),
    row(AREA, "remainder by a number, 64K", 0.9, each_type, "remainder", 64 * K, INTEGERS, 7),
    row(
        AREA,
        "where, 1M",
        0.9,
        expression,
        "pyth.where($mask, $a, $b)",
        "np.where($mask, $a, $b)",
        M,
    ),
    row(AREA, "clamp, 1M", 0.9, expression, "$a.clip(10, 90)", "", M),
    row(AREA, "and of masks, 1M", 0.9, expression, "$mask & $mask", "", M),
    row(AREA, "equal, 1M", 0.9, expression, "$a.equal($a)", "np.array_equal($a, $a)", M),
    *(row(AREA, f"add {name}", 0.9, laid_out, layout) for name, layout in LAYOUTS.items()),
    row(AREA, "exp, 1M", 2, function, "exp"),
    row(AREA, "tanh, 1M", 3, function, "tanh"),
    row(AREA, "log, 1M", 1.5, function, "log"),
    row(AREA, "sigmoid, 1M", 1.5, function, "sigmoid"),
    row(AREA, "26 functions, float32, 1M", 0.9, functions, "float32"),
    row(AREA, "26 functions, float64, 1M", 0.9, functions, "float64"),
    row(AREA, "special functions, float32, 256K", FLOOR, special_functions, "float32", 256 * K),
    row(AREA, "special functions, float64, 100,003", FLOOR, special_functions, "float64", 100_003),
    row(AREA, "complex64 operations, 256K", FLOOR, complex_operations, "complex64", 256 * K),
    row(AREA, "complex128 operations, 30,011", FLOOR, complex_operations, "complex128", 30_011),
]
