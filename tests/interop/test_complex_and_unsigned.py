"""Exchanging the dtypes that Torch7 never had."""

import copy
import pickle
from multiprocessing.reduction import ForkingPickler

import numpy as np
import pytest
from support import seeded

import pyth

NAMES = ["uint16", "uint32", "uint64", "complex64", "complex128"]
every_dtype = pytest.mark.parametrize("name", NAMES)
pytestmark = pytest.mark.filterwarnings("error")


def sample(name):
    rng = seeded(name)
    if "complex" in name:
        return (rng.normal(size=(3, 4)) + 1j * rng.normal(size=(3, 4))).astype(name)
    top = np.iinfo(name).max
    return rng.integers(top // 2 + 1, top, (3, 4), name, endpoint=True)


def assert_holds(tensor, array):
    assert (tensor.dtype, tensor.tolist()) == (getattr(pyth, array.dtype.name), array.tolist())


@every_dtype
def test_any_array_is_copied(name):
    array = sample(name)
    fields = np.zeros((3, 4), [("pad", "u1"), ("value", name)])
    fields["value"] = array
    swapped = array.astype(array.dtype.newbyteorder())
    for data in array, array[::-1].copy()[::-1], swapped, fields["value"], array.astype(object):
        dtype = getattr(pyth, name) if data.dtype == object else None
        assert_holds(pyth.tensor(data, dtype=dtype), array)
        assert_holds(pyth.as_tensor(data, dtype), array)
    for data in list(array), [list(row) for row in array]:
        assert_holds(pyth.tensor(data), array)
    assert_holds(pyth.tensor(array.tolist(), dtype=getattr(pyth, name)), array)
    assert_holds(pyth.tensor(array[1, 2]), array[1, 2])


@every_dtype
def test_memory_is_shared_both_ways(name, torch):
    array = sample(name).T[1:]
    peer = torch.from_numpy(array)
    for tensor in pyth.from_numpy(array), pyth.from_dlpack(array), pyth.as_tensor(peer):
        assert_holds(tensor, array)
        for back in tensor.numpy(), np.asarray(tensor), np.from_dlpack(tensor):
            assert back.__array_interface__["data"][0] == array.ctypes.data
            assert (back.dtype, back.strides) == (array.dtype, array.strides)
    for back in torch.from_dlpack(tensor), torch.from_dlpack(pyth.to_dlpack(tensor)):
        assert (back.dtype, back.data_ptr()) == (peer.dtype, peer.data_ptr())
    assert_holds(pyth.frombuffer(array.tobytes(), dtype=tensor.dtype), array.ravel())


def test_a_complex_array_need_only_be_aligned_as_its_parts():
    floats = np.arange(9.0)
    for array in floats[1:].view("complex128"), floats[:-1].view("complex128"):
        assert pyth.from_numpy(array).data_ptr() == array.ctypes.data
        assert_holds(pyth.from_dlpack(array).clone(), array)
        assert_holds(pyth.frombuffer(array, dtype=pyth.complex128), array)


@pytest.mark.parametrize(
    "data", [1j, [True, 2, 3.5, 4j], [[1j], [2]], [np.float64(1), 1j], [np.complex64(1j), 2.0]]
)
@pytest.mark.parametrize("default", ["float32", "float64"])
def test_inferred_dtype(data, default, torch):
    try:
        for library in pyth, torch:
            library.set_default_dtype(getattr(library, default))
        assert_holds(pyth.tensor(data), torch.tensor(data).numpy())
    finally:
        for library in pyth, torch:
            library.set_default_dtype(library.float32)


def test_an_imaginary_part_is_never_dropped_silently():
    with pytest.raises(TypeError, match="complex number"):
        pyth.tensor([1, 2j], dtype=pyth.float32)
    for data in np.array([1j]), [np.array([1j])], np.array([1j], "clongdouble"):
        with pytest.warns(UserWarning, match="imaginary"):
            pyth.tensor(data, dtype=pyth.float32)
    with pytest.warns(UserWarning, match="imaginary"):
        pyth.ComplexFloatStorage([1j]).float()


def test_the_conjugate_and_negative_bits(torch):
    lazy = torch.from_numpy(sample("complex64")).conj()
    for peer in lazy, lazy.imag:
        expected = peer.resolve_conj().resolve_neg().numpy()
        for tensor in pyth.tensor(peer), pyth.as_tensor(peer), pyth.from_dlpack(peer, copy=True):
            assert_holds(tensor, expected)
        with pytest.raises(BufferError, match="cannot share a lazy"):
            pyth.from_dlpack(peer)


@every_dtype
def test_numpy_functions_and_raw_copies(name):
    array = sample(name)
    tensor = pyth.tensor(array)
    np.testing.assert_array_equal(np.sum(tensor, axis=1), array.sum(1))
    np.testing.assert_array_equal(np.square(tensor), np.square(array))
    assert_holds(pyth.tensor_of_data(array.tobytes(), (3, 4), tensor.dtype), array)
    flat = np.zeros(12, name)
    assert tensor.t().copy_to_array(flat[::-1])
    assert flat[::-1].tolist() == array.T.ravel().tolist()
    assert tensor.copy_from_array(flat)
    assert not tensor.copy_from_array(np.zeros(12, "int64"))
    assert_holds(tensor, flat.reshape(3, 4))


@every_dtype
def test_pickle(name):
    array = sample(name)
    tensor = pyth.tensor(array)
    views = [tensor, tensor.t()[1:], tensor.dtype]
    copies = [pickle.loads(pickle.dumps(views, protocol)) for protocol in range(2, 6)]
    buffers = []
    message = pickle.dumps(views, 5, buffer_callback=buffers.append)
    copies += [pickle.loads(message, buffers=buffers), copy.deepcopy(views)]
    for whole, part, dtype in copies:
        assert_holds(part, array.T[1:])
        assert part.storage() is whole.storage()
        assert dtype is tensor.dtype
    shared = tensor.clone().share_memory_()
    assert_holds(shared, array)
    assert pickle.loads(ForkingPickler.dumps(shared)).data_ptr() == shared.data_ptr()


@pytest.mark.parametrize("dumps", [pickle.dumps, ForkingPickler.dumps])
def test_the_parts_still_view_a_complex_tensor_after_pickling(dumps):
    row = pyth.zeros(50, 2, dtype=pyth.complex128)[7]
    imag, whole, real = pickle.loads(dumps([row.imag[1:], row, row.real]))
    imag.fill_(2)
    real.fill_(1)
    assert whole.tolist() == [1, 1 + 2j]


@every_dtype
def test_a_mapped_file(name, tmp_path):
    array = sample(name).ravel()
    array.tofile(tmp_path / "f")
    assert_holds(pyth.from_file(tmp_path / "f", size=12, dtype=getattr(pyth, name)), array)


@every_dtype
def test_the_th_interface_refuses_them(name):
    tensor, other = pyth.zeros(2, dtype=getattr(pyth, name)), pyth.zeros(2)
    with pytest.raises(TypeError, match=f"cptr: TH has no tensor of pyth.{name}"):
        _ = tensor.cptr
    with pytest.raises(TypeError, match=f"from_cptr: TH has no tensor of pyth.{name}"):
        pyth.Tensor.from_cptr(other.cptr, tensor.dtype)


@every_dtype
def test_repr(name, torch):
    rng = seeded("repr", name)
    for shape in [(), (0,), (0, 2), (17,), (2, 2, 3), (40, 40)] * 4:
        array = np.zeros(shape, name)
        for part in (array.real, array.imag) if "complex" in name else (array,):
            values = rng.random(shape) * 10.0 ** rng.integers(-5, 5)
            part[...] = np.round(values) if rng.random() < 0.4 else values
            if "complex" in name:
                part *= rng.choice([1, -1, 1, -1, 0], shape)
                part[rng.random(shape) < 0.1] = rng.choice([np.nan, np.inf, -np.inf])
        # The names differ in length, so the dtype may start a new line in only one of them.
        ours, theirs = (
            repr(library.tensor(array)).partition("dtype=") for library in (pyth, torch)
        )
        assert (ours[0].rstrip(), ours[2]) == (
            theirs[0].rstrip(),
            theirs[2].replace("torch", "pyth"),
        )


def test_to_string():
    assert pyth.tensor([[1j, -2 - 30j]]).to_string().splitlines() == [
        "  0+1j -2-30j",
        "[pyth.ComplexFloatTensor of size 1x2]",
    ]
