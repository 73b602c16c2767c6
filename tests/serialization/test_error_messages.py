"""A newcomer's mistakes, and whether each message says what to do."""

import bz2
import gzip
import io
import lzma
import shutil
import zipfile

import pytest
from support.t7_bytes import dumps, loads

import pyth


@pytest.mark.parametrize(("packer", "tool"), [(gzip, "gunzip"), (bz2, "bunzip2"), (lzma, "unxz")])
def test_a_compressed_file_names_its_tool(packer, tool):
    packed = packer.compress(dumps(1))
    with pytest.raises(pyth.FormatError, match=rf"{packer.__name__}\.open\(path\).* with {tool}$"):
        loads(packed)
    assert pyth.load(packer.open(io.BytesIO(packed))) == 1


def zip_of(*names):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, b"")
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\x89HDF\r\n\x1a\n" + bytes(100), "is HDF5.* h5py"),
        (b"MATLAB 7.3 MAT-file" + bytes(600), "MATLAB.* h5py"),
        (b"GGUF\3\0\0\0", "GGUF model"),
        (b"\x08\x07\x12\x07pytorch\x1a", "ONNX model"),
        (zip_of("serialized_exported_program.json", "version"), r"\.pt2 .*torch\.export\.load"),
        (zip_of("config.json", "model.weights.h5"), "Keras model"),
        (b'{"model_type": "bert"}', "plain text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_named(data, message):
    with pytest.raises(pyth.FormatError, match=message):
        loads(data)


def test_an_exported_program_and_the_way_to_its_tensors(torch, tmp_path):
    net, path = torch.nn.Linear(2, 3), tmp_path / "m.pt2"
    torch.export.save(torch.export.export(net, (torch.ones(1, 2),)), path)
    with pytest.raises(pyth.FormatError, match=r"torch\.export\.load\(path\)\.state_dict"):
        pyth.load(path)
    torch.save(torch.export.load(path).state_dict, tmp_path / "m.pt")
    assert pyth.load(tmp_path / "m.pt")["weight"].tolist() == net.weight.tolist()


def test_an_unzipped_checkpoint(made, tmp_path):
    shutil.unpack_archive(made / "views_zip.pt", tmp_path / "out", "zip")
    (pickled,) = tmp_path.glob("out/*/data.pkl")
    with pytest.raises(pyth.FormatError, match=r"data\.pkl of an unzipped .* zip its whole folder"):
        pyth.load(pickled)
    with pytest.raises(IsADirectoryError, match="unzipped PyTorch checkpoint"):
        pyth.load(pickled.parent)
    again = pyth.load(shutil.make_archive(tmp_path / "again", "zip", pickled.parent))
    assert list(pyth.state_dict(again)) == list(pyth.state_dict(pyth.load(made / "views_zip.pt")))


def test_contents_in_place_of_a_path():
    with pytest.raises(ValueError, match=r"io\.BytesIO"):
        pyth.load(dumps(1))


def test_a_path_in_place_of_a_model(made):
    for path in (made / "tensor_int.t7", str(made / "tensor_int.t7")):
        with pytest.warns(UserWarning, match=r"pyth\.load\(path\)"):
            assert pyth.state_dict(path) == {}


def test_a_record_in_place_of_a_module():
    with pytest.raises(AttributeError, match=r"pyth\.state_dict\(record\)"):
        pyth.Record("nn.Linear").forward(pyth.ones(2))


def test_saving_under_the_name_of_one_array(tmp_path):
    with pytest.warns(UserWarning, match=r"numpy\.save"):
        pyth.save([1, 2], tmp_path / "w.npy")
    assert pyth.load(tmp_path / "w.npy") == [1, 2]


@pytest.mark.parametrize("format", ["pt", "t7", "safetensors", "npz"])
def test_saving_another_librarys_tensor(format, torch):
    with pytest.raises(TypeError, match=r"at 'weight'.*pyth\.from_dlpack"):
        pyth.save({"weight": torch.ones(2)}, io.BytesIO(), format=format)


def test_converting_in_vain(made, tmp_path, command):
    source, folder = made / "tensor_int.t7", tmp_path / "folder.npz"
    folder.mkdir()
    assert "is a folder" in command("convert", source, folder).error
    assert ".pt, .safetensors" in command("convert", source, tmp_path / "w.h5").error
    assert "pyth inspect" in command("convert", made / "top_number.t7", tmp_path / "w.npz").error
