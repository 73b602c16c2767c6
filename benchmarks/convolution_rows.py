"""Convolutions, forward and backward, against PyTorch."""

from __future__ import annotations

from harness import Work
from rows import FLOOR, Cases, operands, row, values

Shape = tuple[int, ...]
Layer = tuple[Shape, Shape, int]  # the input, the weight and the stride

LAYERS: dict[str, list[Layer]] = {
    "3 x 3 convolutions": [
        ((1, 64, 56, 56), (64, 64, 3, 3), 1),
        ((1, 500, 7, 7), (500, 500, 3, 3), 1),
        ((17, 30, 25, 27), (70, 30, 3, 3), 1),
    ],
    "strided and 1 x 1 convolutions": [
        ((1, 128, 28, 28), (256, 128, 3, 3), 2),
        ((1, 160, 7, 7), (960, 160, 1, 1), 1),
        ((3, 24, 55, 57), (144, 24, 1, 1), 1),
    ],
    "convolutions of few channels": [
        ((1, 3, 224, 224), (64, 3, 7, 7), 2),
        ((50, 6, 14, 14), (16, 6, 5, 5), 1),
    ],
    "depthwise convolutions": [
        ((1, 96, 112, 112), (96, 1, 3, 3), 2),
        ((5, 240, 27, 29), (240, 1, 5, 5), 1),
    ],
    "convolutions in 1 and 3 dimensions": [
        ((2, 16, 10_001), (32, 16, 31), 1),
        ((1, 16, 15, 32, 33), (32, 16, 3, 3, 3), 1),
    ],
}


def convolutions(backward: bool, layers: list[Layer]) -> Cases:
    for shape, weight, stride in layers:
        settings = f"{stride}, {weight[-1] // 2}, 1, {shape[1] // weight[1]}"
        call = f"LIBRARY.conv{len(shape) - 2}d($x, $w, $b, {settings})"
        names = operands(x=values(shape), w=values(weight), b=values(weight[0]))
        statements = {}
        for library in "pyth", "torch":
            prefix = f"{library[0]}_"
            text = call.replace("LIBRARY", library).replace("$", prefix)
            if backward:
                leaves = [names[prefix + name].requires_grad_() for name in "xwb"]
                result = names[f"{prefix}y"] = eval(text, names)
                names[f"{prefix}grad"], names[f"{prefix}leaves"] = result.detach(), leaves
                text = f"{library}.autograd.grad($y, $leaves, $grad, retain_graph=True)"
            statements[library] = text.replace("$", prefix)
        yield f"{shape} by {weight}, stride {stride}", Work(statements, names)


ROWS = [
    row("nn", name + suffix, FLOOR, convolutions, bool(suffix), layers)
    for name, layers in LAYERS.items()
    for suffix in ("", ", backward")
]
