import hashlib
import io
import zipfile

import numpy as np
import pytest
from support import geometry
from support.t7_bytes import loads

import pyth

NAMES = ["uint16", "uint32", "uint64", "complex64", "complex128"]
every_dtype = pytest.mark.parametrize("name", NAMES)


def sample(name):
    steps = np.arange(12).reshape(3, 4).astype(name)
    return steps * np.array(1 - 2j, name) if "complex" in name else ~steps


def saved(value, save=pyth.save, **options):
    save(value, file := io.BytesIO(), **options)
    return file.getvalue()


@every_dtype
def test_checkpoints_go_both_ways(name, torch):
    base = torch.from_numpy(sample(name)).requires_grad_("complex" in name)
    views = [base, *(view.detach() for view in (base.t()[1:], base[1, 1], base[:0]))]
    found = loads(saved(views, torch.save))
    back = torch.load(io.BytesIO(saved(found)), weights_only=True)
    for copies in found, loads(saved(found)), back:
        assert len({copy.untyped_storage().data_ptr() for copy in copies}) == 1
        for copy, view in zip(copies, views, strict=True):
            assert str(copy.dtype).endswith(f".{name}")
            assert (geometry(copy), copy.tolist()) == (geometry(view), view.tolist())
            assert copy.requires_grad == view.requires_grad


@every_dtype
def test_a_loaded_tensor_owns_its_memory(name):
    tensor = pyth.tensor(sample(name))
    storage, found = loads(saved([tensor.storage(), tensor]))
    assert found.storage() is storage
    assert found.resize_(100, 4)[:3].tolist() == tensor.tolist()
    assert found.share_memory_().is_shared()


@pytest.mark.parametrize("order", [1, -1])
def test_views_of_other_dtypes_stay_shared(order, torch):
    numbers, counts = pyth.tensor(sample("complex64")), pyth.tensor(sample("uint32"))
    views = [numbers, numbers.real, numbers.imag[1:], pyth.view_as_real(numbers)]
    views += [counts, counts.view(pyth.uint8), counts.view(pyth.uint16), counts.view(pyth.int64)]
    data = saved(views[::order])
    for found in loads(data)[::order], torch.load(io.BytesIO(data), weights_only=True)[::order]:
        assert [view.tolist() for view in found] == [view.tolist() for view in views]
        addresses = [view.untyped_storage().data_ptr() for view in found]
        assert addresses == [addresses[0]] * 4 + [addresses[4]] * 4


@pytest.mark.parametrize("is_zip", [True, False])
def test_the_conjugate_and_negative_bits(is_zip, torch):
    base = torch.from_numpy(sample("complex128"))
    views = [base.conj(), base.conj()._neg_view()[1], base.clone().conj().imag, base]
    found = loads(saved(views, torch.save, _use_new_zipfile_serialization=is_zip))
    assert [view.tolist() for view in found] == [view.tolist() for view in views]


@every_dtype
def test_big_endian_files(name, torch):
    array = sample(name)
    source = zipfile.ZipFile(io.BytesIO(saved(torch.from_numpy(array), torch.save)))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as target:
        for member in source.namelist():
            data = array.byteswap().tobytes() if "/data/" in member else source.read(member)
            target.writestr(member, b"big" if member.endswith("byteorder") else data)
    assert loads(file.getvalue()).tolist() == array.tolist()
    np.savez(file := io.BytesIO(), a=array.T.astype(array.dtype.newbyteorder(">")))
    assert loads(file.getvalue())["a"].tolist() == array.T.tolist()


@every_dtype
@pytest.mark.parametrize("format", ["pt", "npz", "safetensors", "t7"])
def test_each_format_holds_it_or_touches_nothing(name, format, tmp_path, listing):
    array, path = sample(name).T, tmp_path / f"f.{format}"
    state = pyth.state_dict({"w": array})
    if format == "t7" or (format, name) == ("safetensors", "complex128"):
        with pytest.raises(TypeError, match=rf"{name}.*save a \.pt file"):
            pyth.save(state, path)
        assert not list(tmp_path.iterdir())
        return
    pyth.save(state, path)
    for mapped in False, True:
        found = pyth.load(path, mmap=mapped)["w"]
        assert (found.dtype, found.tolist()) == (getattr(pyth, name), array.tolist())
    digest = hashlib.sha256(array.tobytes()).hexdigest()
    assert listing(path)["tensors"] == [
        {"path": "w", "dtype": name, "shape": [4, 3], "sha256": digest}
    ]


def test_arrays_stay_arrays_in_a_checkpoint():
    fields = np.ones(3, [("pad", "f4"), ("value", "c8")])["value"]
    arrays = {"view": pyth.tensor(sample("uint16")).numpy(), "field": fields}
    for name, found in loads(saved(arrays)).items():
        assert (type(found), found.tolist()) == (np.ndarray, arrays[name].tolist())
    assert loads(saved(arrays, format="safetensors"))["field"].tolist() == [1, 1, 1]


def test_a_sparse_complex_tensor(torch):
    peer = torch.from_numpy(sample("complex64")).to_sparse()
    found = loads(saved(peer, torch.save))
    assert found.to_dense().tolist() == peer.to_dense().tolist()
    assert torch.load(io.BytesIO(saved(found))).to_dense().equal(peer.to_dense())


def test_a_tensor_of_a_high_rank():
    extras = (1,) * 200
    storage = pyth.ComplexFloatStorage([1j, 2])
    tensor = pyth._rebuild_tensor(
        1, storage, 0, (*extras, 2), (*extras, 1), {"requires_grad": True}
    )
    found = loads(saved(tensor))
    assert (found.ndim, found.requires_grad, found.is_complex()) == (201, True, True)
    assert found.cdouble().squeeze().tolist() == [1j, 2]
