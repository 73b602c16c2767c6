"""Tensors from sizes, nested data, storages and buffers."""

import array
import math
from fractions import Fraction

import numpy as np
import pytest
from support import (
    INTEGERS,
    assert_same,
    counting,
    every_type,
    geometry,
    noise,
    run_python,
    tensor_class,
)

import pyth


def nest(value, depth):
    for _ in range(depth):
        value = [value]
    return value


@every_type
def test_ints_give_a_contiguous_tensor_of_that_shape(name):
    tensor = tensor_class(name)(2, 3, 4)
    assert geometry(tensor) == ((2, 3, 4), (12, 4, 1), 0)
    assert tensor.storage().size() == 24


@pytest.mark.parametrize(
    ("arguments", "shape"),
    [
        ((), (0,)),
        ((3, 0, 4), (3, 0, 4)),
        ((pyth.Size([2, 3]),), (2, 3)),
        ((pyth.Size([]),), ()),
        ((np.int64(2),), (2,)),
        ((2, np.int8(3)), (2, 3)),
        (((2, 3),), (2,)),
    ],
)
@pytest.mark.parametrize("cls", [pyth.Tensor, pyth.FloatTensor])
def test_constructor_tells_sizes_from_data(cls, arguments, shape):
    assert cls(*arguments).shape == shape


@pytest.mark.parametrize("cls", [pyth.Tensor, pyth.IntTensor])
def test_constructor_takes_pytorchs_keywords(cls):
    assert cls(size=(2, 3)).shape == (2, 3)
    assert cls([4, 5], device="cpu").tolist() == [4, 5]


@pytest.mark.parametrize("keywords", [{"size": (2,)}, {"shape": (2,)}])
def test_constructor_refuses_other_keywords(keywords):
    with pytest.raises(TypeError):
        pyth.FloatTensor(2, **keywords)


def test_untyped_class_makes_a_float_tensor():
    assert type(pyth.Tensor([1, 2])) is pyth.FloatTensor


def test_untyped_class_keeps_the_type_of_a_tensor_that_it_shares():
    source = counting(3, name="int16")
    shared = pyth.Tensor(source)
    assert type(shared) is pyth.ShortTensor
    assert shared.is_set_to(source)


@pytest.mark.parametrize(
    ("sizes", "error"),
    [
        ((2, -1), ValueError),
        ((1,) * 129, ValueError),
        ((2, 1.0), TypeError),
        ((2.0,), TypeError),
        ((True,), TypeError),
        ((None,), TypeError),
        ((2**64,), OverflowError),
        ((10**5000,), OverflowError),
        ((2**62,), OverflowError),
        ((2**32, 2**32), OverflowError),
        ((2**62 + 1, 4), OverflowError),
        ((0, 2**40, 2**40), OverflowError),
        ((2**58,), MemoryError),
    ],
    ids=lambda value: getattr(value, "__name__", "sizes"),
)
def test_impossible_sizes_are_refused(sizes, error):
    with pytest.raises(error):
        pyth.FloatTensor(*sizes)


@every_type
def test_nested_lists_keep_their_values(name):
    expected = noise(24, name).reshape(2, 3, 4)
    assert_same(tensor_class(name)(expected.tolist()), expected)
    assert_same(pyth.tensor(expected.tolist(), dtype=getattr(pyth, name)), expected)


@pytest.mark.parametrize(
    ("data", "name", "values"),
    [
        (True, "bool", True),
        (3, "int64", 3),
        (0.5, "float32", 0.5),
        ([], "float32", []),
        ([[], []], "float32", [[], []]),
        ([True, 2], "int64", [1, 2]),
        ([[True, 2], [3, 4.5]], "float32", [[1, 2], [3, 4.5]]),
        ([2**63, 0.5], "float32", [2**63, 0.5]),
        ([2**53 + 1], "int64", [2**53 + 1]),
        (range(3), "int64", [0, 1, 2]),
        (((1, 2), range(2)), "int64", [[1, 2], [0, 1]]),
        ([Fraction(1, 4)], "float32", [0.25]),
        (np.float64(0.1), "float64", 0.1),
        ([1, np.float64(0.1)], "float64", [1, 0.1]),
        ([np.uint8(200), np.int8(-1)], "int16", [200, -1]),
        ([np.True_, False], "bool", [True, False]),
        ([np.ones(2, "int32"), np.zeros(2, "int32")], "int32", [[1, 1], [0, 0]]),
        ([[1, 2], np.ones(2, "float16")], "float16", [[1, 2], [1, 1]]),
        ([pyth.ShortTensor([7]), pyth.ShortTensor([[8]])], "int16", [7, 8]),
        (array.array("d", [0.1]), "float64", [0.1]),
        (b"ab", "uint8", [97, 98]),
    ],
)
def test_type_is_inferred_from_all_the_data(data, name, values):
    assert_same(pyth.tensor(data), np.array(values, name))


def test_zero_dim_tensor_holds_one_element():
    scalar = pyth.tensor(2.5)
    assert (scalar.shape, scalar.stride(), scalar.dim(), scalar.numel()) == ((), (), 0, 1)
    assert scalar.item() == scalar.tolist() == 2.5


def test_zero_size_tensor_keeps_its_other_dimensions():
    empty = pyth.FloatTensor(2, 0, 4)
    assert (empty.shape, empty.numel(), empty.data_ptr()) == ((2, 0, 4), 0, 0)
    assert empty.tolist() == empty.clone().double().tolist() == [[], []]


@pytest.mark.parametrize(
    "data",
    [
        [[1, 2], [3]],
        [[1], [2, 3]],
        [[1], 2],
        [1, [2]],
        [[], [1]],
        [[], 1],
        [np.ones(2), np.ones(3)],
        [np.ones(2), 1],
        [1, np.ones(1)],
    ],
)
def test_ragged_data_is_refused(data):
    with pytest.raises(ValueError, match="ragged"):
        pyth.tensor(data)


@pytest.mark.parametrize("data", ["ab", ["a"], None, [1, None], {1: 2}, {1}, iter([1])])
def test_data_that_is_not_numbers_is_refused(data):
    with pytest.raises(TypeError):
        pyth.tensor(data)


def test_tensor_of_several_elements_cannot_stand_in_a_list():
    with pytest.raises(ValueError, match="one element"):
        pyth.tensor([counting(2)])


@pytest.mark.parametrize("before", [[], [1]])
def test_list_that_contains_itself_is_refused(before):
    data = list(before)
    data.append(data)
    with pytest.raises(ValueError):
        pyth.tensor(data)


def test_nesting_beyond_the_rank_limit_is_refused():
    with pytest.raises(ValueError, match="128"):
        pyth.tensor(nest(1, 129))


def test_deepest_nesting_fits_a_small_stack():
    program = """
        import threading, pyth
        data = pyth.tensor([7])
        for _ in range(128):
            data = [data]
        def build():
            tensor = pyth.tensor(data)
            print(tensor.dim(), tensor.item(), len(tensor.tolist()))
        threading.stack_size(128 << 10)
        threading.Thread(target=build).start()
    """
    assert run_python(program) == "128 7 1"


def test_data_that_claims_an_absurd_size_fails_before_it_is_read():
    with pytest.raises(MemoryError):
        pyth.tensor(range(2**58))


@pytest.mark.parametrize("name", INTEGERS)
def test_integer_limits_fit_exactly(name):
    limits = [int(np.iinfo(name).min), int(np.iinfo(name).max)]
    assert tensor_class(name)(limits).tolist() == limits


@pytest.mark.parametrize(
    ("name", "number"),
    [
        *[(name, int(np.iinfo(name).max) + 1) for name in INTEGERS],
        *[(name, int(np.iinfo(name).min) - 1) for name in INTEGERS],
        *[(name, number) for name in INTEGERS for number in (math.nan, math.inf, 2.0**63)],
        ("float16", 65520),
        ("float16", -1e5),
        ("float32", 1e39),
    ],
)
def test_number_that_does_not_fit_is_refused_by_name(name, number):
    with pytest.raises(OverflowError) as refusal:
        tensor_class(name)([0, number])
    assert f"{number} does not fit in pyth.{name}" in str(refusal.value)


@pytest.mark.parametrize("dtype", [None, pyth.uint8, pyth.float64])
def test_int_too_long_to_print_is_still_an_overflow(dtype):
    with pytest.raises(OverflowError):
        pyth.tensor([10**5000], dtype=dtype)


def test_floats_truncate_into_integer_types():
    assert pyth.IntTensor([2.7, -2.7]).tolist() == [2, -2]


def test_any_number_but_zero_is_true():
    values = pyth.BoolTensor([0, -0.0, 256, 2**64, 0.1, math.nan]).tolist()
    assert values == [False, False, True, True, True, True]


def test_infinities_and_nan_fit_floating_types():
    values = [math.inf, -math.inf, math.nan]
    assert_same(pyth.HalfTensor(values), np.array(values, "float16"))


def test_constructor_shares_a_storage():
    storage = pyth.IntStorage([1, 2, 3])
    pyth.IntTensor(storage)[1] = 9
    assert storage.tolist() == [1, 9, 3]


def test_constructor_shares_a_tensor_but_not_its_shape():
    source = counting(2, 3).t()
    shared = pyth.FloatTensor(source)
    assert shared.is_set_to(source)
    shared.resize_(6)
    assert source.shape == (3, 2)


@pytest.mark.parametrize("source", [pyth.IntStorage(2), pyth.IntTensor(2)], ids=type)
def test_constructor_refuses_to_share_another_type(source):
    with pytest.raises(TypeError, match="int32"):
        pyth.FloatTensor(source)


@pytest.mark.parametrize("make", [pyth.FloatTensor, pyth.as_tensor])
def test_array_of_the_right_type_is_shared(make):
    source = np.zeros(3, "float32")
    make(source)[1] = 5
    assert source.tolist() == [0, 5, 0]


@pytest.mark.parametrize(
    ("make", "source"),
    [
        (pyth.tensor, np.ones(2, "float32")),
        (pyth.tensor, pyth.FloatTensor([1, 1])),
        (pyth.FloatTensor, np.ones(2, "float64")),
        (pyth.FloatTensor, np.ones(2, "float32")[::-1]),
        (pyth.FloatTensor, array.array("f", [1, 1])),
        (pyth.as_tensor, np.ones(2, ">f4")),
    ],
)
def test_other_sources_are_copied(make, source):
    made = make(source)
    made[0] = 5
    assert (made.tolist(), source.tolist()) == ([5, 1], [1, 1])


def test_as_tensor_copies_a_tensor_only_to_convert_it():
    source = counting(2)
    assert pyth.as_tensor(source) is source
    assert_same(pyth.as_tensor(source, pyth.int8), np.arange(2, dtype="int8"))
