"""Sharing memory with NumPy and through the buffer protocol."""

import array
import ctypes
import gc
import hashlib
import io
import weakref

import numpy as np
import pytest
from support import assert_same, counting, every_type, noise, run_python, snapshot

import pyth


def misaligned(values):
    memory = np.zeros(values.nbytes + 1, "uint8")[1:].view(values.dtype)
    memory[:] = values
    return memory


def split_elements(values):
    records = np.zeros(len(values), [("value", values.dtype), ("pad", "uint8")])
    records["value"] = values
    return records["value"]


UNSHAREABLE = {
    "negative": lambda values: values[::-1].copy()[::-1],
    "swapped": lambda values: values.astype(values.dtype.newbyteorder()),
    "misaligned": misaligned,
    "multiple of the itemsize": split_elements,
}
EXPORTS = {
    "numpy": lambda tensor: tensor.numpy(),
    "asarray": np.asarray,
    "slice of an array": lambda tensor: tensor.numpy()[1:],
    "memoryview": memoryview,
    "of a view": lambda tensor: memoryview(tensor[1:]),
    "of the storage": lambda tensor: memoryview(tensor.storage()),
    "as another type": lambda tensor: tensor.view(pyth.int16),
}


@every_type
def test_from_numpy_shares_any_strided_array(name):
    source = noise(60, name).reshape(3, 4, 5).transpose(2, 0, 1)[1::2, :, 1:]
    tensor = pyth.from_numpy(source)
    assert (tensor.dtype, tensor.tolist()) == (getattr(pyth, name), source.tolist())
    assert (tensor.data_ptr(), tensor.stride()) == (source.ctypes.data, (2, 20, 5))


@every_type
@pytest.mark.parametrize("export", [pyth.Tensor.numpy, np.asarray])
def test_array_shares_any_strided_tensor(name, export):
    values = noise(12, name).reshape(3, 4)
    tensor = pyth.tensor(values).t()[1::2]
    found = export(tensor)
    assert_same(found, values.T[1::2])
    assert found.dtype.type is values.dtype.type
    assert (found.ctypes.data, found.flags.writeable) == (tensor.data_ptr(), True)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,) * 32], ids=str)
def test_unusual_shapes_cross_both_ways(shape):
    assert_same(pyth.from_numpy(np.ones(shape)).numpy(), np.ones(shape))


def test_storage_of_a_slice_covers_its_extent():
    assert pyth.from_numpy(np.arange(10)[1::4]).storage().tolist() == list(range(1, 10))


@pytest.mark.parametrize("step", [-8, 3])
def test_stride_of_an_axis_of_length_one_is_ignored(step):
    source = np.lib.stride_tricks.as_strided(np.arange(6.0), (3, 1), (16, step))
    tensor = pyth.from_numpy(source)
    assert (tensor.tolist(), tensor.data_ptr()) == ([[0], [2], [4]], source.ctypes.data)


@pytest.mark.parametrize("cause", UNSHAREABLE)
def test_sharing_is_refused_with_its_cause(cause):
    with pytest.raises(ValueError, match=cause):
        pyth.from_numpy(UNSHAREABLE[cause](noise(5, "float32")))


@pytest.mark.kernels
@pytest.mark.parametrize("cause", UNSHAREABLE)
@pytest.mark.parametrize("name", ["int16", "float16", "float32", "int64"])
def test_unshareable_array_is_copied_correctly(cause, name):
    values = noise(70 * 70, name)
    source = UNSHAREABLE[cause](values)
    assert_same(pyth.tensor(source), values)
    assert_same(pyth.tensor(source[::3]), values[::3])
    transposed = pyth.DoubleTensor(source.reshape(70, 70).T)
    assert_same(transposed, values.reshape(70, 70).T.astype("float64"))


@pytest.mark.parametrize("make", [pyth.from_numpy, pyth.tensor])
@pytest.mark.parametrize("name", ["longdouble", "clongdouble", "datetime64[s]", "<U1", "V0"])
def test_array_of_a_type_that_pyth_lacks_is_refused(make, name):
    with pytest.raises(TypeError, match="no dtype"):
        make(np.zeros(2, name))


def test_array_of_objects_cannot_be_shared():
    with pytest.raises(TypeError, match="no dtype"):
        pyth.from_numpy(np.zeros(2, object))


@pytest.mark.parametrize("name", ["longdouble", "clongdouble"])
def test_other_number_types_convert_when_a_dtype_is_given(name):
    assert pyth.tensor(np.array([1, 65535], name), dtype=pyth.complex64).tolist() == [1, 65535]


def test_from_numpy_takes_only_arrays():
    with pytest.raises(TypeError, match="list"):
        pyth.from_numpy([1])


def test_ctypes_array_is_a_buffer_like_any_other():
    source = (ctypes.c_int16 * 2 * 2)((1, 2), (3, 4))
    assert_same(pyth.tensor(source), np.array([[1, 2], [3, 4]], "int16"))


def test_array_protocol_converts_or_copies_on_request():
    tensor = counting(3)
    assert_same(np.asarray(tensor, "int8"), np.arange(3, dtype="int8"))
    assert_same(tensor.__array__("int8"), np.arange(3, dtype="int8"))
    assert not np.shares_memory(tensor.__array__(copy=True), tensor.numpy())
    with pytest.raises(ValueError, match="without a copy"):
        tensor.__array__("int8", copy=False)


def test_memoryview_describes_the_tensor_and_writes_to_it():
    tensor = counting(2, 3, name="int16")
    view = memoryview(tensor.t())
    assert (view.format, view.shape, view.strides, view.nbytes) == ("h", (3, 2), (2, 6), 12)
    view[2, 0] = 9
    assert tensor.tolist() == [[0, 1, 9], [3, 4, 5]]


def test_consumers_of_plain_bytes_read_and_write_a_contiguous_tensor():
    tensor = pyth.ByteTensor(2, 2)
    io.BytesIO(b"abcd").readinto(tensor)
    assert hashlib.sha256(tensor).digest() == hashlib.sha256(b"abcd").digest()


def test_consumers_of_plain_bytes_are_refused_a_strided_tensor():
    tensor = counting(2, 3)
    with pytest.raises(BufferError, match="contiguous"):
        hashlib.sha256(tensor.t())
    assert len(tensor.storage().resize_(9)) == 9


def test_export_too_large_to_measure_in_bytes_is_refused():
    with pytest.raises(OverflowError):
        memoryview(pyth.tensor(1.0).expand(2**62))


def test_frombuffer_shares_a_range_of_bytes():
    memory = array.array("i", [1, 2, 3, 4])
    pyth.frombuffer(memory, dtype=pyth.int32, count=2, offset=4).fill_(9)
    assert pyth.frombuffer(memory, dtype=pyth.int32).tolist() == memory.tolist() == [1, 9, 9, 4]


@pytest.mark.parametrize(
    ("buffer", "keywords", "error"),
    [
        (bytearray(7), {}, ValueError),
        (bytearray(8), {"count": 3}, ValueError),
        (bytearray(8), {"count": -2}, ValueError),
        (bytearray(8), {"offset": 12}, ValueError),
        (bytearray(8), {"offset": -4}, ValueError),
        (bytearray(8), {"offset": 1, "count": 1}, ValueError),
        (np.zeros(4, "int32")[::2], {}, ValueError),
        (np.zeros(2, object), {}, TypeError),
        ([1], {}, TypeError),
    ],
)
def test_frombuffer_refuses_what_it_cannot_share(buffer, keywords, error):
    with pytest.raises(error, match="frombuffer"):
        pyth.frombuffer(buffer, dtype=pyth.int32, **keywords)


@pytest.mark.parametrize("kind", EXPORTS)
def test_storage_stays_put_until_its_last_export_is_gone(kind):
    tensor = counting(4)
    before = snapshot(tensor)
    exports = [EXPORTS[kind](tensor), EXPORTS[kind](tensor)]
    while exports:
        for resize in (
            lambda: tensor.resize_(100),
            lambda: tensor.storage().resize_(1),
            lambda: tensor.set_(tensor.storage(), 0, (100,)),
        ):
            with pytest.raises(BufferError, match="in use"):
                resize()
        assert snapshot(tensor) == before
        exports.pop()
    assert len(tensor.resize_(100).storage()) == 100


def test_export_is_unmoved_when_its_tensor_is_reshaped_or_repointed():
    tensor = counting(2, 3)
    view = memoryview(tensor)
    tensor.resize_(4).set_(counting(100).zero_())
    assert view.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_array_outlives_its_tensor():
    # Large enough that freeing it would unmap it.
    exported = pyth.ByteTensor(40 << 20).fill_(7).numpy()
    gc.collect()
    assert exported[:: 1 << 20].tolist() == [7] * 40


def test_borrowed_array_lives_exactly_as_long_as_its_last_view():
    source = np.arange(4)
    alive, view = weakref.ref(source), pyth.from_numpy(source)[2:]
    del source
    assert alive() is not None
    assert view.tolist() == [2, 3]
    del view
    assert alive() is None


def test_owner_of_borrowed_memory_cannot_resize_it():
    memory = bytearray(8)
    storage = pyth.frombuffer(memory, dtype=pyth.uint8).storage()
    with pytest.raises(BufferError):
        memory.clear()
    del storage
    memory.clear()


def test_borrowed_memory_cannot_grow():
    tensor = pyth.from_numpy(np.arange(4))
    assert not tensor.storage().resizable()
    with pytest.raises(ValueError, match="not resizable"):
        tensor.resize_(5)
    assert tensor.resize_(2, 2).tolist() == [[0, 1], [2, 3]]


def test_long_chain_of_borrowed_memory_is_freed_without_overflowing_the_stack():
    program = """
        import weakref, numpy, pyth
        link = numpy.ones(1)
        first = weakref.ref(link)
        for _ in range(100_000):
            link = pyth.from_numpy(link).numpy()
        del link
        print(first())
    """
    assert run_python(program) == "None"
