"""Residual networks converted from Torch7, beside the same ones written directly in pyth.nn."""

from __future__ import annotations

import argparse
from functools import partial
from typing import Any

from harness import Work, duration, measure

import pyth
from pyth import Record, Tensor, nn


def unit(inputs: int, outputs: int, side: int, stride: int) -> list[nn.Module]:
    return [
        nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False),
        nn.BatchNorm2d(outputs),
    ]


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        first, second = unit(inputs, outputs, 3, stride), unit(outputs, outputs, 3, 1)
        self.body = nn.Sequential(*first, nn.ReLU(inplace=True), *second)
        self.shortcut = nn.Sequential(*unit(inputs, outputs, 1, stride)) if stride > 1 else None

    def forward(self, x: Tensor) -> Any:
        return self.body(x).add_(x if self.shortcut is None else self.shortcut(x)).relu_()


def resnet(widths: list[int], depth: int, side: int) -> nn.Module:
    is_large = side > 32
    layers = [*unit(3, widths[0], *((7, 2) if is_large else (3, 1))), nn.ReLU(inplace=True)]
    layers += [nn.MaxPool2d(3, 2, 1)] * is_large
    for inputs, width in zip(widths[:1] + widths, widths, strict=False):
        layers.append(Block(inputs, width, width // inputs))
        layers += [Block(width, width, 1) for _ in range(depth - 1)]
    head = nn.AvgPool2d(7 if is_large else 8), nn.Flatten(), nn.Linear(widths[-1], 1000)
    return nn.Sequential(*layers, *head).eval()


def window(layer: Any) -> dict[str, int]:
    sizes = {"k": layer.kernel_size, "d": layer.stride, "pad": layer.padding}
    sides = {name: size if isinstance(size, int) else size[0] for name, size in sizes.items()}
    return {name + axis: side for name, side in sides.items() for axis in "HW"}


def as_record(layer: Any) -> Record:
    """The layer as fb.resnet.torch would have saved it."""
    relu = Record("cudnn.ReLU", {"inplace": True})
    if isinstance(layer, Block):
        shortcut = Record("nn.Identity") if layer.shortcut is None else as_record(layer.shortcut)
        branches = Record("nn.ConcatTable", {"modules": [as_record(layer.body), shortcut]})
        total = Record("nn.CAddTable", {"inplace": True})
        return Record("nn.Sequential", {"modules": [branches, total, relu]})
    if isinstance(layer, nn.Sequential):
        return Record("nn.Sequential", {"modules": list(map(as_record, layer))})
    if isinstance(layer, nn.Flatten):
        return Record("nn.View", {"size": pyth.LongStorage([-1]), "numInputDims": 3})
    names = {
        nn.Conv2d: "cudnn.SpatialConvolution",
        nn.BatchNorm2d: "nn.SpatialBatchNormalization",
        nn.MaxPool2d: "nn.SpatialMaxPooling",
        nn.AvgPool2d: "cudnn.SpatialAveragePooling",
        nn.Linear: "nn.Linear",
    }
    if isinstance(layer, nn.ReLU):
        return relu
    settings = window(layer) if hasattr(layer, "stride") else {}
    tensors = {name: x for name, x in layer.state_dict().items() if x.ndim}
    return Record(names[type(layer)], tensors | settings)


NETWORKS = {
    "ResNet-18, one image of 224 x 224": ([64, 128, 256, 512], 2, 224),
    "ResNet-20, one image of 32 x 32": ([16, 32, 64], 3, 32),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    options = parser.parse_args()
    print(f"{'':<36}threads  converted     direct  converted over direct")
    for name, (widths, depth, side) in NETWORKS.items():
        direct, x = resnet(widths, depth, side), pyth.randn(1, 3, side, side)
        models = {"pyth": pyth.torch7.to_module(as_record(direct)), "direct": direct}
        calls = {who: pyth.no_grad()(partial(model, x)) for who, model in models.items()}
        pyth.testing.assert_close(calls["pyth"](), calls["direct"]())
        for threads in options.threads:
            pyth.set_num_threads(threads)
            timing = measure(
                Work({who: f"{who}()" for who in calls}, dict(calls), turn_seconds=0.1), 15
            )
            times = "".join(f"{duration(seconds):>11}" for seconds in timing.seconds.values())
            print(f"{name:<36}{threads:>7}{times}{1 / timing.ratio:>23.2f}")


if __name__ == "__main__":
    main()
