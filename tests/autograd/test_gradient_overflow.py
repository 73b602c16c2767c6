"""Gradients that fit their type are right, though a step of the plain formula would not fit."""

import math
from fractions import Fraction

import numpy as np
import pytest

import pyth


def slopes(function, values, dtype=pyth.float32):
    x = pyth.tensor(values, dtype=dtype, requires_grad=True)
    function(x).sum().backward()
    return x.grad.tolist()


def close(values):
    return pytest.approx(values, rel=1e-5, abs=0)


def of_running_products(values, weights):
    """In exact arithmetic."""
    values = [Fraction(value) for value in values]
    return [
        float(
            sum(
                weights[j] * math.prod(values[:i] + values[i + 1 : j + 1])
                for j in range(i, len(values))
            )
        )
        for i in range(len(values))
    ]


@pytest.mark.parametrize(
    ("dtype", "values", "weights"),
    [
        (pyth.float32, [1e30, 1e30, 1], [1, 0, 0]),
        (pyth.float32, [1e30] * 20, [1] + [0] * 19),
        (pyth.float32, [1e-25, 1e-25, 1e25, 1e25], [0, 0, 0, 1]),
        (pyth.float32, [1e-21, 1e-21, 1], [0, 1, 0]),
        (pyth.float32, [1e-30, 0, 1e30, 1e30, 0, 3], [1, 1, -2, 1, 1, 1]),
        (pyth.float64, [1e-200, 1e-200, -1e200, 1e200], [0, 0, 0, 1]),
        (pyth.float64, [1e300, 1e300, 1e-300], [1, 1, 0]),
    ],
)
def test_cumprod(dtype, values, weights):
    found = slopes(lambda x: x.cumprod(0) * pyth.tensor(weights), values, dtype)
    assert found == close(of_running_products(values, weights))


def test_second_derivatives_of_a_scaled_cumprod(torch):
    def curvature(m, dtype):
        x = m.tensor([[1e-20, 2], [0, 3], [1e10, -4], [5, 0]], dtype=dtype, requires_grad=True)
        (slope,) = m.autograd.grad(x.cumprod(0).sum(), x, create_graph=True)
        return m.autograd.grad(slope.sum(), x)[0].flatten().tolist()

    assert curvature(pyth, pyth.float32) == close(curvature(torch, torch.float64))


@pytest.mark.parametrize("values", [[1e-25, 1e-25, 1e20], [1e30, 0, 1e30, -1e-30], [0, 0, 1e30]])
def test_prod(values):
    exact = of_running_products(values, [0] * (len(values) - 1) + [1])
    assert slopes(pyth.prod, values) == close(np.float32(exact).tolist())


@pytest.mark.parametrize(("p", "expected"), [(0.5, [1e23, 1, 0]), (1.5, [1e-23, 1, 0])])
def test_a_norm_of_far_apart_elements(p, expected):
    assert slopes(lambda x: x.norm(p), [1e-23, 1e23, 0]) == close(expected)


@pytest.mark.parametrize("function", [pyth.expm1, lambda x: x.clone().expm1_()])
def test_expm1_near_its_floor(function):
    assert slopes(function, [-20, -15]) == close([math.exp(-20), math.exp(-15)])


@pytest.mark.parametrize("text", ["x / y", "y / x", "x**y", "y**x", "x**3", "2**x", "3 / x"])
@pytest.mark.parametrize("other", [(), (301,), (5, 1, 1), (5, 70, 301)])
def test_large_16_bit_operands(torch, text, other):
    rng = np.random.default_rng(0)
    arrays = [np.array(rng.random(shape) + 1.5, np.float16) for shape in ((5, 70, 301), other)]

    def gradients(m, dtype):
        x, y = (m.tensor(array).to(dtype).requires_grad_() for array in arrays)
        (eval(text) / 64).sum().backward()
        return [t.grad.numpy() for t in (x, y) if t.grad is not None]

    pairs = zip(gradients(pyth, pyth.float16), gradients(torch, torch.float64), strict=True)
    for ours, theirs in pairs:
        np.testing.assert_allclose(ours, theirs, rtol=2e-3)
