"""The table of layers in `pyth inspect`."""

import re

import pytest
from support.torch7 import case, every_case, flat, layer

import pyth


@pytest.fixture
def inspect(command, tmp_path):
    def inspect(value, *options):
        pyth.save(value, tmp_path / "m.t7")
        done = command("inspect", tmp_path / "m.t7", *options)
        done.rows = [re.split(r"  +", line.strip()) for line in done.out.splitlines()]
        return done

    return inspect


def test_a_line_for_each_layer(inspect):
    rows = inspect(case("cudnn.* AlexNet style (reshaped from nn)")["module"]).rows
    assert len(rows) == 2 + 1 + 14
    assert rows[1] == ["Layer", "Parameters", "Settings"]
    settings = "3 -> 6, kernel 5x5, stride 2x2, padding 2x2"
    assert rows[3] == ["0: cudnn.SpatialConvolution", str(6 * 3 * 25 + 6), settings]
    assert rows[6] == ["3: cudnn.SpatialMaxPooling", "kernel 3x3, stride 2x2, ceil_mode"]


def test_the_output_of_every_recording(inspect):
    for recording in every_case():
        given = recording["input"] if isinstance(recording["input"], list) else [recording["input"]]
        is_plain = all(isinstance(x, pyth.Tensor) for x in given)
        if is_plain and not re.search("MaskedSelect|IndexLinear flat", recording["name"]):
            shapes = [f"--input-shape={','.join(map(str, x.shape))}" for x in given]
            done = inspect(recording["module"], *shapes)
            assert done.error is None, recording["name"]
            first = flat(recording["output"])[0]
            assert "x".join(map(str, first.shape)) in done.rows[2][1], recording["name"]


def test_shared_weights_count_once(inspect):
    dense = layer("Linear", weight=pyth.ones(3, 3), bias=pyth.ones(3))
    rows = inspect(layer("Sequential", dense, dense, layer("Linear", weight=dense.weight))).rows
    assert [row[1] for row in rows[2:]] == ["12", "12", "12", "9"]
    assert [row[2] for row in rows[3:]] == ["3 -> 3", "the same as 0", "3 -> 3, no bias"]


def test_a_graph_shows_its_wiring(inspect):
    rows = inspect(case("gModule argument order")["module"]).rows
    assert rows[3:6] == [
        ["0: nn.Identity", "from input[2]"],
        ["1: nn.Identity", "from input[0]"],
        ["2: nn.CSubTable", "from 0, 1"],
    ]


def test_unknown_classes_and_their_text(inspect):
    record = layer("my.Odd\x1b[2J", net=layer("Abs"), note="a\nb", gradInput={})
    record.fields.update(step=4, flag=False, mean=pyth.ones(2, 3), train=True)
    assert inspect({"model": record, "epoch": 7}).rows[3:] == [
        ["Layer", "Parameters", "Settings"],
        ["my.Odd\\x1b[2J", 'unknown class, mean 2x3, flag=false, note="a\\nb", step=4'],
        ["net: nn.Abs"],
        ["epoch: 7"],
    ]


def test_a_wrong_shape_names_the_layer(inspect):
    done = inspect(case("LeNet batch")["module"], "--input-shape", "2,3,20,20")
    assert "with input of shape 2,3,20,20, 'nn.SpatialConvolution" in done.error
    assert done.rows[0][:2] == ["Layer", "Output"]


def test_keys(inspect):
    checkpoint = {"protos": {"rnn": layer("Abs"), "criterion": layer("ClassNLLCriterion")}}
    assert inspect(checkpoint, "--input-shape", "?,4").rows[-1] == ["nn.Abs", "2x4"]
    checkpoint["a.b"] = [layer("Sequential", layer("Exp"))]
    assert "2 networks, at 'protos.rnn', 'a.b.0'" in inspect(checkpoint, "--input-shape", "4").error
    assert inspect(checkpoint, "--input-shape", "4", "--key", "a.b.0.0").rows[-1] == ["nn.Exp", "4"]
    error = inspect(checkpoint, "--key", "protos.lstm").error
    assert error == "pyth: protos has no key 'lstm'; it has rnn, criterion"


def test_fields_are_shown_on_request_and_for_a_cycle(inspect):
    record = layer("Sequential", layer("Abs", train=True))
    assert ["train: True"] in inspect(record, "--fields").rows
    record.modules.append(record)
    assert ["train: True"] in inspect(record).rows


@pytest.mark.parametrize(
    ("record", "settings"),
    [
        (layer("SpatialAveragePooling", kH=2, kW=3), "kernel 2x3, sums"),
        (layer("SpatialAveragePooling", kH=2, kW=3, divide=True), "kernel 2x3"),
        (layer("Dropout", p=0.5), "scales in evaluation, p=0.5"),
        (layer("Dropout", p=0.5, v2=True), "p=0.5"),
        (
            layer("Reshape", size=pyth.LongStorage([2]), batchMode=False),
            "batchMode=false, size=[2]",
        ),
    ],
)
def test_what_is_unusual_is_marked(record, settings, inspect):
    assert inspect(record).rows[-1][-1] == settings
