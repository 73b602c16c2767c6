"""Pointwise operations against PyTorch, over types, shapes, strides and special values."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import strategies as st
from support import seeded
from support.oracle import (
    ALL_FLOATS,
    ALL_TYPES,
    EXACT,
    assert_matches,
    compare,
    operand,
    ours,
    random_values,
    torch,
)
from support.strategies import broadcastable, for_all, one_of, rngs, shapes

import pyth

pytestmark = pytest.mark.kernels

EXACT_UNARY = [
    *("neg", "abs", "sign", "relu", "floor", "ceil", "trunc", "round", "frac", "square"),
    *("reciprocal", "isnan", "isinf", "isfinite", "logical_not", "bitwise_not"),
]
FUNCTIONS = [
    *("sqrt", "rsqrt", "exp", "expm1", "log", "log1p", "log2", "log10", "sigmoid", "erf"),
    *("lgamma", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh"),
    *("acosh", "atanh"),
]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
DIVISIONS = ["floor_divide", "remainder", "fmod"]
WITH_NUMBERS = [
    *("add", "sub", "mul", "div", "pow", "bitwise_and", "bitwise_or", "bitwise_xor"),
    *("bitwise_left_shift", "bitwise_right_shift"),
]
WITH_NUMBERS += COMPARISONS + DIVISIONS
BINARY = [*WITH_NUMBERS, "maximum", "minimum", "atan2", "logical_and", "logical_or", "logical_xor"]


def agree(name, *arguments, **keywords):
    """The same result as PyTorch, or a refusal where it refuses."""
    try:
        getattr(torch, name)(*arguments, **keywords)
    except RuntimeError as error:
        refusal = ZeroDivisionError if "ZeroDivision" in str(error) else (TypeError, ValueError)
        keywords.pop("tolerances", None)
        with pytest.raises(refusal, match=f"^{name}: "):
            getattr(pyth, name)(*ours(arguments), **{k: ours(v) for k, v in keywords.items()})
    else:
        compare(name, *arguments, **keywords)


def safe_divisor(tensor):
    """PyTorch traps on the lowest integer over -1."""
    return tensor if tensor.is_floating_point() else tensor.masked_fill(tensor == -1, 3)


def check_unary(name, tensor):
    overflows = (
        name in ("sinh", "cosh") and tensor.dtype == torch.uint8
    )  # PyTorch's, a little early
    agree(name, tensor % 80 if overflows else tensor)


@pytest.mark.parametrize("name", EXACT_UNARY + FUNCTIONS)
@for_all(12, shape=shapes(), dtype=one_of(*ALL_TYPES), rng=rngs)
def test_unary_operation_matches_in_any_layout(name, shape, dtype, rng):
    check_unary(name, operand(rng, shape, dtype))


@pytest.mark.parametrize("name", EXACT_UNARY + FUNCTIONS)
def test_unary_operation_matches_for_every_type(name):
    rng = seeded(name)
    for dtype, shape in itertools.product(ALL_TYPES, [(), (0, 3), (259,)]):
        check_unary(name, operand(rng, shape, dtype))


def check_binary(name, a, b, rng):
    if name in DIVISIONS:
        if a.is_floating_point() or b.is_floating_point():
            a, b = (t if t.is_floating_point() or t.dtype == torch.bool else t % 9 for t in (a, b))
            if name == "floor_divide" and torch.result_type(a, b).itemsize == 2:
                return  # PyTorch rounds each step to 16 bits
        else:
            b = safe_divisor(b.to(torch.result_type(a, b)))
            b = b.masked_fill(b == 0, 2) if rng.random() < 0.9 else b
    if name in ("mul", "div") and b.numel() == 1 and b.ndim:
        return  # PyTorch takes one element for a number, and spares it the rounding
    if name in ("mul", "div") and a.ndim == 0:
        a = a.reshape(1)  # on the left it does round a number
    if name.startswith("logical"):
        a, b = torch.atleast_1d(a, b)  # it would narrow a 0-dim one before testing it
    agree(name, a, b)


@pytest.mark.parametrize("name", BINARY)
def test_binary_operation_matches_for_every_pair_of_types(name):
    rng = seeded(name)
    for types in itertools.product(ALL_TYPES, repeat=2):
        check_binary(name, *(operand(rng, (131,), dtype) for dtype in types), rng)


@pytest.mark.parametrize("name", BINARY)
@for_all(25, shape=shapes(4, (1, 2, 3, 5, 17)), rng=rngs, data=st.data())
def test_binary_operation_broadcasts(name, shape, rng, data):
    a, b = (operand(rng, data.draw(broadcastable(shape)), rng.choice(ALL_TYPES)) for _ in range(2))
    check_binary(name, a, b, rng)


@pytest.mark.parametrize("name", WITH_NUMBERS)
@pytest.mark.parametrize("number", [True, 0, 1, 2, 3, 7, 100, 0.0, 0.5, 2.0, -0.5, -1.0, -2.0, 0.1])
def test_number_operand_matches(name, number):
    rng = seeded(name, number)
    for dtype in ALL_TYPES:
        tensor = operand(rng, (3, 29), dtype)
        if name == "pow" and (
            dtype == "bool" or (dtype.endswith("float16") and abs(number) == 0.5)
        ):
            continue
        if name == "floor_divide" and dtype.endswith("float16"):
            continue
        agree(name, tensor, number)


@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_basic_arithmetic_is_exact(dtype):
    rng = seeded(dtype)
    a, b = (operand(rng, (1000,), dtype) for _ in range(2))
    for name in ("add", "mul", "div", "maximum"):
        compare(name, a, b, tolerances=EXACT)
    compare("mul", a, 0.3, tolerances=EXACT)
    compare("add", a, 0.3, tolerances=EXACT)


@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_keywords_match(dtype):
    rng = seeded(dtype)
    a, b, c = (operand(rng, (5, 37), dtype) for _ in range(3))
    loosely = {"rtol": 0.02, "atol": 0.05} if dtype.endswith("float16") else None
    for alpha in (2, -3, 0, 0.5):
        if dtype != "bool" or alpha >= 0:
            function = agree if loosely is None else compare
            extra = {} if loosely is None else {"tolerances": loosely}
            function("add", a, b, alpha=alpha, **extra)
            function("sub", a, b, alpha=alpha, **extra)
    agree("addcmul", a, b, c, value=3)
    agree("addcdiv", a, b, c, value=2)
    if not dtype.endswith("float16"):
        for mode in ("floor", "trunc"):
            agree("div", a, safe_divisor(b).masked_fill(b == 0, 5), rounding_mode=mode)
    for decimals in (2, -1):
        agree("round", a * 9 if dtype != "bool" else a, decimals=decimals)
    for weight in (0, 1, 0.25, 0.9, c):
        agree("lerp", a.nan_to_num(1, 2, 3), b.nan_to_num(1, 2, 3), weight)


@pytest.mark.parametrize("dtype", ALL_TYPES)
@for_all(3, shape=shapes(3, (3, 1, 17, 40)), rng=rngs, data=st.data())
def test_clamp_and_where_match(dtype, shape, rng, data):
    a = operand(rng, shape, dtype)
    for other in ALL_TYPES:
        b, c, mask = (
            operand(rng, data.draw(broadcastable(shape)), t) for t in (other, other, "bool")
        )
        compare("where", mask, a, b)
        for bounds in [(b, c), (b, None), (None, c)]:
            agree("clamp", a, *bounds)
    for bounds in [(1, 3), (3, 1), (0.5, None), (None, 2), (math.nan, 1.0)]:
        compare("clamp", a, *bounds)
    for numbers in [(a, 1), (2.5, a), (1, 2), (True, 0.5)]:
        compare("where", mask, *numbers)
    assert_matches(ours(a).where(ours(mask), 3), a.where(mask, 3))


@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_equal_and_allclose_match(dtype):
    rng = seeded(dtype)
    for shape in [(), (0,), (7, 5), (70_001,), (300, 300)]:
        for specials in (False, True):
            a = operand(rng, shape, dtype, specials)
            changed = a.contiguous().clone()
            changed.view(-1)[-1:] = 100
            for b in (a.clone(), changed):
                compare("equal", a, b)
                compare("allclose", a, b)
                compare("allclose", a, b, equal_nan=True)
                compare("isclose", a, b, rtol=0.5, atol=1)
            assert (100 in ours(changed)) == (100 in changed)
    assert not pyth.equal(pyth.zeros(2), pyth.zeros(1, 2))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_special_pairs_match_numpy(dtype):
    values = [0.0, 1.0, 0.5, 2.0, 3.0, 0.1, 1e-40, 1e30, 2.0**24 - 1, math.inf, math.nan]
    line = np.array(values + [-value for value in values], dtype)
    a, b = (np.ascontiguousarray(grid) for grid in np.meshgrid(line, line))
    peers = {"pow": np.power, "atan2": np.arctan2, "fmod": np.fmod, "floor_divide": np.floor_divide}
    for name, peer in peers.items():
        with np.errstate(all="ignore"):
            expected = peer(a, b)
        actual = getattr(pyth, name)(pyth.from_numpy(a), pyth.from_numpy(b)).numpy()
        np.testing.assert_allclose(actual, expected, rtol=4 * np.finfo(dtype).eps, err_msg=name)
        assert (np.signbit(actual) == np.signbit(expected))[~np.isnan(expected)].all(), name


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16", "int32", "int64"])
def test_integer_division_is_pythons_over_the_whole_range(dtype):
    rng, limits = seeded(dtype), np.iinfo(dtype)
    edges = [limits.min, limits.min + 1, limits.max, limits.max - 1, 1, 2, 3, 7]
    edges += [-1, -2, -7] * (limits.min < 0)
    drawn = rng.integers(limits.min, limits.max, 60, dtype) >> rng.integers(
        0, limits.bits, 60, dtype
    )
    dividends = [0, *edges, *drawn.tolist()]
    a = pyth.tensor(dividends, dtype=getattr(pyth, dtype))

    def wrapped(number):
        return (number - limits.min) % 2**limits.bits + limits.min

    for divisor in filter(None, dividends):
        truncated = [abs(n) // abs(divisor) * (1 if n * divisor >= 0 else -1) for n in dividends]
        for b in (divisor, pyth.full_like(a, divisor)):
            assert (a // b).tolist() == [wrapped(n // divisor) for n in dividends]
            assert (a % b).tolist() == [n % divisor for n in dividends]
            assert a.div(b, rounding_mode="trunc").tolist() == list(map(wrapped, truncated))
            assert a.fmod(b).tolist() == [
                n - q * divisor for n, q in zip(dividends, truncated, strict=True)
            ]


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_every_byte_divides_by_every_number(dtype):
    dividends = np.tile(np.arange(256).astype(dtype), 20)
    for divisor in range(1, np.iinfo(dtype).max + 1):
        assert np.array_equal(pyth.from_numpy(dividends) // divisor, dividends // divisor)


@pytest.mark.parametrize("dtype", ["uint16", "uint32", "uint64"])
def test_unsigned_integers_divide_by_any_number(dtype):
    limits = np.iinfo(dtype)
    near_powers = [2**bit + step for bit in range(1, limits.bits) for step in (-1, 0, 1)]
    drawn = seeded().integers(0, limits.max, 5000, dtype)
    for divisor in [*near_powers, 7, 10, 641, limits.max]:
        last = limits.max // divisor * divisor
        edges = np.array([0, divisor - 1, divisor, last - 1, last, limits.max], dtype)
        dividends = np.concatenate([edges, drawn])
        expected = dividends // np.array(divisor, dtype)
        assert np.array_equal(pyth.from_numpy(dividends) // divisor, expected)


LAYOUTS = {
    "dense": lambda make: (make(70_001), make(70_001)),
    "shifted": lambda make: (make(70_003)[1:-1], make(70_004)[3:]),
    "a row": lambda make: (make(301, 517), make(517)),
    "a short row": lambda make: (make(30_001, 3), make(3)),
    "a column": lambda make: (make(301, 517), make(301, 1)),
    "a column of short rows": lambda make: (make(9001, 5), make(9001, 1)),
    "outer": lambda make: (make(301, 1), make(5003)),
    "transposed": lambda make: (make(301, 517), make(517, 301).t()),
    "transposed and narrow": lambda make: (make(3, 20_011), make(20_011, 3).t()),
    "transposed and tall": lambda make: (make(20_011, 3), make(3, 20_011).t()),
    "channels": lambda make: (make(4, 7, 33, 35), make(4, 33, 35, 7).permute(0, 3, 1, 2)),
    "a bias": lambda make: (make(4, 7, 9, 9), make(7, 1, 1)),
    "gaps": lambda make: (make(140_002)[::2], make(210_003)[::3]),
    "margins": lambda make: (make(900, 120)[:, :100], make(900, 110)[:, 10:]),
    "a 0-dim tensor": lambda make: (make(70_001), make()),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "types", [("float32",) * 2, ("uint8",) * 2, ("int32", "float64"), ("float16", "int16")], ids=str
)
def test_large_layouts_match(layout, types):
    rng, names = seeded(layout, types), iter(types)
    a, b = LAYOUTS[layout](lambda *shape: random_values(rng, shape, next(names)))
    result = compare("sub", a, b, tolerances=EXACT)
    assert result.stride() == (a - b).stride()
    compare("lt", a, b)
    compare("where", a > 0, a, b)
    room = torch.zeros(*result.shape, 2, dtype=torch.float64)
    compare("sub", a, b, out=room[..., 1], tolerances=EXACT)
    if result.shape == a.shape and result.dtype == ours(a.dtype):
        assert_matches(ours(a).sub_(ours(b)), a - b, **EXACT)


@pytest.mark.parametrize("dtype", ["float32", "int16", "float16"])
def test_results_beyond_the_cache_match(dtype):
    line = np.resize(np.arange(1009).astype(dtype), 8_000_011)
    a, b, out = line[1:], line[:-1], np.zeros_like(line)
    pyth.add(pyth.from_numpy(a), pyth.from_numpy(b), out=pyth.from_numpy(out[1:]))
    assert out[0] == 0
    assert np.array_equal(out[1:2019], a[:2018] + b[:2018])
    assert np.array_equal(out[1 + 1009 :], out[1:-1009])


@for_all(200, shape=shapes(4, (2, 3, 4)), rng=rngs, data=st.data())
def test_result_follows_the_order_of_its_inputs_in_memory(shape, rng, data):
    a, b = (operand(rng, data.draw(broadcastable(shape)), "float32") for _ in range(2))
    expected, actual = a + b, ours(a) + ours(b)
    if 1 not in expected.shape:
        assert actual.stride() == expected.stride(), (a.shape, a.stride(), b.shape, b.stride())


@pytest.mark.parametrize("dtype", ALL_FLOATS)
def test_hard_arguments_among_easy_ones_are_fixed_up_in_place(dtype):
    angles = random_values(seeded(dtype), (1000,), dtype)
    angles[::97] = 1e15 if dtype != "float16" else 6e4
    assert_matches(ours(angles).sin_(), angles.sin())


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16"])
def test_every_narrow_integer_floors_over_a_number(dtype):
    limits = np.iinfo(dtype)
    every = np.arange(limits.min, limits.max + 1).astype(dtype)
    for divisor in [*range(1, min(limits.max, 300)), *range(limits.max, 0, -101)]:
        assert np.array_equal((pyth.from_numpy(every) // divisor).numpy(), every // divisor)
