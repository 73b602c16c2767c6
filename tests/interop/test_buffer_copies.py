"""Copies to and from plain buffers, and page-locked memory."""

import array
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, counting, every_type, noise, run_python

import pyth


@every_type
def test_tensor_of_data_copies_raw_bytes(name):
    values, dtype = noise(12, name), getattr(pyth, name)
    misaligned = memoryview(b"x" + values.tobytes())[1:]
    for source in (values, values.tobytes(), misaligned, np.repeat(values, 2)[::2]):
        assert_same(pyth.tensor_of_data(source, (2, 5), dtype), values[:10].reshape(2, 5))
    assert pyth.tensor_of_data(values, [12], dtype).data_ptr() != values.ctypes.data
    assert_same(pyth.tensor_of_data(values, (), dtype), values[0])
    assert pyth.tensor_of_data(b"", (0, 3), dtype).shape == (0, 3)


def test_tensor_of_data_converts_nothing():
    assert pyth.tensor_of_data(np.ones(1, [("One", "f4")]), [1], pyth.float32).item() == 1
    assert pyth.tensor_of_data(array.array("f", [1.0]), [1], pyth.int32).item() == 0x3F800000


@pytest.mark.parametrize(
    ("source", "error", "text"),
    [
        (bytes(15), ValueError, "15 bytes"),
        (np.zeros(4), ValueError, "8 bytes"),
        (np.zeros(16, "uint8"), ValueError, "1 bytes"),
        (np.zeros(4, object), TypeError, "objects"),
        ([1.0] * 4, TypeError, "list"),
    ],
)
def test_a_buffer_that_does_not_suit_is_refused(source, error, text):
    with pytest.raises(error, match=text):
        pyth.tensor_of_data(source, (4,), pyth.float32)
    with pytest.raises(error, match=text):
        counting(4).copy_data(bytearray(source) if type(source) is bytes else source)


@every_type
def test_copy_data_writes_the_first_elements_in_row_major_order(name):
    values = noise(60, name).reshape(3, 4, 5).transpose(2, 0, 1)[::2]
    tensor = pyth.from_numpy(values)
    for count in range(values.size + 1):
        target = np.ones(40, name)
        tensor.copy_data(target, count)
        assert_same(target, np.concatenate([values.ravel()[:count], np.ones(40 - count, name)]))
    raw = bytearray(values.nbytes)
    tensor.copy_data(raw)
    assert raw == values.tobytes()


def test_copy_data_takes_the_start_of_a_vast_view():
    target = np.zeros(3, "float32")
    counting(2).expand(10**6, 10**9, 2).copy_data(target, 3)
    assert target.tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("target", "count", "text"),
    [
        (np.ones(9, "f"), 5, "5 of 4"),
        (np.ones(9, "f"), -1, "-1 of 4"),
        (bytes(16), 4, "read-only"),
        (np.ones(9, "f")[::2], 4, "contiguous"),
    ],
)
def test_copy_data_refusals_write_nothing(target, count, text):
    before = bytes(target)
    with pytest.raises(ValueError, match=text):
        counting(4).copy_data(target, count)
    assert bytes(target) == before


@every_type
@pytest.mark.parametrize("step", [1, 2, -1])
def test_arrays_copy_in_and_out(name, step):
    source, tensor = noise(6 * abs(step), name)[::step], pyth.zeros(2, 3, dtype=getattr(pyth, name))
    assert tensor.copy_from_array(source) is True
    assert_same(tensor, source.reshape(2, 3))
    target = np.zeros(6 * abs(step), name)[::step]
    assert tensor.t().copy_to_array(target) is True
    assert_same(target, source.reshape(2, 3).T.ravel())


@pytest.mark.parametrize("offset", [-1, 0, 2, 4, 5, 10**30])
def test_an_offset_places_the_array_if_it_fits(offset):
    tensor, expected = pyth.zeros(2, 3), [0] * 6
    fits = 0 <= offset <= 4
    if fits:
        expected[offset : offset + 2] = 1, 2
    assert tensor.copy_from_array(array.array("f", [1, 2]), offset=offset) is fits
    assert tensor.view(-1).tolist() == expected


@pytest.mark.parametrize(
    "other",
    [
        np.ones(5, "f"),
        np.ones(7, "f"),
        np.ones(6),
        np.ones(6, "i"),
        np.ones(6, ">f"),
        np.ones((6, 1), "f"),
        bytearray(24),
    ],
)
def test_an_array_of_another_type_or_length_gives_false(other):
    tensor, before = counting(2, 3), bytes(other)
    assert (tensor.copy_from_array(other), tensor.copy_to_array(other)) == (False, False)
    assert (tensor.tolist(), bytes(other)) == ([[0, 1, 2], [3, 4, 5]], before)


def test_a_tensor_that_does_not_suit_gives_false():
    assert counting(2, 3).t().copy_from_array(np.ones(6, "f")) is False
    for tensor in (pyth.zeros(0), pyth.undefined()):
        assert (
            tensor.copy_from_array(np.ones(0, "f"))
            is tensor.copy_to_array(np.ones(0, "f"))
            is False
        )


def test_a_read_only_array_is_read_but_never_written():
    tensor = pyth.zeros(2, dtype=pyth.uint8)
    assert tensor.copy_from_array(b"\1\2") and tensor.tolist() == [1, 2]
    with pytest.raises(ValueError, match="read-only"):
        tensor.copy_to_array(b"\0\0")


def locked_kib():
    return int(Path("/proc/self/status").read_text().split("VmLck:")[1].split()[0])


def test_pinning_copies_into_locked_memory_until_it_is_freed():
    tensor, before = counting(64, 64).t(), locked_kib()
    pinned = tensor.pin_memory()
    assert (tensor.is_pinned(), pinned.is_pinned(), pinned.view(pyth.int32).is_pinned()) == (
        False,
        True,
        True,
    )
    assert pinned.pin_memory() is pinned
    assert (pinned.tolist(), pinned.stride()) == (tensor.tolist(), tensor.stride())
    assert locked_kib() >= before + 16
    assert pinned.resize_(5000).is_pinned() and not pinned.clone().is_pinned()
    del pinned
    assert locked_kib() == before
    assert pyth.empty(0).pin_memory().is_pinned()


def test_the_allocator_switch_affects_only_later_tensors():
    earlier, before = counting(3), locked_kib()
    pyth.set_pinned_memory_allocator()
    try:
        later = [pyth.zeros(3), earlier.clone(), pyth.FloatTensor(pyth.FloatStorage(3))]
    finally:
        pyth.set_default_allocator()
    assert [t.is_pinned() for t in (earlier, *later, pyth.zeros(3))] == [
        False,
        True,
        True,
        True,
        False,
    ]
    del later
    assert locked_kib() == before


def test_a_refusal_to_lock_raises():
    code = """
        import os, resource, pyth
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (4096, 4096))
        if os.getuid() == 0:
            os.setuid(65534)  # the limit does not bind root
        try:
            pyth.zeros(100_000).pin_memory()
        except OSError as error:
            print(error)
    """
    assert "cannot lock 400064 bytes in memory (see ulimit -l)" in run_python(code)
