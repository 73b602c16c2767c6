"""Unknown classes and the functions that supply them, malformed networks, and bad input."""

import copy
import random

import pytest
from support import run_python
from support.torch7 import case, every_case, graph, layer, moved

import pyth
from pyth import FormatError
from pyth._serialization.traversal import Paths
from pyth.torch7 import to_module

UNKNOWN = layer(
    "Sequential",
    layer("my.Scale", factor=pyth.tensor([2.0])),
    layer("my.Twice", layer("Sequential", layer("Abs"), layer("my.Shift"))),
    graph(
        (
            {
                "module": layer("my.Scale", factor=pyth.tensor([3.0])),
                "annotations": {"name": "end"},
            },
            0,
        )
    ),
)


def supplied(library):
    class Scale(library.nn.Module):
        def __init__(self, saved):
            super().__init__()
            self.factor = saved.parameter("factor")

        def forward(self, x):
            return x * self.factor

    def twice(saved):
        return saved.library.nn.Sequential(*map(saved.convert, saved.modules * 2))

    def shift(saved):
        return saved.convert(layer("AddConstant", constant_scalar=1))

    return {"my.Scale": Scale, "my.Twice": twice, "my.Shift": shift}


def test_all_unknown_classes_are_named_before_any_is_built():
    with pytest.raises(FormatError) as found:
        to_module(UNKNOWN, layers={"nn.Abs": pytest.fail})
    assert "'my.Scale' at '0', '2.end'; 'my.Twice' at '1'; 'my.Shift' at '1.0.1'" in str(
        found.value
    )


def test_supplied_classes(library):
    module = to_module(UNKNOWN, library=library, layers=supplied(library))
    assert module(library.tensor([-5.0])).item() == (10 + 2) * 3
    assert [name for name, _ in module.named_parameters()] == ["0.factor", "2.end.factor"]
    assert module[1][0] is module[1][1]


def test_a_supplied_container_decides_which_layers_it_needs():
    layers = supplied(pyth)
    del layers["my.Shift"]
    with pytest.raises(FormatError, match=r"^unknown class 'my\.Shift' at '1\.0\.1'"):
        to_module(UNKNOWN, layers=layers)
    assert to_module(UNKNOWN, layers=layers | {"my.Twice": pyth.nn.Identity})(pyth.ones(1)) == 6


def test_a_supplied_function_keeps_its_errors_and_must_give_a_module():
    record = layer("Sequential", layer("Abs"))
    with pytest.raises(ZeroDivisionError):
        to_module(record, layers={"nn.Abs": lambda saved: 1 / 0})
    with pytest.raises(
        TypeError, match=r"'nn\.Abs' must return a pyth\.nn\.Module, got builtins\.int"
    ):
        to_module(record, layers={"nn.Abs": lambda saved: 1})


def test_an_unknown_class_may_refer_to_its_container():
    record = layer("Sequential", layer("my.Probe"))
    record.modules[0]["owner"] = record
    assert len(to_module(record, layers={"my.Probe": pyth.nn.Identity})) == 1
    with pytest.raises(FormatError, match="contains itself"):
        to_module(record, layers={"my.Probe": lambda saved: saved.convert(saved.owner)})


def nested(depth, width=1, name="Sequential"):
    record = layer("Abs")
    for _ in range(depth - 1):
        record = layer(name, *[record] * width)
    return record


def cyclic():
    record = layer("Sequential", layer("Abs"), layer("Concat", layer("Abs"), dimension=1))
    record.modules[1].modules.append(record)
    return record


def cyclic_graph():
    record = graph(({"module": layer("Abs")}, 0), ({"module": layer("Abs")}, 1))
    record.forwardnodes[1].data["mapindex"] = [record.outnode.data]
    return record


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (cyclic, "'nn.Sequential' at the top contains itself"),
        (cyclic_graph, "node 2 needs its own or a later node's result"),
        (lambda: nested(50_000), "limit of 128 levels"),
        (lambda: nested(100, width=2), "limit of 250,000 layers"),
        (lambda: layer("Sequential", layer("Abs"), 3), "expected a layer at '1', got int"),
        (
            lambda: layer("Sequential", layer("Linear")),
            "'nn.Linear' at '0': it has no tensor `weight`",
        ),
        (lambda: layer("ELU", alpha="1"), "`alpha` must be a number, got '1'"),
        (lambda: layer("Select", dimension=0, index=1), "`dimension` is 0, but counts from 1"),
        (lambda: layer("Linear", weight=pyth.ones(2, 2), bias=pyth.ones(3)), r"\(2,\), got \(3,\)"),
        (
            lambda: layer("Linear", weight=pyth.ones(1, 1).expand(10**6, 10**6)),
            "expanded from 1 elements",
        ),
        (lambda: layer("SpatialCrossMapLRN", size=4), "odd `size`"),
        (lambda: layer("SpatialMaxUnpooling", pooling=layer("Abs")), "no earlier max pooling"),
    ],
)
def test_malformed_networks(make, message):
    with pytest.raises(FormatError, match=message):
        to_module(make())


@pytest.mark.parametrize("name", ["Sequential", "ConcatTable"])
def test_the_deepest_network_runs(name, library):
    found = to_module(nested(128, name=name), library=library)(-library.ones(1))
    assert "tensor([1.])" in str(found)


def test_any_damaged_field_is_refused_or_ignored():
    rng = random.Random(0)
    junk = [None, False, -1, 2**70, 0.5, float("nan"), "text", {}, [], [[]], pyth.ones(2, 1, 2)]
    refused = 0
    for recording in every_case():
        record = copy.deepcopy(recording["module"]) if len(Paths(recording).records) < 30 else None
        for _ in range(3 if record else 0):
            damaged = rng.choice([each for each in Paths(record).records if each.fields])
            damaged[rng.choice(list(damaged))] = rng.choice([*junk, record])
            try:
                assert isinstance(to_module(record), pyth.nn.Module)
            except FormatError:
                refused += 1
    assert refused > 100


@pytest.mark.parametrize(
    ("given", "options", "error", "message"),
    [
        ("model.t7", {}, TypeError, r"pass pyth\.load\(path\)"),
        ({"a": layer("Abs"), "b": [layer("Exp")]}, {}, ValueError, r"2 networks, at 'a', 'b\.0'"),
        (pyth.Record("torch.nn.Linear", {"_parameters": {}}), {}, TypeError, "weights_only=False"),
        (layer("Abs"), {"library": "torch"}, TypeError, "must be pyth or torch, got 'torch'"),
        (
            layer("Abs"),
            {"layers": {"a": pyth.nn.Tanh()}},
            TypeError,
            r"layers\['a'\] must be a func",
        ),
        (layer("Abs"), {"layers": ["nn.Abs"]}, TypeError, "must map class names to functions"),
    ],
)
def test_bad_arguments(given, options, error, message):
    with pytest.raises(error, match=message):
        to_module(given, **options)


@pytest.mark.parametrize(
    ("name", "given", "error", "message"),
    [
        ("LookupTable 1-D", pyth.tensor([1, 0]), IndexError, "must be from 1 to 8, got 0"),
        ("OneHot 1-D", pyth.tensor([8]), IndexError, "must be from 1 to 7, got 8"),
        ("CAddTable of 2", [pyth.ones(2, 3), pyth.ones(3)], ValueError, r"\(2, 3\) and \(3,\)"),
        ("CAddTable of 2", pyth.ones(2, 3), TypeError, r"a list, got a tensor of shape \(2, 3\)"),
        ("gModule argument order", [pyth.ones(5, 4)] * 2, TypeError, "list of 3, got a list of 2"),
        ("gModule argument order", pyth.ones(3, 4), TypeError, "list of 3, got a tensor"),
        ("CMul batch", pyth.ones(2, 5), ValueError, r"\(3, 5\) does not fit"),
        ("LSTM", pyth.ones(7, 5), ValueError, r"expected shape \(N, T, 5\)"),
    ],
)
def test_bad_input(name, given, error, message, library):
    with pytest.raises(error, match=message):
        to_module(case(name)["module"], library=library)(moved(given, library))


def test_pytorch_is_not_imported_unless_it_is_asked_for():
    program = """
        import sys, pyth
        print(pyth.torch7.to_module(pyth.Record("nn.Abs"))(pyth.tensor([-2])).item())
        print("torch" in sys.modules)
    """
    assert run_python(program).split() == ["2", "False"]


def test_all_unknown_classes_in_a_supplied_container_are_named():
    record = layer("my.Twice", layer("my.A"), layer("my.B"))
    with pytest.raises(FormatError, match=r"'my\.A' at '0'; 'my\.B' at '1'"):
        to_module(record, layers=supplied(pyth))


def test_a_tensor_that_no_layer_reads_is_not_checked():
    record = layer("Abs", mask=pyth.ones(1, 1).expand(10**6, 10**6))
    assert to_module(record)(pyth.tensor([-2.0])).item() == 2


def test_a_map_cannot_share_one_state_among_its_entries():
    recording = case("FastLSTM one step")
    module = to_module(layer("MapTable", recording["module"]))
    with pytest.raises(NotImplementedError, match="cannot carry recurrent state"):
        module([recording["input"]] * 2)
