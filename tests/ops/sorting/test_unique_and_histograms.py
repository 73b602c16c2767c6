"""Distinct values and histograms."""

import math

import numpy as np
import pytest
from hypothesis import strategies as st
from support.oracle import (
    ALL_TYPES,
    EXACT,
    assert_matches,
    compare,
    operand,
    ours,
    scattered,
    torch,
)
from support.strategies import for_all, one_of, rngs, shapes

import pyth

INTEGERS = ["uint8", "int8", "int16", "int32", "int64"]


@pytest.mark.kernels
@pytest.mark.parametrize("name", ALL_TYPES)
@for_all(40, shape=shapes(), inverse=st.booleans(), counts=st.booleans(), rng=rngs)
def test_unique_matches_pytorch(name, shape, inverse, counts, rng):
    tensor = operand(rng, shape, name).nan_to_num(2, math.inf, -math.inf)
    compare("unique", scattered(rng, tensor), True, inverse, counts, tolerances=EXACT)


@pytest.mark.kernels
@pytest.mark.parametrize("name", ["int16", "float32", "int64", "float64"])
@pytest.mark.parametrize("distinct", [3, 1024, 1025, 2**40])
def test_unique_of_many_elements(name, distinct, set_threads):
    set_threads(3)
    array = (np.random.default_rng(2).integers(distinct, size=(301, 203)) - 1).astype(name).T
    expected = np.unique(array, return_inverse=True, return_counts=True)
    own = pyth.from_numpy(array)
    for part, wanted in zip(own.unique(True, True, True), expected, strict=True):
        np.testing.assert_array_equal(part.numpy(), wanted, strict=True)
    np.testing.assert_array_equal(own.unique().numpy(), expected[0], strict=True)


def test_unique_of_few_values_that_crowd_a_hash_table():
    numbers = np.arange(200_000, dtype="uint64")
    crowd = numbers[numbers * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(52) == 0].astype("int64")
    for count in (5, 30):
        compare("unique", torch.from_numpy(np.resize(crowd[:count], 20_000)), True, True, True)


def test_unique_of_few_values_and_late_nans():
    tensor = pyth.zeros(20_000)
    tensor[0], tensor[-2:] = -0.0, math.nan
    assert str(tensor[:-2].unique().tolist()) == "[-0.0]"
    assert tensor.unique(return_counts=True)[1].tolist() == [19_998, 1, 1]


@pytest.mark.parametrize("dim", [None, 0])
def test_each_nan_is_distinct_and_the_first_zero_stands_for_both(dim):
    tensor = pyth.tensor([math.nan, -0.0, 1, math.nan, 0.0, -1])
    values, inverse, counts = tensor.unique(True, True, True, dim)
    assert str(values.tolist()) == "[-1.0, -0.0, 1.0, nan, nan]"
    assert (inverse.tolist(), counts.tolist()) == ([3, 1, 2, 4, 1, 0], [1, 2, 1, 1, 1])
    assert pyth.full((3,), math.nan).unique(return_counts=True, dim=dim)[1].tolist() == [1, 1, 1]


@pytest.mark.parametrize("name", ALL_TYPES)
@for_all(25, rest=shapes(2, (1, 2, 3)), length=one_of(1, 2, 9, 70, 0), rng=rngs)
def test_unique_slices_match_pytorch(name, rest, length, rng):
    dim = int(rng.integers(len(rest) + 1))
    shape = (*rest[:dim], length, *rest[dim:])
    tensor = torch.from_numpy(rng.integers(-1, 2, shape)).to(getattr(torch, name))
    compare("unique", scattered(rng, tensor), True, True, True, dim - len(shape))


@pytest.mark.kernels
@pytest.mark.parametrize("name", ["float32", "float64"])
@for_all(15, shape=shapes(), rng=rngs)
def test_histc_puts_elements_on_edges_where_pytorch_does(name, shape, rng):
    for bins, low, high in [(1, -1, 1), (100, 0, 3), (37, -1.3, 2.7), (1000, 0.1, 0.9)]:
        edges = torch.linspace(low, high, bins + 1, dtype=getattr(torch, name))
        compare("histc", edges, bins, low, high, tolerances=EXACT)
        compare("histc", edges, bins, tolerances=EXACT)
        compare("histc", operand(rng, shape, name), bins, low, high, tolerances=EXACT)
        compare("histc", operand(rng, shape, name, specials=False), bins, tolerances=EXACT)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_histc_of_narrow_floats_counts_through_float32(dtype):
    tensor = torch.from_numpy(np.random.default_rng(5).normal(size=50_000)).to(dtype)
    for limits in [(), (-1, 1.5)]:
        expected = tensor.float().histc(9, *limits).to(dtype)
        assert_matches(ours(tensor).histc(9, *limits), expected, **EXACT)


def test_histc_at_the_ends_of_the_type():
    assert pyth.tensor([-3e38, 0, 5e37, 3e38]).histc(3).tolist() == [1, 2, 1]
    assert pyth.tensor([-1e308, 1, 1e308], dtype=pyth.float64).histc(3).tolist() == [1, 1, 1]
    for dtype in (torch.float32, torch.float64):
        compare("histc", torch.tensor([1e30], dtype=dtype), 4)
    compare("histc", torch.tensor([1.0]), 4, 1, 1 + 1e-10)


def test_histc_counts_past_what_float32_can_add_up():
    assert pyth.ones(1).expand(2**24 + 4).histc(1).item() == 2**24 + 4


def test_histc_into_out():
    tensor = pyth.tensor([0.0, 1, 1, 3])
    assert pyth.histc(tensor, 2, out=pyth.empty(0)).tolist() == [3, 1]
    assert pyth.histc(tensor, 4, out=tensor) is tensor
    assert tensor.tolist() == [1, 2, 0, 1]


@pytest.mark.kernels
@pytest.mark.parametrize("name", INTEGERS)
def test_bincount_matches_pytorch(name):
    rng = np.random.default_rng(6)
    for weight_type in [None, *ALL_TYPES]:
        for count in (0, 1, 50, 2500):
            tensor = scattered(rng, torch.from_numpy(rng.integers(0, 120, count).astype(name)))
            weights = weight_type and operand(rng, (count,), weight_type, specials=False)
            compare("bincount", tensor, weights, int(rng.choice([0, 7, 200])))


def test_bincount_adds_float32_weights_in_double():
    count = 3_000_000
    sums = pyth.zeros(1, dtype=pyth.uint8).expand(count).bincount(pyth.full((count,), 0.1))
    assert sums.item() == pytest.approx(count / 10, rel=1e-6)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_histograms_on_many_threads(threads, set_threads):
    set_threads(threads)
    rng = np.random.default_rng(7)
    compare("bincount", torch.from_numpy(rng.integers(0, 999, 200_003)))
    compare("histc", operand(rng, (401, 503), "float32"), 77, -3, 2, tolerances=EXACT)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda t: t.unique(dim=1), IndexError, "unique: dimension 1"),
        (lambda t: t[0].unique(dim=0), IndexError, "unique: a 0-dim"),
        (lambda t: t.expand(0, 2).unique(dim=1), ValueError, "unique: the slices"),
        (lambda t: t.unique(0), TypeError, "unique: sorted must be a bool, got 0"),
        (lambda t: t.unique(return_counts="no"), TypeError, "unique: return_counts .* 'no'"),
        (lambda t: t.histc(), TypeError, "histc: .*int64"),
        (lambda t: t.float().histc(0), ValueError, "histc: bins .* 0"),
        (lambda t: t.float().histc(2**62), OverflowError, "histc: "),
        (lambda t: t.float().histc(3, 2, 1), ValueError, "histc: min 2 is above max 1"),
        (lambda t: t.float().histc(3, 0, math.inf), ValueError, "histc: .*0 to inf"),
        (lambda t: pyth.tensor([1, math.nan]).histc(), ValueError, "histc: .*1 to nan"),
        (lambda t: pyth.histc(t.float(), out=t), TypeError, "histc: .*out is pyth.int64"),
        (lambda t: t.bincount(), ValueError, "bincount: .*negative, got -2"),
        (lambda t: t.float().bincount(), TypeError, "bincount: expected integers"),
        (lambda t: t[None].bincount(), ValueError, "bincount: expected a 1-D tensor"),
        (lambda t: t[:1].bincount(t), ValueError, r"bincount: .*\(1,\).*\(2,\)"),
        (lambda t: t[:1].bincount([1]), TypeError, "bincount: weights"),
        (lambda t: t[:1].bincount(minlength=-1), ValueError, "bincount: .*-1"),
        (lambda t: t.fill_(2**63 - 1).bincount(), OverflowError, "bincount: "),
    ],
)
def test_misuse_is_named(call, error, message):
    with pytest.raises(error, match=f"^{message}"):
        call(pyth.tensor([1, -2]))
