"""Element types, and the small values that describe a tensor."""

import itertools

import numpy as np
import pytest
from support import FLOATS, NUMPY_TYPES, counting, storage_class, tensor_class

import pyth

CODES = ["uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]
every_type = pytest.mark.parametrize("name", NUMPY_TYPES)


@every_type
def test_dtype_describes_its_elements(name):
    dtype = getattr(pyth, name)
    assert isinstance(dtype, pyth.dtype)
    assert repr(dtype) == f"pyth.{name}"
    assert dtype.itemsize == np.dtype(name).itemsize
    assert dtype.is_floating_point == (name in FLOATS)
    assert dtype.is_signed == (np.dtype(name).kind in "ifc")
    assert dtype.is_complex == (np.dtype(name).kind == "c")
    assert dtype.to_real() is getattr(pyth, np.zeros(1, name).real.dtype.name)


@every_type
def test_each_dtype_has_a_tensor_class_and_a_storage_class(name):
    tensor = pyth.tensor([1], dtype=getattr(pyth, name))
    assert type(tensor) is tensor_class(name)
    assert type(tensor.storage()) is storage_class(name)
    assert tensor.dtype is tensor.storage().dtype is getattr(pyth, name)


def test_short_names_are_pytorchs():
    short = pyth.short, pyth.int, pyth.long, pyth.half, pyth.float, pyth.double
    assert short == tuple(getattr(pyth, name) for name in CODES[2:])
    assert (pyth.cfloat, pyth.cdouble) == (pyth.complex64, pyth.complex128)


def test_promotion_is_numpys_except_that_an_integer_never_widens_a_float():
    for first, second in itertools.product(NUMPY_TYPES, repeat=2):
        inexact = [name for name in (first, second) if np.dtype(name).kind in "fc"]
        expected = np.result_type(*inexact or (first, second)).name
        found = pyth.promote_types(getattr(pyth, first), getattr(pyth, second))
        assert found is getattr(pyth, expected), (first, second)


def test_a_result_can_be_cast_to_its_own_kind_or_a_later_one():
    order = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}
    for source, target in itertools.product(NUMPY_TYPES, repeat=2):
        expected = order[np.dtype(source).kind] <= order[np.dtype(target).kind]
        assert pyth.can_cast(getattr(pyth, source), getattr(pyth, target)) == expected


@pytest.mark.parametrize(
    ("alias", "name"),
    [
        *enumerate(CODES),
        (11, "bool"),
        (bool, "bool"),
        (int, "int64"),
        (float, "float64"),
        (9, "complex64"),
        (10, "complex128"),
        (complex, "complex128"),
        (27, "uint16"),
        (28, "uint32"),
        (29, "uint64"),
    ],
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
