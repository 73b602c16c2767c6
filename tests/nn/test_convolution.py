"""Convolutions: each algorithm, layout and instruction set, against PyTorch in float64."""

import pytest
from support.convolutions import PROBLEMS, check_problem, results_of
from support.layers import check_layer
from support.oracle import assert_matches, compare, ours, torch

import pyth
from pyth.nn import functional as F


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.kernels
@pytest.mark.parametrize("name", PROBLEMS)
def test_values_and_gradients(name):
    check_problem(PROBLEMS[name])


@pytest.mark.parametrize("name", PROBLEMS)
def test_threads_change_no_bits(name, set_threads):
    operands, found = PROBLEMS[name].operands(), []
    for threads in 1, 3:
        set_threads(threads)
        found.append(results_of(pyth, PROBLEMS[name], ours(operands)))
    assert all(map(pyth.equal, *found))


@pytest.mark.kernels
@pytest.mark.parametrize("value", [float("nan"), float("inf"), 3e38])
@pytest.mark.parametrize("name", ["winograd", "depthwise", "depthwise stride 2", "small planes"])
@pytest.mark.parametrize("place", [(3, 2), (-1, -1)])
def test_an_extreme_value_spoils_only_what_it_reaches(name, value, place):
    operands = PROBLEMS[name].operands()
    operands[1] /= 100
    operands[0][(0, 1, *place)] = value
    operands[3][(1, 0, *place)] = 1 if value == 3e38 else value
    actual = results_of(pyth, PROBLEMS[name], ours(operands))
    expected = results_of(torch, PROBLEMS[name], [tensor.double() for tensor in operands])
    for one, other in zip(actual, expected, strict=True):
        finite = torch.from_numpy(one.isfinite().numpy())
        assert finite[other.abs() < 1e38].all()
        assert not finite[~other.isfinite()].any()


@pytest.mark.kernels
@pytest.mark.parametrize("name", ["winograd", "winograd, groups", "winograd in 3d"])
@pytest.mark.parametrize("place", [0, 2, -1])
@pytest.mark.parametrize("operand", [0, 1, 3])
def test_an_outlier_leaves_other_results_accurate(name, place, operand, set_threads):
    operands = PROBLEMS[name].operands()
    operands[operand][(0, 1) + (place,) * (operands[0].ndim - 2)] = 1e6
    expected = results_of(torch, PROBLEMS[name], [tensor.double() for tensor in operands])
    found = []
    for threads in 1, 3:
        set_threads(threads)
        found.append(results_of(pyth, PROBLEMS[name], ours(operands)))
    assert all(map(pyth.equal, *found))
    for one, other in zip(found[0], expected, strict=True):
        assert_matches(one.double(), other, rtol=1e-3, atol=1e-3 * other.abs().median().item())


@pytest.mark.kernels
def test_results_that_see_only_zeros_are_exact():
    input, weight = torch.zeros(2, 32, 17, 18), torch.randn(33, 32, 3, 3)
    input[0, :, 5, 6], input[1, 3, 8:, :7] = torch.randn(32), 1
    for operand in input, input.contiguous(memory_format=torch.channels_last):
        actual = F.conv2d(ours(operand), ours(weight), padding=1)
        assert_matches(actual == 0, torch.conv2d(operand.double(), weight.double(), padding=1) == 0)


@pytest.mark.kernels
def test_channels_and_samples_of_any_scale_are_each_accurate():
    input, weight = torch.randn(3, 32, 12, 13), torch.randn(40, 32, 3, 3)
    samples, inputs, outputs = (10 ** torch.randint(-8, 9, (n, 1, 1)).float() for n in (3, 32, 40))
    actual = F.conv2d(
        ours(input * samples[:, None] * inputs), ours(weight / inputs * outputs[:, None])
    )
    unscaled = actual / ours(samples[:, None] * outputs)
    assert_matches(unscaled, torch.conv2d(input, weight), rtol=0, atol=5e-4)


def test_subclasses_can_find_the_output_padding():
    arguments = (12, 11), (2, 2), (0, 0), (3, 3), 2
    layer = pyth.nn.ConvTranspose2d(1, 1, 3, 2)
    assert layer._output_padding(pyth.ones(1, 5, 5), *arguments) == [1, 0]


def test_a_long_weight_gradient_keeps_its_accuracy():
    for channels in 1, 2, 16:
        weight = pyth.zeros(channels, channels, 3, 3, requires_grad=True)
        images = pyth.full((1, channels, 34, 34), 0.1).expand(200, -1, -1, -1)
        F.conv2d(images, weight).sum().backward()
        assert (weight.grad / 20_480 - 1).abs().max() < 3e-5


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_16_bit_floats_are_rounded_once(dtype):
    input, weight = (
        torch.randint(9, (2, 9, 8, 7)).to(dtype),
        torch.randint(9, (3, 9, 3, 2)).to(dtype),
    )
    expected = torch.conv2d(input.double(), weight.double()).to(dtype)
    assert_matches(F.conv2d(ours(input), ours(weight)), expected, rtol=0, atol=0)


def test_integers_are_exact():
    input, weight = torch.randint(2**28, (2, 4, 6, 7)), torch.randint(2**28, (4, 2, 3, 2))
    compare("conv2d", input, weight, torch.arange(4), (2, 1), (1, 2), (1, 2), 2)
    compare("conv_transpose2d", input, weight, torch.arange(4), (2, 3), 1, (1, 2), 2)


def test_empty_operands():
    weight, bias = pyth.ones(4, 3, 2, requires_grad=True), pyth.arange(4.0)
    F.conv1d(pyth.ones(0, 3, 5), weight, bias).sum().backward()
    assert weight.grad.shape == weight.shape and not weight.grad.any()
    assert F.conv1d(pyth.ones(0, 3), pyth.ones(4, 0, 2), bias).T.tolist() == [[0, 1, 2, 3]] * 2


ERRORS = [
    ("F.conv2d(x[:, :3], w)", ValueError, r"takes 4 channels.*\(2, 3, 5, 5\) has 3"),
    ("F.conv2d(x, w.double())", TypeError, "pyth.float32, but the weight is pyth.float64"),
    ("F.conv2d(x, w, pyth.ones(3))", ValueError, r"bias of shape \(4,\), got \(3,\)"),
    ("F.conv2d(x, w, groups=3)", ValueError, "cannot have 3 groups"),
    ("F.conv2d(x, w, dilation=3)", ValueError, r"does not fit in size \(5, 5\)"),
    ("F.conv2d(x, w, stride=0)", ValueError, "stride must be from 1"),
    ("F.conv2d(x, w, stride=(1, 1, 1))", ValueError, "one int or 2"),
    ("F.conv2d(x, w, stride=1.5)", TypeError, "stride"),
    ("F.conv2d(x, w, stride=2, padding='same')", ValueError, "stride of 1"),
    ("F.conv2d(x, w, padding='full')", ValueError, "'full'"),
    ("F.conv2d(x, w, padding=2**31 - 1)", (OverflowError, MemoryError), None),
    ("F.conv2d(x.bool(), w.bool())", TypeError, "pyth.bool"),
    ("F.conv2d(x, None)", TypeError, "weight must be a tensor"),
    ("F.conv1d(x, w)", ValueError, r"\(2, 4, 5, 5\)"),
    ("F.conv_transpose2d(x, w, output_padding=1)", ValueError, "output_padding"),
    ("F.conv_transpose2d(x, w, padding=9)", ValueError, "-11"),
    ("F.fold(x[0], 4, 2)", ValueError, "multiple of 4 rows and 9 columns"),
    ("F.unfold(x, 6)", ValueError, "does not fit"),
    ("pyth.nn.Conv2d(4, 6, 3, groups=4)", ValueError, r"out_channels \(6\)"),
    ("pyth.nn.ConvTranspose1d(1, 1, 1, padding_mode='reflect')", ValueError, "'reflect'"),
    ("pyth.nn.ConvTranspose2d(4, 1, 3, 2)(x, (13, 11))", ValueError, r"\(11, 11\) to \(12, 12\)"),
]


@pytest.mark.parametrize(("text", "error", "message"), ERRORS)
def test_bad_arguments(text, error, message):
    names = {"F": F, "pyth": pyth, "x": pyth.ones(2, 4, 5, 5), "w": pyth.ones(4, 4, 3, 3)}
    with pytest.raises(error, match=message):
        eval(text, names)


LAYERS = [
    ("Conv1d(4, 6, 3, 2, 1, groups=2)", (2, 4, 9), {}),
    ("Conv1d(2, 3, 4, padding='same', padding_mode='circular')", (2, 9), {}),
    ("Conv2d(3, 4, (2, 3), padding=(1, 2), dilation=2, padding_mode='reflect')", (2, 3, 7, 8), {}),
    ("Conv2d(3, 4, 3, padding='valid', bias=False)", (3, 6, 5), {}),
    ("Conv3d(2, 3, 2, padding=1, padding_mode='replicate')", (1, 2, 3, 4, 5), {}),
    ("ConvTranspose1d(4, 2, 3, 2, 1, 1, 2, False, 2)", (2, 4, 5), {}),
    ("ConvTranspose2d(3, 2, 3, (2, 3))", (2, 3, 4, 4), {"output_size": (2, 2, 10, 14)}),
    ("ConvTranspose3d(2, 2, 2, 2)", (2, 2, 3, 2), {"output_size": [4, 7, 5]}),
    ("Unfold((2, 3), padding=1, stride=2)", (2, 3, 6, 7), {}),
    ("Fold((5, 6), 2, dilation=(1, 2))", (2, 8, 16), {}),
]


@pytest.mark.parametrize(("text", "shape", "keywords"), LAYERS)
def test_layers(text, shape, keywords):
    check_layer(lambda nn: eval(f"nn.{text}", {"nn": nn}), torch.randn(shape), **keywords)


@pytest.mark.parametrize("settings", [(8, 1, 0, 8), (13, 2, 1, 1), (5, 2, 3, 4), (4, 3, 0, 2)])
def test_fold_with_overlap_of_any_kind(settings):
    columns = compare("nn.functional.unfold", torch.randn(2, 2, 25, 27), *settings)
    compare("nn.functional.fold", torch.from_numpy(columns.numpy()), (25, 27), *settings)
