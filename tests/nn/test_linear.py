"""The linear layers, and each of matmul's microkernels on sums that are exact."""

import numpy as np
import pytest
from support import THREAD_COUNTS
from support.layers import check_layer
from support.oracle import torch

import pyth

pytestmark = pytest.mark.kernels

linear = pyth.nn.functional.linear

# Rows, input features and output features.
SIZES = [(rows, 530, 131) for rows in (1, 2, 3, 4, 5, 11, 13, 32, 33, 65)]
SIZES += [(7, 1101, 1030), (400, 70, 1030), (300, 100, 10), (1024, 37, 70), (40, 3, 9)]


@pytest.mark.parametrize("name", ["float32", "float64"])
@pytest.mark.parametrize(("rows", "inputs", "outputs"), SIZES)
def test_every_layout_is_exact(rows, inputs, outputs, name):
    rng = np.random.default_rng(rows)
    shapes = (rows, inputs), (outputs, inputs), (outputs,), (rows, outputs)
    x, weight, bias, addend = (rng.integers(-3, 4, shape).astype(name) for shape in shapes)
    product = x @ weight.T
    for left in pyth.tensor(x), pyth.tensor(x.T.copy()).t():
        for right in pyth.tensor(weight), pyth.tensor(weight.T.copy()).t():
            assert np.array_equal(linear(left, right), product)
            assert np.array_equal(linear(left, right, pyth.tensor(bias)), product + bias)
            assert np.array_equal(pyth.tensor(addend).addmm_(left, right.t()), product + addend)


@pytest.mark.parametrize(("rows", "inputs", "outputs"), [(13, 1101, 530), (250, 500, 200)])
def test_any_thread_count_gives_the_same_bits(rows, inputs, outputs, set_threads):
    pyth.manual_seed(0)
    x, weight = pyth.randn(rows, inputs), pyth.randn(outputs, inputs)
    found = []
    for count in THREAD_COUNTS:
        set_threads(count)
        found.append(pyth.cat([linear(x, weight), x @ weight.t().contiguous()]))
    assert all(found[0].equal(other) for other in found)


@pytest.mark.parametrize("rows", [2, 32, 70])
def test_the_error_of_a_long_sum_does_not_grow(rows):
    x, weight = pyth.full((rows, 16_000), 0.1), pyth.full((64, 16_000), 0.1)
    for product in linear(x, weight), x @ weight.t().contiguous():
        assert (product.double() / 160 - 1).abs().max() < 2e-6


def test_the_gradient_of_the_weight_is_contiguous():
    weight = pyth.ones(4, 5, requires_grad=True)
    (gradient,) = pyth.autograd.grad(linear(pyth.ones(2, 3, 5), weight).sum(), weight)
    assert gradient.is_contiguous()
    assert gradient.equal(pyth.full((4, 5), 6.0))


@pytest.mark.parametrize("batch", [(), (0,), (3,), (2, 3)])
@pytest.mark.parametrize("bias", [True, False])
def test_the_layers(batch, bias):
    torch.manual_seed(0)
    x, y = torch.randn(*batch, 5), torch.randn(*batch, 3)
    check_layer(lambda nn: nn.Identity(7, unused=bias), x)
    check_layer(lambda nn: nn.Linear(5, 4, bias), x)
    check_layer(lambda nn: nn.Bilinear(5, 3, 2, bias), x, y)
    check_layer(lambda nn: nn.Bilinear(5, 3, 4, bias), x, y)


def test_bad_arguments():
    x, bilinear = pyth.ones(2, 3), pyth.nn.functional.bilinear
    for call, error, message in [
        (lambda: linear(x, x.t()), ValueError, r"got \(2, 3\) and \(3, 2\)"),
        (lambda: linear(x, x[None]), ValueError, r"\(1, 2, 3\)"),
        (lambda: linear(x, x, x[0]), ValueError, r"shape \(3,\)"),
        (lambda: linear(x, x.double()), TypeError, "pyth.float64"),
        (lambda: bilinear(x, x[:1], pyth.ones(4, 3, 3)), ValueError, r"\(1, 3\)"),
        (lambda: bilinear(x, x, pyth.ones(4, 3, 3), x[0]), ValueError, r"bias of shape \(4,\)"),
    ]:
        with pytest.raises(error, match=message):
            call()
