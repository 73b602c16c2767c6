"""Convolutions, and subsampling, which is a convolution with equal weights."""

from __future__ import annotations

from typing import Any

from pyth.torch7._saved_layer import Source

from .base import F, Tensor, batched, builds, entries, loaded, nn, torch
from .linear import Weighted


def _stock(saved: Source, cls: Any, groups: int, **options: Any) -> Any:
    kernel = saved.window("k")
    planes, others, *_ = saved.shape("weight", 2 + len(kernel))
    is_transposed = "output_padding" in options
    inputs, outputs = (planes, others * groups) if is_transposed else (others * groups, planes)
    return loaded(
        saved,
        cls,
        inputs,
        outputs,
        kernel,
        stride=saved.window("d"),
        padding=saved.window("pad"),
        dilation=saved.window("dilation"),
        groups=groups,
        bias=saved.has_tensor("bias"),
        **options,
    )


def _groups(saved: Source) -> int:
    return saved.integer("groups") if saved.name.startswith("cudnn.") else 1


@builds(
    "SpatialConvolution SpatialConvolutionMM SpatialDilatedConvolution cudnn.SpatialConvolution"
)
def spatial(saved: Source) -> Any:
    return _stock(saved, nn.Conv2d, _groups(saved))


@builds("SpatialDepthWiseConvolution")
def depthwise(saved: Source) -> Any:
    return _stock(saved, nn.Conv2d, saved.integer("nInputPlane"))


@builds("VolumetricConvolution VolumetricDilatedConvolution cudnn.VolumetricConvolution")
def volumetric(saved: Source) -> Any:
    return _stock(saved, nn.Conv3d, _groups(saved))


class TemporalConvolution(nn.Conv1d):
    """Its features come last."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.mT).mT.contiguous()


@builds("TemporalConvolution cudnn.TemporalConvolution")
def temporal(saved: Source) -> Any:
    return _stock(saved, TemporalConvolution, 1)


@builds("TemporalRowConvolution")
def row_convolution(saved: Source) -> Any:
    cls = nn.Conv1d if saved.flag("featFirst") else TemporalConvolution
    return _stock(saved, cls, saved.shape("weight")[0])


def _transposed(layer: Any, function: Any, input: Any) -> Any:
    """A second tensor gives the size that decides the output padding."""
    extra = layer.output_padding
    if isinstance(input, (list, tuple)):
        input, target = entries(layer, input, 2)
        axes = target.shape[-len(extra) :], layer.padding, layer.kernel_size, layer.stride
        extra = [(size + 2 * pad - k) % step for size, pad, k, step in zip(*axes, strict=True)]
    options = layer.stride, layer.padding, extra, layer.groups, layer.dilation
    return function(input, layer.weight, layer.bias, *options)


class SpatialFullConvolution(nn.ConvTranspose2d):
    def forward(self, input: Any) -> Any:  # type: ignore[override]
        return _transposed(self, F.conv_transpose2d, input)


class VolumetricFullConvolution(nn.ConvTranspose3d):
    def forward(self, input: Any) -> Any:  # type: ignore[override]
        return _transposed(self, F.conv_transpose3d, input)


@builds("SpatialFullConvolution VolumetricFullConvolution cudnn.SpatialFullConvolution")
def full_convolution(saved: Source) -> Any:
    cls = SpatialFullConvolution if "Spatial" in saved.name else VolumetricFullConvolution
    return _stock(saved, cls, _groups(saved), output_padding=saved.window("adj"))


@builds("SpatialConvolutionMap SpatialFullConvolutionMap")
class SpatialConvolutionMap(Weighted):
    """It has a kernel for each row of `connTable`: an input plane and an output plane."""

    connTable: Tensor

    def read(self, saved: Source) -> None:
        links = saved.shape("connTable", 2)[0]
        table = saved.tensor("connTable").long()
        saved.register(self, "weight", (links, *saved.window("k")))
        saved.register(self, "bias")
        self.register_buffer("connTable", table)
        self.in_channels, self.out_channels = saved.integer("nInputPlane"), len(self.bias)
        self.stride, self.transposed = saved.window("d"), "Full" in saved.name
        planes = torch.tensor([self.in_channels, self.out_channels])
        if table.shape[1] != 2 or (table < 1).any() or (table > planes).any():
            raise ValueError(f"its `connTable` must hold pairs from 1 to {planes.tolist()}")

    def forward(self, input: Tensor) -> Tensor:
        sources, targets = (self.connTable - 1).unbind(1)
        planes, kernel = (self.out_channels, self.in_channels), self.weight.shape[1:]
        blank = self.weight.new_zeros(planes[0] * planes[1], *kernel)
        dense = blank.index_add(0, targets * planes[1] + sources, self.weight).unflatten(0, planes)
        used = input[..., : planes[1], :, :]  # Torch7 allowed planes that no row names
        if self.transposed:
            return F.conv_transpose2d(used, dense.transpose(0, 1), self.bias, self.stride)
        return F.conv2d(used, dense, self.bias, self.stride)


@builds("SpatialConvolutionLocal")
class SpatialConvolutionLocal(Weighted):
    def read(self, saved: Source) -> None:
        self.kernel_size, self.stride = saved.window("k"), saved.window("d")
        self.padding, self.input_size = saved.window("pad"), saved.window("i")
        size, planes = saved.window("o"), saved.integer("nOutputPlane")
        inputs = saved.integer("nInputPlane")
        saved.register(self, "weight", (*size, planes, inputs, *self.kernel_size))
        saved.register(self, "bias", (planes, *size))

    def convolve(self, x: Tensor) -> Tensor:
        if x.shape[2:] != self.input_size:
            sizes = f"{self.input_size}, got shape {tuple(x.shape)}"
            raise ValueError(f"SpatialConvolutionLocal: expected images of size {sizes}")
        patches = F.unfold(x, self.kernel_size, padding=self.padding, stride=self.stride)
        kernels = self.weight.flatten(3).flatten(0, 1)
        result = torch.bmm(kernels, patches.permute(2, 1, 0)).permute(2, 1, 0)
        return result.reshape(-1, *self.bias.shape) + self.bias  # type: ignore[no-any-return]

    def forward(self, input: Tensor) -> Tensor:
        return batched(self.convolve, input, 3)


@builds("SpatialSubSampling TemporalSubSampling")
class SubSampling(Weighted):
    def read(self, saved: Source) -> None:
        self.kernel_size, self.stride = saved.window("k"), saved.window("d")
        saved.register(self, "bias", saved.shape("weight", 1))
        saved.register(self, "weight")

    def forward(self, input: Tensor) -> Tensor:
        sizes, planes = self.kernel_size, self.weight.shape[0]
        kernels = self.weight.reshape(-1, 1, *[1] * len(sizes)).expand(-1, -1, *sizes)
        if len(sizes) == 2:
            return F.conv2d(input, kernels, self.bias, self.stride, groups=planes)
        return F.conv1d(input.mT, kernels, self.bias, self.stride, groups=planes).mT.contiguous()
