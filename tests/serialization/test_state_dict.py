"""Torch7 models under PyTorch's names."""

import io

import numpy as np
import pytest
from support import counting
from support.t7_bytes import loads
from support.torch7 import named

import pyth


def layer(name, version=1, **fields):
    return pyth.Record(name, {"output": pyth.ones(2), "gradInput": pyth.ones(2), **fields}, version)


def linear():
    return layer(
        "nn.Linear", weight=counting(2, 3), gradWeight=pyth.ones(2, 3), addBuffer=pyth.ones(4)
    )


def shapes(model):
    return {name: tuple(tensor.shape) for name, tensor in pyth.state_dict(model).items()}


def test_pytorch_takes_an_old_model(made, torch):
    model = pyth.load(made / "cuda_model.t7")
    net = torch.nn.Sequential(torch.nn.Conv2d(1, 2, 3), torch.nn.BatchNorm2d(2), torch.nn.ReLU())
    net.load_state_dict(
        {name: torch.from_dlpack(t.clone()) for name, t in pyth.state_dict(model).items()}
    )
    assert net[0].weight.tolist() == model.modules[0].weight.tolist()
    inverse_deviation = (net[1].running_var + model.modules[1].eps).rsqrt()
    np.testing.assert_allclose(inverse_deviation, model.modules[1].running_std.numpy(), rtol=1e-6)


def test_children_count_from_0_and_scratch_is_left_out():
    shared = linear()
    inner = layer("nn.ConcatTable", modules=[layer("nn.Dropout", noise=pyth.ones(3)), shared])
    model = layer("nn.Sequential", modules=[shared, inner], cache=[pyth.ones(1)])
    assert shapes(model) == {"0.weight": (2, 3), "1.1.weight": (2, 3)}
    assert pyth.state_dict(model)["0.weight"].data_ptr() == shared.weight.data_ptr()
    assert shapes({"net": shared, "mean": pyth.ones(3), "epoch": 2}) == {
        "net.weight": (2, 3),
        "mean": (3,),
    }


def test_graphs_are_walked_in_forward_order():
    nodes = [pyth.Record("nngraph.Node", {"data": {"input": [pyth.ones(1)]}}) for _ in range(4)]
    for node, module in zip(nodes[1:], [linear(), layer("nn.Tanh"), linear()], strict=True):
        node.data["module"], node["children"] = module, nodes
    assert list(shapes(layer("nn.gModule", forwardnodes=nodes))) == ["0.weight", "2.weight"]


def test_flat_convolution_weights_regain_their_kernel():
    flat = counting(4, 30)
    spatial = pyth.state_dict(layer("nn.SpatialConvolutionMM", weight=flat, kH=2, kW=5))
    assert spatial["weight"].tolist() == np.arange(120).reshape(4, 3, 2, 5).tolist()
    temporal = pyth.state_dict(layer("nn.TemporalConvolution", weight=flat, kW=5, inputFrameSize=6))
    assert temporal["weight"].tolist() == np.arange(120).reshape(4, 5, 6).swapaxes(1, 2).tolist()


def test_a_newer_batch_norm_keeps_its_variance():
    fields = {"running_var": counting(2), "running_std": pyth.ones(2), "save_std": pyth.ones(2)}
    found = pyth.state_dict(layer("nn.BatchNormalization", 2, **fields))
    assert {name: t.tolist() for name, t in found.items()} == {"running_var": [0, 1]}


def test_weight_norm_matches_pytorchs_form():
    inner = layer("nn.SpatialConvolution", bias=counting(4))
    view = pyth.LongStorage([4, 3, 2, 5])
    model = layer("nn.WeightNorm", v=counting(4, 30), g=counting(4), viewOut=view, modules=[inner])
    assert shapes(model) == {"weight_g": (4, 1, 1, 1), "weight_v": (4, 3, 2, 5), "bias": (4,)}


def test_custom_layers_keep_their_own_tensors_and_parts():
    stock = layer("nn.Scale", gamma=pyth.ones(1), gradGamma=pyth.ones(1), work=pyth.ones(1))
    custom = layer("lab.Net", mean=pyth.ones(3), buffer2=pyth.ones(1), net=stock, heads=[linear()])
    stock["parent"] = custom
    assert list(shapes(custom)) == ["mean", "net.gamma", "heads.0.weight"]


def test_names_never_collide():
    found = shapes(
        {1: pyth.ones(1), "1": pyth.ones(2), "a": {"b": pyth.ones(3)}, "a.b": pyth.ones(4)}
    )
    assert found == {"1": (1,), "1~2": (2,), "a.b": (3,), "a.b~2": (4,)}
    assert (shapes(pyth.ones(2)), shapes(7)) == ({"tensor": (2,)}, {})


def test_the_wiring_of_a_convolution_is_state():
    table = pyth.tensor([[1.0, 2], [2, 1]])
    found = pyth.state_dict(layer("nn.SpatialConvolutionMap", weight=counting(2), connTable=table))
    assert found["connTable"].tolist() == [[1, 2], [2, 1]]
    inner = layer("nn.SpatialConvolutionMap", weight=counting(2), connTable=table)
    model = layer("nn.WeightNorm", v=counting(2, 1), g=counting(2), modules=[inner])
    assert list(shapes(model)) == ["weight_g", "weight_v", "connTable"]


def test_modules_in_tables_with_names():
    shared = linear()
    heads = {"a": shared, "b": {"deep": shared, "rate": 0.1}}
    assert list(shapes(layer("lab.Net", heads=heads))) == ["heads.a.weight", "heads.b.deep.weight"]
    assert list(shapes(layer("nn.Container", modules={"x": linear()}))) == ["modules.x.weight"]


def test_a_name_of_scratch_hides_no_module_and_no_statistics():
    found = shapes(layer("nn.Foo", outputs=[linear()], running_std=pyth.ones(2)))
    assert list(found) == ["running_std", "outputs.0.weight"]
    assert list(shapes(pyth.Record("nn.Net", {"_parameters": {"w": pyth.ones(1)}}))) == ["w"]


def test_a_containers_other_fields_give_only_what_is_new():
    child = linear()
    clone = layer("nn.Linear", weight=child.weight.detach())
    model = layer("nn.Sequential", modules=[child], module=child, twin=clone, aux={"x": linear()})
    model["mean"] = pyth.ones(3)
    assert list(shapes({"net": model})) == ["net.mean", "net.0.weight", "net.aux.x.weight"]


def test_an_unknown_class_loses_only_what_is_known_to_be_scratch():
    kept = ["class_weight", "gradient_scale", "mask", "noise", "weightO"]
    fields = {name: pyth.ones(1) for name in (*kept, "gradWeightO", "gradmask", "_work", "finput")}
    found = shapes(layer("nn.Unheard", **fields, scales=[pyth.ones(2)]))
    assert list(found) == [*kept, "scales.0"]
    assert shapes(layer("nn.SpatialMaxPooling", indices=pyth.ones(1))) == {}


@pytest.mark.filterwarnings("ignore")
def test_pickled_quantized_modules_give_what_their_state_dicts_do(torch):
    net = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.LSTM(3, 2))
    net = torch.ao.quantization.quantize_dynamic(net)
    net.append(torch.ao.nn.quantized.Conv2d(1, 2, 3))
    net.append(torch.ao.nn.intrinsic.quantized.ConvReLU2d(1, 2, 3))
    net[2].scale = net[3].scale = 0.25
    found = []
    for value in (net, net.state_dict()):
        torch.save(value, file := io.BytesIO())
        found.append({k: repr(v) for k, v in pyth.state_dict(loads(file.getvalue())).items()})
    assert found[0] == found[1] == {k: repr(v) for k, v in pyth.state_dict(net).items()}
    weight = pyth.state_dict(loads(file.getvalue()))["0._packed_params._packed_params.0"]
    assert weight.dequantize().tolist() == net[0].weight().dequantize().tolist()


def test_pytorchs_own_tensors_and_modules(torch):
    net = torch.nn.Linear(2, 3).bfloat16()
    for value in (net, net.state_dict(), dict(net.named_parameters())):
        found = {name: t.tolist() for name, t in pyth.state_dict(value).items()}
        assert found == {"weight": net.weight.tolist(), "bias": net.bias.tolist()}
    found = pyth.state_dict({"s": torch.eye(2).to_sparse(), "z": torch.tensor([1j])})
    odd = {"negated": torch.tensor([2j]).conj().imag, "ghost": torch.empty(2, device="meta")}
    assert {name: t.tolist() for name, t in pyth.state_dict(odd).items()} == {"negated": [-2]}
    assert (found["s"].to_dense().tolist(), found["z"].tolist()) == ([[1, 0], [0, 1]], [1j])


RECORDED = named("DepthWise|cudnn.Temporal|planes swapped")


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: case["name"])
def test_converted_weights_give_torch7s_output(case, torch):
    module, functional = case["module"], torch.nn.functional
    state = {name: torch.tensor(t.tolist()) for name, t in pyth.state_dict(module).items()}
    given = torch.tensor(case["input"].tolist())
    if "DepthWise" in module.name:
        steps, padding = (module.dH, module.dW), (module.padH, module.padW)
        found = functional.conv2d(
            given, state["weight"], state.get("bias"), steps, padding, 1, module.nInputPlane
        )
    elif "Temporal" in module.name:
        found = functional.conv1d(
            given.mT, state["weight"], state.get("bias"), module.dH, module.padH
        ).mT
    else:
        steps, padding = (module.dT, module.dH, module.dW), (module.pT, module.pH, module.pW)
        found = functional.conv_transpose3d(
            given, state["weight"], state.get("bias"), steps, padding
        )
    np.testing.assert_allclose(found, case["output"].numpy(), atol=1e-5)
