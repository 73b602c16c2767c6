"""Sharing a GPU's memory with other libraries, and storing it."""

import copy
import ctypes
import gc
import io
import pickle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support.gpu import needs_real_gpu

import pyth

STREAM = 0x7000


def sample():
    return pyth.arange(24.0).cuda().view(4, 6)[1:, ::2]


VALUES = np.arange(24.0).reshape(4, 6)[1:, ::2].tolist()


@pytest.mark.parametrize(
    "share",
    [
        pyth.from_dlpack,
        lambda tensor: pyth.from_dlpack(tensor.__dlpack__()),
        lambda tensor: pyth.as_tensor(
            SimpleNamespace(owner=tensor, __cuda_array_interface__=tensor.__cuda_array_interface__)
        ),
    ],
)
def test_shared_memory_lives_as_long_as_its_last_user(share, clean_memory):
    tensor = sample()
    shared = share(tensor)
    assert (shared.device, shared.data_ptr()) == (tensor.device, tensor.data_ptr())
    assert (shared.stride(), shared.view(pyth.int32).is_cuda) == ((6, 2), True)
    del tensor
    pyth.zeros(24, device="cuda")
    assert shared.tolist() == VALUES
    del shared
    gc.collect()
    assert pyth.cuda.memory_allocated() == clean_memory


def test_the_descriptions():
    tensor = sample()
    assert tensor.__dlpack_device__() == (2, 0)
    assert tensor.__cuda_array_interface__ == {
        "version": 3,
        "shape": (3, 3),
        "strides": (24, 8),
        "typestr": "<f4",
        "data": (tensor.storage().data_ptr() + 24, False),
        "stream": 1,
    }
    assert (tensor > 0).__cuda_array_interface__["typestr"] == "|b1"


def test_an_export_pins_the_storage():
    tensor = sample()
    capsule = tensor.__dlpack__()
    with pytest.raises(BufferError, match="in use"):
        tensor.storage().resize_(99)
    del capsule
    assert tensor.storage().resize_(99).is_cuda


def test_dlpack_changes_device_only_when_asked():
    assert pyth.from_dlpack(sample(), device="cpu").numpy().tolist() == VALUES
    assert pyth.from_dlpack(np.array(VALUES), device="cuda").is_cuda
    with pytest.raises(BufferError, match="copy=False"):
        sample().__dlpack__(dl_device=(1, 0), copy=False)
    with pytest.raises(ValueError, match="from cpu to cuda without a copy"):
        pyth.from_dlpack(np.array(VALUES), device="cuda", copy=False)


def test_streams_wait_for_each_other(stand_in):
    tensor = sample()
    tensor.__dlpack__(stream=STREAM)
    assert stand_in.last_wait() == (STREAM, 0)
    described = {**tensor.__cuda_array_interface__, "stream": STREAM}
    pyth.as_tensor(SimpleNamespace(__cuda_array_interface__=described))
    assert stand_in.last_wait() == (0, STREAM)
    assert stand_in.calls("cuEventCreate") == stand_in.calls("cuEventDestroy_v2")


COPYING = {
    "tensor": pyth.tensor,
    "tensor with options": lambda array: pyth.tensor(array, device="cuda"),
    "another type": lambda array: pyth.as_tensor(array, pyth.float64),
    "a typed class": pyth.FloatTensor,
    "an operand": lambda array: pyth.zeros(3, device="cuda") + array,
}


@pytest.mark.parametrize("protocol", ["interface", "DLPack"])
@pytest.mark.parametrize("take", COPYING.values(), ids=COPYING)
def test_a_copy_is_finished_before_the_producer_can_write_again(stand_in, take, protocol):
    tensor = sample()
    array = SimpleNamespace(__dlpack__=tensor.__dlpack__)
    if protocol == "interface":
        described = {**tensor.__cuda_array_interface__, "stream": STREAM}
        array = SimpleNamespace(__cuda_array_interface__=described)
    take(array)  # compiles the kernels
    before = stand_in.calls("cuCtxSynchronize")
    made = take(array)
    assert stand_in.calls("cuCtxSynchronize") == before + 1
    assert (made.is_cuda, made.tolist()) == (True, VALUES)


def altered_capsule(tensor, offset, value):
    """A versioned capsule with one 32-bit field changed."""
    capsule = tensor.__dlpack__(max_version=(1, 0))
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    ctypes.c_int32.from_address(address + offset).value = value
    return capsule


def test_managed_memory_is_shared_as_the_gpu_s():
    tensor, asked = sample(), []

    def export(stream, max_version):
        asked.append(stream)
        return altered_capsule(tensor, 40, 13)  # the device type

    made = pyth.from_dlpack(SimpleNamespace(__dlpack__=export, __dlpack_device__=lambda: (13, 0)))
    assert (made.device, made.data_ptr(), asked) == (tensor.device, tensor.data_ptr(), [1])
    assert made.tolist() == VALUES


@pytest.mark.parametrize(("typestr", "code", "bits"), [("<u4", 1, 32), ("<c8", 5, 64)])
def test_an_array_of_a_dtype_that_a_gpu_lacks_is_refused(typestr, code, bits):
    tensor = pyth.zeros(4, dtype=pyth.int64, device="cuda")
    described = {**tensor.__cuda_array_interface__, "typestr": typestr}
    with pytest.raises(TypeError, match="does not support"):
        pyth.as_tensor(SimpleNamespace(__cuda_array_interface__=described))
    with pytest.raises(TypeError, match="does not support"):
        pyth.from_dlpack(altered_capsule(tensor, 52, code | bits << 8 | 1 << 16))


def test_an_untyped_storage():
    tensor = pyth.zeros(1, dtype=pyth.int16, device="cuda")
    storage = tensor.untyped_storage().copy_(pyth.UntypedStorage([1, 2], device="cuda"))
    assert (storage.device, storage.cpu().tolist(), tensor.item()) == (tensor.device, [1, 2], 513)


def test_read_only_memory_is_shared_and_never_written():
    tensor = sample()
    made = pyth.from_dlpack(altered_capsule(tensor, 24, 1))  # the flags
    assert made.__cuda_array_interface__["data"] == (tensor.data_ptr(), True)
    index = pyth.zeros(1, dtype=pyth.int64, device="cuda")
    for write in (
        made.zero_,
        made.neg_,
        made.normal_,
        lambda: made.copy_(pyth.zeros(3)),
        lambda: made.masked_fill_(made > 0, 0),
        lambda: made.index_fill_(0, index, 0),
        lambda: made.scatter_(0, index[None], 0),
        lambda: made.addmm_(tensor.clone(), tensor.clone()),
        lambda: pyth.sum(tensor, 0, out=made[0]),
    ):
        with pytest.raises(ValueError, match="read-only"):
            write()
    assert tensor.tolist() == VALUES


def test_dask_tokenizes_and_serializes():
    protocol = pytest.importorskip("distributed.protocol")
    from dask.base import tokenize

    tensor = sample()
    assert tokenize(tensor) == tokenize(tensor.clone())
    assert len({*map(tokenize, [tensor, tensor + 1, tensor.cpu(), tensor.storage()])}) == 4
    header, frames = protocol.serialize(tensor, on_error="raise")
    result = protocol.deserialize(header, frames)
    assert (header["serializer"], result.device, result.tolist()) == ("dask", tensor.device, VALUES)
    assert len(result.storage()) == 9


def test_a_producer_is_asked_to_order_its_work_before_the_default_stream():
    asked = []

    def export(stream):
        asked.append(stream)
        return sample().__dlpack__()

    pyth.from_dlpack(SimpleNamespace(__dlpack__=export, __dlpack_device__=lambda: (2, 0)))
    assert asked == [1]


@pytest.mark.parametrize("stream", [0, 3, -2])
def test_what_cannot_be_a_stream_is_refused(stream):
    with pytest.raises(ValueError, match=f"{stream} is not a CUDA stream"):
        sample().__dlpack__(stream=stream)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"strides": (24, 6)}, "aligned"),
        ({"typestr": ">f4"}, "no dtype"),
        ({"mask": 1}, "mask"),
        ({"data": (4096, False)}, "cuPointerGetAttribute"),
        ({"shape": (3, 2**40)}, "cuPointerGetAttribute"),
    ],
)
def test_an_array_that_cannot_be_shared_is_refused(change, cause):
    tensor = sample()
    array = SimpleNamespace(__cuda_array_interface__={**tensor.__cuda_array_interface__, **change})
    with pytest.raises((ValueError, TypeError, RuntimeError), match=cause):
        pyth.as_tensor(array)


def test_an_array_with_a_buffer_too_is_read_from_the_gpu():
    tensor = sample()
    members = {"__cuda_array_interface__": tensor.__cuda_array_interface__}
    assert pyth.as_tensor(type("Array", (bytearray,), members)()).data_ptr() == tensor.data_ptr()


def test_an_array_that_is_read_only_or_runs_backwards_is_copied():
    tensor = sample()
    for change, expected in [
        ({"data": (tensor.data_ptr(), True)}, VALUES),
        ({"data": (tensor[2].data_ptr(), False), "strides": (-24, 8)}, VALUES[::-1]),
    ]:
        described = {**tensor.__cuda_array_interface__, **change}
        made = pyth.as_tensor(SimpleNamespace(__cuda_array_interface__=described))
        assert made.tolist() == expected
        assert made.zero_().is_cuda
        assert tensor.tolist() == VALUES


@needs_real_gpu
@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_with_another_library_on_a_stream_of_its_own(name):
    peer = pytest.importorskip(name)
    if not peer.cuda.is_available():
        pytest.skip(f"this {name} has no CUDA")
    stream = peer.cuda.Stream() if name == "torch" else peer.cuda.Stream(non_blocking=True)
    for share in (peer.from_dlpack, peer.asarray)[: 1 if name == "torch" else 2]:
        tensor = pyth.zeros(2**26, device="cuda")
        for _ in range(200):
            tensor += 1
        with peer.cuda.stream(stream) if name == "torch" else stream:
            theirs = share(tensor)
            for _ in range(200):
                theirs += 1
            assert pyth.from_dlpack(theirs).min().item() == 400
        assert pyth.as_tensor(theirs).data_ptr() == tensor.data_ptr()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_keep_the_device_and_what_is_shared(duplicate):
    tensor = sample()
    whole, row, bits = duplicate([tensor, tensor[0], tensor.view(pyth.int32)])
    row.zero_()
    assert (whole.is_cuda, whole.tolist()) == (True, [[0, 0, 0], *VALUES[1:]])
    assert (bits[0].tolist(), tensor.tolist()) == ([0, 0, 0], VALUES)


def test_a_stored_pickle_opens():
    stored = Path(__file__).parents[2] / "data/pickles/gpu-format1.pickle"
    tensor, generator = pickle.loads(stored.read_bytes())
    assert (str(tensor.device), tensor.tolist()) == ("cuda:0", VALUES)
    assert (str(generator.device), generator.initial_seed()) == ("cuda:0", 7)


@pytest.mark.parametrize("text", [False, True])
def test_a_file_holds_the_values_and_loads_where_asked(text):
    tensor, file = sample(), io.BytesIO()
    pyth.save({"whole": tensor, "row": tensor[0], "none": tensor[0, :0].clone()}, file, text=text)
    plain, moved = (pyth.load(io.BytesIO(file.getvalue()), place) for place in (None, "cuda"))
    assert (plain["whole"].is_cuda, plain["whole"].tolist()) == (False, VALUES)
    assert all(value.is_cuda for value in moved.values())
    moved["row"].zero_()
    assert moved["whole"].tolist() == [[0, 0, 0], *VALUES[1:]]
