"""What people keep in checkpoints beside dense tensors."""

import collections
import io
import json
import pickle
import zipfile

import numpy as np
import pytest
from support.t7_bytes import loads

import pyth

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def reloaded(torch):
    def reloaded(value, **options):
        file = io.BytesIO()
        torch.save(value, file, **options)
        return loads(file.getvalue())

    return reloaded


@pytest.mark.parametrize("protocol", range(1, 6))
@pytest.mark.parametrize("dtype", ["?", "i1", ">i4", "u8", "f2", ">f8", ">c8", "S3", "U3", ">U2"])
def test_numpy_arrays_and_scalars(dtype, protocol, reloaded):
    base = np.arange(24).reshape(2, 3, 4).astype(dtype)
    views = [
        base,
        base.T,
        base.transpose(1, 0, 2),
        base[:, ::2],
        base[:0],
        base[1, 1, 1, ...],
    ]
    *found, again, scalar = reloaded([*views, base, base[1, 2, 3]], pickle_protocol=protocol)
    for ours, theirs in zip(found, views, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype.newbyteorder("="), theirs.shape)
        assert (ours.tolist(), ours.flags.writeable) == (theirs.tolist(), True)
    assert (again is found[0], scalar) == (True, base[1, 2, 3].item())


def test_an_array_from_python_2():
    dtype = b"cnumpy\ndtype\nU\x02u1K\0K\x01\x87R(K\x03U\x01|NNNJ\xff\xff\xff\xffK\0K\0tb"
    empty = b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\0\x85U\x01b\x87R"
    data = b"\x80\x02" + empty + b"(K\x01K\x03\x85" + dtype + b"\x89U\x03\xc3\xa9\xfftb."
    assert loads(data).tolist() == [0xC3, 0xA9, 0xFF]
    with pytest.raises(pyth.FormatError, match="does not match its 3 bytes"):
        loads(data.replace(b"K\x03\x85", b"J\xff\xff\xff\x7f\x85"))


def test_arrays_of_objects_stay_records():
    assert loads(pickle.dumps(np.array([1, "a"], object))).state[-1] == [1, "a"]


@pytest.mark.parametrize("suffix", [".npz", ".t7"])
def test_arrays_are_listed_apart_and_converted(suffix, torch, tmp_path, listing, command):
    source, out = tmp_path / "in.pt", tmp_path / f"out{suffix}"
    mean = np.arange(6.0).reshape(2, 3).T
    torch.save({"mean": mean, "z": torch.tensor([1j]), "names": np.array(["\x1b"])}, source)
    found = listing(source)
    assert [[entry["path"] for entry in found[kind]] for kind in ("tensors", "arrays")] == [
        ["z"],
        ["mean"],
    ]
    assert "  names: <U1 array [1], 4 B\n" in command("inspect", source).out
    assert isinstance(pyth.state_dict(pyth.load(source))["mean"], pyth.DoubleTensor)
    command("convert", source, out)
    assert (np.load if suffix == ".npz" else pyth.load)(out)["mean"].tolist() == mean.tolist()


def test_a_pytorch_generator_resumes(reloaded, torch):
    generator = torch.Generator().manual_seed(5)
    torch.rand(700, generator=generator)
    ours, again = reloaded([generator, generator])
    assert ours is again
    assert pyth.rand(9, generator=ours).tolist() == torch.rand(9, generator=generator).tolist()


def test_small_classes_of_a_training_run(reloaded, torch):
    milestones = collections.Counter([30, 60])
    found = reloaded([milestones, torch.__version__, *map(torch.device, ("cuda:1", "hpu"))])
    assert found[:3] == [milestones, str(torch.__version__), pyth.device("cuda:1")]
    assert (found[0][1], found[3].args) == (0, ("hpu",))


@pytest.mark.parametrize("layout", ["sparse_csr", "sparse_csc"])
def test_the_parts_of_a_sparse_tensor_have_pytorchs_names(layout, reloaded, torch):
    sparse = torch.arange(6.0).reshape(2, 3).to_sparse(layout=getattr(torch, layout))
    found = reloaded(sparse)
    parts = {name: part.tolist() for name, part in pyth.state_dict(found).items()}
    assert (found.name, found.size, len(parts) > 1) == (f"torch.{layout}", (2, 3), True)
    assert parts == {name: getattr(sparse, name)().tolist() for name in parts}


def test_a_wrapper_subclass_keeps_the_tensors_inside_it(reloaded, torch, monkeypatch):
    members = {"__module__": __name__, "__torch_dispatch__": classmethod(lambda *_: None)}
    wrapper = type("Wrapper", (torch.Tensor,), members)
    monkeypatch.setitem(globals(), "Wrapper", wrapper)
    outer = torch.Tensor._make_wrapper_subclass(wrapper, (2,))
    outer.inner = torch.tensor([1, 2])
    assert pyth.state_dict(reloaded({"w": outer}))["w.inner"].tolist() == [1, 2]


class Settings(dict):
    pass


@pytest.mark.parametrize("attributes", [lambda self: self, dict], ids=["itself", "a copy"])
def test_a_dict_with_attributes_keeps_its_keys(attributes):
    settings = Settings(state="ready", rate=0.1, steps=1000)
    settings.__dict__ = attributes(settings)
    assert loads(pickle.dumps(settings)).fields == settings


def test_attributes_never_replace_keys():
    settings = Settings(state="a key")
    settings.state = "an attribute"
    found = loads(pickle.dumps(settings)).fields
    assert found == {"state": "a key", "<state>": {"state": "an attribute"}}


def test_traced_and_scripted_modules_give_pytorchs_names(reloaded, torch):
    traced = torch.fx.symbolic_trace(torch.nn.Sequential(torch.nn.Linear(2, 3)))
    assert list(pyth.state_dict(reloaded(traced))) == list(traced.state_dict())
    recurrent, file = torch.nn.LSTM(2, 3), io.BytesIO()
    torch.jit.save(torch.jit.script(recurrent), file)
    assert list(pyth.state_dict(loads(file.getvalue()))) == list(recurrent.state_dict())


def test_pytorchs_devices_as_locations(torch, made):
    for place in (torch.device("cpu"), {"cuda:0": torch.device("cpu")}):
        assert pyth.load(made / "cuda_float.t7", map_location=place).device.type == "cpu"


@pytest.mark.parametrize(
    ("encoding", "text"), [("latin1", "Ã©ÿ"), ("utf-8", "é\udcff"), ("bytes", b"\xc3\xa9\xff")]
)
def test_the_encoding_of_python_2s_strings(encoding, text):
    data = b"U\x03\xc3\xa9\xff"
    dtype = b"cnumpy\ndtype\nU\x02u1K\0K\x01\x87R(K\x03U\x01|NNNJ\xff\xff\xff\xffK\0K\0tb"
    empty = b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\0\x85U\x01b\x87R"
    array = empty + b"(K\x01K\x03\x85" + dtype + b"\x89" + data + b"tb"
    found = loads(b"\x80\x02" + data + array + b"\x86.", encoding=encoding)
    assert (found[0], found[1].tolist()) == (text, [0xC3, 0xA9, 0xFF])
    with pytest.raises(LookupError, match="klingon"):
        loads(b"\x80\x02N.", encoding="klingon")


@pytest.mark.parametrize("protocol", [2, 5])
def test_containers_and_masked_arrays_that_python_pickled(protocol):
    masked = np.ma.array([[1.5, 2], [3, 4]], mask=[[0, 1], [0, 0]], fill_value=9).T
    plain = [collections.defaultdict(int, a=1), collections.deque([1], 2), range(3)]
    *found, array = loads(pickle.dumps([*plain, masked], protocol))
    assert (repr(found), array.filled().tolist()) == (repr(plain), [[1.5, 3], [9, 4]])


def test_torchscript_from_before_its_pickles():
    def tensor(dims, strides, offset, kind="FLOAT", key="tensors/0"):
        entry = {"dims": dims, "strides": strides, "offset": offset, "dataType": kind}
        return {**entry, "data": {"key": key}}

    inner = {"name": "fc", "parameters": [{"tensorId": "0", "name": "weight"}]}
    inner["attributes"] = [{"name": "steps", "id": "1"}, {"name": "rate", "id": "0"}]
    model = {
        "mainModule": {"name": "net", "submodules": [inner]},
        "tensors": [
            tensor(["2", "2"], ["1", "2"], "1"),
            {"dataType": "INT64", "data": {"key": "tensors/1"}},
            tensor(["1"], ["1"], "0"),
        ],
    }
    attributes = b"\x80\x02(K\x05ctorch.jit._pickle\nbuild_tensor_from_id\n(K\x01tRt."
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("net/version", "1\n")
        archive.writestr("net/model.json", json.dumps(model))
        archive.writestr("net/attributes.pkl", attributes)
        archive.writestr("net/tensors/0", np.arange(5, dtype="f4").tobytes())
        archive.writestr("net/tensors/1", np.int64(7).tobytes())
    found = loads(file.getvalue())
    assert found.fc.rate == 5
    assert {name: t.tolist() for name, t in pyth.state_dict(found).items()} == {
        "fc.weight": [[1, 3], [2, 4]],
        "fc.steps": 7,
        "CONSTANTS.0": [0],
    }


def test_a_checkpoint_without_checksums_loads(torch, reloaded):
    torch.serialization.set_crc32_options(False)
    try:
        assert reloaded({"w": torch.ones(2)})["w"].tolist() == [1, 1]
    finally:
        torch.serialization.set_crc32_options(True)


@pytest.mark.parametrize("attributes", [{}, {"note": 1}])
def test_a_leaf_may_share_its_memory_with_another_type(torch, attributes):
    leaf = pyth.ones(4, requires_grad=True)
    vars(leaf).update(attributes)
    pyth.save([leaf.detach().view(pyth.int32), leaf], file := io.BytesIO())
    for load in pyth.load, torch.load:
        bits, found = load(io.BytesIO(file.getvalue()))
        bits[0] = 0
        assert (found.tolist(), found.requires_grad) == ([0, 1, 1, 1], True)
        assert vars(found) == attributes
