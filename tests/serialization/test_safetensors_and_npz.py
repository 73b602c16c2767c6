"""Safetensors and .npz files, against the packages that define them."""

import io
import json
import pickle

import numpy as np
import pytest
from support import TYPES, counting, noise
from support.t7_bytes import loads

import pyth

ARRAYS = {name: noise(24, name).reshape(2, 3, 4) for name in TYPES}
ARRAYS |= {name: np.arange(6).astype(name) for name in ("uint16", "uint32", "uint64", "complex64")}
ARRAYS |= {"scalar": np.array(2.5), "none": np.zeros((0, 4), "float32")}


@pytest.fixture
def package():
    return pytest.importorskip("safetensors.numpy")


def saved(value, format):
    pyth.save(value, file := io.BytesIO(), format=format)
    return file.getvalue()


def framed(header, data=b"", size=None):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    text = text.ljust(size or 0)
    return len(text).to_bytes(8, "little") + text + data


def entry(dtype, shape, start, end):
    return {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}


def assert_same_arrays(found, expected):
    assert sorted(found) == sorted(expected)
    for name, array in expected.items():
        ours = np.asarray(found[name])
        assert (ours.dtype, ours.shape) == (array.dtype, array.shape)
        np.testing.assert_array_equal(ours, array)


@pytest.mark.parametrize("mmap", [False, True])
def test_safetensors_both_ways(mmap, package, tmp_path):
    package.save_file(ARRAYS, tmp_path / "theirs", metadata={"note": "é"})
    found = pyth.load(tmp_path / "theirs", mmap=mmap)
    assert all(isinstance(found[name], pyth.Tensor) for name in TYPES)
    assert_same_arrays(found, ARRAYS)
    pyth.save(found, tmp_path / "ours.safetensors")
    assert_same_arrays(package.load_file(tmp_path / "ours.safetensors"), ARRAYS)


def test_types_that_only_pytorch_has(torch):
    package = pytest.importorskip("safetensors.torch")
    bits = torch.arange(8, dtype=torch.uint8).reshape(2, 4)
    names = ["bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e8m0fnu", "float4_e2m1fn_x2"]
    data = package.save({name: bits.clone().view(getattr(torch, name)) for name in names})
    found = loads(data)
    assert found["bfloat16"].tolist() == bits.view(torch.bfloat16).tolist()
    assert (found["float4_e2m1fn_x2"].dtype, found["float8_e5m2"].bytes.shape) == (
        "float4_e2m1fn_x2",
        (2, 4, 1),
    )
    described = pytest.importorskip("safetensors").deserialize
    assert dict(described(saved(found, "safetensors"))) == dict(described(data))


def test_misaligned_data_is_mapped_where_it_lies(tmp_path):
    header = {"odd": entry("U8", [1], 0, 1), "w": entry("F64", [2], 1, 17)}
    (tmp_path / "f").write_bytes(framed(header, b"\7" + np.array([1.5, -2]).tobytes()))
    found = pyth.load(tmp_path / "f", mmap=True)
    assert found["w"].data_ptr() == found["odd"].data_ptr() + 1
    assert found["w"].mul_(2).tolist() == [3, -4]
    assert pyth.load(tmp_path / "f")["w"].tolist() == [1.5, -2]


@pytest.mark.parametrize("size", [2, 8, 0x280, 0x580, 0xA30, 0x0A0D33, 1 << 24])
def test_a_length_that_looks_like_another_format(size):
    assert loads(framed({}, size=size)) == {}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (framed({"a": entry("F32", [2], 0, 8)}, bytes(7)), "truncated at byte"),
        (framed({"a": entry("F32", [2], 0, 8)})[:20], "truncated at byte 20"),
        (framed({"a": entry("F32", [3], 0, 8)}, bytes(8)), "does not match its 8 bytes"),
        (framed({"a": entry("F32", [1], 4, 8)}, bytes(8)), "does not start where"),
        (framed(dict.fromkeys("ab", entry("U8", [1], 0, 1)), b"x"), "does not start where"),
        (framed({"a": entry("F6_E2M3", [4], 0, 3)}, bytes(3)), "'F6_E2M3', which pyth lacks"),
        (framed({"a": entry("U8", [-1], 0, 0)}), "expected a size"),
        (framed({"a": entry("U8", [2**40, 2**40, 0], 0, 0)}), "damaged"),
        (framed(b'{"a": {}, "a": {}}'), "has 'a' twice"),
        (framed(b'{"a": ' + b"[" * 100_000), "damaged"),
        ((2**31).to_bytes(8, "little") + b'{"', "the limit is 100,000,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_safetensors(data, message):
    with pytest.raises(pyth.FormatError, match=message):
        loads(data)


@pytest.fixture
def index(package, tmp_path):
    """As in a model hub's cache, each file is a link to another folder."""
    (tmp_path / "blobs").mkdir()
    files = {name: f"model-{place % 2}.safetensors" for place, name in enumerate(ARRAYS)}
    for file in set(files.values()):
        part = {name: array for name, array in ARRAYS.items() if files[name] == file}
        package.save_file(part, tmp_path / "blobs" / file[6])
        (tmp_path / file).symlink_to(f"blobs/{file[6]}")
    text = json.dumps({"metadata": {"total_size": 1}, "weight_map": files}, indent=2)
    (tmp_path / "blobs" / "index").write_text(text)
    (tmp_path / "model.safetensors.index.json").symlink_to("blobs/index")
    return tmp_path / "model.safetensors.index.json"


@pytest.mark.parametrize("mmap", [False, True])
def test_a_sharded_model(mmap, index, command):
    found = pyth.load(index, mmap=mmap)
    assert list(found) == list(ARRAYS)
    assert found["float32"].storage().resizable() != mmap
    assert_same_arrays(found, ARRAYS)
    assert command("convert", index, index.parent / "one.npz").error is None
    assert_same_arrays(np.load(index.parent / "one.npz"), ARRAYS)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"bool": "absent"}, "'absent' is missing"),
        ({"other": "model-0.safetensors"}, "lacks 'other'"),
        ({"bool": "../model-0.safetensors"}, "not in its folder"),
        ({"bool": "/model-0.safetensors"}, "not in its folder"),
        ({"bool": "model.safetensors.index.json"}, "plain text"),
        ({"bool": 1}, "names no files"),
    ],
)
def test_a_wrong_index(files, message, index):
    index.write_text(json.dumps({"weight_map": files}))
    with pytest.raises(pyth.FormatError, match=message):
        pyth.load(index)


def test_an_index_needs_its_folder(index):
    with pytest.raises(pyth.FormatError, match="only by its path"):
        loads(index.read_bytes())


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_npz_both_ways(write, mmap, tmp_path):
    others = {"names": np.array(["é", "ab"]), "days": np.arange(2).astype("M8[D]")}
    arrays = {**ARRAYS, **others, "by columns": ARRAYS["int16"].T}
    write(tmp_path / "theirs.npz", **arrays, swapped=np.arange(3, dtype=">i4"))
    found = pyth.load(tmp_path / "theirs.npz", mmap=mmap)
    assert found.pop("swapped").tolist() == [0, 1, 2]
    assert_same_arrays(found, arrays)
    pyth.save(found, tmp_path / "ours.npz")
    assert_same_arrays(np.load(tmp_path / "ours.npz"), arrays)


def test_pickled_objects_in_an_npz_are_not_read():
    np.savez(file := io.BytesIO(), things=np.array([None]))
    with pytest.raises(pyth.FormatError, match=r"'things\.npy' holds pickled objects"):
        loads(file.getvalue())


@pytest.mark.parametrize("mmap", [False, True])
def test_a_changed_bit_in_an_npz_is_detected(mmap, tmp_path):
    np.savez(file := io.BytesIO(), a=np.ones(100_000, "float32"))
    file.getbuffer()[200_000] ^= 1
    (tmp_path / "f").write_bytes(file.getvalue())
    with pytest.raises(pyth.FormatError, match="checksum"):
        pyth.load(tmp_path / "f", mmap=mmap)


def tied():
    weight = counting(2, 3)
    return {"encoder": weight, "decoder": weight.t()}


@pytest.mark.parametrize("format", ["safetensors", "npz"])
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pyth.ones(1), "holds a dict of names and tensors"),
        (lambda: {1: pyth.ones(1)}, "only str keys, not 1"),
        (lambda: {"net": {"w": pyth.ones(1)}}, r"'net' has the type dict.*pyth\.state_dict"),
        (lambda: {"epoch": 3}, "'epoch' has the type int"),
        (lambda: {"m": np.ma.array([1], mask=[True])}, "MaskedArray"),
        (lambda: {"s": pyth.eye(2).to_sparse()}, r"to_dense\(\)"),
        (lambda: {"q": pyth.quantize_per_tensor(pyth.ones(1), 1, 0, pyth.qint8)}, "dequantize"),
        (tied, r"'(en|de)coder' shares memory.*clone\(\)"),
        (lambda: {"\udcff": pyth.ones(1)}, "not Unicode"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_would_come_back_with_another_meaning_is_refused(make, message, format):
    with pytest.raises((TypeError, ValueError), match=rf"{message}.*\.pt file"):
        pyth.save(make(), file := io.BytesIO(), format=format)
    assert file.getvalue() == b""


@pytest.mark.parametrize(
    ("format", "names", "dtype", "message"),
    [
        ("npz", ["w"], pyth.bfloat16, "bfloat16, which .npz lacks"),
        ("npz", ["../w"], pyth.int8, "cannot hold the name"),
        ("npz", ["a\0b"], pyth.int8, "cannot hold the name"),
        ("npz", ["a", "a.npy"], pyth.int8, "cannot hold the name 'a.npy'"),
        ("safetensors", ["__metadata__"], pyth.int8, "reserves the name"),
    ],
)
def test_what_one_format_lacks(format, names, dtype, message):
    with pytest.raises((TypeError, ValueError), match=message):
        saved({name: pyth.ones(1, dtype=dtype) for name in names}, format)


@pytest.mark.parametrize("format", ["safetensors", "npz"])
def test_views_that_share_no_element_are_saved(format):
    columns = dict(zip("abc", counting(2, 3).unbind(1), strict=True))
    found = loads(saved(columns, format))
    assert [tensor.tolist() for tensor in found.values()] == [[0, 3], [1, 4], [2, 5]]


@pytest.mark.parametrize("suffix", [".pt", ".t7", ".safetensors", ".npz"])
def test_each_mapped_tensor_has_a_storage_of_its_own(suffix, tmp_path):
    pyth.save({"small": counting(100), "large": pyth.ones(100_000)}, tmp_path / f"m{suffix}")
    small, large = pyth.load(tmp_path / f"m{suffix}", mmap=True).values()
    assert len(pickle.dumps(small)) < 2000
    weight = pyth.ones(100, requires_grad=True)
    loss = (weight * small).sum()
    large.zero_()
    loss.backward()
    assert weight.grad.tolist() == list(range(100))
    assert small.share_memory_().is_shared()
    assert (small.tolist(), large.is_shared()) == (list(range(100)), False)
