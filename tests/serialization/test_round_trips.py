"""What is saved comes back, through every format, and to and from PyTorch."""

import collections
import gc
import io
import os
import pickle
import subprocess
import sys
import tracemalloc
import types
import weakref
import zipfile

import numpy as np
import pytest
from hypothesis import strategies as st
from support import TYPES, child_environment, counting
from support.object_graphs import (
    assert_isomorphic,
    graphs,
    sample_graphs,
    shrunken,
    sparse_and_quantized,
    views,
)
from support.strategies import for_all, one_of
from support.t7_bytes import loads

import pyth

pytestmark = pytest.mark.filterwarnings("ignore:::torch", "ignore:.*(quantize|Sparse)")


def saved(value, save=pyth.save, **options):
    save(value, file := io.BytesIO(), **options)
    return file.getvalue()


def again(value, **options):
    return loads(saved(value, **options))


@pytest.mark.parametrize("mmap", [False, True])
@for_all(100, graph=graphs("all"))
def test_the_default_format(mmap, tmp_path, graph):
    pyth.save(graph, tmp_path / "file")
    assert_isomorphic(graph, pyth.load(tmp_path / "file", mmap=mmap))


@pytest.mark.parametrize("text", [False, True])
@for_all(100, graph=graphs("lua"))
def test_torch7s_format(text, graph):
    assert_isomorphic(graph, again(graph, format="t7", text=text))


@pytest.mark.parametrize("format", ["safetensors", "npz"])
@for_all(40, keys=st.lists(one_of("w", "", "é\n", "a/b.c", "0", '"'), max_size=5), data=st.data())
def test_the_flat_formats(format, keys, data):
    names = [*TYPES, "bfloat16"] if format == "safetensors" else TYPES
    tensors = {key: data.draw(views(pyth, names))[1][0] for key in keys}
    found = again(tensors, format=format)
    assert list(found) == list(tensors)
    for ours, theirs in zip(found.values(), tensors.values(), strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert repr(ours.tolist()) == repr(theirs.tolist())


@for_all(100, graph=graphs("weights"))
def test_pytorch_loads_what_pyth_saves(torch, graph):
    theirs = torch.load(io.BytesIO(saved(graph)), weights_only=True)
    assert_isomorphic(graph, theirs)


@for_all(100, data=st.data())
def test_pyth_loads_what_pytorch_saves_and_gives_it_back(torch, data):
    graph = data.draw(graphs("weights", torch))
    ours = loads(saved(graph, torch.save))
    assert_isomorphic(graph, ours)
    assert_isomorphic(graph, torch.load(io.BytesIO(saved(ours)), weights_only=True))


def test_pytorch_maps_our_files(torch, tmp_path):
    pyth.save([pyth.ones(3, dtype=pyth.uint8), counting(5)], tmp_path / "m.pt")
    found = torch.load(tmp_path / "m.pt", mmap=True)
    assert [(t.tolist(), t.data_ptr() % 64) for t in found] == [([1] * 3, 0), ([0, 1, 2, 3, 4], 0)]


def test_pytorch_takes_the_rest_without_weights_only(torch):
    generator = pyth.Generator().manual_seed(3)
    plain = [np.eye(2, dtype=">f4").T, np.float32(2), np.ma.array([1, 2], mask=[0, 1]), 2**3000]
    plain += [collections.defaultdict(int, a=1), pyth.Record("os.system", args=("exit 1",))]
    *found, theirs = torch.load(io.BytesIO(saved([*plain, generator])), weights_only=False)
    assert_isomorphic(plain, found)
    assert torch.rand(3, generator=theirs).tolist() == pyth.rand(3, generator=generator).tolist()


@pytest.mark.parametrize("protocol", range(2, 6))
@for_all(20, graph=graphs("lua"), tensors=views(pyth, TYPES))
def test_load_reads_pickles_of_pyths_own_objects(protocol, graph, tensors):
    assert_isomorphic(graph, loads(pickle.dumps(graph, protocol)))
    others = [*sparse_and_quantized(pyth), *tensors[1], pyth.Size([1]), pyth.int8]
    others += [pyth.Generator(stream="torch7"), pyth.ones(2).max(0), pyth.device("cuda:1")]
    others += [pyth.ones(2, names=("N",)), pyth.eye(2).to_sparse().requires_grad_(), pyth.strided]
    assert_isomorphic(others, loads(pickle.dumps(others, protocol)))


def test_a_mask_stays_a_mask(tmp_path):
    pyth.save({"mask": pyth.tensor([True, False, False]), 1: "cat"}, tmp_path / "m.pt")
    found = pyth.load(tmp_path / "m.pt")
    assert (counting(3)[~found["mask"]].tolist(), found[1]) == ([1, 2], "cat")
    assert again({1: "cat", 2: "dog"}) == {1: "cat", 2: "dog"}
    assert again({b"a": 1, "a": 2}) == {b"a": 1, "a": 2}


@pytest.mark.parametrize("reader", ["pyth", "torch"])
def test_storages_that_overlap_still_do(reader, request):
    library = pyth if reader == "pyth" else request.getfixturevalue("torch")
    array = np.zeros(8, "int32")
    parts = [array.view("uint8")[1:22], array[2:], array.view("int64")[1:2], array[:0]]
    base = pyth.zeros(2)
    tensors = [*map(pyth.from_numpy, parts), base.view(pyth.int32), base]
    first, second, third, _, bits, floats = library.load(io.BytesIO(saved(tensors)))
    second[0], floats[1] = 0x01020304, 1
    assert (first.tolist()[7:11], third.tolist()) == ([4, 3, 2, 1], [0x01020304])
    assert (len(first), len(second), bits.tolist()) == (21, 6, [0, 0x3F800000])


def test_a_bare_storage_of_another_type_still_shares():
    base = pyth.zeros(2)
    floats, storage = again([base, base.view(pyth.uint8).storage()])
    floats[0] = -0.0
    assert storage.tolist() == [0, 0, 0, 128, 0, 0, 0, 0]


def test_part_of_a_mapped_file_saves_only_itself(tmp_path):
    (tmp_path / "data").write_bytes(bytes(1 << 20))
    assert len(saved(pyth.from_file(tmp_path / "data", offset=1 << 19, length=16))) < 2000


def test_attributes_of_tensors(torch):
    tensors = [pyth.ones(2), pyth.eye(2).to_sparse()]
    for tensor in tensors:
        tensor.note = {"scale": 2}
    data = saved(tensors)
    theirs = torch.load(io.BytesIO(data), weights_only=True)
    for found in (loads(data), theirs, loads(saved(theirs, torch.save))):
        assert [tensor.note for tensor in found] == [{"scale": 2}] * 2
        assert found[1].is_sparse


def test_types_that_pyth_lacks_return_to_pytorch(torch):
    kinds = (torch.float8_e5m2, torch.float8_e4m3fn)
    tensors = [torch.arange(6.0).reshape(2, 3).to(kind).t()[1:] for kind in kinds]
    found = torch.load(io.BytesIO(saved(loads(saved(tensors, torch.save)))), weights_only=True)
    assert repr(found) == repr(tensors)


def test_cycles_through_tuples_and_deep_nesting():
    pair = ([], 1)
    pair[0].append(pair)
    found = again(pair)
    assert found[0][0] is found
    deep = []
    for _ in range(5000):
        deep = [pyth.Record("a", {"inner": deep})]
    assert_isomorphic(deep, again(deep))


@pytest.mark.parametrize("format", ["pt", "t7", "safetensors", "npz"])
def test_memory_is_freed_without_the_garbage_collector(format):
    array = np.ones(5)
    lent = weakref.ref(array)
    gc.disable()
    try:
        loaded = weakref.ref(again({"w": pyth.from_numpy(array)}, format=format)["w"])
        del array
        assert (lent(), loaded()) == (None, None)
    finally:
        gc.enable()


def test_equal_objects_give_equal_files():
    assert saved(sample_graphs(5)) == saved(sample_graphs(5))


@pytest.mark.parametrize("order", ["C", "F", "strided"])
def test_large_arrays(order):
    array = np.arange(6_000_000, dtype=">i8").reshape(2000, -1)
    array = array[::-1, ::2] if order == "strided" else np.asarray(array, order=order)
    data = saved({"a": array, "after": "text"})
    by_python = pickle.loads(zipfile.ZipFile(io.BytesIO(data)).read("archive/data.pkl"))
    for found in (loads(data), by_python):
        assert (found["a"].dtype, found["after"]) == (array.dtype, "text")
        assert np.array_equal(found["a"], array)


def test_many_arrays_and_long_bytes_take_no_copy():
    value = [np.full(1 << 20, 255, "uint8") for _ in range(60)] + [b"\xff" * (60 << 20)]
    tracemalloc.start()
    pyth.save(value, os.devnull)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 30 << 20
    assert again(value[-1][: 3 << 20]) == value[-1][: 3 << 20]


def test_many_sparse_tensors_on_the_same_indices():
    tensor = pyth.ones(100_000).to_sparse()
    last = again([tensor.detach() for _ in range(400)])[-1]
    assert (last.is_coalesced(), last.to_dense().sum().item()) == (True, 100_000)


def test_more_storages_than_a_plain_zip_can_count(torch):
    data = saved([pyth.tensor(place) for place in range(66_000)])
    assert [tensor.item() for tensor in loads(data)] == list(range(66_000))
    assert torch._C.PyTorchFileReader(io.BytesIO(data)).has_record("data/65999")


PAST_4_GB = """
import re, sys, numpy, pyth

class Sparse:
    def __init__(self, path):
        self.file = open(path, "wb")
        self.flush = self.file.flush

    def write(self, data):
        if numpy.frombuffer(data, "u1").max():
            self.file.write(data)
        else:
            self.file.seek(len(data), 1)

large = pyth.from_numpy(numpy.zeros(2**32 + 8, "u1"))
large[-1] = 7
pyth.save({"large": large, "after": pyth.tensor([1, 2])}, Sparse(sys.argv[1]), format=sys.argv[2])
print(re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1])
"""


@pytest.mark.parametrize("format", ["pt", "npz", "safetensors"])
def test_files_past_4_gb_take_no_copy(format, tmp_path, request):
    command = [sys.executable, "-c", PAST_4_GB, tmp_path / "f", format]
    peak = subprocess.check_output(command, env=child_environment(), timeout=300)
    assert int(peak) < 1 << 20  # in kB
    readers = [pyth, request.getfixturevalue("torch")] if format == "pt" else [pyth]
    for found in (reader.load(tmp_path / "f", mmap=True) for reader in readers):
        assert (len(found["large"]), found["large"][-1].item()) == (2**32 + 8, 7)
        assert found["after"].tolist() == [1, 2]


class Labelled(pyth.Tensor):
    pass


def with_attribute(value, name, held=None):
    vars(value)[name] = value if held is None else held
    return value


def sparse_out_of_range():
    tensor = pyth.ones(3).to_sparse()
    tensor._indices()[0, 0] = 9
    return tensor


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: types.SimpleNamespace(a=1), "at 'held', .*SimpleNamespace; save plain data"),
        (lambda: [collections.namedtuple("Pair", "a b")(1, 2)], "at 'held.0', .*Pair"),
        (lambda: len, "builtin_function"),
        (lambda: Labelled(2), r"Labelled; detach\(\)"),
        (lambda: np.array([None]), "an array of object"),
        (lambda: np.matrix([1]), "matrix"),
        (lambda: collections.defaultdict(lambda: 1), r"defaultdict of .*dict\(\)"),
        (lambda: {tuple(range(2000)): 1}, "over 1000 parts"),
        (lambda: with_attribute(collections.OrderedDict(), "copy", 1), "attribute 'copy'"),
        (lambda: with_attribute(pyth.ones(1), "itself"), "lead back to it"),
        (lambda: pyth.Record(5), "must be a str"),
        (shrunken, "shrunk to 2"),
        (sparse_out_of_range, "at 'held'.* 9 "),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("ignore:the matrix")
def test_what_cannot_come_back_is_refused_before_any_write(make, message):
    file = io.BytesIO()
    with pytest.raises((TypeError, ValueError), match=message):
        pyth.save({"first": counting(100_000), "held": make()}, file)
    assert file.getvalue() == b""


@pytest.mark.parametrize(
    ("name", "options", "start"),
    [
        *(
            (name, {}, b"PK")
            for name in ("m.pt", "m.pth.tar", "t7", "m.t7.bak", "m.torch7", "m.npz")
        ),
        *((name, {}, b"\3\0") for name in ("m.t7", "M.NET", "a.b.th")),
        ("m.safetensors", {}, b"X\0"),
        ("m.pt", {"text": True}, b"3\n"),
        ("m.pt", {"format": "t7"}, b"\3\0"),
        ("m.t7", {"format": "pt"}, b"PK"),
    ],
)
def test_the_extension_picks_the_format(name, options, start, tmp_path):
    pyth.save({"w": pyth.ones(1)}, tmp_path / name, **options)
    with open(tmp_path / f"open-{name}", "wb") as file:
        pyth.save({"w": pyth.ones(1)}, file, **options)
    assert (tmp_path / name).read_bytes() == (tmp_path / f"open-{name}").read_bytes()
    assert (tmp_path / name).read_bytes().startswith(start)
    assert pyth.load(tmp_path / name)["w"].tolist() == [1]


def test_a_format_must_be_known():
    with pytest.raises(ValueError, match="got 'hdf5'"):
        saved(1, format="hdf5")
    with pytest.raises(ValueError, match=r"text=True .* not 'npz'"):
        saved({}, format="npz", text=True)
