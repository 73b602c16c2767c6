"""A newcomer's mistakes, and whether each message says what to do."""

import bz2
import gzip
import io
import lzma

import numpy as np
import pytest
from t7_bytes import dumps, loads

import pyth


@pytest.mark.parametrize(("packer", "tool"), [(gzip, "gunzip"), (bz2, "bunzip2"), (lzma, "unxz")])
def test_a_compressed_file_names_its_tool(packer, tool):
    with pytest.raises(pyth.FormatError, match=f"with {tool}$"):
        loads(packer.compress(dumps(1)))


def test_an_npz_is_for_numpy():
    np.savez(file := io.BytesIO(), weight=np.ones(2))
    with pytest.raises(pyth.FormatError, match=r"use numpy\.load"):
        loads(file.getvalue())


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


@pytest.mark.parametrize("name", ["w.npz", "w.safetensors"])
def test_saving_under_another_formats_name(name, tmp_path):
    with pytest.warns(UserWarning, match="pyth convert"):
        pyth.save([1, 2], tmp_path / name)
    assert pyth.load(tmp_path / name) == [1, 2]


def test_saving_another_librarys_tensor(torch):
    with pytest.raises(TypeError, match=r"pyth\.from_dlpack"):
        dumps({"weight": torch.ones(2)})


def test_converting_in_vain(made, tmp_path, command):
    source, folder = made / "tensor_int.t7", tmp_path / "folder.npz"
    folder.mkdir()
    assert "is a folder" in command("convert", source, folder).error
    assert "load_file" in command("convert", source, tmp_path / "w.pth").error
    assert "pyth inspect" in command("convert", made / "top_number.t7", tmp_path / "w.npz").error
