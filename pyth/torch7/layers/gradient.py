"""Layers that return their input, and change only its gradient."""

from __future__ import annotations

from functools import partial
from typing import Any

from pyth.torch7._nested import mapped
from pyth.torch7._saved_layer import Source

from .base import F, Layer, Tensor, builds, torch


class GradientLayer(Layer):
    def gradient(self, x: Tensor, grad: Tensor) -> Tensor:
        raise NotImplementedError

    def watched(self, x: Tensor) -> Tensor:
        if not (x.requires_grad and torch.is_grad_enabled()):
            return x
        result = x.view_as(x)
        result.register_hook(partial(self.gradient, x.detach()))
        return result

    def forward(self, input: Any) -> Any:
        return mapped(self.watched, input)


@builds("GradientReversal ZeroGrad")
class ScaleGradient(GradientLayer):
    def read(self, saved: Source) -> None:
        self.factor = 0.0 if saved.name == "nn.ZeroGrad" else -saved.number("lambda")

    def gradient(self, x: Tensor, grad: Tensor) -> Tensor:
        return grad * self.factor


@builds("L1Penalty")
class L1Penalty(GradientLayer):
    def read(self, saved: Source) -> None:
        self.strength, self.average = saved.number("l1weight"), saved.flag("sizeAverage")
        self.passes_gradient = saved.fields.get("provideOutput") is not False

    def gradient(self, x: Tensor, grad: Tensor) -> Tensor:
        penalty = x.sign() * (self.strength / x.numel() if self.average else self.strength)
        return grad + penalty if self.passes_gradient else penalty


@builds("TotalVariation")
class TotalVariation(GradientLayer):
    """The penalty is half the squared differences of each pixel from the next across and down."""

    def read(self, saved: Source) -> None:
        self.strength = saved.number("strength")

    def gradient(self, x: Tensor, grad: Tensor) -> Tensor:
        across, down = x[..., :-1, :-1] - x[..., :-1, 1:], x[..., :-1, :-1] - x[..., 1:, :-1]
        neighbours = F.pad(across, (1, 0, 0, 1)) + F.pad(down, (0, 1, 1, 0))
        return grad + (F.pad(across + down, (0, 1, 0, 1)) - neighbours) * self.strength
