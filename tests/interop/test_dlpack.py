"""DLPack in both directions, against NumPy, PyTorch and a producer made by hand."""

import ctypes
import gc
import sys
import threading

import numpy as np
import pytest
from support import assert_same, counting, every_type, resident_growth

import pyth

VIEWS = {
    "whole": lambda x: x,
    "offset": lambda x: x[1:, 2:],
    "gaps": lambda x: x[::2, ::3],
    "transposed": lambda x: x.T,
    "scalar": lambda x: x[2, 3, ...],
    "empty": lambda x: x[:0],
    "new axis": lambda x: x[:, None],
}
every_view = pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)

# Older ones carry no bools, have no keywords, and import only as read-only.
NUMPY_IS_COMPLETE = np.lib.NumpyVersion(np.__version__) >= "2.3.0"
with_complete_numpy = pytest.mark.skipif(not NUMPY_IS_COMPLETE, reason="needs NumPy 2.3's DLPack")


def skip_if_numpy_lacks(name):
    if name == "bool" and not NUMPY_IS_COMPLETE:
        pytest.skip("needs NumPy 2.3's DLPack")


def grid(name):
    return (np.arange(24).reshape(4, 6) % 5).astype(name)


@every_type
@every_view
def test_numpy_shares_our_memory(name, view):
    skip_if_numpy_lacks(name)
    tensor = view(pyth.tensor(grid(name)))
    array = np.from_dlpack(tensor)
    assert_same(array, view(grid(name)))
    assert array.size == 0 or array.ctypes.data == tensor.data_ptr()
    assert array.size == 0 or array.flags.writeable or not NUMPY_IS_COMPLETE


@every_type
@every_view
def test_we_share_numpy_s_memory(name, view):
    skip_if_numpy_lacks(name)
    array = view(grid(name))
    tensor = pyth.from_dlpack(array)
    assert_same(tensor, array)
    assert array.size == 0 or tensor.data_ptr() == array.ctypes.data


@every_type
@every_view
def test_pytorch_shares_in_both_directions(torch, name, view):
    ours = view(pyth.tensor(grid(name)))
    theirs = torch.from_dlpack(ours)
    back = pyth.from_dlpack(theirs)
    assert_same(theirs.numpy(), view(grid(name)))
    assert_same(back, view(grid(name)))
    assert ours.data_ptr() == theirs.data_ptr() == back.data_ptr()


def test_unversioned_capsules_cross_with_pytorch(torch):
    assert torch.from_dlpack(counting(3).__dlpack__()).tolist() == [0, 1, 2]
    assert pyth.from_dlpack(torch.utils.dlpack.to_dlpack(torch.arange(3))).tolist() == [0, 1, 2]


def test_broadcast_strides_cross():
    assert np.from_dlpack(counting(2).expand(3, 2)).strides == (0, 4)


@pytest.mark.parametrize(
    ("version", "name"),
    [(None, '"dltensor"'), ((0, 8), '"dltensor"'), ((1, 0), "_versioned"), ((2, 0), "_versioned")],
)
def test_the_capsule_suits_the_consumer_and_pins_until_it_is_gone(version, name):
    tensor = counting(3)
    capsule = tensor.__dlpack__(max_version=version)
    assert name in repr(capsule)
    with pytest.raises(BufferError, match="in use"):
        tensor.resize_(9)
    del capsule
    assert tensor.resize_(9).numel() == 9


def test_an_export_outlives_its_tensor_and_may_end_on_another_thread():
    tensor = counting(3)
    storage, arrays = tensor.storage(), [np.from_dlpack(tensor)]
    del tensor
    assert arrays[0].tolist() == [0, 1, 2]
    thread = threading.Thread(target=arrays.clear)
    thread.start()
    thread.join()
    assert len(storage.resize_(9)) == 9


@pytest.mark.parametrize("version", [None, (1, 0)])
def test_a_capsule_is_used_once(version):
    capsule = counting(3).__dlpack__(max_version=version)
    first = pyth.from_dlpack(capsule)
    with pytest.raises(ValueError, match="already been used"):
        pyth.from_dlpack(capsule)
    assert first.tolist() == [0, 1, 2]


@with_complete_numpy
def test_copy_gives_new_memory_on_either_side():
    tensor, array = counting(3), np.arange(3.0)
    copies = np.from_dlpack(tensor, copy=True), pyth.from_dlpack(array, copy=True)
    ours = pyth.from_dlpack(tensor, copy=True, device="cpu")
    tensor.zero_().resize_(9)
    array[:] = 0
    assert [copy.tolist() for copy in (*copies, ours)] == [[0, 1, 2]] * 3


@pytest.mark.parametrize(
    ("keywords", "error"),
    [
        ({"stream": 5}, ValueError),
        ({"dl_device": (2, 0)}, BufferError),
        ({"max_version": 1}, TypeError),
    ],
)
def test_an_export_that_cannot_be_made_is_refused(keywords, error):
    assert counting(3).__dlpack_device__() == (1, 0)
    with pytest.raises(error):
        counting(3).__dlpack__(**keywords)


AWKWARD = {
    "negative": (lambda: grid("int32")[::-1, ::-2], BufferError),
    "misaligned": (lambda: np.arange(17, dtype="uint8")[1:].view("int32"), BufferError),
}


@pytest.mark.parametrize("cause", AWKWARD)
@with_complete_numpy
def test_awkward_memory_is_not_shared_but_can_be_copied(cause):
    make, error = AWKWARD[cause]
    array = make()
    with pytest.raises(error, match=cause):
        pyth.from_dlpack(array)
    capsule = array.__dlpack__(max_version=(1, 0))
    with pytest.raises(error, match=cause):
        pyth.from_dlpack(capsule, copy=False)
    assert_same(pyth.from_dlpack(capsule, copy=True), array)
    assert_same(pyth.from_dlpack(array, copy=True), array)


@with_complete_numpy
def test_swapped_bytes_can_be_copied():
    array = grid(">i4")
    with pytest.raises(BufferError):
        pyth.from_dlpack(array)
    assert pyth.from_dlpack(array, copy=True).tolist() == array.tolist()


def test_a_negative_stride_that_is_never_taken_is_ignored():
    array = grid("int32")[:1][::-1]
    assert pyth.from_dlpack(array).data_ptr() == array.ctypes.data


@pytest.mark.parametrize("name", ["complex32", "float8_e5m2"])
def test_a_type_that_pyth_lacks_is_refused_and_let_go(name, torch):
    array = np.zeros(4, "uint8")
    before = sys.getrefcount(array)
    with pytest.raises(BufferError, match="no dtype"):
        pyth.from_dlpack(torch.from_numpy(array).view(getattr(torch, name)))
    gc.collect()
    assert sys.getrefcount(array) == before


@pytest.mark.parametrize("value", [[1], None, type("Odd", (), {"__dlpack__": lambda self: 3})()])
def test_what_is_no_producer_is_refused(value):
    with pytest.raises(TypeError, match="__dlpack__"):
        pyth.from_dlpack(value)


class Managed(ctypes.Structure):
    """DLManagedTensor, with its DLTensor spelled out."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint8 * 4),
        ("shape", ctypes.c_void_p),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.CFUNCTYPE(None, ctypes.c_void_p)),
    )


class OldProducer:
    """Knows no keywords, gives no strides, and uses the byte offset."""

    NAME = b"dltensor"

    def __init__(self, device=1):
        self.deletions = []
        self.data, self.shape = np.arange(8, dtype="int16"), np.array([2, 3])
        deleter = dict(Managed._fields_)["deleter"](self.deletions.append)
        self.managed = Managed(
            self.data.ctypes.data,
            (device, 0),
            2,
            (0, 16, 1, 0),
            self.shape.ctypes.data,
            None,
            4,
            None,
            deleter,
        )

    def __dlpack__(self):
        prototype = ctypes.PYFUNCTYPE(
            ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
        )
        new_capsule = prototype(("PyCapsule_New", ctypes.pythonapi))
        return new_capsule(ctypes.addressof(self.managed), self.NAME, None)


def test_the_deleter_runs_once_after_the_last_view():
    producer = OldProducer()
    row = pyth.from_dlpack(producer)[1]
    assert (row.tolist(), producer.deletions) == ([5, 6, 7], [])
    del row
    assert producer.deletions == [ctypes.addressof(producer.managed)]


def test_device_memory_is_refused_and_left_to_its_capsule():
    producer = OldProducer(device=2)
    with pytest.raises(BufferError, match="device type 2"):
        pyth.from_dlpack(producer)
    assert producer.deletions == []


def test_a_long_chain_of_imports_is_freed():
    first = tensor = counting(3)
    for _ in range(200_000):
        tensor = pyth.from_dlpack(tensor)
    del tensor
    assert first.resize_(9).numel() == 9


@with_complete_numpy
def test_a_million_round_trips_leave_counts_and_memory_flat():
    tensor, array = counting(4, 3), np.ones(3)
    before = sys.getrefcount(tensor), sys.getrefcount(array)
    assert resident_growth(lambda: pyth.from_dlpack(np.from_dlpack(tensor)), 1_000_000) < 1 << 20
    assert resident_growth(lambda: np.from_dlpack(pyth.from_dlpack(array)), 100_000) < 1 << 20
    assert (sys.getrefcount(tensor), sys.getrefcount(array)) == before
    assert tensor.resize_(99).numel() == 99


@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (lambda x: x.to_sparse(), "to_dense"),
        (lambda x: pyth.quantize_per_tensor(x, 1, 0, pyth.qint8), "dequantize"),
        (lambda x: x.requires_grad_(), "detach"),
    ],
)
def test_what_dlpack_cannot_describe_is_a_buffer_error(make, advice):
    for export in (pyth.Tensor.__dlpack__, pyth.from_dlpack, np.from_dlpack):
        with pytest.raises(BufferError, match=advice):
            export(make(counting(3)))
