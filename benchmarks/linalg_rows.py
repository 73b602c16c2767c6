"""Products and linear algebra."""

from __future__ import annotations

import ctypes
import sys

import numpy as np
from rows import Array, Cases, K, M, Row, row, values, work

import pyth

Shape = tuple[int, ...]
FLOATS = ("float32", "float64")
COMPLEX = ("complex64", "complex128")
INTEGERS = ("int8", "int32", "int64")


def limit_numpy() -> None:
    """Gives NumPy's OpenBLAS the thread count that the others have."""
    library = ctypes.CDLL(sys.modules["numpy._core._multiarray_umath"].__file__)
    library.scipy_openblas_set_num_threads64_(pyth.get_num_threads())


def product(left: Shape, right: Shape, types: tuple[str, ...] = FLOATS, swap: str = "") -> Cases:
    """The factors that `swap` names are transposed views."""
    limit_numpy()
    for dtype in types:
        a, b = (
            values(shape[::-1], dtype).T if name in swap else values(shape, dtype)
            for name, shape in (("a", left), ("b", right))
        )
        c = values(np.matmul(a, b).shape, dtype)
        yield (
            dtype * (len(types) > 1),
            work("pyth.matmul($a, $b, out=$c)", "np.matmul($a, $b, out=$c)", a=a, b=b, c=c),
        )


def formula(ours: str, numpy: str, *shapes: Shape) -> Cases:
    limit_numpy()
    for dtype in FLOATS:
        arrays = {name: values(shape, dtype) for name, shape in zip("abc", shapes, strict=False)}
        yield dtype, work(ours, numpy, **arrays)


def positive_definite(shape: Shape, dtype: str) -> Array:
    root = np.random.default_rng(0).standard_normal(shape)
    square: Array = root @ root.swapaxes(-1, -2) / shape[-1] + np.eye(shape[-1])
    return square.astype(dtype)


def decomposition(call: str, shape: Shape) -> Cases:
    limit_numpy()
    for dtype in FLOATS:
        a, b = positive_definite(shape, dtype), values((*shape[:-1], 4), dtype)
        yield dtype, work(f"pyth.linalg.{call}", f"np.linalg.{call}", a=a, b=b)


def general(ours: str, numpy: str | None, shape: Shape) -> Cases:
    """On matrices with no symmetry, whose eigenvalues are about 1. NumPy may lack the function."""
    limit_numpy()
    for dtype in FLOATS:
        a = np.random.default_rng(0).standard_normal(shape) / shape[-1] ** 0.5
        case = work(ours, numpy or "", a=a.astype(dtype))
        if numpy is None:
            del case.statements["numpy"]
        yield dtype, case


def contraction(call: str, *pairs: tuple[Shape, Shape]) -> Cases:
    for left, right in pairs:
        for dtype, case in formula(f"pyth.{call}", f"np.{call}", left, right):
            yield f"{left} {right} {dtype}", case


SIZES = {
    "4": (4, 4),
    "64": (64, 64),
    "512": (512, 512),
    "2000 of 3": (2000, 3, 3),
    "100 of 32": (100, 32, 32),
}
CALLS = ("inv($a)", "solve($a, $b)", "slogdet($a)", "cholesky($a)", "qr($a)", "eigh($a)", "svd($a)")
DOT = ("pyth.dot($a, $b)", "np.dot($a, $b)")
LAYER = ("pyth.addmm($c, $a, $b)", "$a @ $b + $c")
ROWS: list[Row] = [
    row("product", "matmul 64", 0.95, product, (64, 64), (64, 64), ("float32",)),
    row("product", "matmul 1024", 0.95, product, (K, K), (K, K), ("float32",)),
    row("product", "matmul 1000, float64", 0.9, product, (1000, 1000), (1000, 1000), ("float64",)),
    *(
        row("product", f"square {n}", 0.9, product, (n, n), (n, n))
        for n in (4, 16, 31, 100, 128, 257)
    ),
    row("product", "left transposed, 500", 0.9, product, (500, 500), (500, 500), FLOATS, "a"),
    row("product", "right transposed, 500", 0.9, product, (500, 500), (500, 500), FLOATS, "b"),
    row(
        "product",
        "own transpose, 700 x 500",
        0.9,
        formula,
        "pyth.matmul($a.T, $a)",
        "$a.T @ $a",
        (700, 500),
    ),
    row("product", "tall, 100,000 x 16 x 16", 0.9, product, (100_000, 16), (16, 16)),
    row("product", "wide, 32 x 512 x 2000", 0.9, product, (32, 512), (512, 2000)),
    row(
        "product",
        "deep, 32 x 100,000 x 32",
        0.9,
        product,
        (32, 100_000),
        (100_000, 32),
        FLOATS,
        "a",
    ),
    row("product", "addmm 64 x 784 x 128", 0.9, formula, *LAYER, (64, 784), (784, 128), (128,)),
    row("product", "batch, 10,000 of 3", 0.9, product, (10_000, 3, 3), (10_000, 3, 3)),
    row("product", "batch, 1000 of 16", 0.9, product, (1000, 16, 16), (1000, 16, 16)),
    row("product", "batch, 32 of 100", 0.9, product, (32, 100, 100), (32, 100, 100)),
    row("product", "batch by one matrix", 0.9, product, (64, 50, 128), (128, 128)),
    row("product", "mv 100", 0.9, product, (100, 100), (100,)),
    row("product", "mv 2000", 0.9, product, (2000, 2000), (2000,)),
    row("product", "mv 2000, transposed", 0.9, product, (2000, 2000), (2000,), FLOATS, "a"),
    row("product", "dot 1000", 0.9, formula, *DOT, (1000,), (1000,)),
    row("product", "dot 1M", 0.9, formula, *DOT, (M,), (M,)),
    row(
        "product",
        "addr 1000",
        0.9,
        formula,
        "pyth.addr($c, $a, $b)",
        "$c + np.outer($a, $b)",
        (1000,),
        (1000,),
        (1000, 1000),
    ),
    row(
        "product",
        "outer 1000",
        0.9,
        formula,
        "pyth.outer($a, $b)",
        "np.outer($a, $b)",
        (1000,),
        (1000,),
    ),
    row(
        "product",
        "cross 100,000",
        0.9,
        formula,
        "pyth.cross($a, $b, dim=1)",
        "np.cross($a, $b)",
        *[(100_000, 3)] * 2,
    ),
    row("product", "integers, 200", 0.9, product, (200, 200), (200, 200), INTEGERS),
    row("product", "integers, mv 1000", 0.9, product, (1000, 1000), (1000,), INTEGERS),
    row(
        "product",
        "integers, mv 1000, transposed",
        0.9,
        product,
        (1000, 1000),
        (1000,),
        INTEGERS,
        "a",
    ),
    *(
        row("product", f"complex, square {n}", 0.9, product, (n, n), (n, n), COMPLEX)
        for n in (4, 16, 31, 100, 500)
    ),
    row("product", "complex, 10,000 of 3", 0.9, product, (10_000, 3, 3), (10_000, 3, 3), COMPLEX),
    row("product", "complex, 1000 of 16", 0.9, product, (1000, 16, 16), (1000, 16, 16), COMPLEX),
    row("product", "complex, mv 1000", 0.9, product, (1000, 1000), (1000,), COMPLEX),
    row(
        "product",
        "tensordot",
        0.9,
        contraction,
        "tensordot($a, $b)",
        ((3, 4, 5), (4, 5, 2)),
        ((300, 20, 31), (20, 31, 257)),
    ),
    row(
        "product",
        "tensordot, permuted",
        0.9,
        contraction,
        "tensordot($a, $b, ([2, 0], [0, 2]))",
        ((3, 4, 5), (5, 2, 3)),
        ((40, 100, 50), (50, 61, 40)),
    ),
    row(
        "product",
        "kron",
        0.9,
        contraction,
        "kron($a, $b)",
        ((4, 4), (4, 4)),
        ((32, 32), (31, 33)),
        ((300, 300), (2, 2)),
        ((3, 3), (300, 301)),
    ),
    *(
        row("linalg", f"{name} {size}", 0.9, general, f"pyth.linalg.{name}($a)", numpy, shape)
        for name, numpy in (("eig", "np.linalg.eig($a)"), ("lu", None), ("matrix_exp", None))
        for size, shape in SIZES.items()
    ),
    *(
        row("linalg", f"{call.partition('(')[0]} {name}", 0.9, decomposition, call, shape)
        for call in CALLS
        for name, shape in SIZES.items()
    ),
]
