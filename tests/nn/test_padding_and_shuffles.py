"""`pad` and the shuffles, on what PyTorch's own samples lack."""

import itertools

import pytest
from support.oracle import EXACT, assert_matches, compare, ours, torch

import pyth
from pyth.nn import functional as F

MODES = ["constant", "reflect", "replicate", "circular"]


def counting(*shape):
    return torch.arange(float(torch.Size(shape).numel()), dtype=torch.float64).view(shape)


@pytest.mark.parametrize("mode", MODES)
def test_padding_and_cropping_with_their_gradients(mode):
    x = counting(2, 2, 6, 7).requires_grad_()
    for widths in itertools.product([-2, 0, 3], [-1, 1, 4], [0, 2], [-1, 3]):
        own = ours(x.detach()).requires_grad_()
        actual, expected = F.pad(own, widths, mode), torch.nn.functional.pad(x, widths, mode)
        assert_matches(actual.detach(), expected.detach(), widths, **EXACT)
        grad = counting(*expected.shape)
        actual.backward(ours(grad))
        assert_matches(own.grad, torch.autograd.grad(expected, x, grad)[0], widths, **EXACT)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *(("pad", ((1, 2, 3, 0), mode)) for mode in MODES),
        ("pixel_shuffle", (2,)),
        ("pixel_unshuffle", (2,)),
        ("channel_shuffle", (4,)),
    ],
)
def test_channels_last_is_kept(name, arguments):
    x = counting(2, 8, 4, 6).contiguous(memory_format=torch.channels_last)
    result = compare(f"nn.functional.{name}", x, *arguments, tolerances=EXACT)
    assert result.is_contiguous(memory_format=pyth.channels_last)


@pytest.mark.parametrize("name", ["pixel_shuffle", "pixel_unshuffle", "channel_shuffle"])
def test_a_shuffle_that_moves_nothing_still_copies(name):
    x = pyth.ones(1, 2, 3, 4)
    assert getattr(pyth, name)(x, 1).data_ptr() != x.data_ptr()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("F.pad(x, (4, 0, 0, 0), 'reflect')", r"\(1, 2, 3, 4\) is too small"),
        ("F.pad(x, (5, 0, 0, 0), 'circular')", "too small"),
        ("F.pad(x, (-4, 0, 0, 0), 'replicate')", "too small"),
        ("F.pad(x, (1, 1), 'reflect')", "pairs of widths"),
        ("F.pad(x, (1, 1, 1, 1), 'reflect', 2.0)", "no value"),
        ("F.pad(x, (1, 1), 'mirror')", "mode must be one of"),
        ("F.pixel_shuffle(x, 2)", "no multiple"),
        ("F.pixel_unshuffle(x, 2)", "multiples of 2"),
        ("F.channel_shuffle(x, 0)", "groups must be positive"),
    ],
)
def test_bad_arguments(text, message):
    with pytest.raises(ValueError, match=message):
        eval(text, {"F": F, "x": pyth.ones(1, 2, 3, 4)})
