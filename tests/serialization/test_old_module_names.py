"""pyth 0.1 pickled some functions and classes under the names of private modules."""

import io
import zipfile

import pytest
from support import run_python

import pyth

# The bytes that it wrote, and what each must be now.
PICKLES = {
    b"\x80\x02cpyth._core.signal\nfftfreq\nq\x00.": "pyth.fft.fftfreq",
    b"\x80\x02cpyth._composites.shapes\nnew_zeros\nq\x00.": "pyth.Tensor.new_zeros",
    b"\x80\x02cpyth._composites.shapes\nnelement\nq\x00.": "pyth.Tensor.nelement",
    b"\x80\x02cpyth._core.sharing\nstorage_is_shared\nq\x00.": "pyth.Storage.is_shared",
    b"\x80\x02cpyth._core.capi\nfrom_cptr\nq\x00.": "pyth.Tensor.from_cptr",
    b"\x80\x02cpyth._core.tensor\nTensor\nq\x00.": "pyth.Tensor",
    b"\x80\x02cpyth._core.storage\nStorage\nq\x00.": "pyth.Storage",
    b"\x80\x02cpyth._core.generator\nGenerator\nq\x00.": "pyth.Generator",
    b"\x80\x02cpyth._core.dtypes\ndtype\nq\x00.": "pyth.dtype",
    b"\x80\x02cpyth._sparse.tensor\nSparseTensor\nq\x00.": "type(pyth.ones(1).to_sparse())",
    b"\x80\x02cpyth._quantized.tensor\nQuantizedTensor\nq\x00.": (
        "type(pyth.quantize_per_tensor(pyth.ones(1), 1.0, 0, pyth.qint8))"
    ),
    b"\x80\x02cpyth._core.graph\nNode\nq\x00.": "type((pyth.ones(1).requires_grad_() * 2).grad_fn)",
}
every_pickle = pytest.mark.parametrize("data", PICKLES, ids=lambda data: data.split()[1].decode())


@every_pickle
def test_it_unpickles_before_pyth_is_imported(data):
    code = f"""
        import pickle
        found = pickle.loads({data!r})
        import pyth
        print(found is {PICKLES[data]})
    """
    assert run_python(code).split() == ["True"]


@every_pickle
def test_load_gives_a_record_of_the_name(data):
    loaded = pyth.load(io.BytesIO(data))
    assert (loaded.name, loaded.args) == ("global", (b".".join(data[3:].split()[:2]).decode(),))


@every_pickle
def test_a_checkpoint_that_mentions_it_loads(data):
    torch = pytest.importorskip("torch")

    torch.save({"weight": torch.arange(3), "hook": None}, saved := io.BytesIO())
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(file := io.BytesIO(), "w") as target:
        for name in source.namelist():
            member = source.read(name)
            target.writestr(name, member.replace(b"Nu.", data[2:-3] + b"u."))
    loaded = pyth.load(io.BytesIO(file.getvalue()))
    assert loaded["weight"].tolist() == [0, 1, 2] and loaded["hook"].name == "global"
