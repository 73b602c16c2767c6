"""Checkpoints that PyTorch writes here and now."""

import argparse
import collections
import hashlib
import io
import pickle
import zipfile

import numpy as np
import pytest
from support import TYPES, geometry
from support.t7_bytes import loads

import pyth

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(params=[True, False], ids=["zip", "stream"])
def saved(request, torch):
    def saved(value, **options):
        file = io.BytesIO()
        torch.save(value, file, _use_new_zipfile_serialization=request.param, **options)
        return file.getvalue()

    return saved


@pytest.mark.parametrize("protocol", range(1, 6))
@pytest.mark.parametrize("name", [*TYPES, "bfloat16", "uint16", "uint64", "complex64"])
def test_views_of_every_type(name, protocol, saved, torch):
    base = torch.arange(24).reshape(4, 6).to(getattr(torch, name))
    views = [base, base.t()[1:, ::2], base[2, 3], base[:0], base[:1].expand(5, 6)]
    found = loads(saved(views, pickle_protocol=protocol))
    for ours, theirs in zip(found, views, strict=True):
        assert (ours.dtype, geometry(ours)) == (getattr(pyth, name), geometry(theirs))
        assert ours.tolist() == theirs.tolist()
        assert ours.storage() is found[0].storage()


def test_types_that_nobody_has_are_records_and_are_listed(saved, torch, tmp_path, listing):
    tensor = torch.arange(6.0).reshape(2, 3).to(torch.float8_e4m3fn).t()
    (tmp_path / "f").write_bytes(saved({"small": tensor}))
    assert pyth.load(tmp_path / "f")["small"].dtype == "float8_e4m3fn"
    digest = hashlib.sha256(tensor.view(torch.uint8).contiguous().numpy()).hexdigest()
    assert listing(tmp_path / "f")["tensors"] == [
        {"path": "small", "dtype": "float8_e4m3fn", "shape": [3, 2], "sha256": digest}
    ]


def test_lazy_conjugates_and_negations_are_resolved(saved, torch):
    values = torch.tensor([1 + 2j, 3 - 4j])
    small = torch.tensor([1.5, 0.0], dtype=torch.bfloat16)
    found = loads(
        saved([values.conj(), torch._neg_view(torch.tensor([2, -4])), torch._neg_view(small)])
    )
    assert [item.tolist() for item in found] == [[1 - 2j, 3 + 4j], [-2, 4], [-1.5, 0]]


@pytest.mark.parametrize("protocol", range(1, 6))
def test_everything_else_in_a_checkpoint(protocol, saved, torch):
    plain = {
        "numbers": [1, -(2**70), 0.5, True, None, 1j],
        "text": ("é", b"\xff\0", b"", bytearray(b"ab")),
        (1, "key"): {frozenset([1]), 2},
        "ordered": collections.OrderedDict(b=1, a=2),
        "scalars": [np.float32(0.5), np.int64(-3), np.bool_(True), np.uint8(200)],
        "size": torch.Size([2, 3]),
    }
    rest = {
        "args": argparse.Namespace(rate=0.1),
        "counts": collections.defaultdict(list, a=[1]),
        "array": np.arange(3),
        "dtype": torch.float16,
        "storage": torch.arange(3).storage(),
    }
    found = loads(saved({**plain, **rest}, pickle_protocol=protocol))
    assert {key: found[key] for key in plain} == plain
    assert (found["args"].name, found["args"].rate) == ("argparse.Namespace", 0.1)
    assert (found["counts"]["a"], found["dtype"]) == ([1], pyth.float16)
    assert found["array"].tolist() == [0, 1, 2]
    assert found["storage"].tolist() == [0, 1, 2]


def model(torch):
    nn = torch.nn
    shared = nn.Linear(3, 3)
    net = nn.Sequential(
        nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.Sequential(shared, nn.ReLU()), shared
    )
    net.register_buffer("scratch", torch.ones(2), persistent=False)
    net.attribute = torch.ones(1)
    return net


@pytest.mark.parametrize("protocol", [1, 2, 5])
def test_a_module_and_its_state_dict_give_pytorchs_names(protocol, saved, torch):
    net = model(torch)
    expected = [(name, value.tolist()) for name, value in net.state_dict().items()]
    for value in (net, net.state_dict()):
        found = pyth.state_dict(loads(saved(value, pickle_protocol=protocol)))
        assert [(name, tensor.tolist()) for name, tensor in found.items()] == expected
        assert not any(tensor.requires_grad for tensor in found.values())
    assert loads(saved(net.state_dict()))._metadata == net.state_dict()._metadata


def test_parameters_still_want_gradients(saved, torch):
    tagged = torch.ones(2)
    tagged.note = "kept apart"
    wanted, frozen = (torch.nn.Parameter(torch.ones(2), flag) for flag in (True, False))
    found = loads(saved([wanted, frozen, tagged]))
    assert [(t.requires_grad, t.tolist()) for t in found] == [
        (flag, [1, 1]) for flag in (True, False, False)
    ]


def test_sparse_and_quantized_tensors_do_not_stop_the_load(saved, torch):
    dense = torch.eye(2)
    odd = [dense.to_sparse(), torch.quantize_per_tensor(dense, 0.5, 0, torch.qint8)]
    assert loads(saved([*odd, torch.empty(2, device="meta"), dense]))[-1].tolist() == dense.tolist()


def test_torchscript(torch):
    net, file = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.BatchNorm1d(3)), io.BytesIO()
    torch.jit.save(torch.jit.script(net), file)
    found = {name: t.tolist() for name, t in pyth.state_dict(loads(file.getvalue())).items()}
    assert found == {name: t.tolist() for name, t in net.state_dict().items()}


def test_tensors_in_a_plain_pickle(torch):
    assert loads(pickle.dumps({"a": torch.arange(4)[1:]}))["a"].tolist() == [1, 2, 3]


def test_checkpoints_in_a_row(torch):
    file = io.BytesIO()
    for value in (1.0, 2.0):
        torch.save(torch.tensor(value), file, _use_new_zipfile_serialization=False)
    file.seek(0)
    assert [pyth.load(file).item(), pyth.load(file).item()] == [1, 2]
    file.seek(0)
    assert [tensor.item() for tensor in pyth.load_all(file)] == [1, 2]


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_repacked_big_endian_zip(method, torch):
    original, repacked = io.BytesIO(), io.BytesIO()
    torch.save([torch.tensor([1.5, -2.0]), torch.tensor([1 + 2j])], original)
    with zipfile.ZipFile(original) as old, zipfile.ZipFile(repacked, "w", method) as new:
        for name in old.namelist():
            data = b"big" if name.endswith("byteorder") else old.read(name)
            swapped = np.frombuffer(data, "u4").byteswap().tobytes() if "/data/" in name else data
            new.writestr(f"outer/{name}", swapped)
    assert [item.tolist() for item in loads(repacked.getvalue())] == [[1.5, -2], [1 + 2j]]


def test_variables_from_before_pytorch_0_4(torch):
    """They were made empty, remembered by the pickle, and only then given their data."""
    tensor = pickle.dumps(torch.tensor([1.0, 2.0]), 2)[2:-1]
    empty = b"ctorch.autograd.variable\nVariable\n)\x81q\xf0"
    first, second = loads(b"\x80\x02(" + empty + b"(" + tensor + b"NN\x88\x89tbh\xf0l.")
    assert (first is second, first.requires_grad, first.tolist()) == (True, True, [1, 2])
