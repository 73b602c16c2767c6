"""Reductions, scans, gathers and scatters on a GPU, against PyTorch on the CPU."""

import math

import pytest
from support import seeded
from support.gpu import IS_BRIEF, IS_STAND_IN, some
from support.oracle import (
    ALL_FLOATS,
    ALL_TYPES,
    assert_matches,
    compare,
    operand,
    ours,
    random_values,
    torch,
)

import pyth

# Between them these reach every size of team, both directions, and lines that blocks share.
LAYOUTS = [
    ((1,), 0), ((7,), 0), ((300,), 0), ((20_011,), 0), ((3, 9001), 1), ((9001, 3), 0),
    ((300, 5), 1), ((5, 300), 0), ((70, 130), 0), ((70, 130), 1), ((4100, 40), 0), ((3, 1), 1),
]  # fmt: skip


def compare_with_double(name, tensor, *arguments, **keywords):
    expected = getattr(torch, name)(tensor.double(), *arguments, **keywords).to(tensor.dtype)
    actual = getattr(pyth, name)(ours(tensor, "cuda"), *arguments, **keywords)
    unit = 4 * max(torch.finfo(tensor.dtype).eps, 1e-13)
    assert actual.is_cuda
    assert_matches(actual, expected, (name, tensor.shape, arguments), rtol=unit, atol=unit)


@pytest.mark.parametrize("name", ["sum", "mean", "var", "std", "logsumexp", "cumsum"])
def test_sums_and_moments(name):
    for kind in some(ALL_FLOATS, 1, name):
        for shape, dim in LAYOUTS:
            if shape[dim] > 1 or name not in ("var", "std"):
                compare_with_double(name, random_values(seeded(shape), shape, kind, False), dim)


@pytest.mark.parametrize("name", ["sum", "prod", "cumsum", "cumprod", "any", "all", "amax", "amin"])
def test_integers_are_exact(name):
    for kind in some([t for t in ALL_TYPES if t not in ALL_FLOATS], 1, name):
        for shape, dim in LAYOUTS:
            values = random_values(seeded(shape), shape, kind)
            compare(name, values | True if "prod" in name else values, dim, on="cuda")


@pytest.mark.parametrize("name", ["max", "min", "argmax", "argmin"])
def test_min_and_max_prefer_nan_and_then_the_first(name):
    for kind in ["float32", *some(ALL_TYPES[:8], 1, name)]:
        for shape, dim in LAYOUTS:
            for specials in (False, True):
                values = random_values(seeded(shape), shape, kind, specials)
                compare(name, values.round(), dim, on="cuda")


def test_any_layouts_and_dimensions():
    rng = seeded()
    for _ in range(15 if IS_BRIEF else 300):
        shape = tuple(rng.choice([1, 2, 3, 9], rng.integers(1, 5)).tolist())
        dims = rng.permutation(len(shape))[: rng.integers(1, len(shape) + 1)].tolist()
        values = operand(rng, shape, "int32")
        compare("sum", values, dims, bool(rng.integers(2)), on="cuda")
        compare("argmax", values, on="cuda")


@pytest.mark.parametrize("power", [0, 1, 2, 3.5, -1, math.inf, -math.inf])
def test_norms(power):
    for specials in (False, True):
        compare_with_double("norm", random_values(seeded(), (30, 9), "float32", specials), power, 1)


@pytest.mark.parametrize("name", ["sum", "prod", "var", "logsumexp", "softmax", "log_softmax"])
def test_infinities_and_nan(name):
    inf, nan = math.inf, math.nan
    rows = [[1, inf, 2], [-inf, -inf, -inf], [inf, inf, 0], [nan, 1, 2], [1, 2, nan], [-inf, 1, 2]]
    compare(name, torch.tensor([*rows, [3e4, 3e4, 3e4], [0.5, -1, 3]]), 1, on="cuda")


def test_empty_dimensions():
    for name in ("sum", "prod", "mean", "logsumexp", "any", "all", "cumsum", "softmax"):
        for dim in (0, 1):
            compare(name, torch.ones(3, 0), dim, on="cuda")
    with pytest.raises(IndexError, match="empty"):
        pyth.ones(3, 0, device="cuda").max(1)


def test_long_sums_and_distant_means_lose_nothing():
    count = 10**6 if IS_STAND_IN else 10**8
    tenths = pyth.full((1,), 0.1, device="cuda").expand(count)
    assert tenths.sum().item() == pytest.approx(count / 10, rel=1e-6)
    assert tenths.double()[:999].var().item() == 0
    assert pyth.tensor([1e15, 1e15 + 2, 1e15 + 4], dtype=pyth.float64).cuda().var().item() == 4


def test_a_running_product_stays_0_past_an_overflow():
    compare("cumprod", torch.arange(2048.0), 0, on="cuda")


def test_out_is_resized():
    values = random_values(seeded(), (4, 5), "float32", False)
    pair = pyth.empty(0, device="cuda"), pyth.empty(9, dtype=pyth.int64, device="cuda")
    pyth.max(ours(values, "cuda"), 1, out=pair)
    assert_matches(pair, tuple(values.max(1)))


@pytest.mark.parametrize("kind", ["float32", *some(ALL_TYPES, 1)])
@pytest.mark.parametrize("dim", [0, 1])
def test_gathers_and_scatters_keep_the_order_of_the_index(kind, dim):
    rng = seeded(kind, dim)
    table, source = (operand(rng, (9, 9), kind, False) for _ in range(2))
    index, vector = (
        torch.tensor(rng.integers(9, size=(7, 8))),
        torch.tensor(rng.integers(9, size=9)),
    )
    rough = {"rtol": 0.05, "atol": 0.1} if kind in ("float16", "bfloat16") else None
    compare("gather", table, dim, index, on="cuda")
    compare("scatter", table, dim, index, source, on="cuda")
    compare("scatter", table, dim, index, 1, on="cuda")
    compare("scatter_add", table, dim, index, source, on="cuda", tolerances=rough)
    compare("index_select", table, dim, vector.int(), on="cuda")
    compare("index_add", table, dim, vector, source, on="cuda", tolerances=rough)
    compare("index_copy", table, dim, vector.argsort(), source, on="cuda")
    compare("index_fill", table, dim, vector[:3] - 4, 1, on="cuda")


def test_a_scatter_reads_an_overlapping_source_first():
    tensor = pyth.tensor([1, 2, 3, 0], device="cuda")
    assert tensor.scatter_(0, tensor, tensor).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("position", [-1, 3, 2**40])
def test_a_bad_position_is_named_before_any_write(position):
    tensor, index = pyth.zeros(3, device="cuda"), pyth.tensor([0, position], device="cuda")
    for call in (
        lambda: tensor.scatter_(0, index, 1),
        lambda: tensor.index_select(0, index),
        lambda: tensor[:, None][:, :0].index_select(0, index),
    ):
        with pytest.raises(IndexError, match=str(position)):
            call()
    assert tensor.tolist() == [0, 0, 0]
