"""The special functions against mpmath, over their whole domains, and at their poles and limits."""

import functools
import math

import mpmath as mp
import numpy as np
import pytest

import pyth
from pyth import special

pytestmark = [pytest.mark.kernels, pytest.mark.filterwarnings("ignore::RuntimeWarning")]
inf, nan = math.inf, math.nan


def erfcx(x):
    return mp.exp(x * x) * mp.erfc(x) if x < 1e9 else (1 - 1 / (2 * x * x)) / x / mp.sqrt(mp.pi)


def log_ndtr(x):
    if x > 0:
        return mp.log1p(-mp.ncdf(-min(x, 99)))
    return mp.log(erfcx(-x / mp.sqrt(2)) / 2) - x * x / 2


def ndtri(p):
    if p >= 0.01:
        return mp.sqrt(2) * mp.erfinv(2 * p - 1)
    return mp.findroot(lambda x: log_ndtr(x) - mp.log(p), -mp.sqrt(-2 * mp.log(p)))


def zeta(s, q):
    """mpmath's error is absolute, so it needs as many more digits as the result has zeros."""
    with mp.extradps(max(int(s * mp.log10(abs(q))), 0)):
        return mp.zeta(s, q)


def clipped(x, limit=800):
    return max(min(x, limit), -limit)


def anywhere(rng, count, limits, width):
    """Every exponent, and the ranges where formulas change."""
    sizes = 2 ** rng.uniform(limits.minexp - limits.nmant, limits.maxexp - 1, count)
    sizes = np.append(sizes, 2 ** rng.uniform(-30, 12, count))
    parts = [rng.uniform(-each, each, count) for each in (1, 3, 10, width)]
    return np.concatenate([sizes * rng.choice([-1, 1], 2 * count), *parts])


def real(width):
    return lambda *how: [anywhere(*how, width)]


def positive(*how):
    return [abs(anywhere(*how, 100))]


def probability(rng, count, limits):
    near = 2 ** rng.uniform(-limits.nmant, -1, count)
    tiny = 2 ** rng.uniform(limits.minexp - limits.nmant, -1, count)
    return [np.concatenate([rng.random(2 * count), near, 1 - near, 0.5 + near / 2, tiny])]


def signed_fraction(rng, count, limits):
    return [probability(rng, count, limits)[0] * rng.choice([-1, 1], 6 * count)]


def pairs(rng, count, limits):
    x = anywhere(rng, count, limits, 100)
    return [x, np.where(rng.random(len(x)) < 0.5, rng.permutation(x), x * rng.random(len(x)))]


def positive_pairs(*how):
    return [abs(values) for values in pairs(*how)]


def shapes_and_points(rng, count, limits):
    a = 10 ** np.append(rng.uniform(-12, 4, count), rng.uniform(-1.5, 2.5, 2 * count))
    near = abs(a + rng.normal(size=len(a)) * (3 * np.sqrt(a) + 1))
    return [a, np.where(rng.random(len(a)) < 0.6, near, (a + 1) * 10 ** rng.uniform(-2, 1, len(a)))]


def powers_and_offsets(rng, count, limits):
    return [1 + 10 ** rng.uniform(-5, 1.7, count), 10 ** rng.uniform(-2, 3, count)]


def moderate(rng, count, limits):
    return [10 ** rng.uniform(-3, 4, count)]


# The name, the exact function, where it is sampled, and the units in the last place allowed.
FUNCTIONS = {
    "exp2": (lambda x: 2 ** clipped(x, 2000), real(1100), 2),
    "sinc": (lambda x: mp.sinpi(x) / (mp.pi * x), real(100), 4),
    "logit": (lambda p: mp.log(p / (1 - p)), probability, 3),
    "entr": (lambda x: -x * mp.log(x), positive, 3),
    "xlogy": (lambda x, y: x * mp.log(y), positive_pairs, 3),
    "xlog1py": (lambda x, y: x * mp.log1p(y), positive_pairs, 3),
    "hypot": (mp.hypot, pairs, 1.5),
    "erfc": (lambda x: mp.erfc(clipped(x)), real(28), 4),
    "erfcx": (lambda x: erfcx(max(x, -99)), real(28), 4),
    "erfinv": (mp.erfinv, signed_fraction, 4),
    "ndtr": (lambda x: mp.ncdf(clipped(x)), real(39), 5),
    "log_ndtr": (log_ndtr, real(39), 5),
    "ndtri": (ndtri, probability, 5),
    "digamma": (mp.digamma, positive, 4),
    "polygamma 1": (lambda x: mp.psi(1, x), lambda *how: [abs(real(99)(*how)[0][how[1] :])], 4),
    "polygamma 2": (lambda x: -2 * zeta(3, x), moderate, 4),
    "polygamma 9": (lambda x: mp.factorial(9) * zeta(10, x), moderate, 4),
    "zeta": (zeta, powers_and_offsets, 4),
    "i0": (lambda x: mp.besseli(0, clipped(x)), real(715), 5),
    "i1": (lambda x: mp.besseli(1, clipped(x)), real(715), 5),
    "i0e": (lambda x: mp.besseli(0, x) * mp.exp(-abs(x)), real(50), 6),
    "i1e": (lambda x: mp.besseli(1, abs(x)) * mp.exp(-abs(x)) * mp.sign(x), real(50), 6),
    "gammainc": (lambda a, x: mp.gammainc(a, 0, x, regularized=True), shapes_and_points, 5),
    "gammaincc": (lambda a, x: mp.gammainc(a, x, regularized=True), shapes_and_points, 5),
}


def computed(name, *arrays):
    name, *orders = name.split()
    function = getattr(special, name, None) or getattr(pyth, name)
    return function(*map(int, orders), *map(pyth.from_numpy, arrays)).numpy()


def error_of(actual, exact, limits):
    if abs(exact) > float(limits.max):
        return 0 if actual == math.copysign(inf, mp.sign(exact)) else inf
    exponent = max(mp.frexp(exact)[1] - 1, limits.minexp) if exact else limits.minexp
    error = abs(mp.mpf(float(actual)) - exact) / mp.ldexp(1, exponent - limits.nmant)
    return inf if mp.isnan(error) else float(error)


def largest_error(name, dtype, count):
    """In units in the last place, with the inputs that give it."""
    exact, sample, _ = FUNCTIONS[name]
    limits = np.finfo(dtype)
    inputs = [values.astype(dtype) for values in sample(np.random.default_rng(0), count, limits)]
    with mp.workdps(36):
        return max(
            (error_of(actual, exact(*(mp.mpf(float(x)) for x in point)), limits), point)
            for actual, *point in zip(computed(name, *inputs), *inputs, strict=True)
        )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_is_within_a_few_units(name, dtype):
    error, point = largest_error(name, dtype, 12)
    assert error <= FUNCTIONS[name][2], point


LIMITS = {
    "exp2": {-inf: 0, inf: inf, 0: 1, -126: 2.0**-126, -149: 2.0**-149, 127: 2.0**127},
    "sinc": {0: 1, 1: 0, -3: 0, 1e30: 0, inf: nan},
    "logit": {0: -inf, 1: inf, 0.5: 0, -1e-44: nan, 2: nan, inf: nan, -inf: nan},
    "entr": {0: 0, -1: -inf, inf: -inf, -inf: -inf},
    "erfc": {0: 1, inf: 0, -inf: 2, -30: 2},
    "erfcx": {0: 1, inf: 0, -inf: inf},
    "erfinv": {0: 0, 1: inf, -1: -inf, 2: nan, -inf: nan},
    "ndtr": {0: 0.5, inf: 1, -inf: 0},
    "log_ndtr": {inf: -0.0, -inf: -inf},
    "ndtri": {0: -inf, 0.5: 0, 1: inf, -1: nan, 2: nan, inf: nan},
    "digamma": {0: -inf, inf: inf, -inf: nan, -1: nan, -1e30: nan},
    "polygamma 1": {0: inf, inf: 0, -inf: nan, -2: inf},
    "polygamma 2": {0: -inf, inf: -0.0, -2: -inf},
    "i0": {0: 1, inf: inf, -inf: inf},
    "i1": {0: 0, inf: inf, -inf: -inf},
    "i0e": {0: 1, inf: 0},
    "i1e": {0: 0, -inf: -0.0},
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", LIMITS)
def test_poles_limits_and_nan(name, dtype):
    x, expected = np.array([*LIMITS[name].items(), (nan, nan)], dtype).T.copy()
    assert list(map(str, computed(name, x))) == list(map(str, expected))


@pytest.mark.parametrize("order", range(5))
def test_polygamma_of_negative_numbers(order):
    x = np.array([-1e-9, -0.25, -0.5, -1.75, -2.999, -40.3])
    with mp.workdps(30):
        expected = [float(mp.psi(order, value)) for value in x]
    np.testing.assert_allclose(computed(f"polygamma {order}", x), expected, rtol=3e-15, atol=1e-15)


def test_extreme_orders_and_shapes():
    wide = functools.partial(pyth.tensor, dtype=pyth.float64)
    for order, x in [(100, 1e4), (200, 90.0)]:
        expected = float(-mp.factorial(order) * zeta(order + 1, x))
        assert pyth.polygamma(order, wide(x)).item() == pytest.approx(expected, rel=1e-14, abs=0)
    reflected = float(-mp.factorial(200) * zeta(201, 90.5))
    assert pyth.polygamma(200, wide(-89.5)).item() == pytest.approx(reflected, rel=1e-14, abs=0)
    assert pyth.polygamma(5001, wide([1.4, 3000.0])).tolist() == [inf, 0]
    assert special.zeta(2, wide(1e200)).item() == pytest.approx(1e-200, rel=1e-15, abs=0)
    assert special.zeta(2, wide(-1e12 - 0.5)).item() == pytest.approx(math.pi**2)
    # The gamma distribution tends to the normal one.
    assert pyth.igamma(wide(1e24), 1e24 + 1e12).item() == pytest.approx(float(mp.ncdf(1)), 1e-3)


def test_functions_of_two_at_their_edges(torch):
    edges = torch.tensor([0.0, 1.0, 2.0, -1.0, inf, nan], dtype=torch.float64)
    a, b = torch.cartesian_prod(edges, edges).T.contiguous()
    for name in ("xlogy", "xlog1py", "hypot", "logaddexp2", "gammainc", "gammaincc", "fmax"):
        expected = (getattr(torch.special, name, None) or getattr(torch, name))(a, b).numpy()
        actual = computed(name, a.numpy(), b.numpy())
        known = ~(a + b).isnan().numpy() | ("gamma" not in name)  # where PyTorch loses a NaN
        np.testing.assert_allclose(actual[known], expected[known], 1e-14, 1e-16, err_msg=name)


@pytest.mark.parametrize(
    ("name", "exact", "points"),
    [
        ("sinc", mp.sincpi, [1e-9, 0.01, 0.249, 0.251, 3.5]),
        ("erfcx", erfcx, [-3, 0, 7.9, 8.1, 1e6]),
        ("log_ndtr", log_ndtr, [-1e6, -40, 0.5, 8]),
    ],
)
def test_gradients_do_not_cancel(name, exact, points):
    x = pyth.tensor(points, dtype=pyth.float64, requires_grad=True)
    getattr(special, name)(x).sum().backward()
    with mp.workdps(50):
        expected = [float(mp.diff(exact, point)) for point in points]
    np.testing.assert_allclose(x.grad.numpy(), expected, rtol=1e-13)


@pytest.mark.parametrize("function", [pyth.xlogy, special.xlog1py, pyth.atan2, pyth.pow])
def test_a_scalar_that_overflows_the_dtype_has_the_gradient_of_infinity(function):
    x = pyth.tensor([1.5], requires_grad=True)
    for order in slice(None), slice(None, None, -1):
        found, expected = (
            pyth.autograd.grad(function(*(x, number)[order]), x)[0] for number in (1e300, inf)
        )
        np.testing.assert_array_equal(found.numpy(), expected.numpy())
