"""Layers that add noise in training."""

from __future__ import annotations

from pyth.torch7._saved_layer import Source

from .base import F, Layer, Tensor, batched, builds, nn, torch


@builds("SpatialDropout VolumetricDropout")
class Dropout(Layer):
    """Unless it is `inverted`, it scales in evaluation rather than in training."""

    def read(self, saved: Source) -> None:
        self.p = saved.number("p")
        if not 0 <= self.p <= 1:
            raise ValueError(f"its `p` must be from 0 to 1, got {self.p}")
        self.spatial_dims = {"nn.SpatialDropout": 2, "nn.VolumetricDropout": 3}.get(saved.name, 0)
        self.inverted = saved.flag("v2") and not self.spatial_dims
        self.always = saved.flag("stochastic_inference")
        self.inplace = saved.is_in_place

    def drop(self, x: Tensor) -> Tensor:
        if self.spatial_dims:
            return (F.dropout2d if self.spatial_dims == 2 else F.dropout3d)(x, self.p)
        return F.dropout(x, self.p, inplace=self.inplace)

    def forward(self, input: Tensor) -> Tensor:
        if self.training or self.always:
            input = batched(self.drop, input, self.spatial_dims + 1)
        scale = 1 if self.inverted else 1 - self.p
        return input.mul_(scale) if self.inplace else input * scale


@builds("Dropout")
def dropout(saved: Source) -> nn.Module:
    # PyTorch's returns its input in evaluation, where Torch7's made a copy.
    must_copy = saved.needs_exact_aliasing and not saved.is_in_place
    if must_copy or saved.flag("stochastic_inference") or not saved.flag("v2"):
        return Dropout(saved)
    return nn.Dropout(saved.number("p"), saved.is_in_place)


@builds("TotalDropout")
class TotalDropout(Layer):
    def read(self, saved: Source) -> None:
        self.p = saved.number("p")

    def forward(self, input: Tensor) -> Tensor:
        return input * (torch.rand(()) >= self.p) if self.training else input


@builds("WhiteNoise")
class WhiteNoise(Layer):
    def read(self, saved: Source) -> None:
        self.mean, self.std = saved.number("mean"), saved.number("std")

    def forward(self, input: Tensor) -> Tensor:
        result = input + self.mean
        return result + torch.randn_like(input) * self.std if self.training else result
