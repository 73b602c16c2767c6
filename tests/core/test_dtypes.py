"""Element types, and the small values that describe a tensor."""

import numpy as np
import pytest
from support import FLOATS, counting, every_type, storage_class, tensor_class

import pyth

CODES = ["uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]


@every_type
def test_dtype_describes_its_elements(name):
    dtype = getattr(pyth, name)
    assert isinstance(dtype, pyth.dtype)
    assert repr(dtype) == f"pyth.{name}"
    assert dtype.itemsize == np.dtype(name).itemsize
    assert dtype.is_floating_point == (name in FLOATS)
    assert dtype.is_signed == (np.dtype(name).kind in "if")


@every_type
def test_each_dtype_has_a_tensor_class_and_a_storage_class(name):
    tensor = pyth.tensor([1], dtype=getattr(pyth, name))
    assert type(tensor) is tensor_class(name)
    assert type(tensor.storage()) is storage_class(name)
    assert tensor.dtype is tensor.storage().dtype is getattr(pyth, name)


def test_short_names_are_pytorchs():
    short = pyth.short, pyth.int, pyth.long, pyth.half, pyth.float, pyth.double
    assert short == tuple(getattr(pyth, name) for name in CODES[2:])


@pytest.mark.parametrize(
    ("alias", "name"),
    [*enumerate(CODES), (11, "bool"), (bool, "bool"), (int, "int64"), (float, "float64")],
)
def test_type_codes_and_builtin_types_stand_for_dtypes(alias, name):
    assert pyth.tensor([1], dtype=alias).dtype is getattr(pyth, name)


@pytest.mark.parametrize(
    ("dtype", "error"),
    [(8, ValueError), (-1, ValueError), ("float32", TypeError), (True, TypeError)],
)
def test_anything_else_is_not_a_dtype(dtype, error):
    with pytest.raises(error, match=str(dtype)):
        pyth.tensor([1], dtype=dtype)


def test_dtypes_cannot_be_created():
    with pytest.raises(TypeError):
        pyth.dtype()


def test_size_is_a_tuple_that_counts_elements():
    size = counting(2, 3, 4).shape
    assert size == (2, 3, 4)
    assert size.numel() == 24
    assert repr(size) == "pyth.Size([2, 3, 4])"


def test_size_stays_a_size_when_sliced_joined_or_repeated():
    size, one = pyth.Size([2, 3]), (1,)
    results = [size[1:], size + one, one + size, size * 2, 2 * size]
    assert results == [(3,), (2, 3, 1), (1, 2, 3), (2, 3, 2, 3), (2, 3, 2, 3)]
    assert {type(result) for result in results} == {pyth.Size}


def test_device_parses_its_name():
    device = pyth.device("cuda:1")
    assert (device.type, device.index, str(device)) == ("cuda", 1, "cuda:1")
    assert {device, pyth.device("cuda", 1)} == {device}
    assert counting(1).device == pyth.device("cpu") != device


@pytest.mark.parametrize("text", ["gpu", "cuda:", "cuda:-1", "cuda:x", ""])
def test_malformed_device_is_refused(text):
    with pytest.raises(ValueError, match=repr(text)):
        pyth.device(text)


@pytest.mark.parametrize(
    "call",
    [
        lambda: pyth.tensor([1], device="cuda"),
        lambda: pyth.as_tensor([1], device="cuda"),
        lambda: pyth.FloatTensor(1, device="cuda"),
        lambda: pyth.Generator("cuda"),
        lambda: counting(1).to("cuda"),
    ],
)
def test_only_the_cpu_can_be_used(call):
    with pytest.raises(RuntimeError, match="cuda"):
        call()
