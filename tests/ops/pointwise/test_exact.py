"""Operations with exact results, against NumPy and Python: unsigned integers, and floats' bits."""

import itertools
import math
import operator

import numpy as np
import pytest

import pyth

pytestmark = [pytest.mark.kernels, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

UNSIGNED = ["uint16", "uint32", "uint64"]
SAME_NAMES = """
    add subtract multiply maximum minimum fmax fmin bitwise_and bitwise_xor less greater_equal
    not_equal logical_and gcd lcm floor_divide remainder fmod
"""
NUMPY_NAMES = {name: name for name in SAME_NAMES.split()}
NUMPY_NAMES |= {
    "pow": "power",
    "bitwise_left_shift": "left_shift",
    "bitwise_right_shift": "right_shift",
}


def integers(dtype):
    limits, rng = np.iinfo(dtype), np.random.default_rng(0)
    edges = [limits.min, limits.max, limits.max - 1, limits.max // 2, limits.max // 2 + 1]
    edges += [0, 1, 2, 3, 7, limits.bits - 1, limits.bits, max(limits.min, -1)]
    spread = rng.integers(limits.min, limits.max, 50, dtype)
    return np.append(np.array(edges, dtype), spread >> rng.integers(0, limits.bits, 50, dtype))


def computed(name, *operands):
    operands = [pyth.from_numpy(x) if isinstance(x, np.ndarray) else x for x in operands]
    return getattr(pyth, name)(*operands).numpy()


@pytest.mark.parametrize("dtype", UNSIGNED)
def test_unsigned_operations_are_numpys(dtype):
    a = integers(dtype)
    for name, peer in NUMPY_NAMES.items():
        b = a[a != 0] if name in ("floor_divide", "remainder", "fmod") else a
        expected = getattr(np, peer)(a[:, None], b)
        np.testing.assert_array_equal(computed(name, a[:, None], b), expected, name, strict=True)
        for column, number in enumerate(b[:12].tolist()):
            np.testing.assert_array_equal(computed(name, a, number), expected[:, column], name)
    for name in ("abs", "sign", "negative", "square", "signbit", "logical_not", "isnan"):
        np.testing.assert_array_equal(computed(name, a), getattr(np, name)(a), name, strict=True)
    most = int(a.max()) - 1
    assert computed("clamp", a, 2, most).tolist() == [min(max(x, 2), most) for x in a.tolist()]
    np.testing.assert_allclose(computed("div", a, most), a / float(most), rtol=1e-6)


@pytest.mark.parametrize("signed", ["int8", "int64"])
@pytest.mark.parametrize("name", ["eq", "ne", "lt", "le", "gt", "ge"])
def test_uint64_compares_exactly_with_signed_integers(name, signed):
    for a, b in itertools.permutations([integers("uint64"), integers(signed)]):
        expected = [[getattr(operator, name)(x, y) for x in a.tolist()] for y in b.tolist()]
        assert computed(name, a, b[:, None]).tolist() == expected
        for row in range(13):
            assert computed(name, a, b[row, ...]).tolist() == expected[row]


@pytest.mark.parametrize("dtype", ["int8", "int64"])
def test_divisors_and_multiples_of_signed_integers(dtype):
    a = integers(dtype)
    np.testing.assert_array_equal(computed("gcd", a[:, None], a), np.gcd(a[:, None], a))
    a %= 21
    a -= 10
    np.testing.assert_array_equal(computed("lcm", a[:, None], a), np.lcm(a[:, None], a))


def floats(dtype):
    limits = np.finfo(dtype)
    edges = np.array([0, 1, limits.smallest_subnormal, limits.tiny, limits.max, math.inf], dtype)
    spread = np.frombuffer(np.random.default_rng(0).bytes(200 * limits.bits // 8), dtype)
    return np.concatenate([edges, -edges, np.array([math.nan], dtype), spread[spread == spread]])


def assert_same_bits(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)
    assert (np.signbit(actual) == np.signbit(expected))[expected == expected].all()


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_floats_come_apart_as_in_numpy(dtype):
    a = floats(dtype)
    assert_same_bits(computed("copysign", a[:, None], a), np.copysign(a[:, None], a))
    for name in ("nextafter", "fmax", "fmin"):
        expected = getattr(np, name)(a[:, None], a)
        np.testing.assert_array_equal(computed(name, a[:, None], a), expected, strict=True)
    for name in ("signbit", "isposinf", "isneginf", "nan_to_num"):
        assert_same_bits(computed(name, a), getattr(np, name)(a))
    for actual, expected in zip(pyth.from_numpy(a).frexp(), np.frexp(a), strict=True):
        assert_same_bits(actual.numpy(), expected)
    powers = np.append(np.arange(-2200, 2200), [2**31 - 1, -(2**31)]).astype(np.int32)
    assert_same_bits(computed("ldexp", a[:, None], powers), np.ldexp(a[:, None], powers))


@pytest.mark.parametrize("edge_order", [1, 2])
def test_gradient_is_numpys(edge_order):
    rng = np.random.default_rng(0)
    values, points = rng.integers(0, 256, (5, 7), np.uint8), np.cumsum(rng.random(7))
    expected = np.gradient(values, 0.5, points, edge_order=edge_order)
    spacing = [0.5, pyth.from_numpy(points)]
    actual = pyth.gradient(pyth.from_numpy(values), spacing=spacing, edge_order=edge_order)
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours.numpy(), theirs, rtol=1e-9)
