"""Padding, cropping and upsampling of images."""

from __future__ import annotations

from typing import Any

from pyth.torch7._saved_layer import Source

from .base import F, Layer, Tensor, batched, builds, nn, torch


def _sides(saved: Source, names: str = "pad_l pad_r pad_t pad_b") -> Any:
    return tuple(saved.integer(name) for name in names.split())


builds("SpatialZeroPadding")(lambda saved: nn.ZeroPad2d(_sides(saved)))
builds("SpatialReflectionPadding")(lambda saved: nn.ReflectionPad2d(_sides(saved)))
builds("SpatialReplicationPadding")(lambda saved: nn.ReplicationPad2d(_sides(saved)))
builds("ShaveImage")(lambda saved: nn.ZeroPad2d(-saved.integer("size")))
builds("PixelShuffle")(lambda saved: nn.PixelShuffle(saved.integer("upscaleFactor")))


@builds("VolumetricReplicationPadding")
def volumetric_padding(saved: Source) -> nn.Module:
    return nn.ReplicationPad3d(_sides(saved, "pleft pright ptop pbottom pfront pback"))


@builds("SpatialPadding")
class SpatialPadding(Layer):
    def read(self, saved: Source) -> None:
        self.padding, self.value = _sides(saved), saved.number("val")
        self.dims = saved.position("y_dim"), saved.position("x_dim")

    def forward(self, input: Tensor) -> Tensor:
        padded = F.pad(input.movedim(self.dims, (-2, -1)), self.padding, value=self.value)
        return padded.movedim((-2, -1), self.dims)


@builds("SpatialUpSamplingNearest SpatialUpSamplingBilinear UpSampling")
class UpSampling(Layer):
    def read(self, saved: Source) -> None:
        self.linear = saved.name.endswith("Bilinear") or saved.fields.get("mode") == "linear"
        self.scale_factor = saved.number("scale_factor") if saved.flag("scale_factor") else None
        names = "odepth oheight owidth" if saved.flag("odepth") else "oheight owidth"
        self.size = None if self.scale_factor else _sides(saved, names)
        # The plain mode multiplies by a float32 reciprocal, and is off where that rounds down.
        step = 1 / (self.scale_factor or 1)
        is_exact = torch.tensor(step, dtype=torch.float32).item() >= step
        self._nearest = "nearest" if is_exact else "nearest-exact"

    def resize(self, x: Tensor) -> Tensor:
        if not self.linear:
            return F.interpolate(x, self.size, self.scale_factor, self._nearest)
        mode = "trilinear" if x.dim() == 5 else "bilinear"
        return F.interpolate(x, self.size, self.scale_factor, mode, align_corners=True)

    def forward(self, input: Tensor) -> Tensor:
        return batched(self.resize, input, 3)
