"""Quantized and sparse tensors in checkpoints, and on the command line."""

import hashlib
import io
import pickle
import zipfile

import numpy as np
import pytest
from support import geometry
from support.quantized_cases import AXES, STORED, assert_equal, quantize, sample
from support.t7_bytes import loads

import pyth

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(params=["zip", "stream", "mapped zip", "mapped stream", "pickle"])
def reloaded(request, torch, tmp_path):
    def reloaded(value):
        if request.param == "pickle":
            return loads(pickle.dumps(value))
        torch.save(value, tmp_path / "f", _use_new_zipfile_serialization="zip" in request.param)
        return pyth.load(tmp_path / "f", mmap="mapped" in request.param)

    return reloaded


class Call:
    """Pickles as a call, to write what PyTorch would not, or no longer does."""

    def __init__(self, function, *args):
        self.reduced = function, args

    def __reduce__(self):
        return self.reduced


def quantized_call(torch, *description, size=(2, 3)):
    function, (storage, *_) = sample(torch, shape=(2, 3)).__reduce_ex__(2)
    return Call(function, storage, 0, size, (3 * (size[0] == 2), 1), description, False, {})


def sparse_call(torch, *parts):
    return Call(torch._utils._rebuild_sparse_tensor, torch.sparse_coo, parts)


def entries(tensor):
    parts = tensor._indices().tolist(), tensor._values().tolist(), tuple(tensor.shape)
    return *parts, str(tensor.dtype).partition(".")[2], tensor.is_sparse


def test_quantized_tensors(reloaded, torch):
    tensors = [sample(torch, name, axis) for name in STORED for axis in AXES]
    tensors += [tensors[0][1, 1:].t(), tensors[0][:0], tensors[0][1, 1, 1], tensors[7][:, 1:]]
    vectors = np.float32([0.5, 2]), np.float32([0.5, 7.25])
    tensors.append(quantize(torch, np.eye(2, dtype="float32"), *vectors, 0, "quint8"))
    for ours, theirs in zip(reloaded(tensors), tensors, strict=True):
        assert_equal(ours, theirs)
        assert geometry(ours) == geometry(theirs)


def test_quantized_views_still_share(torch):
    base, file = sample(torch, "qint32"), io.BytesIO()
    torch.save([base, base[1]], file)
    first, second = loads(file.getvalue())
    assert first.storage() is second.storage()


def test_big_endian_quantized_tensors(torch):
    tensor, original, repacked = sample(torch, "qint32"), io.BytesIO(), io.BytesIO()
    torch.save(tensor, original)
    with zipfile.ZipFile(original) as old, zipfile.ZipFile(repacked, "w") as new:
        for name in old.namelist():
            data = b"big" if name.endswith("byteorder") else old.read(name)
            swapped = np.frombuffer(data, "u4").byteswap().tobytes() if "/data/" in name else data
            new.writestr(name, swapped)
    assert_equal(loads(repacked.getvalue()), tensor)


def test_a_quantized_model(reloaded, torch):
    layer = torch.ao.quantization.quantize_dynamic(torch.nn.Sequential(torch.nn.Linear(3, 2)))
    found = reloaded(layer.state_dict())
    assert found["0._packed_params.dtype"] is pyth.qint8
    assert_equal(pyth.state_dict(found)["0._packed_params._packed_params.0"], layer[0].weight())


def test_quantized_tensors_in_torchscript(torch):
    module, file = torch.nn.Identity(), io.BytesIO()
    module.register_buffer("levels", sample(torch, "quint8", 2))
    torch.jit.save(torch.jit.script(module), file)
    assert_equal(pyth.state_dict(loads(file.getvalue()))["levels"], module.levels)


def test_older_forms(reloaded, torch):
    listed = quantized_call(torch, torch.per_channel_affine, [0.1, 0.2], [1, 2], 0)
    unflagged = sparse_call(torch, torch.tensor([[1, 0]]), torch.tensor([5, 6]), (3,))
    rows, sparse = reloaded([listed, unflagged])
    assert rows.q_per_channel_scales().tolist() == [0.1, 0.2]
    assert (sparse.to_dense().tolist(), sparse.is_coalesced()) == ([6, 5, 0], False)


def test_sparse_tensors(reloaded, torch):
    repeated = torch.sparse_coo_tensor([[2, 0, 2]], [1.0, 2.0, 3.0], (2**50,))
    tensors = [
        repeated,
        repeated.coalesce(),
        torch.arange(12).reshape(2, 3, 2).to_sparse(2),
        torch.eye(2, dtype=torch.bool).to_sparse(),
        torch.zeros(2, 3).to_sparse(),
        torch.tensor(2.0).to_sparse(),
        torch.nn.Parameter(torch.eye(2).to_sparse()),
    ]
    found = reloaded(tensors)
    assert list(map(entries, found)) == list(map(entries, tensors))
    for fact in (lambda t: t.is_coalesced(), lambda t: t.requires_grad):
        assert list(map(fact, found)) == list(map(fact, tensors))
    flat = pyth.state_dict(found)["6"]
    assert (entries(flat), flat.requires_grad) == (entries(tensors[6]), False)


def test_types_that_pyth_lacks_stay_records(reloaded, torch):
    vectors = torch.ones(2), torch.zeros(2)
    nibbles = torch.quantize_per_channel(torch.ones(2, 2), *vectors, 0, torch.quint4x2)
    small = torch.sparse_coo_tensor([[1]], torch.ones(1).to(torch.complex32), (2,))
    packed, sparse = reloaded([nibbles, small])
    assert (packed.name, sparse.name) == ("torch._utils._rebuild_qtensor", "torch.sparse_coo")
    assert sparse["values"].dtype == "complex32"


@pytest.mark.parametrize(
    ("words", "call"),
    [
        ("-128 to 127, got 300", "quantized(torch.per_tensor_affine, 1.0, 300)"),
        ("scale must be a number", "quantized(torch.per_tensor_affine, None, 0)"),
        ("has 1 parameters", "quantized(torch.per_tensor_affine, 1.0)"),
        ("not an affine one", "quantized(torch.per_tensor_symmetric, 1.0, 0)"),
        ("needs 3 scales", "quantized(torch.per_channel_affine, ones, index[0], 1)"),
        ("axis 2", "quantized(torch.per_channel_affine, ones, index[0], 2)"),
        ("must be numbers", "quantized(torch.per_channel_affine, [[1.0]], [0], 0)"),
        ("storage", "quantized(torch.per_tensor_affine, 1.0, 0, size=(2, 4))"),
        ("limit", "quantized(torch.per_channel_affine, many, many, 0, size=(2**40, 3))"),
        ("range|bounds", "sparse(index + 2, ones, (3,))"),
        ("range|bounds", "sparse(index - 1, ones, (3,))"),
        ("unsorted or repeat", "sparse(index * 0, ones, (3,), True)"),
        ("2 entries, and 1 values", "sparse(index, ones[:1], (3,))"),
        ("do not match shape", "sparse(index, ones, (3, 3))"),
        ("expected a size", "sparse(index, ones, (-3,))"),
        ("must be integers", "sparse(index.float(), ones, (3,))"),
        ("must be dense", "sparse(index, ones.to_sparse(), (3,))"),
        ("limit", "sparse(index[:, :1].expand(1, 2**40), many, (3,))"),
        ("expected a sequence", "Call(set, ones.to_sparse())"),
    ],
)
def test_damage_is_named(words, call, torch):
    names = {
        "quantized": lambda *args, **options: quantized_call(torch, *args, **options),
        "sparse": lambda *parts: sparse_call(torch, *parts),
        "index": torch.tensor([[0, 1]]),
        "ones": torch.ones(2),
        "many": torch.ones(1).expand(2**40),
    }
    value = eval(call, {**names, "torch": torch, "Call": Call})
    for zipped in (True, False):
        file = io.BytesIO()
        torch.save(value, file, _use_new_zipfile_serialization=zipped)
        with pytest.raises(pyth.FormatError, match=words):
            loads(file.getvalue())


def test_save_refuses_both_and_leaves_no_file(tmp_path):
    for tensor, advice in ((sample(pyth), "dequantize"), (pyth.eye(2).to_sparse(), "to_dense")):
        with pytest.raises(TypeError, match=f"Torch7 has no .* use {advice}"):
            pyth.save({"a": tensor}, tmp_path / "f.t7")
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def mixed(torch, tmp_path):
    tensors = {
        "a": sample(torch, "qint32").transpose(0, 1),
        "b": sample(torch, "quint8", 0),
        "s": torch.sparse_coo_tensor([[2, 0]], [1.0, 2.0], (2**50,)),
    }
    torch.save(tensors, tmp_path / "in.pt")
    return tmp_path / "in.pt", *tensors.values()


def test_inspect(mixed, listing, command):
    path, a, b, s = mixed

    def digest(*parts):
        return hashlib.sha256(b"".join(part.numpy().tobytes() for part in parts)).hexdigest()

    assert [tuple(entry.values()) for entry in listing(path)["tensors"]] == [
        ("a", "qint32", [3, 2, 4], "per_tensor_affine", digest(a.int_repr())),
        ("b", "quint8", [2, 3, 4], "per_channel_affine", digest(b.int_repr())),
        ("s", "float32", [2**50], "sparse_coo", 2, digest(s._indices(), s._values())),
    ]
    shown = command("inspect", path).out
    assert "a: qint32 tensor [3, 2, 4], qscheme per_tensor_affine, 96 B\n" in shown
    assert f"s: float32 tensor [{2**50}], layout sparse_coo, nnz 2, 24 B\n" in shown


@pytest.mark.parametrize("suffix", [".npz", ".t7", ".safetensors"])
def test_convert_writes_the_parts(suffix, mixed, command):
    path, a, b, _ = mixed
    if suffix == ".safetensors":
        read = pytest.importorskip("safetensors.numpy").load_file
    else:
        read = np.load if suffix == ".npz" else pyth.load
    said = command("convert", path, path.with_suffix(suffix)).out
    assert "1 tensor of quint8 in parts: int_repr, scale, zero_point, axis\n" in said
    assert "Left out" not in said
    found = {name: part.flatten().tolist() for name, part in read(path.with_suffix(suffix)).items()}
    assert found == {
        "a.int_repr": a.int_repr().flatten().tolist(),
        "a.scale": [0.3],
        "a.zero_point": [40],
        "b.int_repr": b.int_repr().flatten().tolist(),
        "b.scale": b.q_per_channel_scales().tolist(),
        "b.zero_point": [40, 41],
        "b.axis": [0],
        "s.indices": [2, 0],
        "s.values": [1, 2],
        "s.size": [2**50],
    }
