"""Read-only memory is shared, and never written. Its pages are protected, so a miss crashes."""

import copy
import ctypes
import io
import operator
import pickle
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, protected, run_python, run_with_support

import pyth

VALUES = np.arange(1, 7, dtype="float32").reshape(2, 3)
HAS_VERSIONED_DLPACK = np.lib.NumpyVersion(np.__version__) >= "2.1.0"
with_versioned_dlpack = pytest.mark.skipif(not HAS_VERSIONED_DLPACK, reason="needs NumPy 2.1")


def read_only():
    return pyth.from_numpy(protected(VALUES))


def refused():
    return pytest.raises(ValueError, match="read-only")


def test_no_function_writes_it_and_every_function_reads_it():
    code = (Path(__file__).parent / "read_only_sweep.py").read_text()
    *faults, missed, covered = run_with_support(code, timeout=600).splitlines()
    assert faults == []
    assert missed.split() == ["copy_from_array"]  # which is among the routes below
    assert int(covered) > 250


SHARING = {
    "from_numpy": pyth.from_numpy,
    "from_dlpack": pyth.from_dlpack,
    "a capsule": lambda array: pyth.from_dlpack(
        pyth.from_numpy(array).__dlpack__(max_version=(1, 0), copy=False)
    ),
    "a tensor's DLPack": lambda array: pyth.from_dlpack(pyth.from_numpy(array)),
    "frombuffer": lambda array: pyth.frombuffer(array, dtype=pyth.float32).view(2, 3),
    "as_tensor": pyth.as_tensor,
    "a typed class": pyth.FloatTensor,
}


@pytest.mark.parametrize("share", SHARING.values(), ids=SHARING)
def test_it_is_shared_as_a_read_only_tensor(share):
    array = protected(VALUES)
    tensor = share(array)
    assert tensor.data_ptr() == array.ctypes.data
    assert_same(tensor * 2, VALUES * 2)
    with refused():
        tensor.zero_()


ALIASES = {
    "a slice": lambda t: t[1:, ::2],
    "a transpose": lambda t: t.T,
    "data": lambda t: t.data,
    "detach": lambda t: t.detach(),
    "another type": lambda t: t.view(pyth.int16),
    "a window on a window": lambda t: t.view(pyth.uint8).view(pyth.int32),
    "on its storage": lambda t: pyth.FloatTensor(t.storage()),
    "set_": lambda t: pyth.empty(0).set_(t),
    "set_ to its storage": lambda t: pyth.empty(0).set_(t.storage(), 1, (2,)),
    "assigned data": lambda t: (made := pyth.empty(0), setattr(made, "data", t))[0],
    "resized": lambda t: t.resize_(4),
    "a shallow copy": copy.copy,
    "through NumPy": lambda t: pyth.from_numpy(t.numpy()),
    "a subclass": type("Subclass", (pyth.Tensor,), {}),
    "sparse values": lambda t: pyth.sparse_coo_tensor([[0, 1]], t)._values(),
}


@pytest.mark.parametrize("alias", ALIASES.values(), ids=ALIASES)
def test_whatever_shares_it_is_read_only_too(alias):
    with refused():
        alias(read_only()).fill_(0)


def backward_into(gradient):
    weights = pyth.ones(2, 3, requires_grad=True)
    weights.grad = gradient
    weights.sum().backward()


KEYS = [0, (0, 0), ..., slice(1), [1], ([0], [1]), VALUES > 2, True]
ROUTES = {
    **{
        f"key {place}, value {name}": lambda t, k=key, v=value: operator.setitem(t, k, v)
        for place, key in enumerate(KEYS)
        for name, value in {"0": 0, "0-dim": pyth.tensor(0.0), "list": [0]}.items()
    },
    "+=": lambda t: operator.iadd(t, 1),
    "recorded +=": lambda t: operator.iadd(t, pyth.ones(3, requires_grad=True)),
    "storage fill_": lambda t: t.storage().fill_(0),
    "storage item": lambda t: operator.setitem(t.storage(), 0, 0),
    "storage slice": lambda t: operator.setitem(t.storage(), slice(2), 0),
    "storage copy_": lambda t: t.storage().copy_(pyth.zeros(6).storage()),
    "storage copyFloat": lambda t: t.storage().copyFloat(pyth.zeros(6).storage()),
    "copy_from_array": lambda t: t.copy_from_array(np.zeros(6, "float32")),
    "copy_data": lambda t: pyth.zeros(6).copy_data(t),
    "copy_to_array": lambda t: pyth.zeros(6).copy_to_array(t.view(-1)),
    "share_memory_": lambda t: t.share_memory_(),
    "cptr": lambda t: t.cptr,
    "a gradient's sum": backward_into,
    "numpy": lambda t: t.numpy().fill(0),
    "asarray": lambda t: np.asarray(t).fill(0),
    "a NumPy function": lambda t: np.copyto(t, 0),
    "the storage's buffer": lambda t: np.asarray(t.storage()).fill(0),
    "a sparse term": lambda t: t.add_(pyth.ones(2, 3).to_sparse()),
    "a sparse product's out": lambda t: pyth.mm(pyth.eye(2).to_sparse(), pyth.ones(2, 3), out=t),
}


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_a_write_is_refused_and_changes_nothing(route):
    tensor = read_only()
    address = tensor.data_ptr()
    with refused():
        route(tensor)
    assert (tensor.data_ptr(), tensor.requires_grad) == (address, False)
    assert_same(tensor, VALUES)


def test_it_cannot_grow_into_writable_memory():
    tensor = read_only()
    for grow in (tensor.resize_, tensor.storage().resize_):
        with pytest.raises(ValueError, match="not resizable"):
            grow(99)


def test_a_consumer_cannot_lift_the_protection():
    tensor = read_only()
    with pytest.raises(ValueError, match="WRITEABLE"):
        tensor.numpy().setflags(write=True)
    with pytest.raises(TypeError, match="read-write"):
        io.BytesIO(bytes(8)).readinto(tensor)
    with pytest.raises(TypeError, match="not writable"):
        ctypes.c_float.from_buffer(tensor)


def test_dlpack_refuses_a_consumer_that_cannot_be_told():
    with pytest.raises(BufferError, match="read-only"):
        read_only().__dlpack__()
    assert_same(pyth.from_dlpack(read_only().__dlpack__(copy=True)).add_(1), VALUES + 1)


@with_versioned_dlpack
def test_dlpack_carries_the_flag_both_ways():
    tensor = read_only()
    assert not np.from_dlpack(tensor).flags.writeable
    array = np.from_dlpack(tensor, copy=False)
    assert (array.ctypes.data, array.flags.writeable) == (tensor.data_ptr(), False)
    with refused():
        pyth.from_dlpack(array.__dlpack__(max_version=(1, 0))).zero_()


def test_pytorch_ignores_the_flag_and_so_gets_a_copy(torch):
    tensor = read_only()
    assert torch.from_dlpack(tensor).add_(1).tolist() == (VALUES + 1).tolist()
    assert_same(tensor, VALUES)


def out_of_band(value):
    buffers = []
    return pickle.loads(pickle.dumps(value, 5, buffer_callback=buffers.append), buffers=buffers)


COPIES = {
    "clone": pyth.clone,
    "tensor": pyth.tensor,
    "tensor of the array": lambda t: pyth.tensor(t.numpy()),
    "from_dlpack": lambda t: pyth.from_dlpack(t, copy=True),
    "deepcopy": copy.deepcopy,
    "deepcopy of a window": lambda t: copy.deepcopy(t.view(pyth.int32)).view(pyth.float32),
    "pickle 4": lambda t: pickle.loads(pickle.dumps(t, 4)),
    "pickle 5": lambda t: pickle.loads(pickle.dumps(t, 5)),
    "out of band": out_of_band,
    "a new storage": lambda t: pyth.Tensor(pyth.FloatStorage(t.numpy().ravel())).view(2, 3),
}


@pytest.mark.parametrize("duplicate", COPIES.values(), ids=COPIES)
def test_a_copy_is_writable(duplicate):
    assert_same(duplicate(read_only()).add_(1), VALUES + 1)


def test_gradients_flow_from_it_and_to_it():
    weights = read_only().requires_grad_()
    for _ in range(2):
        (weights * read_only()).backward(read_only())
        weights.backward(read_only())
    assert_same(weights.grad, 2 * (VALUES * VALUES + VALUES))


def in_place_methods():
    return [name for name in dir(pyth.Tensor) if name.endswith("_") and not name.startswith("__")]


def sparse_over_it():
    index = pyth.from_numpy(protected(np.array([[1, 0]])))
    return pyth.sparse_coo_tensor(index, read_only())


def quantized_over_it():
    integers = pyth.from_numpy(protected(VALUES.astype("int8")))
    return pyth._make_per_tensor_quantized_tensor(integers, 1.0, 0)


@pytest.mark.parametrize("build", [sparse_over_it, quantized_over_it])
def test_a_tensor_built_over_it_never_writes_it(build):
    """Each method either refuses or moves to memory of its own; a write would crash."""
    outcomes = set()
    for name in in_place_methods():
        for arguments in (), (2,), (build(),), (pyth.ones(2, 3),):
            try:
                getattr(build(), name)(*arguments)
                outcomes.add(name)
            except (TypeError, ValueError, RuntimeError, IndexError) as error:
                if "read-only" in str(error):
                    outcomes.add(name)
    assert "copy_" in outcomes


def test_what_libraries_hand_out_is_shared():
    pandas, image = pytest.importorskip("pandas"), pytest.importorskip("PIL.Image")
    for array in pandas.DataFrame(VALUES).to_numpy(), np.asarray(image.fromarray(VALUES)):
        tensor = pyth.from_numpy(array)
        assert (tensor.data_ptr(), tensor.tolist()) == (array.ctypes.data, VALUES.tolist())
        assert tensor.numpy().flags.writeable == array.flags.writeable


def test_joblib_s_workers_share_their_large_arguments():
    pytest.importorskip("joblib")
    program = """
        import joblib, numpy, pyth

        def total(array):
            return array.flags.writeable, pyth.from_numpy(array).sum().item()

        print(joblib.Parallel(2)([joblib.delayed(total)(numpy.ones(1 << 18))]))
    """
    assert run_python(program) == "[(False, 262144.0)]"
