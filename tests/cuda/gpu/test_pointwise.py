"""Pointwise operations on a GPU, against PyTorch on the CPU."""

import numpy as np
import pytest
from support import seeded
from support.gpu import IS_BRIEF, some
from support.oracle import (
    ALL_FLOATS,
    ALL_TYPES,
    assert_matches,
    compare,
    operand,
    ours,
    random_values,
    torch,
)

import pyth

INTEGERS = [name for name in ALL_TYPES if "int" in name]
WHOLE, NUMBERS = ["bool", *INTEGERS], INTEGERS + ALL_FLOATS
GROUPS = [
    (1, ALL_TYPES, "isnan isinf isfinite logical_not sign"),
    (1, NUMBERS, "neg abs relu floor ceil trunc round square"),
    (1, WHOLE, "bitwise_not"),
    (1, ALL_FLOATS, "frac reciprocal sqrt rsqrt exp expm1 log log1p log2 log10 sigmoid erf lgamma"),
    (1, ALL_FLOATS, "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"),
    (2, ALL_TYPES, "add mul eq ne lt le gt ge maximum minimum logical_and logical_xor isclose"),
    (2, NUMBERS, "sub div pow floor_divide remainder fmod"),
    (2, WHOLE, "bitwise_and bitwise_or bitwise_xor"),
    (2, INTEGERS, "bitwise_left_shift bitwise_right_shift"),
    (2, ALL_FLOATS, "atan2"),
    (3, NUMBERS, "clamp addcmul"),
    (3, ALL_FLOATS, "addcdiv lerp"),
]
ROWS = [(name, count, types) for count, types, names in GROUPS for name in names.split()]


def chosen_types(types, name):
    """A float and an integer type at least, since they may have different formulas."""
    floats, whole = [[t for t in types if (t in ALL_FLOATS) == wanted] for wanted in (True, False)]
    return some(floats, 1, name) + some(whole, 1, name)


@pytest.mark.parametrize(("name", "count", "types"), ROWS, ids=[row[0] for row in ROWS])
def test_every_operation(name, count, types):
    for kind in chosen_types(types, name):
        rng = seeded(name, kind)
        operands = [random_values(rng, (531,), kind, name != "lerp") for _ in range(count)]
        if name in ("floor_divide", "remainder", "fmod") and kind in INTEGERS:
            operands[1] = operands[1].masked_fill((operands[1] == 0) | (operands[1] == -1), 3)
        if name == "isclose" and kind in WHOLE:
            operands = [tensor.clamp(0, 9).to(tensor.dtype) for tensor in operands]
        if name == "floor_divide" and kind in ("float16", "bfloat16"):
            operands = [tensor.float() for tensor in operands]  # PyTorch rounds on the way
        compare(name, *operands, on="cuda")


def test_any_layouts_broadcasts_and_mixed_types():
    rng = seeded()
    for _ in range(12 if IS_BRIEF else 300):
        shape = tuple(rng.choice([1, 2, 5, 8, 16], rng.integers(5)).tolist())
        shapes = [tuple(1 if rng.random() < 0.2 else n for n in shape) for _ in range(3)]
        a, b = (operand(rng, sizes, rng.choice(ALL_TYPES)) for sizes in shapes[:2])
        compare("mul", a, b, on="cuda")
        compare("where", operand(rng, shapes[2], "bool"), a, b, on="cuda")


@pytest.mark.parametrize("other", [(64,), (12, 1), (12, 64), ()])
def test_packs_of_neighbours_beside_a_broadcast_operand(other):
    rng = seeded(other)
    a, b = random_values(rng, (12, 72), "float32")[:, 4:68], random_values(rng, other, "float32")
    compare("sub", a, b, on="cuda")


@pytest.mark.parametrize("kind", [*some(NUMBERS, 2), "float16"])
def test_numbers_and_scalars_on_the_cpu_are_operands(kind):
    values = random_values(seeded(kind), (77,), kind, specials=False)
    tensor = ours(values, "cuda")
    assert_matches(tensor * 0.1, values * 0.1)
    assert_matches(7 - tensor, 7 - values)
    assert_matches(tensor.add(tensor, alpha=3), values.add(values, alpha=3))
    assert_matches(pyth.tensor(3) * tensor, 3 * values)
    assert_matches(tensor**2, values**2)


def test_in_place_and_out_convert_overlap_and_resize():
    values = random_values(seeded(), (40, 40), "float32")
    tensor = ours(values, "cuda")
    assert_matches(tensor.add_(tensor.t()), values.add_(values.t().clone()))
    assert_matches(tensor.mul_(tensor), values.mul_(values))
    out = pyth.empty(0, dtype=pyth.float64, device="cuda")
    assert pyth.neg(tensor, out=out) is out
    assert_matches(out, -values.double())


def test_integer_division_is_checked_first_and_wraps():
    lowest = np.iinfo("int32").min
    a = pyth.tensor([7, lowest, -7], dtype=pyth.int32, device="cuda")
    for zero in (0, a * 0, a[0] * 0):
        with pytest.raises(ZeroDivisionError):
            a //= zero
    assert a.tolist() == [7, lowest, -7]
    assert (a // -1).tolist() == [-7, lowest, 7]
    assert (a // 2).tolist() == [3, lowest // 2, -4]


def test_comparisons_of_whole_tensors():
    a = pyth.tensor(np.arange(3000.0), device="cuda")
    b = a.clone()
    assert a.equal(b)
    b[2999] += 1e-4
    assert (a.equal(b), a.allclose(b), 5 in a, -5 in a) == (False, True, True, False)


@pytest.mark.parametrize("name", ["sin", "exp", "log", "tanh"])
def test_float32_functions_are_within_4_ulp(name):
    values = torch.logspace(-30, 30 if name != "exp" else 1.9, 4001)
    exact = getattr(torch, name)(values.double()).float()
    assert_matches(getattr(ours(values, "cuda"), name)(), exact, rtol=4 * 2**-23, atol=0)
