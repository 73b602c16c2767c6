"""Torch7 models under PyTorch's names."""

import numpy as np
from support import counting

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
