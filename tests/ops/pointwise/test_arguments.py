"""The ways to call a pointwise operation, what it refuses, and overlapping operands."""

import operator
import pickle

import numpy as np
import pytest
from support import run_python

import pyth

INFIX = [
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "and_",
    "or_",
    "xor",
    "lshift",
    "rshift",
]
RELATIONS = ["eq", "ne", "lt", "le", "gt", "ge"]


@pytest.mark.parametrize("name", INFIX + RELATIONS)
def test_operators_work_both_ways_round(name):
    function, left, right = getattr(operator, name), [9, 4, 2], [2, 4, 1]
    a, b = pyth.tensor(left), pyth.tensor(right)
    assert function(a, b).tolist() == list(map(function, left, right))
    assert function(a, np.array(right)).tolist() == list(map(function, left, right))
    for number in (4, np.int32(4)):
        assert function(a, number).tolist() == [function(value, 4) for value in left]
        assert function(number, b).tolist() == [function(4, value) for value in right]
        assert isinstance(function(number, b), pyth.Tensor)


@pytest.mark.parametrize("name", INFIX)
def test_augmented_assignment_keeps_the_tensor(name):
    tensor = pyth.tensor([9, 4], dtype=pyth.float32 if name == "truediv" else pyth.int32)
    assert getattr(operator, f"i{name.rstrip('_')}")(tensor, 2) is tensor
    assert tensor.tolist() == [getattr(operator, name)(value, 2) for value in (9, 4)]


def test_prefix_operators():
    tensor = pyth.tensor([-2, 3])
    assert [t.tolist() for t in (-tensor, +tensor, ~tensor, abs(tensor))] == [
        [2, -3], [-2, 3], [1, -4], [2, 3]
    ]  # fmt: skip
    assert (~pyth.tensor([True, False])).tolist() == [False, True]


def test_subclasses_have_operators_and_may_override_them():
    class Loud(pyth.FloatTensor):
        def __radd__(self, other):
            return "mine"

    assert (Loud([1, 2]) * 2).tolist() == [2, 4]
    assert pyth.ones(2) + Loud([1, 2]) == "mine"


def test_other_objects_get_their_turn():
    class Other:
        def __rmul__(self, tensor):
            return "theirs"

    tensor = pyth.ones(2)
    assert tensor * Other() == "theirs"
    assert (tensor == None, tensor != "a") == (False, True)  # noqa: E711
    assert {tensor: 1}[tensor] == 1
    with pytest.raises(TypeError):
        tensor + [1, 2]  # noqa: RUF005


def test_functions_pickle_by_name():
    assert all(pickle.loads(pickle.dumps(f)) is f for f in (pyth.exp, pyth.mul, pyth.multiply))


def test_ints_stay_exact():
    big = 2**62 + 1
    assert pyth.tensor([1]).mul_(big).add_(1, alpha=2).item() == big + 2
    assert (pyth.tensor([big]) == big - 1).item() is False


@pytest.mark.parametrize("count", [1, 200])
def test_closeness_tells_large_ints_apart(count):
    times = pyth.full((count,), 2**62)
    assert not times.isclose(times + 1, rtol=0, atol=0.5).any()
    assert not (times + 101).allclose(times, rtol=0, atol=100, equal_nan=True)
    assert (times + 100).allclose(times, rtol=0, atol=100)
    assert not times.allclose(-times * 2, rtol=1)


def test_a_tolerance_need_not_fit_the_type():
    assert pyth.ones(2).allclose(pyth.zeros(2), atol=1e300)


@pytest.mark.parametrize("count", [1, 200])
def test_a_zero_that_equals_its_bound_keeps_its_sign(count):
    zero = pyth.full((count,), -0.0)
    for result in (zero.clamp(min=0), zero.clamp(max=0), zero.clamp(0, 0), zero.relu()):
        assert np.signbit(result.numpy()).all()


def test_numpy_scalars_count_by_their_kind():
    tensor = pyth.tensor([1, 2])
    for scalar in (np.longdouble(2), np.float16(2)):
        assert (tensor * scalar).dtype == pyth.float32
    assert (tensor * np.uint64(2)).tolist() == [2, 4]
    for scalar in (np.timedelta64(2, "ns"), np.datetime64(2, "ns"), np.str_("2")):
        with pytest.raises(TypeError, match="mul: expected a tensor or a number"):
            tensor.mul(scalar)


def test_wrapping_operations_take_either_sign_that_fits_the_bits():
    pixels = pyth.ByteTensor([3, 200])
    assert (pixels + -1).tolist() == [2, 199]
    assert (pixels & ~1).tolist() == [2, 200]
    assert (pyth.tensor([-1]) ^ 2**63).item() == 2**63 - 1


@pytest.mark.parametrize("number", [-56, 256, 300, 2**63, -(2**200), 10**400])
@pytest.mark.parametrize("name", RELATIONS)
def test_comparisons_with_any_int_are_exact(name, number):
    function = getattr(operator, name)
    for tensor in (pyth.ByteTensor([0, 44, 200]), pyth.tensor([-(2**63), 2**63 - 1])):
        assert function(tensor, number).tolist() == [function(v, number) for v in tensor.tolist()]


def test_any_byte_of_a_bool_that_is_not_0_is_true():
    odd = pyth.ByteTensor([2, 0, 128] * 30).view(pyth.bool)
    ones = pyth.ones(90, dtype=pyth.bool)
    for result in (odd & ones, odd == ones, odd * ones, ~~odd, pyth.where(ones, odd, ones)):
        assert result.view(pyth.uint8).tolist() == [1, 0, 1] * 30


def test_default_type_decides_what_integers_become():
    program = """
        import pyth
        pyth.set_default_dtype(pyth.float64)
        t = pyth.tensor([1])
        print(t.exp().dtype, (t / 2).dtype, (t * 0.5).dtype)
    """
    assert set(run_python(program).split()) == {"pyth.float64"}


REFUSALS = [
    ("t + pyth.ones(3)", ValueError, r"\(2,\) and \(3,\) do not broadcast"),
    ("t.add_(pyth.ones(3, 2).long())", ValueError, r"shape \(3, 2\).* in-place.* \(2,\)"),
    ("t.add_(0.5)", TypeError, "float32, which cannot be cast to pyth.int64"),
    ("t.add_(t, alpha=0.5)", TypeError, "cannot be scaled by 0.5"),
    ("t.div_(2)", TypeError, "cannot be cast to pyth.int64"),
    ("t.exp_()", TypeError, "cannot be cast to pyth.int64"),
    ("t.add_('1')", TypeError, "expected a tensor or a number, got str"),
    ("t.add_(None)", TypeError, "got NoneType"),
    ("t.mul_(1j)", TypeError, "pyth.complex64, which cannot be cast"),
    ("t.mul_(2**64)", OverflowError, "does not fit in pyth.int64"),
    ("t.byte() + 256", OverflowError, "256 does not fit in pyth.uint8"),
    ("t.byte() // -1", OverflowError, "-1 does not fit in pyth.uint8"),
    ("t.float() * 10**400", OverflowError, "does not fit"),
    ("pyth.where(t > 0, t.half(), 1e9)", OverflowError, "does not fit in pyth.float16"),
    ("pyth.where(t, t, t)", TypeError, "condition must be pyth.bool"),
    ("t.floor_divide_(pyth.tensor([1, 0]))", ZeroDivisionError, "by zero"),
    ("t.byte() % pyth.tensor(256)", ZeroDivisionError, "by zero"),
    ("pyth.fmod(pyth.arange(9), 0, out=t)", ZeroDivisionError, "by zero"),
    ("t.div_(1, rounding_mode='up')", ValueError, "'up'"),
    ("t.pow_(-1)", ValueError, "negative integer powers"),
    ("t.float() << 1", TypeError, "not defined for pyth.float32"),
    ("t.clamp_()", ValueError, "at least one of min and max"),
    ("t[:1].expand(2).add_(1)", ValueError, "share one memory location"),
    ("pyth.neg(t, out=[1])", TypeError, "out must be a tensor"),
    ("t + pyth.undefined()", ValueError, "undefined"),
    ("t.allclose(t.int())", TypeError, "same dtype"),
    ("t.allclose(t, equal_nan='no')", TypeError, "equal_nan must be a bool, got 'no'"),
    ("t.add_(t, alpha=[2])", TypeError, "add_: expected a number, got list"),
    ("t.isclose(t, rtol=-1)", ValueError, "0 or more"),
    ("t[:1].expand(2**40, 1) + t[:1].expand(2**40)", OverflowError, "1099511627776"),
]


@pytest.mark.parametrize(("statement", "error", "message"), REFUSALS)
def test_refusal_names_its_cause_and_changes_nothing(statement, error, message):
    t = pyth.tensor([4, 6])
    with pytest.raises(error, match=message):
        eval(statement)
    assert t.tolist() == [4, 6]


def test_a_zero_at_the_far_end_is_found_before_any_write():
    dividend, divisor = pyth.full((200_000,), 9), pyth.full((200_000,), 2)
    divisor[-1] = 0
    with pytest.raises(ZeroDivisionError):
        dividend //= divisor
    assert (dividend.numpy() == 9).all()


def test_true_division_of_integers_by_zero_gives_floats():
    for zero in (0, pyth.tensor([0, 0, 0])):
        quotients = pyth.tensor([1, -1, 0]) / zero
        np.testing.assert_array_equal(quotients, np.array([np.inf, -np.inf, np.nan], "float32"))


def test_a_storage_that_shrank_is_refused():
    tensor = pyth.ones(8)
    tensor.storage().resize_(2)
    for call in (tensor.exp, tensor.neg_, lambda: 1 in tensor, lambda: pyth.ones(8) // tensor):
        with pytest.raises(ValueError, match="storage has 2"):
            call()


def test_out_is_resized_even_if_it_is_an_input():
    out = pyth.tensor([1.0, 2.0])
    assert pyth.add(out, pyth.tensor([[10.0], [20.0]]), out=out) is out
    assert out.tolist() == [[11, 12], [21, 22]]


OVERLAPS = [
    lambda m: (m, m.T),
    lambda m: (m[:, ::2], m[:, 1::2]),
    lambda m: (m[1:], m[:-1]),
    lambda m: (m[:-1], m[1:]),
    lambda m: (m, m[0]),
    lambda m: (m, m[:, :1]),
    lambda m: (m, m[1, 1, ...]),
    lambda m: (m[:, ::2], m[:, 1::2]),
    lambda m: (m, m),
]


@pytest.mark.parametrize("side", [4, 300])
@pytest.mark.parametrize("views", OVERLAPS)
def test_an_input_is_read_in_full_before_it_is_overwritten(views, side):
    expected = np.arange(side * side).reshape(side, side)
    actual = pyth.tensor(expected)
    target, source = views(expected)
    target += source.copy()
    operator.iadd(*views(actual))
    assert np.array_equal(actual.numpy(), expected)


@pytest.mark.parametrize("count", [5, 5000])
def test_misaligned_operands_work(count, tmp_path):
    values = np.arange(count, dtype=np.float32)
    pyth.save(pyth.arange(5000.0), tmp_path / "odd.t7")
    tensor = pyth.load(tmp_path / "odd.t7", mmap=True)[:count]
    assert tensor.data_ptr() % 4
    assert (tensor + tensor).tolist() == (values * 2).tolist()
    assert tensor.mul_(3).tolist() == (values * 3).tolist()


def test_a_large_result_reuses_a_freed_one_and_never_a_live_one():
    ones = pyth.ones(9_000_000)
    first = ones + 1
    address = first.data_ptr()
    del first
    second, third = ones + 2, ones + 3
    assert second.data_ptr() == address != third.data_ptr()
    assert (second[-1].item(), third[-1].item()) == (3, 4)
