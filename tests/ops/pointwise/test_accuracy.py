"""The elementary functions, against wider arithmetic, on a sample of every range."""

import math

import numpy as np
import pytest

import pyth

pytestmark = [pytest.mark.kernels, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

WIDER = {"float32": np.float64, "float64": np.longdouble}
IN_NUMPY = ["sqrt", "exp", "expm1", "log", "log1p", "log2", "log10", "sin", "cos", "tan", "asin"]
IN_NUMPY += ["acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"]
REFERENCES = {name: getattr(np, name.replace("a", "arc", name[0] == "a")) for name in IN_NUMPY}
REFERENCES["rsqrt"] = lambda x: 1 / np.sqrt(x)
REFERENCES["sigmoid"] = lambda x: 1 / (1 + np.exp(-x))


def spread(dtype, count=20_000):
    """Every exponent, the ranges that matter most, and the edges."""
    rng, limits = np.random.default_rng(0), np.finfo(dtype)
    parts = [np.frombuffer(rng.bytes(count * limits.bits // 8), dtype)]
    parts += [rng.uniform(-width, width, count) for width in (1, 10, 1.2 * math.log(limits.max))]
    parts += [1 + rng.uniform(-1, 1, count) * 10 ** rng.uniform(-16, 0, count)]
    parts += [rng.integers(1, 200_000, count) * (math.pi / 2)]
    # Formulas hand over at round numbers.
    seams = np.append(np.arange(1, 2048) / 16, 2.0 ** np.arange(-64, 64)).astype(dtype)
    seams = np.append(seams, -seams)
    parts += [seams, np.nextafter(seams, 0), np.nextafter(seams, 2 * seams)]
    edges = [0, 0.5, 1, 2, limits.smallest_subnormal, limits.tiny, limits.max, np.inf, np.nan]
    return np.concatenate([*parts, edges, np.negative(edges)]).astype(dtype)


def assert_within(units, actual, exact):
    limits, rounded = np.finfo(actual.dtype), exact.astype(actual.dtype)
    finite = np.isfinite(rounded)
    assert np.array_equal(actual[~finite], rounded[~finite], equal_nan=True)
    actual, exact = actual[finite], exact[finite]
    assert np.array_equal(np.signbit(actual), np.signbit(exact))
    exponent = np.where(exact == 0, limits.minexp, np.frexp(exact)[1] - 1)
    unit = np.ldexp(exact.dtype.type(1), np.maximum(exponent, limits.minexp) - limits.nmant)
    assert (np.abs(actual - exact) / unit).max() <= units


def computed(name, *arrays):
    return getattr(pyth, name)(*map(pyth.from_numpy, arrays)).numpy()


@pytest.mark.parametrize("dtype", WIDER)
@pytest.mark.parametrize("name", REFERENCES)
def test_function_is_within_3_units(name, dtype):
    x = spread(dtype)
    assert_within(3, computed(name, x), REFERENCES[name](x.astype(WIDER[dtype])))


@pytest.mark.parametrize("name", ["erf", "lgamma"])
def test_special_function_is_accurate(torch, name):
    x = spread("float32")
    exact = getattr(torch, name)(torch.from_numpy(x).double()).numpy()
    assert_within(3, computed(name, x), exact)
    wide = computed(name, x.astype(float))
    np.testing.assert_allclose(wide[x > 0], exact[x > 0], rtol=2e-15)
    np.testing.assert_allclose(wide, exact, rtol=2e-15, atol=1e-17)  # lgamma has roots below 0


@pytest.mark.parametrize("dtype", WIDER)
def test_functions_of_two_are_within_3_units(dtype):
    rng, x = np.random.default_rng(1), spread(dtype)
    wide, other = x.astype(WIDER[dtype]), rng.permutation(x)
    assert_within(3, computed("atan2", x, other), np.arctan2(wide, other))
    assert_within(0, computed("fmod", x, other), np.fmod(wide, other))
    full_range = rng.uniform(-1.2, 1.1, len(x)) * np.finfo(dtype).maxexp / np.log2(np.abs(x))
    for y in (other, full_range.astype(dtype), np.rint(full_range).astype(dtype)):
        quiet = ~np.isnan(x + y)  # a signalling NaN does not survive widening
        assert_within(1, computed("pow", x, y)[quiet], np.power(wide, y)[quiet])


@pytest.mark.parametrize("dtype", WIDER)
def test_exact_results_come_out_exact(dtype):
    limit = 2 ** (np.finfo(dtype).nmant + 1)
    powers = [(b, e, b**e) for b in range(-99, 999) for e in range(54) if abs(b**e) < limit]
    base, exponent, power = np.array(powers, dtype).T.copy()
    assert np.array_equal(computed("pow", base, exponent), power)
    whole = np.arange(-37, 39)
    assert np.array_equal(computed("log10", np.array([f"1e{n}" for n in whole], dtype)), whole)
    assert np.array_equal(computed("log2", np.exp2(whole).astype(dtype)), whole)
    for name, x, y in [("exp", 0, 1), ("cos", 0, 1), ("sin", math.pi / 2, 1), ("lgamma", 2, 0)]:
        assert computed(name, np.array([x], dtype)) == y


@pytest.mark.parametrize("name", REFERENCES)
def test_a_result_does_not_depend_on_its_neighbours(name):
    x = spread("float32", 500)
    alone = [computed(name, x[i : i + 1])[0] for i in range(0, len(x), 7)]
    assert np.array_equal(computed(name, x)[::7], alone, equal_nan=True)
