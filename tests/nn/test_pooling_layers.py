"""The layers that pool, pad, resize and shuffle, against PyTorch's."""

import pytest
from support import seeded
from support.layers import check_layer
from support.oracle import random_values, torch

import pyth

EVERY_RANK = [
    "MaxPool{}d(2)",
    "MaxPool{}d(3, 2, 1, 2, True, True)",
    "AvgPool{}d(2)",
    "AvgPool{}d(3, 2, 1, True, False)",
    "LPPool{}d(2, 3, 2)",
    "AdaptiveMaxPool{}d(3, True)",
    "AdaptiveAvgPool{}d(4)",
    "ConstantPad{}d(2, 1.5)",
    *(f"{kind}Pad{{}}d(2)" for kind in ("Zero", "Reflection", "Replication", "Circular")),
    "Upsample(scale_factor=2)",
]
LAYERS = [
    *((text.format(dims), dims) for text in EVERY_RANK for dims in (1, 2, 3)),
    ("AvgPool2d((2, 3), divisor_override=2)", 2),
    ("AdaptiveAvgPool2d((None, 1))", 2),
    ("FractionalMaxPool2d(2, output_ratio=0.6)", 2),
    ("FractionalMaxPool3d(2, (3, 4, 5), return_indices=True)", 3),
    ("ZeroPad2d([1, 0, -1, 2])", 2),
    ("Upsample((5, 11), mode='bicubic', align_corners=True)", 2),
    ("UpsamplingNearest2d(scale_factor=(2, 3))", 2),
    ("UpsamplingBilinear2d(11)", 2),
    ("PixelShuffle(2)", 2),
    ("PixelUnshuffle(2)", 2),
    ("ChannelShuffle(2)", 2),
]


def sample(dims):
    return random_values(seeded("layers"), (2, 4, *(6, 8, 10)[-dims:]), "float32", specials=False)


@pytest.mark.parametrize(("text", "dims"), LAYERS)
def test_layer(text, dims):
    check_layer(lambda nn: eval(f"nn.{text}", {"nn": nn}), sample(dims), steps=1)


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_unpooling(dims):
    pooled = getattr(torch.nn, f"MaxPool{dims}d")(2, return_indices=True)(sample(dims))
    check_layer(lambda nn: getattr(nn, f"MaxUnpool{dims}d")(2), *pooled, steps=1)


@pytest.mark.parametrize(
    "sizes", [{}, {"output_size": 2, "output_ratio": 0.5}, {"output_ratio": 1}]
)
def test_fractional_pooling_needs_one_valid_size(sizes):
    with pytest.raises(ValueError, match=r"FractionalMaxPool2d: .*output_ratio"):
        pyth.nn.FractionalMaxPool2d(2, **sizes)
