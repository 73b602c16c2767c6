"""Operands for reductions and scans, and a comparison that PyTorch's rounding does not blur."""

import zlib

import numpy as np
from hypothesis import example

import pyth
from support.oracle import ALL_TYPES, assert_matches, operand, ours, torch
from support.strategies import for_all, seeds, shapes

# Between them these reach SIMD tails, groups of rows, widened rows, chunks and several tiles.
LONG_SHAPES = [
    (70001,), (3, 20011), (20011, 3), (4100, 33), (130, 523), (9, 2100), (2100, 9), (37, 5, 300),
    (300, 2, 3), (3, 70, 2, 65),
]  # fmt: skip


def for_all_shapes(count):
    """Gives a test `count` small shapes and each long one, with a seed."""

    def decorate(test):
        for number, shape in enumerate(LONG_SHAPES):
            test = example(shape=shape, seed=(number, zlib.crc32(test.__name__.encode())))(test)
        return for_all(count, shape=shapes(), seed=seeds)(test)

    return decorate


def cases(shape, seed, name):
    """A tensor, twice, each time with some of its dimensions and a `keepdim`."""
    rng, rank = np.random.default_rng([*seed, ALL_TYPES.index(name)]), max(len(shape), 1)
    tensor = operand(rng, shape, name, rng.random() < 0.4)
    for _ in range(2):
        dims = rng.permutation(rank)[: rng.integers(1, rank + 1)] - rank * rng.integers(2)
        yield tensor, tuple(dims.tolist()), bool(rng.integers(2))


def compare_with_double(function, tensor, *arguments, scale=1.0, **keywords):
    """Against PyTorch's answer in float64, whose rounding is far finer."""
    expected = getattr(torch, function)(tensor.double(), *arguments, **keywords).to(tensor.dtype)
    actual = getattr(pyth, function)(ours(tensor), *arguments, **keywords)
    unit = max(torch.finfo(tensor.dtype).eps, 1e-14)
    note = f"{function} of {tensor.shape} {tensor.stride()} with {arguments} {keywords}"
    assert_matches(actual, expected, note, rtol=4 * unit, atol=4 * unit * scale)
