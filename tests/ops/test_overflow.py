"""A result that fits its type neither overflows nor underflows on the way, nor cancels."""

import math
from decimal import Decimal

import numpy as np
import pytest

import pyth

# Powers of two, so that a scaled array is exact and the unscaled one gives the expected values.
SCALES = [
    *(("float32", exponent) for exponent in (-130, -83, -70, 64, 100, 123)),
    *(("float64", exponent) for exponent in (-1030, -600, -530, 565, 1019)),
    ("bfloat16", 100),
    ("bfloat16", -100),
]
TOLERANCES = {"bfloat16": 2e-2, "float32": 1e-5, "float64": 1e-12}
every_scale = pytest.mark.parametrize(("name", "exponent"), SCALES)


def scaled(array, name, exponent):
    return pyth.tensor(np.ldexp(array, exponent)).to(getattr(pyth, name))


def assert_close(found, expected, name, exponent=0, note=""):
    unscaled = np.ldexp(found.detach().double().numpy(), -exponent)
    tolerance = TOLERANCES[name]
    np.testing.assert_allclose(unscaled, expected, tolerance, tolerance, err_msg=str(note))


def small_integers(*shape):
    rng = np.random.default_rng(0)
    return rng.integers(1, 5, shape) * rng.choice([-1.0, 1.0], shape)


@every_scale
@pytest.mark.parametrize("p", [2, 1, 3, 1.5, 40, -1, -2, -2.5])
def test_norms(name, exponent, p):
    array = small_integers(3, 2, 2)
    for dim in (0, 2, (0, 2)):
        expected = (np.abs(array) ** p).sum(dim) ** (1 / p)
        assert_close(scaled(array, name, exponent).norm(p, dim), expected, name, exponent, dim)


@every_scale
@pytest.mark.parametrize(
    "text",
    [
        "a.mean(1)",
        "a.std(0)",
        "a.std()",
        "a.t().std(0, correction=0)",
        "m.linalg.norm(a[:2, :3], 'fro')",
        "m.linalg.vector_norm(a, 3, 0)",
        "a[0, :4].dist(a[1, :4])",
        "m.cdist(a[:, :3], a[:2, 3:6])",
        "m.cdist(a[:, :3], a[:2, 3:6], 3)",
        "m.cdist(a.t(), a.t())",
    ],
)
def test_what_grows_with_its_operand(torch, name, exponent, text):
    array = small_integers(3, 40) + 2
    given = scaled(array, name, exponent).requires_grad_()
    found = eval(text, {"m": pyth, "a": given})
    leaf = torch.tensor(array, requires_grad=True)
    expected = eval(text, {"m": torch, "a": leaf})
    assert_close(found, expected.detach(), name, exponent)
    slopes = pyth.autograd.grad(found, given, pyth.ones_like(found))[0]
    assert_close(slopes, torch.autograd.grad(expected.sum(), leaf)[0], name)


@every_scale
def test_what_does_not_depend_on_scale(name, exponent):
    array = small_integers(3, 40)
    given, units = scaled(array, name, exponent), array / np.linalg.norm(array, axis=1)[:, None]
    assert_close(pyth.cosine_similarity(given, given[:1], eps=0), units @ units[0], name)
    assert_close(given.corrcoef(), np.corrcoef(array), name)


@pytest.mark.parametrize(
    ("name", "exponent"), [("float32", 61), ("float32", -62), ("float64", 509), ("float64", -510)]
)
def test_variances_whose_sums_of_squares_do_not_fit(name, exponent):
    array, weights = small_integers(2, 500), np.arange(500.0)
    given = scaled(array, name, exponent)
    assert_close(given.var(1), array.var(1, ddof=1), name, 2 * exponent)
    assert_close(given.cov(), np.cov(array), name, 2 * exponent)
    found = given.cov(aweights=scaled(weights, name, exponent * 3 // 2))
    assert_close(found, np.cov(array, aweights=weights), name, 2 * exponent)


def test_the_cases_that_were_reported():
    assert pyth.tensor([3e19, 4e19]).norm().item() == pytest.approx(5e19)
    assert pyth.tensor([3e-25, 4e-25]).norm().item() == pytest.approx(5e-25, rel=1e-6, abs=0)
    assert pyth.full((2,), 2e38).mean().item() == np.float32(2e38)
    point = pyth.tensor([3e170, 4e170], dtype=pyth.float64, requires_grad=True)
    assert pyth.autograd.grad(point.norm(), point)[0].tolist() == pytest.approx([0.6, 0.8])


@pytest.mark.parametrize("name", ["float32", "float64"])
def test_sums_and_products_that_come_back_into_range(name):
    huge = 2.0 ** (np.finfo(name).maxexp - 1)

    def reduce_all(function, values):
        return function(pyth.tensor(np.array(values, name))).item()

    assert reduce_all(pyth.sum, [huge] * 100 + [-huge] * 99) == huge
    assert reduce_all(pyth.sum, [huge] * 100 + [-math.inf]) == -math.inf
    assert reduce_all(pyth.sum, [huge] * 100) == math.inf
    assert reduce_all(pyth.prod, [huge] * 200 + [1 / huge] * 200 + [3]) == 3
    assert reduce_all(pyth.prod, [1 / huge] * 200 + [huge] * 200 + [-3]) == -3
    assert reduce_all(pyth.prod, [huge] * 200 + [0]) == 0
    assert math.isnan(reduce_all(pyth.prod, [math.inf, 0]))


@pytest.mark.kernels
@pytest.mark.parametrize("shape", [(3, 70_001), (1500, 9), (70, 300)])
@pytest.mark.parametrize("order", "CF")
def test_one_extreme_row_among_ordinary_ones(shape, order, set_threads):
    array = np.random.default_rng(0).random(shape).astype("float32", order)
    array[1] *= 1e25
    array[2] *= 1e-30
    array[3::4], array[4::8, 0], array[8::8, 0] = 0, math.inf, math.nan
    expected = np.sqrt((array.astype(float) ** 2).sum(1))
    found = []
    for threads in (1, 3):
        set_threads(threads)
        out = pyth.empty(len(array), 2)[:, 0]
        found.append(pyth.norm(pyth.from_numpy(array), 2, 1, out=out).numpy())
    np.testing.assert_allclose(found[0], expected, 3e-7)
    np.testing.assert_array_equal(*found)


@pytest.mark.kernels
@pytest.mark.parametrize("name", ["float32", "float64"])
def test_pointwise_results_near_the_largest_number(name):
    huge = 2.0 ** (np.finfo(name).maxexp - 1)
    end, weights = pyth.tensor(np.full(5, huge, name)), np.linspace(0, 1, 5, dtype=name)
    found = (-end).lerp(end, pyth.tensor(weights))
    assert found.tolist() == ((2 * weights - 1) * huge).tolist()
    assert end.round(decimals=2).tolist() == [huge] * 5


@pytest.mark.parametrize(
    ("text", "points", "slope"),
    [
        ("x.asinh()", [1e25, -1e25, 0], lambda x: 1 / (x * x + 1).sqrt()),
        ("x.acosh()", [1e25, 1 + 2**-12], lambda x: 1 / (x * x - 1).sqrt()),
        ("x.acos()", [1 - 2**-13 - 2**-24], lambda x: -1 / (1 - x * x).sqrt()),
        ("x.atanh()", [1 - 2**-13 - 2**-24], lambda x: 1 / (1 - x * x)),
        ("x.atan2(x.detach() * 2)", [1e25, 1e-30], lambda x: 2 / (5 * x)),
        ("x.prod()", [2.0**100, 2.0**100, 2.0**-80], lambda x: 2**120 / x),
        ("x.var()", [1e7, 1e7 + 1], lambda x: 2 * x - 20_000_001),
        ("x.logsumexp(0)", [1e9, 1e9], lambda x: 0.5),
    ],
)
def test_slopes(text, points, slope):
    x = pyth.tensor(points, requires_grad=True)
    eval(text, {"x": x}).sum().backward()
    expected = pyth.tensor(
        [float(slope(Decimal(point))) for point in x.tolist()], dtype=pyth.float64
    )
    np.testing.assert_allclose(x.grad.numpy(), expected.float().numpy(), 1e-6)


@pytest.mark.parametrize("name", ["float16", "float32", "float64"])
def test_cosines_of_parallel_vectors(name):
    points = pyth.tensor(np.random.default_rng(0).normal(size=(500, 3)).astype(name))
    points[0] = pyth.tensor([1, 1, 4])
    assert set(pyth.cosine_similarity(points, points).tolist()) == {1}
    assert set(pyth.cosine_similarity(points, -points).tolist()) == {-1}
    assert pyth.cosine_similarity(points, points * 3).max() == 1


@pytest.mark.parametrize("name", ["float32", "float64"])
def test_distances_of_points_that_are_close(name):
    line = pyth.tensor([[48 + i / 1024, 11.0] for i in range(30)], dtype=getattr(pyth, name))
    assert_close(pyth.cdist(line, line)[0] * 1024, np.arange(30), name)

    rng = np.random.default_rng(0)
    clusters = rng.normal(size=(2, 7, 1, 5)) * 100
    spreads = np.finfo(name).eps * 10.0 ** rng.integers(2, 8, (2, 7, 60, 1))
    array = (clusters + rng.normal(size=(2, 7, 60, 5)) * spreads).reshape(2, -1, 5).astype(name)
    gaps = array[:, :, None].astype(float) - array[:, None]
    expected = np.linalg.norm(gaps, axis=-1)
    points = pyth.tensor(array, requires_grad=True)
    found = pyth.cdist(points, points.detach())
    np.testing.assert_allclose(found.detach().numpy(), expected, TOLERANCES[name])
    found.sum().backward()
    slopes = (gaps / np.where(expected == 0, 1, expected)[..., None]).sum(2)
    np.testing.assert_allclose(points.grad.numpy(), slopes, 0, 100 * TOLERANCES[name])


def test_distances_may_be_overwritten_before_their_gradient_is_found():
    points = pyth.tensor([[0.0, 0.0], [3.0, 4.0]], requires_grad=True)
    distances = pyth.cdist(points, points)
    distances.diagonal().fill_(math.inf)
    distances[0].min().backward()
    assert_close(points.grad, [[-0.6, -0.8], [0.6, 0.8]], "float32")


def test_covariance_does_not_cancel():
    assert pyth.tensor([1e7, 1e7 + 1]).cov().item() == 0.5
    assert pyth.tensor([10**12, 10**12 + 1]).cov().item() == 0.5


@pytest.mark.parametrize("name", ["float16", "float32", "float64"])
def test_a_norm_that_does_not_fit_has_a_gradient_that_does(name):
    x = pyth.tensor(np.array([0.75, 1], name) * np.finfo(name).max, requires_grad=True)
    assert pyth.autograd.grad(x.norm(), x)[0].tolist() == pytest.approx([0.6, 0.8], 1e-3)


def test_einsum_of_float16_whose_partial_results_do_not_fit():
    large, small = pyth.full((8,), 2.0**14).half(), pyth.tensor([2.0**-14]).half()
    assert pyth.einsum("i,j->j", large, small).item() == 8
    assert pyth.einsum("i,i,j", large, large, small * 2**-3).item() == 2**14


@pytest.mark.parametrize("dtype", [pyth.float32, pyth.bfloat16])
@pytest.mark.parametrize("multiply", [pyth.dot, pyth.matmul])
@pytest.mark.parametrize("spread", [1, 5000])
@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ([2.0**127, 2.0**127, -(2.0**127)], [1, 1, 1], 2.0**127),
        ([2.0**65, 2.0**65, 3], [2.0**65, -(2.0**65), 2], 6),
        ([2.0**127, 2.0**127, 1], [1, 1, 1], math.inf),
        ([-math.inf, 1, 1], [1, 1, 1], -math.inf),
    ],
)
def test_inner_products(left, right, expected, spread, multiply, dtype):
    pair = pyth.zeros(3 * spread, 2, dtype=dtype)
    pair[::spread] = pyth.tensor([left, right]).t()
    assert multiply(pair[:, 0], pair[:, 1].contiguous()).item() == expected
