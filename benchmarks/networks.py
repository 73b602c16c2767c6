"""Whole networks, written once in PyTorch's API. Three of them are the examples'."""

from __future__ import annotations

from collections.abc import Callable

import torch
import torch.nn.functional as F
from char_transformer import BATCH, CONTEXT, Transformer
from classify import ResNet18
from embed import MiniLM
from torch import Tensor, nn

# MobileNetV2's: the expansion, the channels, the number of blocks, and the first one's stride.
STAGES = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2)]
STAGES += [(6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]


def unit(inputs: int, outputs: int, side: int, stride: int = 1, groups: int = 1) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, side, stride, side // 2, groups=groups, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU6(inplace=True)]


class InvertedResidual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, expansion: int) -> None:
        super().__init__()
        wide = inputs * expansion
        layers = unit(inputs, wide, 1) if expansion > 1 else []
        layers += unit(wide, wide, 3, stride, groups=wide) + unit(wide, outputs, 1)[:2]
        self.layers, self.has_shortcut = nn.Sequential(*layers), (inputs, 1) == (outputs, stride)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x) if self.has_shortcut else self.layers(x)


def mobilenet() -> nn.Module:
    layers, inputs = unit(3, 32, 3, stride=2), 32
    for expansion, outputs, count, stride in STAGES:
        for place in range(count):
            layers.append(InvertedResidual(inputs, outputs, 1 if place else stride, expansion))
            inputs = outputs
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(1280, 1000)
    return nn.Sequential(*layers, *unit(inputs, 1280, 1), *head)


def small_convnet() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 32, 3), nn.ReLU(), nn.Conv2d(32, 64, 3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Dropout(0.25), nn.Flatten(), nn.Linear(64 * 12 * 12, 128), nn.ReLU()),
        *(nn.Dropout(0.5), nn.Linear(128, 10)),
    )


def sentences(count: int, length: int) -> tuple[Tensor, ...]:
    return torch.randint(30000, (count, length)), torch.ones(count, length, dtype=torch.bool)


def training_step(model: nn.Module, inputs: Tensor, labels: Tensor) -> Callable[[], Tensor]:
    # The one batch is not learnt by heart, which would leave denormal gradients.
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-6)

    def step() -> Tensor:
        optimizer.zero_grad()
        loss = F.cross_entropy(model(inputs).flatten(0, -2), labels)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


# Each has its target, and a function that gives the network and its inputs.
INFERENCE: dict[str, tuple[float, Callable[[], tuple[nn.Module, tuple[Tensor, ...]]]]] = {
    "ResNet-18, one image": (1.25, lambda: (ResNet18(), (torch.randn(1, 3, 224, 224),))),
    "MobileNetV2, one image": (1.5, lambda: (mobilenet(), (torch.randn(1, 3, 224, 224),))),
    "MiniLM, 13 tokens": (1.25, lambda: (MiniLM(), sentences(1, 13))),
    "MiniLM, 23 x 31 tokens": (1.0, lambda: (MiniLM(), sentences(23, 31))),
    "2-layer LSTM, 100 steps": (1.25, lambda: (nn.LSTM(128, 256, 2), (torch.randn(100, 1, 128),))),
}
TRAINING: dict[str, Callable[[], Callable[[], Tensor]]] = {
    "convnet training step": lambda: training_step(
        small_convnet(), torch.randn(64, 1, 28, 28), torch.randint(10, (64,))
    ),
    "transformer training step": lambda: training_step(
        Transformer(65), torch.randint(65, (BATCH, CONTEXT)), torch.randint(65, (BATCH * CONTEXT,))
    ),
}
