"""Pickle and the copy module."""

import copy
import gc
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, counting, every_type, geometry, noise, resident_growth

import pyth

PROTOCOLS = range(2, 6)
FIXTURES = Path(__file__).parent.parent / "data" / "pickles"


def through_pickle(protocol):
    return lambda value: pickle.loads(pickle.dumps(value, protocol))


def out_of_band(value):
    buffers = []
    data = pickle.dumps(value, 5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=[bytearray(buffer) for buffer in buffers])


WAYS = {f"protocol {p}": through_pickle(p) for p in PROTOCOLS}
WAYS.update({"out of band": out_of_band, "deepcopy": copy.deepcopy})
every_way = pytest.mark.parametrize("again", WAYS.values(), ids=WAYS)


@every_way
@every_type
def test_tensors_keep_type_layout_and_bits(again, name):
    array = noise(24, name).reshape(4, 6)
    base = pyth.tensor(array)
    for view in (base, base.t()[1::2], base[1, 2], base[:0], base[0].expand(3, 6)):
        result = again(view)
        assert (type(result), geometry(result)) == (type(view), geometry(view))
        assert_same(result, view.numpy())
        assert view.numel() == 0 or result.data_ptr() != view.data_ptr()


@every_way
@every_type
def test_storages_and_dtypes_come_back(again, name):
    storage = pyth.tensor(noise(7, name)).storage()
    assert type(again(storage)) is type(storage)
    assert_same(again(storage), noise(7, name))
    assert len(again(type(storage)())) == 0
    assert again(storage.dtype) is storage.dtype


@every_way
def test_small_values_come_back(again):
    values = [
        pyth.Size([2, 3]),
        pyth.device("cpu"),
        pyth.strided,
        pyth.channels_last,
        pyth.IntTensor,
    ]
    assert again(values) == values
    assert type(again(values)[0]) is pyth.Size


@every_way
def test_what_was_shared_stays_shared(again):
    storage = pyth.FloatStorage(range(6))
    base = pyth.FloatTensor(storage).view(2, 3)
    row, column, bits, kept, other = again(
        [base[1], base[:, 0], base.view(pyth.int32), storage, base.clone()]
    )
    row[0] = 1.0
    assert (column[1].item(), bits[1, 0].item(), kept[3]) == (1.0, 0x3F800000, 1.0)
    assert other[1, 0].item() == base[1, 0].item() == 3


@every_way
def test_the_result_can_be_resized(again):
    result = again(counting(2, 3))
    assert result.resize_(4000)[:6].tolist() == [0, 1, 2, 3, 4, 5]
    assert result.storage().resize_(2).tolist() == [0, 1]


@every_way
@pytest.mark.parametrize("stream", ["pytorch", "torch7"])
def test_a_generator_resumes_between_the_normals_of_a_pair(again, stream):
    def normals(generator, count):
        return pyth.DoubleTensor(count).normal_(generator=generator).tolist()

    generator = pyth.Generator(stream=stream).manual_seed(3)
    normals(generator, 1)
    resumed = again(generator)
    assert (resumed.stream, resumed.initial_seed()) == (stream, 3)
    assert normals(resumed, 4) == normals(generator, 4)


class Labelled(pyth.IntTensor):
    def __init__(self, values, label):
        super().__init__(values)
        self.label = label


def test_a_subclass_keeps_its_class_and_attributes():
    result = copy.deepcopy(Labelled([1, 2], "ones"))
    assert (type(result), result.label, result.tolist()) == (Labelled, "ones", [1, 2])


class Forgetful(Labelled):
    def __getstate__(self):
        return {"label": None}


def test_a_subclass_chooses_its_state():
    assert copy.deepcopy(Forgetful([1], sys.stdout)).label is None


def test_a_shallow_copy_shares_a_tensor_s_memory_but_not_a_storage_s():
    tensor = counting(3)
    assert copy.copy(tensor).is_set_to(tensor)
    assert copy.copy(tensor.storage()).data_ptr() != tensor.data_ptr()


def test_out_of_band_buffers_copy_nothing():
    tensor, buffers = counting(1000, 100), []
    data = pickle.dumps([tensor, tensor.t()], 5, buffer_callback=buffers.append)
    assert len(data) < 400
    assert len(buffers) == 1
    assert pickle.loads(data, buffers=buffers)[0].data_ptr() == tensor.data_ptr()


@pytest.mark.parametrize("spoil", [bytes, lambda raw: memoryview(bytearray(1) + raw)[1:]])
def test_a_read_only_or_misaligned_buffer_is_copied(spoil):
    buffers = []
    data = pickle.dumps(counting(4), 5, buffer_callback=buffers.append)
    given = spoil(bytes(buffers[0]))
    result = pickle.loads(data, buffers=[given])
    assert (result.tolist(), result.data_ptr() % 4) == ([0, 1, 2, 3], 0)
    result.zero_()
    assert bytes(given) == bytes(buffers[0])


@pytest.mark.parametrize(("length", "text"), [(8, "storage has 2"), (7, "7 bytes")])
def test_a_short_buffer_is_refused(length, text):
    data = pickle.dumps(counting(4), 5, buffer_callback=lambda buffer: None)
    with pytest.raises(ValueError, match=text):
        pickle.loads(data, buffers=[bytearray(length)])


def test_a_tensor_that_outgrew_its_storage_is_refused():
    tensor = counting(4)
    tensor.storage().resize_(1)
    with pytest.raises(ValueError, match="storage has 1"):
        pickle.dumps(tensor)


def test_a_later_format_says_what_to_do():
    rebuild, (_, *parts), _ = counting(2).__reduce__()
    with pytest.raises(ValueError, match=r"format 99.*upgrade"):
        rebuild(99, *parts, "more")


@pytest.mark.parametrize("protocol", [2, 5])
def test_format_1_still_loads(protocol):
    stored = pickle.loads((FIXTURES / f"format1-protocol{protocol}.pickle").read_bytes())
    for name, tensor in stored["each type"].items():
        assert_same(tensor, np.array([0, 1, 2, 100]).astype(name))
    assert len(stored["each type"]) == 9
    assert stored["column"].tolist() == [1, 4]
    stored["storage"][4] = 1.0
    assert (stored["column"][1].item(), stored["bits"][1, 1].item()) == (1.0, 0x3F800000)
    assert (stored["scalar"].item(), stored["empty"].shape) == (7, (3, 0, 2))
    assert (stored["dtype"], stored["size"]) == (pyth.float16, pyth.Size([2, 3]))
    assert (stored["labelled"].names, stored["labelled"].requires_grad) == (("rows",), True)
    draw = np.random.RandomState(5).randint(0, 2**32, dtype="uint32")
    assert pyth.FloatTensor(1).uniform_(generator=stored["pytorch"]).item() == draw % 2**24 / 2**24
    assert pyth.DoubleTensor(1).uniform_(generator=stored["torch7"]).item() == draw / 2**32


def test_a_million_round_trips_leave_counts_and_memory_flat():
    tensor = counting(4, 3)
    gc.collect()
    before = sys.getrefcount(tensor), sys.getrefcount(pyth.float32)
    assert resident_growth(lambda: pickle.loads(pickle.dumps(tensor, 5)), 1_000_000) < 1 << 20
    assert resident_growth(lambda: pickle.loads(pickle.dumps(tensor, 4)), 50_000) < 1 << 20
    after = sys.getrefcount(tensor), sys.getrefcount(pyth.float32)
    assert after == before
    assert tensor.resize_(99).numel() == 99


class NotedStorage(pyth.IntStorage):
    def __init__(self, values, note):
        super().__init__(values)
        self.note = note


class SlottedStorage(pyth.Storage):
    __slots__ = ("note",)


class NotedGenerator(pyth.Generator):
    def __init__(self, note):
        super().__init__(stream="torch7")
        self.note = note


@pytest.mark.parametrize("again", [*WAYS.values(), copy.copy], ids=[*WAYS, "copy"])
def test_subclasses_of_storage_and_generator_keep_class_and_state(again):
    slotted = SlottedStorage([1, 2])
    slotted.note = ["x"]
    for storage in NotedStorage([1, 2], ["x"]), slotted:
        result = again(storage)
        assert (type(result), result.note, result.tolist()) == (type(storage), ["x"], [1, 2])
        assert result.data_ptr() != storage.data_ptr()
        assert (result.note is storage.note) == (again is copy.copy)
    result = again(NotedGenerator("x").manual_seed(7))
    assert (type(result), result.note) == (NotedGenerator, "x")
    assert (result.stream, result.initial_seed()) == ("torch7", 7)


def test_stored_subclasses_still_load():
    class Unpickler(pickle.Unpickler):
        def find_class(self, module, name):
            return globals()[name] if name.startswith("Noted") else super().find_class(module, name)

    with (FIXTURES / "subclasses-format1.pickle").open("rb") as file:
        storage, generator = Unpickler(file).load()
    assert (type(storage), storage.note, storage.tolist()) == (NotedStorage, "a", [1, 2])
    assert (type(generator), generator.note, generator.initial_seed()) == (NotedGenerator, "b", 7)


@every_way
def test_a_subclassed_storage_stays_the_storage_of_its_tensors(again):
    storage = NotedStorage([1, 2], None)
    storage.note = storage
    tensor, result = again([pyth.IntTensor(storage), storage])
    assert tensor.storage() is result is result.note


def test_a_shared_subclass_keeps_its_class_through_multiprocessing():
    from multiprocessing.reduction import ForkingPickler

    storage = NotedStorage([1, 2], "x").share_memory_()
    result = pickle.loads(ForkingPickler.dumps(storage))
    assert (type(result), result.note, result.data_ptr()) == (NotedStorage, "x", storage.data_ptr())


@every_way
def test_a_tensor_s_attributes_come_back(again):
    dense = counting(3)
    for tensor in dense, dense.to_sparse(), pyth.quantize_per_tensor(dense, 1, 0, pyth.qint8):
        tensor.note, tensor.itself = [1], tensor
        result = again(tensor)
        assert (type(result), result.note, result.itself is result) == (type(tensor), [1], True)
        assert result.note is not tensor.note
