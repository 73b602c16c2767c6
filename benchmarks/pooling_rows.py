"""Pooling, resizing, grid sampling and padding, against PyTorch alone."""

from __future__ import annotations

import numpy as np
import torch
from harness import Work
from rows import FLOOR, Array, Cases, operands, row, values

import pyth

Case = tuple[str, tuple[int, ...]]


def rotation(shape: tuple[int, ...]) -> Array:
    """A grid that turns each image a little."""
    theta = pyth.tensor([[[0.9, 0.2, 0], [-0.2, 0.9, 0]]] * shape[0])
    return pyth.nn.functional.affine_grid(theta, shape).numpy()


def job(call: str, image: Array, backward: bool = False) -> Work:
    names = operands(a=image, **({"grid": rotation(image.shape)} if "$grid" in call else {}))
    statements = {}
    for library, prefix in (pyth, "p_"), (torch, "t_"):
        text = f"{library.__name__}.nn.functional.{call}".replace("$", prefix)
        if backward:
            names[f"{prefix}a"].requires_grad_()
            names[f"{prefix}grad"] = library.ones_like(eval(text, names))
            text = f"{library.__name__}.autograd.grad({text}, {prefix}a, {prefix}grad)"
        statements[library.__name__] = text
    return Work(statements, names)


def label(call: str, shape: tuple[int, ...]) -> str:
    return call.replace("$a", " x ".join(map(str, shape))).replace("$", "")


def both_passes(*cases: Case) -> Cases:
    for call, shape in cases:
        yield label(call, shape), job(call, values(shape))
        yield f"{label(call, shape)}, with backward", job(call, values(shape), backward=True)


def channels_last(dtype: str, *cases: Case) -> Cases:
    for call, (batch, channels, *sizes) in cases:
        image = np.moveaxis(values((batch, *sizes, channels), dtype), -1, 1)
        yield label(call, image.shape), job(call, image)


CASES: dict[str, list[Case]] = {
    "max pooling": [
        ("max_pool2d($a, 3, 2, 1)", (1, 64, 112, 112)),
        ("max_pool2d($a, 2)", (33, 30, 13, 11)),
        ("max_pool1d($a, 2)", (16, 64, 501)),
    ],
    "average pooling": [
        ("avg_pool2d($a, 2)", (8, 64, 32, 32)),
        ("avg_pool2d($a, 3, 1, 1)", (3, 50, 17, 19)),
        ("adaptive_avg_pool2d($a, 1)", (8, 512, 7, 7)),
    ],
    "interpolate": [
        ("interpolate($a, scale_factor=2)", (1, 64, 64, 64)),
        ("interpolate($a, scale_factor=2, mode='bilinear')", (2, 21, 33, 47)),
        ("interpolate($a, 224, mode='bicubic', antialias=True)", (1, 3, 375, 500)),
    ],
    "grid_sample": [
        ("grid_sample($a, $grid, align_corners=False)", (2, 32, 64, 64)),
        ("grid_sample($a, $grid, 'bicubic', 'border', False)", (4, 3, 61, 75)),
    ],
    "pad": [
        ("pad($a, (1, 1, 1, 1), 'reflect')", (4, 64, 32, 32)),
        ("pad($a, (2, 3), 'replicate')", (9, 40, 333)),
    ],
}
FEATURE_MAPS: list[Case] = [
    ("max_pool2d($a, 3, 2, 1)", (1, 64, 112, 112)),
    ("avg_pool2d($a, 2)", (5, 52, 27, 31)),
    ("interpolate($a, scale_factor=2)", (1, 64, 32, 32)),
]
PHOTOS: list[Case] = [
    ("interpolate($a, 224, mode='bilinear', antialias=True)", (1, 3, 375, 500)),
    ("interpolate($a, (300, 401), mode='bicubic')", (1, 3, 256, 256)),
]

ROWS = [
    *(row("pooling", name, FLOOR, both_passes, *cases) for name, cases in CASES.items()),
    row("pooling", "channels last", FLOOR, channels_last, "float32", *FEATURE_MAPS),
    row("pooling", "resizing uint8 images", FLOOR, channels_last, "uint8", *PHOTOS),
]
