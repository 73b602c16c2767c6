"""Files that a release wrote. Never write one again: a change that needs that breaks people's.

Pickles of dense, sparse, quantized and GPU tensors are read by those families' own tests.
"""

import io
import pickle
import re

import numpy as np
import pytest
from project.public_api import FOLDER
from support import LEGACY_NAMES, assert_same, geometry

import pyth

TORCH7_TYPES = [name for name in LEGACY_NAMES if name != "bool"]
SEED = 5


def words(count):
    """The Mersenne Twister's own output."""
    return np.random.RandomState(SEED).randint(0, 2**32, count, "uint32").astype("uint64")


def assert_resumes_after_one_normal(generator, stream):
    """A normal is the first of a pair, made from two uniforms. The state holds the other."""
    if stream == "torch7":
        angle, radius, following = words(3) / 2**32
    else:
        angle, radius, following = (words(6)[::2] << 32 | words(6)[1::2]) % 2**53 / 2**53
    spare = np.sqrt(-2 * np.log(1 - radius)) * np.sin(2 * np.pi * angle)
    assert (generator.stream, generator.initial_seed()) == (stream, SEED)
    assert pyth.DoubleTensor(1).normal_(generator=generator).item() == pytest.approx(spare, 1e-14)
    assert pyth.DoubleTensor(1).uniform_(generator=generator).item() == following


@pytest.mark.parametrize("stream", ["pytorch", "torch7"])
def test_generator_states_resume_and_are_still_written_alike(stream):
    state = (FOLDER / f"{stream}.state").read_bytes()
    generator = pyth.Generator().set_state(pyth.tensor(state))
    assert bytes(memoryview(generator.get_state())) == state
    assert_resumes_after_one_normal(generator, stream)


@pytest.mark.parametrize("form", ["binary", "text"])
def test_t7_files_load(form):
    found = pyth.load(FOLDER / f"{form}.t7")
    for name in TORCH7_TYPES:
        assert_same(found["each type"][name], np.array([0, 1, 2.5, 100]).astype(name))
    assert found["plain"] == [True, None, -3, 0.1, "é\n", float("inf")]
    assert geometry(found["column"]) == ((2,), (3,), 1)
    assert found["column"].storage() is found["storage"]
    assert found["storage"].tolist() == [0, 1, 2, 3, 4, 5]
    layer = found["layer"]
    assert (layer.name, layer.version, layer.fields) == ("nn.Linear", 2, {"bias": found["column"]})
    assert [(type(key), value) for key, value in found["keys"].items()] == [(bool, "a"), (int, "b")]
    assert found["itself"] is found
    assert_resumes_after_one_normal(found["generator"], "torch7")


@pytest.mark.parametrize("form", ["binary", "text"])
def test_t7_files_are_still_written_alike(form):
    file = io.BytesIO()
    pyth.save(pyth.load(FOLDER / "binary.t7"), file, format="t7", text=form == "text")
    assert file.getvalue() == (FOLDER / f"{form}.t7").read_bytes()


def test_zips_load_with_all_that_only_pyth_puts_in_them():
    found = pyth.load(FOLDER / "zip.pt")
    assert (found["column"].tolist(), geometry(found["column"])) == ([1, 4], ((2,), (3,), 1))
    found["column"][0] = -0.0
    assert (found["bits"][0, 1].item(), found["window"][7]) == (-(2**31), 128)
    assert_same(found["mask"], np.array(True))
    assert (found["named"].names, found["named"].requires_grad) == (("N",), True)
    assert found["sparse"].to_dense().tolist() == [[1, 0], [0, 1]]
    assert found["sparse"].requires_grad
    record = found["record"]
    assert (record.name, record.version, record.args) == ("a.B", 3, (4,))
    assert list(record.fields.items()) == [(True, "a"), (1, "b")]
    assert (found["array"].dtype, found["array"].tolist()) == (">i2", [[1, 3], [2, 4]])
    assert (type(found["scalar"]), found["scalar"]) == (np.float32, 1.5)
    assert (found["masked"].filled().tolist(), found["format"]) == ([1, 9], pyth.channels_last)
    assert_resumes_after_one_normal(found["generator"], "torch7")


class Labelled(pyth.Tensor):
    pass


class Unpickler(pickle.Unpickler):
    def find_class(self, module, name):
        return Labelled if name == "Labelled" else super().find_class(module, name)


def test_pickles_of_the_other_classes_load():
    found = Unpickler(io.BytesIO((FOLDER / "others.pickle").read_bytes())).load()
    assert (found["bfloat16"].dtype, found["bfloat16"].tolist()) == (pyth.bfloat16, [1.5, -2])
    subclass, record, pair = found["subclass"], found["record"], found["pair"]
    assert (type(subclass), subclass.tolist(), subclass.label) == (Labelled, [1, 2], "kept")
    assert (record.name, record.fields, record.version, record.args) == ("a.B", {"k": 1}, 3, (4,))
    assert list(found["table"].items()) == [(True, "a"), (1, "b")]
    assert (type(pair), pair.values.item(), pair.indices.item()) == (pyth.return_types.max, 7, 1)
    assert found["devices"] == [pyth.device("cpu"), pyth.device("cuda", 1)]
    assert found["constants"] == [pyth.strided, pyth.channels_last, pyth.FloatTensor]
    assert found["functions"] == [pyth.add, pyth.Tensor.add_, pyth.linalg.inv]
    assert [type(each) for each in found["errors"]] == [pyth.FormatError, pyth.linalg.LinAlgError]


def new_network(lib):
    """The stored files have this network and optimizer after one step."""
    lib.manual_seed(SEED)
    nn = lib.nn
    layers = nn.Conv1d(1, 2, 2, bias=False), nn.BatchNorm1d(2), nn.Tanh(), nn.Flatten()
    network = nn.Sequential(*layers, nn.Linear(4, 1))
    return network, lib.optim.Adam(network.parameters(), lr=0.1)


def take_step(lib, network, optimizer):
    optimizer.zero_grad()
    network(lib.arange(12.0).view(4, 1, 3).sin()).square().mean().backward()
    optimizer.step()


def pickled_network():
    return pickle.loads((FOLDER / "network.pickle").read_bytes())


def saved_network():
    network, state = pyth.load(FOLDER / "network.pt", weights_only=False)
    optimizer = pyth.optim.Adam(network.parameters())
    optimizer.load_state_dict(state)
    return network, optimizer


@pytest.mark.parametrize("load", [pickled_network, saved_network])
def test_a_network_and_its_optimizer_train_on(load, torch):
    found, expected = load(), new_network(torch)
    for lib, pair in (torch, expected), (torch, expected), (pyth, found):
        take_step(lib, *pair)
    assert repr(found) == repr(expected)
    for key, values in expected[0].state_dict().items():
        np.testing.assert_allclose(found[0].state_dict()[key], values.numpy(), atol=1e-5)


def test_each_function_that_pickles_call_is_in_a_stored_one():
    stored = b"".join(path.read_bytes() for path in FOLDER.parent.rglob("*.pickle"))
    called = {name.decode() for name in re.findall(rb"_rebuild_[a-z_]+", stored)}
    assert called == {name for name in vars(pyth) if name.startswith("_rebuild_")}
