"""Reductions that skip NaN, running extrema, `logcumsumexp`, and the composites over them."""

import math

import numpy as np
import pytest
from support.oracle import (
    ALL_FLOATS,
    ALL_TYPES,
    EXACT,
    compare,
    operand,
    ours,
    torch,
)
from support.reduction_cases import compare_with_double

import pyth

SHAPES = [(), (3, 0), (5, 3), (70001,), (2100, 3), (130, 523), (7, 5, 1100)]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_against_pytorch(shape):
    rng = np.random.default_rng(len(shape))
    for name in ALL_TYPES:
        x = operand(rng, shape, name)
        drift = 1000 if name == "float64" else 4  # of PyTorch's running logarithm
        for dim in range(max(len(shape), 1)):
            for values in (x, x.nan_to_num().contiguous()):
                compare("cummax", values, dim, tolerances=EXACT)
                compare("cummin", values, dim, tolerances=EXACT)
            if name not in ALL_FLOATS:
                compare("nansum", x, dim)
                continue
            # On several threads, PyTorch skips the NaN that opposite infinities add up to.
            for values in (x.nan_to_num(math.nan, top, 1) for top in (1, math.inf)):
                compare_with_double("nansum", values, dim, scale=50)
                compare_with_double("nanmean", values, dim)
            for values in (x, x.nan_to_num(30, -30, -math.inf)):
                compare_with_double("logcumsumexp", values, dim, scale=drift)


@pytest.mark.parametrize("dtype", [pyth.float32, pyth.float64])
def test_results_that_fit_do_not_overflow(dtype):
    big = 2.0 ** (1023 if dtype is pyth.float64 else 127)
    x = pyth.tensor([big, math.nan, big, big, -big, -big], dtype=dtype)
    assert x.nansum().item() == big
    assert (x * math.inf).repeat(20_000).nansum().isnan()
    assert x[:4].repeat(50).nanmean().item() == big
    assert pyth.trapezoid(x[2:4]).item() == big
    scaled = x[2:].view(1, 4).renorm(2, 0, 1e-20)
    assert scaled[0].tolist() == pytest.approx([5e-21, 5e-21, -5e-21, -5e-21], rel=1e-6, abs=0)


def test_logcumsumexp_keeps_small_terms_and_early_ones():
    x = pyth.tensor([-2000.0, -2000, 0, -50], dtype=pyth.float64, requires_grad=True)
    result = x.logcumsumexp(0)
    expected = [-2000, -2000 + math.log(2), 0, math.exp(-50)]
    assert result.tolist() == pytest.approx(expected, rel=1e-15, abs=0)
    result.sum().backward()
    assert x.grad.tolist() == pytest.approx([1.5, 0.5, 2, math.exp(-50)], rel=1e-12, abs=0)


def test_minus_infinity_has_no_gradient_in_logcumsumexp():
    x = pyth.tensor([-math.inf, -math.inf, 1, -math.inf, 1], requires_grad=True)
    x.logcumsumexp(0).backward(pyth.ones(5))
    assert x.grad.tolist() == [0, 0, 2.5, 0, 0.5]


def test_running_extrema_may_write_over_their_input():
    x, indices = pyth.tensor([1, 3, 2, 3]), pyth.empty(4, dtype=pyth.int64)
    pyth.cummax(x, 0, out=(x, indices))
    assert (x.tolist(), indices.tolist()) == ([1, 3, 3, 3], [0, 1, 1, 3])


def test_a_complex_number_is_nan_if_either_part_is():
    z = pyth.tensor([1 + 2j, complex(5, math.nan), 3j])
    assert (z.nansum().item(), z.nanmean().item()) == (1 + 5j, 0.5 + 2.5j)


@pytest.mark.parametrize("method", ["linear", "lower", "higher", "midpoint", "nearest"])
def test_nanquantile(method):
    x = operand(np.random.default_rng(0), (9, 40), "float64").nan_to_num(math.nan, math.nan, 0)
    x[3] = math.nan
    for dim in (None, 0, 1):
        compare(
            "nanquantile", x, torch.tensor([0, 0.3, 1], dtype=x.dtype), dim, interpolation=method
        )


@pytest.mark.parametrize("dim", [0, 1])
def test_trapezoid_of_many_samples(dim):
    y = np.random.default_rng(0).random((3, 5000))
    expected = (y.sum(dim) - (y.take(0, dim) + y.take(-1, dim)) / 2) * 0.3
    assert pyth.trapezoid(pyth.tensor(y), dx=0.3, dim=dim).tolist() == pytest.approx(expected)
    huge = pyth.full((10_001,), 2.0**120)
    assert pyth.trapezoid(huge, dx=2.0**-20).item() == 10_000 * 2.0**100


def test_trapezoids_of_integers_do_not_wrap():
    y, x = (pyth.tensor(values, dtype=pyth.uint8) for values in ([200, 250], [9, 7]))
    assert pyth.trapezoid(y, x).item() == -450


def test_complex_nanmean_keeps_its_parts_apart():
    rows = [[1e308 + 1j, complex(5, math.nan), 1e308 + 2j], [complex(math.inf, 1), math.nan, 3j]]
    means = pyth.tensor(rows, dtype=pyth.complex128).nanmean(1)
    assert means.tolist() == [1e308 + 1.5j, complex(math.inf, 2)]


def test_renorm_takes_axis():
    x = operand(np.random.default_rng(0), (3, 4), "float32", False)
    compare("renorm", x, 2, axis=1, maxnorm=1)
    with pytest.raises(TypeError, match="maxnorm"):
        ours(x).renorm(2, 1)


def test_trapezoid_refuses_an_array_of_steps():
    with pytest.raises(TypeError, match="dx must be a real number"):
        pyth.trapezoid(pyth.ones(3), dx=np.ones(2))
