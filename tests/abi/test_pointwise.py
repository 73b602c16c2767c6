"""Torch7's element-wise maths and THVector, against NumPy."""

import math
import operator

import numpy as np
import pytest
from abi.calls import DTYPES, FLOATS, INTEGERS, Out

every_type = pytest.mark.parametrize("element", DTYPES)
floats = pytest.mark.parametrize("element", FLOATS)
integers = pytest.mark.parametrize("element", INTEGERS)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

IN_NUMPY = ["abs", "ceil", "cos", "cosh", "exp", "floor", "log", "log1p"]
IN_NUMPY += ["sin", "sinh", "sqrt", "tan", "tanh", "trunc"]
UNARY = {name: getattr(np, name) for name in IN_NUMPY}
UNARY |= {
    "acos": np.arccos,
    "asin": np.arcsin,
    "atan": np.arctan,
    "neg": np.negative,
    "cinv": np.reciprocal,
    "rsqrt": lambda x: x**-0.5,
    "frac": lambda x: x - np.trunc(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "round": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "lgamma": np.vectorize(lambda x: math.lgamma(x) if x > 0 or x % 1 else math.inf),
}


def quotient(a, b):
    return a / b if a.dtype.kind == "f" else np.trunc(a / b).astype(np.int64)


def divisors(th, *shape):
    values = th.values(*shape, low=-9, high=9)
    return np.where(values == 0, 5, values)


@every_type
@pytest.mark.parametrize(
    ("with_number", "with_tensor", "function"),
    [
        ("mul", "cmul", operator.mul),
        ("div", "cdiv", quotient),
        ("fmod", "cfmod", np.fmod),
        ("remainder", "cremainder", np.remainder),
        ("cmaxValue", "cmax", np.maximum),
        ("cminValue", "cmin", np.minimum),
    ],
)
def test_operands_pair_by_count(th, with_number, with_tensor, function):
    a, b = th.values(6, 5, 7), divisors(th, 10, 21)
    th.check(with_number, Out(function(a, th.dtype.type(3))), a, 3)
    th.check(with_tensor, Out(function(a, b.reshape(a.shape))), a, b)


@every_type
def test_sums(th):
    a, b, c = th.values(4, 33), th.values(132), divisors(th, 2, 66)
    paired, other = b.reshape(a.shape), c.reshape(a.shape)
    th.check("add", Out(a + 100), a, 100)
    th.check("sub", Out(a - 100), a, 100)
    th.check("cadd", Out(a + 7 * paired), a, 7, b)
    th.check("csub", Out(a - 7 * paired), a, 7, b)
    th.check("addcmul", Out(a + 3 * paired * other), a, 3, b, c)
    # C widens narrow integers before it multiplies.
    scaled = 9 * paired.astype(
        np.promote_types(th.dtype, np.int32) if th.dtype.kind != "f" else th.dtype
    )
    th.check("addcdiv", Out(a + quotient(scaled, other)), a, 9, b, c, tolerance=2)
    th.check("clamp", Out(a.clip(2, 20)), a, 2, 20)
    th.check("sign", Out(np.sign(a)), a)


@every_type
@pytest.mark.parametrize("name", ["lt", "le", "gt", "ge", "eq", "ne"])
def test_comparisons(th, name):
    a, b, compare = (
        th.values(9, 15, low=0, high=2),
        th.values(135, low=0, high=2),
        getattr(operator, name),
    )
    for suffix in ("", "T"):
        th.check(f"{name}Value{suffix}", Out(compare(a, 1)), a, 1)
        th.check(f"{name}Tensor{suffix}", Out(compare(a, b.reshape(a.shape))), a, b)


@every_type
def test_equal_needs_one_shape(th):
    a = th.values(3, 40)
    th.check_result("equal", 1, a, a)
    th.check_result("equal", 0, a, a.reshape(40, 3))
    th.check_result("equal", 0, a, np.where(np.arange(40) == 39, a + 1, a))
    th.check_result("equal", 1, a[:0], a[:0])


@integers
def test_bits(th):
    a, b, shifts = th.values(70), th.values(7, 10), th.values(70, low=0, high=7)
    for name in ("and", "or", "xor"):
        function = getattr(np, f"bitwise_{name}")
        th.check(f"bit{name}", Out(function(a, 21)), a, 21)
        th.check(f"cbit{name}", Out(function(a, b.ravel())), a, b)
    unsigned = a.view(f"u{a.itemsize}")
    th.check("lshift", Out(a << 3), a, 3)
    th.check("clshift", Out(a << shifts), a, shifts)
    th.check("rshift", Out(unsigned >> 1), a, 1)
    th.check("crshift", Out(unsigned >> shifts.view(unsigned.dtype)), a, shifts)


@every_type
def test_powers(th):
    a, b = th.values(50, low=1, high=5), th.values(50, low=0, high=4)
    th.check("cpow", Out(a**b), a, b, tolerance=2)
    th.check("tpow", Out(3**b), 3, b, tolerance=2)


@floats
@pytest.mark.parametrize("name", UNARY)
def test_functions(th, name):
    a = th.values(5, 19, low=-3, high=3)
    th.check(name, Out(UNARY[name](a.astype(float))), a, tolerance=16)


@floats
def test_functions_with_parameters(th):
    a, b = th.values(5, 19, low=1, high=9), th.values(95, low=-3, high=3)
    paired = b.reshape(a.shape)
    for power in (0, 1, 2, 3, 0.5, -0.5, -1, -2, 1.25):
        th.check("pow", Out(a.astype(float) ** power), a, power, tolerance=3)
    th.check("atan2", Out(np.arctan2(a, paired)), a, b, tolerance=4)
    th.check("lerp", Out(a + 0.25 * (paired - a)), a, b, 0.25)
    th.check("lshift", Out(a * 8), a, 3)
    th.check("crshift", Out(a / 2.0 ** paired.astype(float)), a, b, tolerance=3)


@floats
def test_nan(th):
    a, b = np.array([[np.nan, 1], [2, np.nan]], th.dtype)
    for name in ("cmax", "cmin"):
        th.check(name, Out(b), a, b)
    th.check("sign", Out(np.array([0, 1])), a)
    th.check("remainder", Out(np.full(2, np.nan)), a, 0)
    th.check("round", Out(np.zeros(1)), np.nextafter(np.array([0.5], th.dtype), 0))


@pytest.mark.parametrize("element", ["Int", "Long"])
def test_integer_extremes(th):
    least = np.array([np.iinfo(th.dtype).min], th.dtype)
    th.check("div", Out(least), least, -1)
    th.check("remainder", Out(np.zeros(1)), least, -1)
    th.check("remainder", Out(np.array([50_000])), np.array([50_000], th.dtype), 60_000)


@every_type
def test_an_empty_input_empties_the_output(th):
    th.check("add", Out(np.empty(0)), th.values(0), 1)


@every_type
def test_an_input_that_overlaps_the_output_is_read_first(th):
    a = th.values(40, 40)
    x, turned = th.tensor(a), th.tensor()
    th.call("transpose", turned, x, 0, 1)
    th.call("cadd", x, x, 1, turned)
    th.assert_equal(x.array, a + a.T, 0)


@every_type
@pytest.mark.parametrize("count", [0, 1, 67, 5000])
def test_vectors(th, count):
    x, y = th.values(count), divisors(th, count)
    th.call("vectorDispatchInit", family="Vector")
    for name, arguments, expected in [
        ("fill", [9], np.full(count, 9)),
        ("copy", [x], x),
        ("adds", [x, 3], x + 3),
        ("muls", [x, 3], x * 3),
        ("divs", [x, 4], quotient(x, 4)),
        ("cadd", [x, y, 3], x + 3 * y),
        ("cmul", [x, y], x * y),
        ("cdiv", [x, y], quotient(x, y)),
    ]:
        out = np.ones(count + 1, th.dtype)
        th.call(name, out, *arguments, count, family="Vector")
        assert out.tolist() == [*expected.astype(th.dtype).tolist(), 1], name
