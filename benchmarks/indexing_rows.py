"""The rows for indexing and joining. Each aims to match the faster of NumPy and PyTorch."""

from __future__ import annotations

import numpy as np
from rows import FLOOR, Array, Cases, K, M, operands, row, values, work

SIZES = ("uint8", "int16", "float32", "float64")
DENSITIES = (0.01, 0.5, 0.99)


def positions(size: int, count: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).integers(0, size, count)


def indexed(statement: str, shape: tuple[int, ...], dim: int, count: int) -> Cases:
    """`i` holds positions in `dim`, `j` in the last dimension, and `v` is what `i` selects."""
    i, j = positions(shape[dim], count), positions(shape[-1], count, 1)
    selected_shape = (*shape[:dim], count, *shape[dim + 1 :]) if "$v" in statement else 1
    for dtype in SIZES:
        yield (
            dtype,
            work(statement, a=values(shape, dtype), v=values(selected_shape, dtype), i=i, j=j),
        )


def masked(statement: str, shape: tuple[int, ...]) -> Cases:
    for density in DENSITIES:
        mask = np.random.default_rng(0).random(shape[0]) < density
        for dtype in SIZES:
            a, v = values(shape, dtype), values((int(mask.sum()), *shape[1:]), dtype)
            yield f"{density:.0%}, {dtype}", work(statement, a=a, v=v, m=mask)


def joined(name: str, shape: tuple[int, ...], count: int, dim: int) -> Cases:
    numpy = "concatenate" if name == "cat" else name
    for dtype in SIZES:
        job = work(f"pyth.{name}($parts, {dim})", f"np.{numpy}($parts, {dim})")
        parts = [operands(a=values(shape, dtype)) for _ in range(count)]
        for prefix in "ntp":
            job.names[f"{prefix}_parts"] = [part[f"{prefix}_a"] for part in parts]
        yield dtype, job


def unary(ours: str, numpy: str, shape: tuple[int, ...]) -> Cases:
    for dtype in SIZES:
        yield dtype, work(f"$a.{ours}", numpy, a=values(shape, dtype))


def flipped(shape: tuple[int, ...], dim: int) -> Cases:
    return unary(f"flip({dim})", f"np.flip($a, {dim}).copy()", shape)


def rolled(shape: tuple[int, ...], shifts: object, dims: object) -> Cases:
    return unary(f"roll({shifts}, {dims})", f"np.roll($a, {shifts}, {dims})", shape)


def repeated(shape: tuple[int, ...], counts: tuple[int, ...]) -> Cases:
    return unary(f"repeat({counts})", f"np.tile($a, {counts})", shape)


def tiny_shapes() -> Cases:
    arrays = {"a": values((4, 4)), "v": values(4)}
    for name, (ours, numpy) in {
        "t_": ("$a.t_()", "$a.transpose()"),
        "transpose_": ("$a.transpose_(0, 1)", "$a.swapaxes(0, 1)"),
        "unsqueeze_, squeeze_": ("$a.unsqueeze_(0).squeeze_(0)", "$a[None].squeeze(0)"),
        "broadcast_tensors": ("pyth.broadcast_tensors($a, $v)", "np.broadcast_arrays($a, $v)"),
        "tensor_split": ("$a.tensor_split(3)", "np.array_split($a, 3)"),
        "new": ("$a.new(4, 4)", "np.empty((4, 4), $a.dtype)"),
    }.items():
        yield name, work(ours, numpy, **arrays)


def reversed_slices(shape: tuple[int, ...]) -> Cases:
    """PyTorch has no negative steps."""
    for name, (ours, numpy) in {
        "rows": ("$a[::-1]", "$a[::-1].copy()"),
        "every other column": ("$a[:, ::-2]", "$a[:, ::-2].copy()"),
        "assignment": ("$a[:, ::-1] = $v", ""),
    }.items():
        job = work(ours, numpy, a=values(shape), v=values(shape))
        del job.statements["torch"]
        yield name, job


SQUARE, IMAGE, POINTS = (2000, 2000), (1080, 1920, 3), (M, 3)

ROWS = [
    row("index", "gather 1M of 16K", 1, indexed, "$a[$i]", (16 * K,), 0, M),
    row("index", "gather 1M of 8M", 1, indexed, "$a[$i]", (8 * M,), 0, M),
    row("index", "scatter 1M into 16K", 1, indexed, "$a[$i] = $v", (16 * K,), 0, M),
    row("index", "scatter 1M into 8M", 1, indexed, "$a[$i] = $v", (8 * M,), 0, M),
    row("index", "scatter a number into 8M", 1, indexed, "$a[$i] = 1", (8 * M,), 0, M),
    row("index", "rows of 3", 1, indexed, "$a[$i]", POINTS, 0, 256 * K),
    row("index", "rows of 128", 1, indexed, "$a[$i]", (50_000, 128), 0, 20_000),
    row("index", "rows of 2000", 1, indexed, "$a[$i]", SQUARE, 0, 1000),
    row("index", "assign rows of 128", 1, indexed, "$a[$i] = $v", (50_000, 128), 0, 20_000),
    row("index", "columns, 1000 of 2000", 1, indexed, "$a[:, $i]", SQUARE, 1, 1000),
    row("index", "columns, 2 of 3", 1, indexed, "$a[:, $i]", POINTS, 1, 2),
    row("index", "assign columns", 1, indexed, "$a[:, $i] = $v", SQUARE, 1, 1000),
    row("index", "two index tensors, 1M", 1, indexed, "$a[$i, $j]", SQUARE, 0, M),
    row("index", "two index tensors, crossed", 1, indexed, "$a[$i[:, None], $j]", SQUARE, 0, K),
    row("mask", "read 2M", 1, masked, "$a[$m]", (2 * M,)),
    row("mask", "assign a number, 2M", 1, masked, "$a[$m] = 1", (2 * M,)),
    row("mask", "assign a tensor, 2M", 1, masked, "$a[$m] = $v", (2 * M,)),
    row("mask", "read rows of 64", 1, masked, "$a[$m]", (50_000, 64)),
    row("join", "cat 4, first dimension", 1, joined, "cat", (1000, 1000), 4, 0),
    row("join", "cat 4, last dimension", 1, joined, "cat", (1000, 1000), 4, -1),
    row("join", "cat 2 of 3 columns", 1, joined, "cat", (500_000, 3), 2, -1),
    row("join", "cat 5000 small", 1, joined, "cat", (2, 8), 5000, 0),
    row("join", "stack 64, first dimension", 1, joined, "stack", (256, 256), 64, 0),
    row("join", "stack 3, last dimension", 1, joined, "stack", (1000, 1000), 3, -1),
    row("join", "stack 1000, last dimension", 1, joined, "stack", (1000,), 1000, -1),
    row("call", "shape functions, 4 x 4", FLOOR, tiny_shapes),
    row("rearrange", "negative steps", FLOOR, reversed_slices, (1001, 1003)),
    row("rearrange", "flip rows", 1, flipped, SQUARE, 0),
    row("rearrange", "flip columns", 1, flipped, SQUARE, 1),
    row("rearrange", "flip an image's width", 1, flipped, IMAGE, 1),
    row("rearrange", "flip an image's channels", 1, flipped, IMAGE, 2),
    row("rearrange", "roll flat", 1, rolled, SQUARE, 12_345, None),
    row("rearrange", "roll columns", 1, rolled, SQUARE, 7, 1),
    row("rearrange", "roll both dimensions", 1, rolled, SQUARE, (700, 900), (0, 1)),
    row("rearrange", "repeat 1000 x 1000 by 2 x 2", 1, repeated, (1000, 1000), (2, 2)),
    row("rearrange", "repeat 10 by 300,000", 1, repeated, (10,), (300_000,)),
    row("rearrange", "repeat 3 columns by 4", 1, repeated, (250_000, 3), (1, 4)),
]
