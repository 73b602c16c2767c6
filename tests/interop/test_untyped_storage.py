import copy
import io
import pickle
from pathlib import Path

import numpy as np
import pytest
from support.sweeps import attempt, failed

import pyth


def test_every_view_has_the_same_one():
    array = np.array([[1 + 2j, 3], [4, 5j]], "complex64")
    tensor = pyth.tensor(array)
    storage = tensor.untyped_storage()
    for view in tensor[1], tensor.imag, pyth.view_as_real(tensor)[1:], tensor.view(pyth.int16):
        assert view.untyped_storage() is storage
        geometry = view.storage_offset(), view.shape, view.stride()
        assert pyth.empty(0, dtype=view.dtype).set_(storage, *geometry).tolist() == view.tolist()
    assert (storage.data_ptr(), storage.device) == (tensor.data_ptr(), tensor.device)
    assert (storage.nbytes(), storage.size(), len(storage), storage.element_size()) == (
        32,
        32,
        32,
        1,
    )
    assert bytes(storage.tolist()) == bytes(storage) == array.tobytes()
    assert pyth.is_storage(storage)


def test_it_behaves_as_pytorchs(torch):
    def run(library):
        tensor = library.arange(1, 5, dtype=library.int16)
        storage = tensor.untyped_storage()
        saved = storage.clone()
        storage[2], storage[-2:] = 9, 1
        storage[4:6].fill_(2)
        seen = [tensor.tolist(), storage[2], storage[-1], storage[1:4].tolist(), saved.tolist()]
        storage.resize_(0)
        seen += [storage.nbytes(), storage.resizable(), storage.is_shared()]
        storage.resize_(8).copy_(saved)
        made = library.UntypedStorage([1, 0, 2, 0])
        seen += [
            tensor.tolist(),
            library.ShortTensor(made).tolist(),
            len(library.UntypedStorage(3)),
        ]
        return [*seen, library.empty(0, dtype=library.int32).set_(storage).tolist()]

    assert run(pyth) == run(torch)


def test_holding_it_does_not_stop_a_resize():
    tensor = pyth.zeros(2)
    storage = tensor.untyped_storage().fill_(0)
    tensor.resize_(1000)
    assert (storage.nbytes(), storage.data_ptr()) == (4000, tensor.data_ptr())
    assert storage.share_memory_().is_shared()
    assert tensor.is_shared()


def test_a_storage_inside_another_keeps_its_own_offsets(tmp_path):
    (tmp_path / "f").write_bytes(bytes(range(16)))
    _, part = pyth.tensors_from_file(
        tmp_path / "f", 0, 16, False, [pyth.uint8] * 2, [0, 4], [16, 4]
    )
    assert part.untyped_storage().tolist() == [4, 5, 6, 7]


def test_refusals():
    storage = pyth.zeros(2).untyped_storage()
    with pytest.raises(ValueError, match=r"pyth\.float32 cannot have 6 bytes"):
        storage.resize_(6)
    with pytest.raises(ValueError, match="cannot copy"):
        storage.copy_(pyth.UntypedStorage(2))
    with pytest.raises(ValueError, match="step of 1"):
        storage[::2]
    with pytest.raises(IndexError):
        storage[8]
    with pytest.raises(ValueError, match="read-only"):
        pyth.frombuffer(bytes(4), dtype=pyth.int16).untyped_storage().fill_(1)
    with pytest.raises(ValueError, match="never constructed"):
        len(pyth.UntypedStorage.__new__(pyth.UntypedStorage))


@pytest.mark.parametrize("cls", [pyth.Storage, pyth.UntypedStorage])
def test_a_method_that_is_given_another_object_does_not_crash(cls):
    methods = {name: member for name, member in vars(cls).items() if hasattr(member, "__code__")}
    for method in methods.values():
        for arguments in (), (0,), (cls(1),):
            attempt(method, 3, *arguments)
    assert failed(attempt(methods["size"], 3))


def test_backward_notices_a_write():
    result = pyth.ones(2, requires_grad=True).exp()
    result.untyped_storage()[0] = 1
    with pytest.raises(RuntimeError, match="saved"):
        result.sum().backward()


def test_copies_and_repr():
    tensor = pyth.tensor([1, 2], dtype=pyth.int16)
    pair = tensor, tensor.untyped_storage()
    data = pickle.dumps(pair)
    for found, storage in pickle.loads(data), pyth.load(io.BytesIO(data)), copy.deepcopy(pair):
        assert found.untyped_storage() is storage
    assert copy.copy(pair[1]).data_ptr() != tensor.data_ptr()
    assert repr(pair[1]) == "UntypedStorage([1, 0, 2, 0])"


def test_a_stored_pickle_loads():
    stored = Path(__file__).parents[1] / "data" / "pickles" / "untyped-storage-format1.pickle"
    assert pickle.loads(stored.read_bytes()).tolist() == [1, 0, 2, 0]
