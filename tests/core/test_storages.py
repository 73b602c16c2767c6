"""The storage classes."""

import array

import numpy as np
import pytest
from support import LEGACY_NAMES, TYPES, assert_same, convert, every_type, noise, storage_class

import pyth


@every_type
def test_storage_reports_its_size(name):
    storage, item_size = storage_class(name)(5), np.dtype(name).itemsize
    assert storage.size() == len(storage) == 5
    assert (storage.element_size(), storage.nbytes()) == (item_size, 5 * item_size)


def test_storage_is_empty_by_default():
    assert pyth.IntStorage().tolist() == []


def test_untyped_class_makes_a_float_storage():
    storage = pyth.Storage([1, 2])
    assert type(storage) is pyth.FloatStorage
    assert storage.tolist() == [1, 2]


@pytest.mark.parametrize(
    "source", [[1, 2], (1.5, 2.5), range(1, 3), b"\1\2", array.array("d", [1, 2]), np.r_[1, 2]]
)
def test_sequences_and_buffers_give_their_values(source):
    assert pyth.IntStorage(source).tolist() == [1, 2]


def test_constructor_copies_an_array():
    source = np.ones(2, "int32")
    pyth.IntStorage(source).fill_(5)
    assert source.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("source", "error"),
    [
        (-1, ValueError),
        ([[1]], ValueError),
        (1.5, TypeError),
        ("ab", TypeError),
        (2**62, OverflowError),
        ([2**31], OverflowError),
        (2**58, MemoryError),
    ],
)
def test_bad_source_is_refused(source, error):
    with pytest.raises(error):
        pyth.IntStorage(source)


@every_type
def test_elements_read_back_as_python_numbers(name):
    expected = noise(5, name).tolist()
    storage = storage_class(name)(expected)
    for found in storage.tolist(), list(storage), [storage[i] for i in range(-5, 0)]:
        assert found == expected
        assert type(found[0]) is type(expected[0])


def test_assignment_writes_an_element_or_a_slice():
    storage = pyth.IntStorage(6).fill_(0)
    storage[-1] = 7
    storage[:4:2] = 3
    assert storage.tolist() == [3, 0, 3, 0, 0, 7]


@pytest.mark.parametrize(
    ("key", "error"),
    [(3, IndexError), (-4, IndexError), (2**70, IndexError), (1.0, TypeError), (None, TypeError)],
)
def test_bad_index_is_refused(key, error):
    storage = pyth.IntStorage([1, 2, 3])
    with pytest.raises(error, match=str(key)):
        storage[key]
    with pytest.raises(error, match=str(key)):
        storage[key] = 0
    assert storage.tolist() == [1, 2, 3]


def test_fill_that_does_not_fit_writes_nothing():
    storage = pyth.ByteStorage([1, 2])
    with pytest.raises(OverflowError, match="256"):
        storage.fill_(256)
    assert storage.tolist() == [1, 2]


def test_resize_keeps_the_leading_values():
    storage = pyth.IntStorage([1, 2, 3])
    assert storage.resize_(100_000) is storage
    assert (len(storage), storage.tolist()[:3]) == (100_000, [1, 2, 3])
    assert storage.resize_(2).tolist() == [1, 2]
    assert storage.resize_(0).tolist() == []


@pytest.mark.parametrize(
    ("size", "error"),
    [(-1, ValueError), (2**62, OverflowError), (2**58, MemoryError), (1.0, TypeError)],
)
def test_refused_resize_changes_nothing(size, error):
    storage = pyth.IntStorage([1, 2, 3])
    address = storage.data_ptr()
    with pytest.raises(error):
        storage.resize_(size)
    assert (storage.tolist(), storage.data_ptr()) == ([1, 2, 3], address)


def test_iteration_stops_when_the_storage_shrinks():
    storage = pyth.IntStorage([1, 2, 3])
    values = iter(storage)
    assert next(values) == 1
    storage.resize_(1)
    assert list(values) == []


def test_clone_is_independent():
    storage = pyth.IntStorage([1, 2])
    twin = storage.clone()
    storage.fill_(0)
    assert (type(twin), twin.tolist()) == (pyth.IntStorage, [1, 2])


def test_data_ptr_is_the_address_of_the_elements():
    storage = pyth.IntStorage(3)
    assert storage.data_ptr() == np.asarray(storage).ctypes.data


@pytest.mark.kernels
@every_type
def test_casts_and_copies_convert_to_every_type(name):
    values = noise(77, name)
    source = storage_class(name)(values)
    for target in TYPES:
        expected = convert(values, target)
        assert_same(getattr(source, LEGACY_NAMES[target].lower())(), expected)
        for method in "copy_", "copy", f"copy{LEGACY_NAMES[name]}":
            assert_same(getattr(storage_class(target)(77), method)(source), expected)


def test_cast_to_the_same_type_is_the_storage_itself():
    storage = pyth.IntStorage(1)
    assert storage.int() is storage


@every_type
def test_copy_needs_equal_sizes(name):
    storage = pyth.IntStorage([1, 2, 3])
    with pytest.raises(ValueError, match=r"1 .* 3"):
        storage.copy_(storage_class(name)([0]))
    assert storage.tolist() == [1, 2, 3]


def test_typed_copy_refuses_another_type():
    with pytest.raises(TypeError, match="int32"):
        pyth.FloatStorage(1).copyFloat(pyth.IntStorage(1))
