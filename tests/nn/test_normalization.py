"""The normalizations and their layers."""

import os
import subprocess
import sys

import pytest
from support.layers import check_layer
from support.oracle import assert_matches, ours, torch

import pyth
from pyth import nn
from pyth.nn import functional as F

LAYERS = {
    "BatchNorm1d(6)": (9, 6),
    "BatchNorm1d(6, momentum=None, bias=False)": (4, 6, 5),
    "BatchNorm2d(6, affine=False)": (4, 6, 7, 7),
    "BatchNorm3d(6, track_running_stats=False)": (2, 6, 3, 4, 5),
    "SyncBatchNorm(6)": (4, 6, 5),
    "InstanceNorm1d(6)": (6, 9),
    "InstanceNorm2d(6, affine=True, track_running_stats=True)": (3, 6, 4, 5),
    "InstanceNorm3d(6, momentum=None, track_running_stats=True)": (6, 2, 3, 4),
    "LayerNorm(33)": (4, 5, 33),
    "LayerNorm([5, 3], bias=False)": (4, 5, 3),
    "LayerNorm(7, elementwise_affine=False)": (7,),
    "RMSNorm(33)": (4, 33),
    "RMSNorm((2, 3), 0.1, False)": (4, 2, 3),
    "GroupNorm(2, 6)": (3, 6, 5, 5),
    "GroupNorm(2, 6, affine=False)": (3, 6),
    "LocalResponseNorm(4, 0.5)": (2, 7, 3, 3),
}
CALLS = {
    "batch": "F.batch_norm(x, None, None, w, b, True)",
    "running": "F.batch_norm(x, b.detach(), w.detach().exp(), w, b)",
    "group": "F.group_norm(x, 3, w, b)",
    "instance": "F.instance_norm(x, None, None, w, b)",
    "layer": "F.layer_norm(x, w.shape, w, b)",
    "rms": "F.rms_norm(x, w.shape, w + b, 1e-5)",
}
# Tiny and odd planes, several tiles, several chunks of rows, and groups wider than a tile.
SHAPES = [(5, 6, 2, 3), (3, 99, 7, 7), (90, 3, 17, 19), (2, 1602, 1, 5), (2, 3, 2, 9001)]


def randn(*shape, dtype=torch.float32):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(shape[-1]))


def outcome(library, kind, x, w, b, grad):
    leaves = [leaf.detach().requires_grad_() for leaf in (x, w, b)]
    y = eval(CALLS[kind], {"F": library.nn.functional, **dict(zip("xwb", leaves, strict=True))})
    return y.detach(), *library.autograd.grad(y, leaves, grad)


def operands(kind, x):
    w, b = randn(2, x.size(-1 if kind in ("layer", "rms") else 1), dtype=x.dtype)
    return x, w, b, randn(2, *x.shape, dtype=x.dtype)[1]


def check_against_float64(kind, tensors, tolerance, shift=0):
    exact = [tensor.double().contiguous() for tensor in tensors]
    expected = outcome(torch, kind, exact[0] - shift, *exact[1:])
    for actual, wanted in zip(outcome(pyth, kind, *ours(tensors)), expected, strict=True):
        limit = tolerance * wanted.abs().max().item()
        assert_matches(actual.double(), wanted, rtol=0, atol=limit)


@pytest.mark.parametrize("text", LAYERS)
def test_a_layer_matches_pytorchs(text):
    check_layer(lambda nn: eval(text, dict(vars(nn))), randn(*LAYERS[text]) * 2 + 1)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("kind", CALLS)
def test_every_geometry(kind, shape):
    for dtype, tolerance in (torch.float32, 2e-6), (torch.float64, 1e-12):
        x = randn(*shape, dtype=dtype) + 1
        for view in x, x.contiguous(memory_format=torch.channels_last), x.mT.contiguous().mT:
            check_against_float64(kind, operands(kind, view), tolerance)


@pytest.mark.parametrize("kind", CALLS)
def test_half_precision_is_rounded_once(kind):
    check_against_float64(kind, operands(kind, randn(4, 6, 50).half()), 2**-10)


@pytest.mark.parametrize("kind", ["batch", "group", "instance", "layer"])
def test_a_large_mean_or_scale_costs_no_accuracy(kind):
    x = randn(4, 6, 50)
    check_against_float64(kind, operands(kind, x + 1e6), 2e-6, shift=1e6)
    check_against_float64(kind, operands(kind, x.double() + 1e14), 1e-12, shift=1e14)
    check_against_float64(kind, operands(kind, x * 1e30), 2e-6)
    check_against_float64(kind, operands(kind, (x + 1).sign() * 3e38), 1e-4)
    _, *others = operands(kind, x.double())
    expected = outcome(torch, kind, x.double() * 2.0**100, *others)
    y, x_grad, *grads = outcome(pyth, kind, *ours((x.double() * 2.0**900, *others)))
    assert_matches(
        (y, x_grad * 2.0**900, *grads), (expected[0], expected[1] * 2.0**100, *expected[2:])
    )


def test_batch_and_group_norm_keep_the_channels_last():
    x = pyth.ones(2, 4, 3, 3).contiguous(memory_format=pyth.channels_last)
    assert nn.BatchNorm2d(4)(x).stride() == F.group_norm(x, 2).stride() == x.stride()
    assert F.instance_norm(x).is_contiguous()


def test_every_instruction_set_and_thread_count_gives_the_same_bits():
    program = f"""if True:
        import zlib, pyth, pyth.nn.functional as F
        pyth.manual_seed(0)
        for text in {[*CALLS.values(), "F.dropout(x) * w[0] + b[0]"]}:
            for shape in (40, 9, 9, 9), (50, 33, 2, 33), (900, 21, 21):
                x, w, b = (pyth.rand(s).requires_grad_() for s in (shape, shape[1], shape[1]))
                y = eval(text)
                for found in y.detach(), *pyth.autograd.grad(y, (x, w, b), pyth.rand(shape)):
                    print(zlib.crc32(found.contiguous().numpy().tobytes()))
    """
    settings = [{"OMP_NUM_THREADS": "3"}, {"PYTH_ISA": "baseline"}, {"PYTH_ISA": "avx2"}]
    command = [sys.executable, "-c", program]
    assert len({subprocess.check_output(command, env=os.environ | env) for env in settings}) == 1


def test_evaluation_leaves_the_running_statistics_free_to_change():
    layer, x = nn.BatchNorm1d(3, eps=0).eval(), pyth.ones(2, 3, requires_grad=True)
    y = layer(x) * layer.running_var.clone()
    layer.running_var.fill_(4)
    y.sum().backward()
    assert x.grad.tolist() == [[1] * 3] * 2


def test_training_counts_as_a_write_to_the_running_statistics():
    layer, x = nn.BatchNorm1d(3), pyth.ones(2, 3, requires_grad=True)
    y = (x * layer.running_var).sum()
    layer.eval()(x)
    y.backward(retain_graph=True)
    layer.train()(x)
    with pytest.raises(RuntimeError, match="modified"):
        y.backward()


def test_an_empty_batch_has_zero_gradients_and_keeps_the_statistics():
    layer = nn.BatchNorm2d(3)
    layer(pyth.ones(0, 3, 2, 2)).sum().backward()
    assert layer.weight.grad.tolist() == layer.running_mean.tolist() == [0] * 3


def test_an_old_state_dict_needs_no_count_of_batches():
    state = {name: pyth.full((2,), 3.0) for name in ("running_mean", "running_var")}
    layer = nn.BatchNorm1d(2, affine=False)
    layer.load_state_dict(state)
    assert (layer.running_var.tolist(), layer.num_batches_tracked.item()) == ([3, 3], 0)
    assert len(state) == 2


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("F.batch_norm(x[:1], m, v, training=True)", ValueError, "more than 1 value"),
        ("F.batch_norm(x, m, v[:2], training=True)", ValueError, r"running_var needs shape \(3,\)"),
        ("F.batch_norm(x, m, v[:1].expand(3), training=True)", ValueError, "overlap"),
        ("F.batch_norm(x, m, v, v.double(), training=True)", TypeError, "weight is pyth.float64"),
        ("F.batch_norm(x, m, None, training=True)", ValueError, "both"),
        ("F.batch_norm(x, m, v.requires_grad_(), training=True)", RuntimeError, "gradients"),
        ("F.batch_norm(x, m, v.requires_grad_())", RuntimeError, "gradients"),
        ("F.batch_norm(x, None, None)", TypeError, "must be a tensor"),
        ("F.batch_norm(x, m, v, eps=-1)", ValueError, "eps"),
        ("F.instance_norm(x, m, v)", ValueError, "more than 1 value"),
        ("F.group_norm(x, 2)", ValueError, "2 equal groups"),
        ("F.group_norm(x, 0)", ValueError, "must be positive"),
        ("F.layer_norm(x, (2,))", ValueError, r"of \(2, 3\), got \(2,\)"),
        ("F.layer_norm(x, (3,), x)", ValueError, r"weight needs shape \(3,\)"),
        ("F.layer_norm(x.long(), (3,))", TypeError, "floating-point"),
        ("F.layer_norm(x.to_sparse(), (3,))", (TypeError, NotImplementedError), "sparse"),
    ],
)
def test_a_bad_call_is_named_and_changes_nothing(text, error, message):
    names = {"F": F, "x": pyth.ones(2, 3), "m": pyth.zeros(3), "v": pyth.ones(3)}
    with pytest.raises(error, match=message):
        eval(text, names)
    assert (names["m"].tolist(), names["v"].tolist()) == ([0] * 3, [1] * 3)


def test_an_empty_batch_has_a_second_derivative():
    layer, x = nn.LayerNorm(3), pyth.ones(0, 3, requires_grad=True)
    (slopes,) = pyth.autograd.grad(layer(x).sum(), x, create_graph=True)
    (slopes.square().sum() + layer(x).sum()).backward()
    assert layer.weight.grad.tolist() == [0, 0, 0]
    assert slopes.requires_grad


@pytest.mark.parametrize(("spread", "gradient"), [(1, 1), (1e25, 1e25), (1e-25, 1e-25), (10, 1e37)])
@pytest.mark.parametrize("width", [65, 700])
def test_a_layers_gradient_keeps_its_range(width, spread, gradient):
    pyth.manual_seed(0)
    x, grad = pyth.randn(3, width) * spread, (pyth.rand(3, width) + 1) * gradient
    wide = torch.from_numpy(x.numpy()).double().requires_grad_()
    torch.nn.functional.layer_norm(wide, [width], eps=0).backward(torch.from_numpy(grad.numpy()))
    F.layer_norm(x.requires_grad_(), [width], eps=0).backward(grad)
    assert abs(x.grad.numpy() - wide.grad.numpy()).max() < 1e-6 * wide.grad.abs().max().item()


@pytest.mark.parametrize(("mean", "scale"), [(0, 1), (5, 1), (1e5, 1), (0, 1e12), (0, 1e-12)])
def test_second_derivatives_are_accurate_at_any_mean_and_scale(mean, scale):
    x, grad, direction = torch.randn(3, 7, 50, generator=torch.Generator().manual_seed(0))
    found = []
    for library, convert in (
        (pyth, lambda t: pyth.from_numpy(t.numpy())),
        (torch, torch.Tensor.double),
    ):
        input = convert(x * scale + mean).requires_grad_()
        output = library.nn.functional.layer_norm(input, (50,), eps=0)
        (slopes,) = library.autograd.grad(output, input, convert(grad), create_graph=True)
        (curvatures,) = library.autograd.grad(slopes, input, convert(direction))
        found.append(curvatures.double() * scale**2)
    assert_matches(*found, rtol=0, atol=1e-5)
