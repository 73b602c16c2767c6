"""Work that fills a GPU, where a race or a lost block would show, against PyTorch on the CPU."""

import pytest
from support import seeded
from support.gpu import IS_STAND_IN, some
from support.oracle import assert_matches, ours, random_values, torch

import pyth

SHAPES = [(1024, 2048), (1027, 2051), (3, 700_001), (700_001, 3), (50_003, 40), (40, 50_008)]
if IS_STAND_IN:
    SHAPES = [(3, 17_000), (2100, 5), (37, 66)]
EXACT = """
    a.t().contiguous(); a.flip(0, 1); a.roll(3, 1); m.stack([a, b], 2); m.cat([a[1:], b], 0)
    a[:, 1:] - b[:, :-1]; a * b[0]; a * b[:, :1]; m.where(a > b, a, b); a.tril(1)
    a.t().contiguous().t() - b; a.max(); a.argmin(); a.max(0); a.min(1); a[:, 1:].argmax(1)
    a.index_select(0, rows[:, 0]); a.index_select(1, columns[0]); a.index_fill(0, rows[:2, 0], 5)
    a.gather(0, rows); a.gather(1, columns); a.scatter(0, rows, b); a.scatter(1, columns, b)
"""
ROUNDED = """
    a.sum(); a.sum(0); a.sum(1); a[:, 1:].sum(1); a.t().sum(0); a.cumsum(0); a.cumsum(1)
    a.view(-1).cumsum(0); a.scatter_add(0, rows, b); a.scatter_add(1, columns, b)
    a.index_add(0, rows[:, 0], b); a.index_add(1, columns[0], b)
"""
REAL = """
    a.mean(0); a.var(); a.var(0); a.std(1); a.norm(); a.norm(1, 0); a.logsumexp(0); a.logsumexp(1)
    a.softmax(0); a.softmax(1); a.log_softmax(0); a.log_softmax(1)
"""


def statements(text):
    return [part for line in text.strip().splitlines() for part in line.strip().split("; ")]


def evaluate(statement, library, operands):
    result = eval(statement, {"m": library, **operands})
    return tuple(result) if isinstance(result, tuple) else result


@pytest.mark.parametrize("kind", ["float32", *some(["float16", "float64", "uint8"], 0)])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_results_are_right_and_repeat_to_the_bit(shape, kind):
    rng = seeded(shape, kind)
    theirs = {name: random_values(rng, shape, kind, False) for name in "ab"}
    theirs["rows"], theirs["columns"] = (torch.tensor(rng.integers(n, size=shape)) for n in shape)
    own = {name: ours(tensor, "cuda") for name, tensor in theirs.items()}
    dtype, is_real = theirs["a"].dtype, "float" in kind
    wide = {**theirs, **{name: theirs[name].double() for name in "ab" if is_real}}

    for statement in statements(EXACT) + statements(ROUNDED) + statements(REAL) * is_real:
        first, again = (evaluate(statement, pyth, own) for _ in range(2))
        if statement in statements(EXACT) or not is_real:
            expected = evaluate(statement, torch, theirs)
            assert_matches(first, expected, statement, rtol=0, atol=0)
        else:
            expected = evaluate(statement, torch, wide)
            unit = 4 * max(torch.finfo(dtype).eps, 1e-12)
            floor = unit * min(expected.abs().max().item(), 1e4)
            assert_matches(first, expected.to(dtype), statement, rtol=unit, atol=floor)
        assert isinstance(first, tuple) or first.equal(again), statement
