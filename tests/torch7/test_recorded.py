"""Every forward pass that was recorded from Torch7."""

import copy
import io
import pickle
import re
from pathlib import Path

import pytest
from support.torch7 import FOLDER, assert_agrees, case, every_case, flat, moved, recorded

import pyth
from pyth._serialization.traversal import Paths
from pyth.torch7 import to_module
from pyth.torch7.layers.classes import BUILDERS

each_file = pytest.mark.parametrize("file", sorted(path.stem for path in FOLDER.glob("*.t7")))


def check(module, recording, library):
    name = recording["name"]
    is_exact = "float64" in name and "UpSampling linear" not in name  # which Torch7 did in floats
    try:
        found = module(moved(recording["input"], library))
        assert_agrees(found, recording["output"], 1e-9 if is_exact else 2e-6)
    except Exception as error:
        raise AssertionError(name) from error


def as_bytes(value):
    file = io.BytesIO()
    pyth.save(value, file, format="t7")
    return file.getvalue()


def test_there_are_688():
    assert len(every_case()) == 688


@each_file
def test_outputs_are_torch7s(file, library):
    for recording in recorded(file):
        module = to_module(recording["module"], library=library)
        assert all(isinstance(x, library.nn.Module) and not x.training for x in module.modules())
        check(module, recording, library)


@each_file
def test_what_training_left_behind_is_ignored(file):
    for recording in pyth.load(FOLDER / f"{file}.t7"):
        for record in Paths(recording["module"]).records:
            if record.name == "nngraph.Node":
                record.data["input"] = [pyth.ones(7)]
            elif "gradInput" in record:
                stale = {name: pyth.ones(3, 7) for name in ("finput", "indices", "coef", "noise")}
                stale |= {"h0": pyth.ones(9, 2), "outputs": [pyth.ones(9, 2)], "step": 9}
                record.fields.update(stale, train=True, reset=pyth.Record("function", args=(b"",)))
        check(to_module(recording["module"]), recording, pyth)


def gradients(recording, library, training):
    module = to_module(recording["module"], library=library).train(training)
    given = moved(recording["input"], library)
    leaves = [x.requires_grad_() for x in flat(given) if getattr(x, "dtype", 0) == library.float32]
    library.manual_seed(0)
    results = [x for x in flat(module(moved_like(given))) if x.requires_grad]
    if results:
        sum((x * library.randn_like(x)).sum() for x in results).backward()
    return [x.grad for x in (*leaves, *module.parameters()) if x.grad is not None]


def moved_like(value):
    """Not the leaves themselves, which a layer could not write to."""
    if isinstance(value, dict):
        return value
    return [moved_like(item) for item in value] if isinstance(value, list) else value.clone()


@each_file
def test_gradients_are_the_same_on_both_libraries(file, torch):
    for recording in recorded(file):
        ours, theirs = (gradients(recording, library, False) for library in (pyth, torch))
        assert len(ours) == len(theirs), recording["name"]
        tolerance = 1e-4 * max([1, *(x.abs().max() for x in theirs)])
        for found, expected in zip(ours, theirs, strict=True):
            message = recording["name"]
            found = torch.from_dlpack(found.clone())
            assert (found - expected).abs().max() <= tolerance, message


@each_file
def test_training_and_running_never_change_the_record(file):
    for recording in recorded(file):
        if re.search("BatchNormalization single|^ArgMax", recording["name"]):
            continue  # one sample has no variance
        before = as_bytes(recording["module"])
        assert all(x.isfinite().all() for x in gradients(recording, pyth, True)), recording["name"]
        for tensor in to_module(recording["module"]).state_dict().values():
            tensor.zero_()
        assert as_bytes(recording["module"]) == before, recording["name"]


def through(save, load, **options):
    def round_trip(module):
        save(module, file := io.BytesIO())
        return load(io.BytesIO(file.getvalue()), **options)

    return round_trip


@each_file
def test_modules_are_copied_and_saved(file, torch):
    trips = [
        (pyth, copy.deepcopy, pyth),
        (pyth, through(pickle.dump, pickle.load), pyth),
        (pyth, through(pyth.save, pyth.load, weights_only=False), pyth),
        (pyth, through(pyth.save, torch.load, weights_only=False), torch),
        (torch, through(torch.save, torch.load, weights_only=False), torch),
        (torch, through(torch.save, pyth.load, weights_only=False), pyth),
    ]
    for number, recording in enumerate(recorded(file)):
        for source, round_trip, target in trips[number % 2 :: 2]:
            check(round_trip(to_module(recording["module"], library=source)), recording, target)


@pytest.mark.parametrize("file", ["convolutions", "cudnn", "networks", "old-fields", "dpnn"])
def test_a_module_takes_the_state_dict_of_its_record(file, library):
    for recording in recorded(file):
        if re.search("connection table|gModule", recording["name"]):
            continue  # the first holds unused filters, and the other has named nodes
        module = to_module(recording["module"], library=library)
        for tensor in module.state_dict().values():
            tensor.zero_()
        module.load_state_dict(moved(pyth.state_dict(recording["module"]), library))
        check(module, recording, library)


def test_stock_layers_are_used(library):
    nn = library.nn
    module = to_module(case("cudnn.* AlexNet style (reshaped from nn)")["module"], library=library)
    kinds = {nn.Sequential, nn.Conv2d, nn.ReLU, nn.MaxPool2d, nn.Linear, nn.ELU}
    assert kinds <= set(map(type, module.modules()))
    assert isinstance(module[2], nn.LocalResponseNorm)
    assert isinstance(module[5], nn.BatchNorm2d)
    assert (
        type(to_module(case("LanguageModel lstm")["module"], library=library).net[1].rnn) is nn.LSTM
    )


def test_the_docs_list_every_class():
    page = (Path(__file__).parents[2] / "docs" / "torch7-networks.md").read_text()
    rows = re.findall(
        r"(?m)^\| (.*) \| (.*) \|$", page[page.index("| Activations") :].split("\n\n")[0]
    )
    listed = {
        f"{'cudnn' if 'cudnn' in kind else 'nn'}.{name.split()[0]}"
        for kind, names in rows
        for name in names.split(", ")
    }
    assert listed | {"OneHot"} == set(BUILDERS)
