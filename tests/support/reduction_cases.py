"""Operands for reductions and scans, and a comparison that PyTorch's rounding does not blur."""

import numpy as np

import pyth
from support.oracle import ALL_TYPES, assert_matches, operand, ours, random_shape, torch

# Between them these reach ragged vectors, groups of rows, widened rows, pieces and several panels.
LONG_SHAPES = [
    (70001,), (3, 20011), (20011, 3), (4100, 33), (130, 523), (9, 2100), (2100, 9), (37, 5, 300),
    (300, 2, 3), (3, 70, 2, 65),
]  # fmt: skip


def cases(seed, name, specials=True, trials=40):
    """Tensors, each with some of its dimensions."""
    rng = np.random.default_rng([seed, ALL_TYPES.index(name)])
    for shape in [*(random_shape(rng) for _ in range(trials)), *LONG_SHAPES]:
        tensor = operand(rng, shape, name, specials and rng.random() < 0.4)
        rank = max(len(shape), 1)
        for _ in range(2):
            dims = rng.permutation(rank)[: rng.integers(1, rank + 1)] - rank * rng.integers(2)
            yield tensor, tuple(dims.tolist()), bool(rng.integers(2))


def compare_with_double(function, tensor, *arguments, scale=1.0, **keywords):
    """Narrow floats are judged by PyTorch's answer in float64, whose rounding is far finer."""
    expected = getattr(torch, function)(tensor.double(), *arguments, **keywords).to(tensor.dtype)
    actual = getattr(pyth, function)(ours(tensor), *arguments, **keywords)
    unit = max(torch.finfo(tensor.dtype).eps, 1e-14)
    note = f"{function} of {tensor.shape} {tensor.stride()} with {arguments} {keywords}"
    assert_matches(actual, expected, note, rtol=4 * unit, atol=4 * unit * scale)
