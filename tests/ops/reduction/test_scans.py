"""Scans and softmax agree with PyTorch over types, shapes and layouts."""

import math

import pytest
from support.oracle import ALL_FLOATS, ALL_TYPES, assert_matches, compare, ours, torch
from support.reduction_cases import cases, compare_with_double, for_all_shapes

import pyth

pytestmark = pytest.mark.kernels


@pytest.mark.parametrize("name", ALL_TYPES)
@for_all_shapes(19)
def test_running_totals(name, shape, seed):
    for tensor, (dim, *_), _ in cases(shape, seed, name):
        if name in ALL_FLOATS:
            compare_with_double("cumsum", tensor, dim)
            compare_with_double("cumprod", tensor.div_(512).add_(1), dim)
        else:
            compare("cumsum", tensor, dim)
            compare("cumprod", tensor, dim)


@pytest.mark.parametrize("name", [name for name in ALL_TYPES if name != "bool"])
@for_all_shapes(6)
def test_running_totals_in_place(name, shape, seed):
    for tensor, (dim, *_), _ in cases(shape, seed, name):
        for function in ("cumsum", "cumprod"):
            own = ours(tensor)
            expected = getattr(own, function)(dim, dtype=own.dtype)
            assert getattr(own, f"{function}_")(dim) is own
            assert own.stride() == tensor.stride()
            assert_matches(own, torch.from_dlpack(expected), rtol=0, atol=0)


@pytest.mark.parametrize("name", ALL_FLOATS)
@pytest.mark.parametrize("function", ["softmax", "log_softmax"])
@for_all_shapes(19)
def test_softmax(function, name, shape, seed):
    for tensor, (dim, *_), _ in cases(shape, seed, name):
        compare_with_double(function, tensor, dim, scale=1e-3 if function == "softmax" else 1)


def test_softmax_neither_overflows_nor_lets_masked_elements_through():
    scores = pyth.tensor([1000.0, 1000.0, -math.inf, -1000.0])
    assert scores.softmax(0).tolist() == [0.5, 0.5, 0, 0]
    half = math.log(0.5)
    assert scores.log_softmax(0).tolist() == pytest.approx([half, half, -math.inf, half - 2000])


def test_softmax_converts_to_dtype_and_may_write_over_its_input():
    compare("softmax", torch.arange(12).view(3, 4), 1, torch.float64)
    tensor = torch.linspace(-3, 3, 6000).view(3, 2000)
    for dim in (0, 1):
        own = ours(tensor)
        assert_matches(pyth.softmax(own, dim, out=own), tensor.softmax(dim))


def test_a_running_total_reads_its_input_before_writing_an_overlapping_output():
    memory = pyth.ones(6)
    pyth.cumsum(memory[:5], 0, out=memory[1:])
    assert memory.tolist() == [1, 1, 2, 3, 4, 5]


def test_a_long_running_sum_of_floats_does_not_stall():
    count = 3_000_000
    assert pyth.full((count,), 0.1).cumsum(0)[-1].item() == pytest.approx(count / 10, rel=1e-6)
