"""Files that several calls of `save` wrote, one after another."""

import gzip
import io
import warnings

import numpy as np
import pytest
from support import counting
from support.t7_bytes import loads

import pyth


@pytest.fixture(params=["pyth", "zip", "stream", "mixed", "safetensors", "npz"])
def joined(request):
    file = io.BytesIO()
    for count in (1, 2, 3):
        if request.param in ("pyth", "safetensors"):
            pyth.save({"w": counting(count)}, file, format=request.param.replace("pyth", "pt"))
        elif request.param == "npz":
            np.savez(file, w=np.arange(count))
        else:
            torch = request.getfixturevalue("torch")
            is_zip = request.param == "zip" or (request.param == "mixed" and count != 2)
            torch.save({"w": torch.arange(count)}, file, _use_new_zipfile_serialization=is_zip)
    return file.getvalue()


def test_load_gives_the_first_and_warns(joined):
    file = io.BytesIO(joined)
    for count in (1, 2):
        with pytest.warns(UserWarning, match="load_all"):
            assert len(pyth.load(file)["w"]) == count
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert len(pyth.load(file)["w"]) == 3


def test_load_all_and_convert_give_them_all(joined, tmp_path, command):
    (tmp_path / "f").write_bytes(joined + b"\n")
    expected = [[0], [0, 1], [0, 1, 2]]
    assert [each["w"].tolist() for each in pyth.load_all(tmp_path / "f", mmap=True)] == expected
    command("convert", tmp_path / "f", tmp_path / "out.npz")
    assert [array.tolist() for array in np.load(tmp_path / "out.npz").values()] == expected


def test_a_last_object_that_was_cut_short(joined, tmp_path, command):
    (tmp_path / "f").write_bytes(joined[:-9])
    with pytest.warns(UserWarning, match="load_all"):
        assert len(pyth.load(tmp_path / "f")["w"]) == 1
    assert "after object 2" in command("convert", tmp_path / "f", tmp_path / "out.npz").error


def test_a_zip_inside_a_tensor_does_not_end_the_outer_one():
    pyth.save("inner", inner := io.BytesIO())
    pyth.save(pyth.tensor(inner.getvalue()), file := io.BytesIO())
    pyth.save(2, file)
    first, second = pyth.load_all(io.BytesIO(file.getvalue()))
    assert (loads(bytes(first.tolist())), second) == ("inner", 2)


@pytest.mark.filterwarnings("ignore")
def test_a_distributed_checkpoint(torch, tmp_path, command):
    from torch.distributed import checkpoint

    tensors = {f"w{count}": torch.arange(count) for count in (1, 2, 3)}
    checkpoint.save(tensors, checkpoint_id=tmp_path / "run", no_dist=True)
    (path,) = tmp_path.glob("run/*.distcp")
    assert sorted(map(len, pyth.load_all(path))) == [1, 2, 3]
    assert "Wrote 3 tensors" in command("convert", path, tmp_path / "out.pt").out


def test_a_compressed_stream_gives_one_object_after_another(joined):
    with gzip.open(io.BytesIO(gzip.compress(joined))) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "load: ")
        assert [len(pyth.load(file)["w"]) for _ in range(3)] == [1, 2, 3]
