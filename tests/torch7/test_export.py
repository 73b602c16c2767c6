"""`pyth convert` to ONNX and to exported programs."""

import numpy as np
import pytest
from support.pytorch import import_peer, import_torch
from support.torch7 import assert_agrees, case, flat, graph, layer, moved, recorded

import pyth
from pyth._cli import exporters

torch, onnxruntime = import_torch(), import_peer("onnxruntime")
WHOLE = recorded("networks") + [each for each in recorded("style") if " net, " in each["name"]]


@pytest.fixture
def convert(command, tmp_path):
    def convert(value, name, *shapes, options=()):
        pyth.save(value, tmp_path / "m.t7")
        sizes = [f"--input-shape={shape}" for shape in shapes]
        done = command("convert", tmp_path / "m.t7", tmp_path / name, *sizes, *options)
        done.path = tmp_path / name
        assert done.path.exists() == (done.error is None)
        return done

    return convert


def run_onnx(path, inputs):
    session = onnxruntime.InferenceSession(path)
    return session.run(
        None,
        {
            slot.name: x.numpy().astype(np.int64 if "int64" in slot.type else np.float32)
            for slot, x in zip(session.get_inputs(), flat(inputs), strict=True)
        },
    )


def shapes_of(recording):
    return [",".join(map(str, x.shape)) for x in flat(recording["input"])]


@pytest.mark.parametrize(
    "recording", [*WHOLE, case("char-rnn style LSTM step, 1 layers")], ids=lambda each: each["name"]
)
def test_onnx_runtime_gives_torch7s_outputs(recording, convert):
    done = convert(recording["module"], "m.onnx", *shapes_of(recording))
    assert done.error is None
    assert "ONNX Runtime differs from pyth by" in done.out
    assert ("Stored float64 as float32" in done.out) == ("float64" in recording["name"])
    expected = [x.float() for x in flat(recording["output"])]
    assert_agrees(run_onnx(done.path, recording["input"]), expected, 1e-5)
    assert pyth.__path__[0].encode() not in done.path.read_bytes()


@pytest.mark.parametrize(
    "name",
    ["siamese", "dense block (float64)", "in-place ReLU changes the earlier Identity branch"],
)
def test_an_exported_program_gives_torch7s_outputs(name, convert):
    recording = case(name)
    done = convert(recording["module"], "m.pt2", *shapes_of(recording))
    given = moved(recording["input"], torch)
    assert_agrees(torch.export.load(done.path).module()(given), recording["output"])
    assert_agrees(given, recording["input"])
    assert pyth.__path__[0].encode() not in done.path.read_bytes()


@pytest.mark.parametrize("format", ["onnx", "pt2"])
@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("residual net", "?,3,12,12"),
        ("LanguageModel lstm batchnorm dropout", "?,?"),
        ("style-transfer net, zero padding, instance norm", "?,3,?,?"),
    ],
)
def test_sizes_that_vary(name, shape, format, convert):
    recording = case(name)
    path = convert({"model": recording["module"]}, f"m.{format}", shape).path
    x = recording["input"][:1]
    found = (
        run_onnx(path, x) if format == "onnx" else torch.export.load(path).module()(moved(x, torch))
    )
    assert_agrees(flat(found), [recording["output"][:1]], 1e-5)


def test_a_key_picks_the_network_or_the_weights(convert):
    checkpoint = {"G": layer("Exp"), "D": layer("Mul", weight=pyth.tensor([3.0]))}
    assert "pick one with --key" in convert(checkpoint, "m.onnx", "2").error
    path = convert(checkpoint, "m.onnx", "2", options=["--key", "D"]).path
    assert run_onnx(path, pyth.ones(2))[0].tolist() == [3, 3]
    assert list(pyth.load(convert(checkpoint, "m.pt", options=["--key", "D"]).path)) == ["weight"]
    assert pyth.load(convert(checkpoint, "g.t7", options=["--key", "G"]).path).name == "nn.Exp"


@pytest.mark.parametrize("damage", [lambda x: x * 1.01, lambda x: x * np.nan, lambda x: x[:1]])
def test_nothing_is_written_if_the_results_disagree(damage, convert, monkeypatch):
    def damaged(program, real=exporters._pt2):
        data, run = real(program)
        return data, lambda inputs: list(map(damage, run(inputs)))

    monkeypatch.setattr(exporters, "_pt2", damaged)
    assert "nothing was written" in convert(layer("Exp"), "m.pt2", "3").error


@pytest.mark.parametrize(
    ("record", "name", "shapes", "message"),
    [
        (layer("Exp"), "m.onnx", [], "needs an --input-shape"),
        (layer("Exp"), "m.pt", ["3"], "--input-shape is for .onnx and .pt2"),
        ({"w": pyth.ones(2)}, "m.onnx", ["3"], "expected a Torch7 network"),
        (layer("my.Own"), "m.onnx", ["3"], "unknown class 'my.Own'"),
        (layer("Linear", weight=pyth.ones(2, 12)), "m.pt2", ["1,?"], "a size marked ? cannot vary"),
        (case("Sequencer GRU tensor")["module"], "m.pt2", ["?,2,4"], "size 1 of --input-shape"),
        (layer("SpatialAdaptiveMaxPooling", H=2, W=2), "m.onnx", ["1,5,5"], "adaptive_max_pool2d"),
        (layer("MulConstant", constant_scalar=float("nan")), "m.pt2", ["3"], "not finite"),
    ],
)
def test_refusals_take_one_line(record, name, shapes, message, convert):
    error = convert(record, name, *shapes).error
    assert message in error
    assert "\\n" not in error


def test_missing_packages_are_named(convert, monkeypatch):
    monkeypatch.setattr(exporters, "find_spec", lambda name: None if name == "onnxscript" else name)
    assert "needs onnxscript: pip install" in convert(layer("Exp"), "m.onnx", "3").error


POOL = layer("SpatialMaxPooling", kH=2, kW=2, dH=2, dW=2)


def test_a_window_that_the_exporter_fixes_is_noticed(convert):
    record = layer("Sequential", *[POOL] * 4, layer("SpatialAdaptiveAveragePooling", H=2, W=2))
    assert "nothing was written" in convert(record, "m.onnx", "1,1,?,?").error


def test_depth_concat_pads_at_any_size(convert):
    coarse = layer("Sequential", POOL, layer("SpatialUpSamplingNearest", scale_factor=2))
    record = layer("DepthConcat", layer("Identity"), coarse, dimension=2)
    (found,) = run_onnx(convert(record, "m.onnx", "1,1,?,?").path, pyth.ones(1, 1, 5, 6))
    assert found[0, 1].tolist() == [[1] * 6] * 4 + [[0] * 6]


def test_nodes_of_any_name_are_exported(convert):
    traced = torch.export.export(torch.nn.ReLU(), (torch.ones(1),)).module()
    names = [name for name in dir(traced) if name[0] != "_"] + ["a b/c-d", "if", "3x", " "]
    nodes = [
        ({"module": layer("Add", bias=pyth.ones(1)), "annotations": {"name": name}}, number)
        for number, name in enumerate(names)
    ]
    path = convert(graph(*nodes), "m.pt2", "1").path
    assert torch.export.load(path).module()(torch.zeros(1)).item() == len(names)


def test_a_key_leaves_the_rest_of_a_flat_storage_behind(convert):
    record = case("parameters flattened into one storage")["module"]
    weights = pyth.load(convert(record, "m.pt", options=["--key", "0"]).path)
    assert [len(x.storage()) for x in weights.values()] == [x.numel() for x in weights.values()]
