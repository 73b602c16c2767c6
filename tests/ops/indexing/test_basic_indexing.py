"""Basic indexing and assignment."""

import math

import numpy as np
import pytest
from support import assert_same, counting, every_type, noise, snapshot

import pyth

KEYS = [
    np.s_[1],
    np.s_[-1, 2],
    np.s_[1, 2, -4],
    np.s_[:],
    np.s_[1:, ::2, 1:3],
    np.s_[-100:100, 2:1],
    np.s_[: 2**70],
    np.s_[...],
    np.s_[..., 1],
    np.s_[0, ..., 1:],
    np.s_[0, 1, ..., 2],
    np.s_[None],
    np.s_[:, None, 1, ..., None],
    np.s_[()],
    np.s_[np.int8(1), np.uint64(1) :],
]


def array_like_counting():
    return np.arange(24, dtype="float32").reshape(2, 3, 4)


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_key_selects_what_numpy_does(key):
    assert_same(counting(2, 3, 4)[key], array_like_counting()[key])


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_assigning_a_number_fills_what_the_key_selects(key):
    tensor, array = counting(2, 3, 4), array_like_counting()
    tensor[key] = array[key] = -1.5
    assert_same(tensor, array)


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_assigning_a_tensor_converts_it_into_what_the_key_selects(key):
    tensor, array = counting(2, 3, 4), array_like_counting()
    values = noise(array[key].size, "int16").reshape(array[key].shape)
    tensor[key], array[key] = pyth.tensor(values), values
    assert_same(tensor, array)


def test_one_element_is_a_zero_dim_view():
    tensor = counting(3)
    element = tensor[1]
    tensor.fill_(9)
    assert (element.shape, element.item()) == ((), 9)


def test_zero_dim_integer_tensor_serves_as_an_int():
    one = pyth.tensor(1)
    assert counting(2, 3)[one, one:].tolist() == [4, 5]


def test_scalar_takes_keys_that_use_no_dimension():
    scalar = pyth.tensor(1)
    scalar[...] = 5
    assert (scalar[()].tolist(), scalar[None].tolist()) == (5, [5])


@pytest.mark.parametrize("key", [0, slice(None)])
def test_scalar_has_no_dimension_to_index(key):
    with pytest.raises(IndexError, match="0 dimensions"):
        pyth.tensor(1)[key]


@pytest.mark.parametrize(
    ("key", "error", "named"),
    [
        (np.s_[2], IndexError, "2 is out of bounds for dimension 0 with size 2"),
        (np.s_[0, None, -4], IndexError, "-4 is out of bounds for dimension 1 with size 3"),
        (np.s_[..., 3], IndexError, "dimension 1"),
        (np.s_[2**70], IndexError, str(2**70)),
        pytest.param(10**5000, IndexError, "out of bounds", id="unprintable"),
        (np.s_[0, 0, 0], IndexError, "3 indices"),
        (np.s_[..., ...], IndexError, "only one"),
        (np.s_[1.0], IndexError, "1.0"),
        (np.s_["a"], IndexError, "'a'"),
        (np.s_[::0], ValueError, "zero"),
        (np.s_[::-1, 3], IndexError, "dimension 1"),
        (np.s_[0.5:], TypeError, "float"),
        ((None,) * 127, ValueError, "128"),
    ],
)
def test_bad_key_is_refused_before_any_write(key, error, named):
    tensor = counting(2, 3)
    before = snapshot(tensor)
    with pytest.raises(error, match=named):
        tensor[key]
    with pytest.raises(error, match=named):
        tensor[key] = 9
    assert snapshot(tensor) == before


@pytest.mark.parametrize(
    "value",
    [[7, 8], (7.5, 8.5), np.array([7, 8]), pyth.tensor([7, 8]), pyth.tensor([[[7, 8]]])],
    ids=["list", "tuple", "array", "tensor", "leading ones"],
)
def test_assigned_sequence_broadcasts(value):
    tensor = counting(2, 3, name="int32")
    tensor[:, 1:] = value
    assert tensor.tolist() == [[0, 7, 8], [3, 7, 8]]


@pytest.mark.parametrize("value", [True, np.True_, np.float16(1), np.array(1), pyth.tensor(1.5)])
def test_any_single_number_can_be_assigned(value):
    tensor = pyth.IntTensor([0, 0])
    tensor[1] = value
    assert tensor.tolist() == [0, 1]


@every_type
def test_assigned_element_reads_back_exactly(name):
    values, tensor = noise(8, name), counting(8, name=name)
    for position, value in enumerate(values.tolist()):
        tensor[position] = value
    assert_same(tensor, values)


def test_assignment_reads_an_overlapping_source_first():
    tensor = counting(5)
    tensor[1:] = tensor[:-1]
    assert tensor.tolist() == [0, 0, 1, 2, 3]


@pytest.mark.parametrize(
    ("value", "error"),
    [
        (256, OverflowError),
        (-1, OverflowError),
        (math.nan, OverflowError),
        ([1, 2, 300], OverflowError),
        ([1, 2], ValueError),
        (pyth.ByteTensor([[1, 2, 3]] * 2), ValueError),
        ("abc", TypeError),
        (None, TypeError),
        (1j, TypeError),
    ],
    ids=lambda value: getattr(value, "__name__", type(value).__name__),
)
def test_bad_value_is_refused_before_any_write(value, error):
    tensor = counting(2, 3, name="uint8")
    with pytest.raises(error):
        tensor[0] = value
    assert tensor.tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize("owner", [pyth.IntTensor([1]), pyth.IntStorage([1])], ids=type)
def test_elements_cannot_be_deleted(owner):
    with pytest.raises(TypeError, match="deleted"):
        del owner[0]
