"""Normalization of batches, samples, channels and neighbourhoods."""

from __future__ import annotations

import math
from typing import Any

from pyth.torch7._saved_layer import Source

from .base import Container, F, Layer, Tensor, builds, loaded, nn, root, torch

_MIN_DEVIATION = 1e-3
_MAX_LRN_SIZE = 1024


# Each takes a single sample too, and returns it as a batch of one.
class BatchNormalization(nn.BatchNorm1d):
    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.unsqueeze(0) if input.dim() == 1 else input)


class SpatialBatchNormalization(nn.BatchNorm2d):
    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.unsqueeze(0) if input.dim() == 3 else input)


class VolumetricBatchNormalization(nn.BatchNorm3d):
    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.unsqueeze(0) if input.dim() == 4 else input)


def _batch_norm(saved: Source, cls: Any) -> Any:
    features = math.prod(saved.shape("running_mean"))
    options = saved.number("eps"), saved.number("momentum"), saved.has_tensor("weight")
    is_stock = id(saved.record) in saved.conversion.always_batched
    return loaded(saved, cls.__base__ if is_stock else cls, features, *options)


for _cls in BatchNormalization, SpatialBatchNormalization, VolumetricBatchNormalization:
    builds(f"{_cls.__name__} cudnn.{_cls.__name__}")(
        lambda saved, cls=_cls: _batch_norm(saved, cls)
    )


@builds("InstanceNormalization")
def instance_norm(saved: Source) -> Any:
    affine = saved.fields.get("affine") is not False
    features = saved.shape("weight", 1)[0] if affine else saved.integer("nOutput")
    return loaded(saved, nn.InstanceNorm2d, features, saved.number("eps"), affine=affine)


class SpatialCrossMapLRN(nn.LocalResponseNorm):
    def forward(self, input: Tensor) -> Tensor:
        # PyTorch's own takes an average pooling with padding on one axis, which ONNX Runtime 1.23
        # gets wrong.
        squares = F.pad(input * input, (0, 0, 0, 0, self.size // 2, self.size // 2))
        first, *others = (squares.narrow(-3, i, input.shape[-3]) for i in range(self.size))
        return input / (sum(others, first) * (self.alpha / self.size) + self.k).pow(self.beta)


@builds("SpatialCrossMapLRN cudnn.SpatialCrossMapLRN")
def local_response_norm(saved: Source) -> nn.Module:
    if (size := saved.integer("size")) % 2 == 0 or not 0 < size < _MAX_LRN_SIZE:
        raise ValueError(f"only an odd `size` below {_MAX_LRN_SIZE} is supported, got {size}")
    return SpatialCrossMapLRN(size, saved.number("alpha"), saved.number("beta"), saved.number("k"))


@builds("Normalize")
class Normalize(Layer):
    def read(self, saved: Source) -> None:
        self.p, self.eps = saved.number("p"), saved.number("eps")

    def forward(self, input: Tensor) -> Tensor:
        if self.p == math.inf:
            return input / (input.abs().amax(-1, keepdim=True) + self.eps)
        return input / (input.abs().pow(self.p).sum(-1, keepdim=True) + self.eps).pow(1 / self.p)


@builds("SpatialFeatNormalization")
class SpatialFeatNormalization(Layer):
    mean: Tensor
    std: Tensor

    def read(self, saved: Source) -> None:
        saved.register(self, "mean")
        saved.register(self, "std")

    def forward(self, input: Tensor) -> Tensor:
        return (input - self.mean.reshape(-1, 1, 1)) / self.std.reshape(-1, 1, 1)


@builds("GramMatrix")
class GramMatrix(Layer):
    def read(self, saved: Source) -> None:
        self.normalize = saved.flag("normalize")

    def forward(self, input: Tensor) -> Tensor:
        planes = input.flatten(-2)
        products = planes @ planes.mT
        return products / math.prod(input.shape[-3:]) if self.normalize else products


@builds("SpatialContrastiveNormalization")
class ContrastiveNormalization(Container):
    def forward(self, input: Tensor) -> Any:
        return self[0](input)


@builds("SpatialSubtractiveNormalization")
class SubtractiveNormalization(Container):
    meanestimator: Any

    def read(self, saved: Source) -> None:
        # The estimators of older releases take one image, and would misread a batch.
        layers = saved.conversion.structure.below(saved.record)
        self._takes_batches = all(
            each.name != "nn.Sum" and (each.name != "nn.Replicate" or each.fields.get("ndim") == 3)
            for each in layers
        )

    def normalize(self, x: Tensor, coverage: Tensor) -> Any:
        return x - self.meanestimator(x).reshape(x.shape) / coverage

    def forward(self, input: Tensor) -> Any:
        image = input.shape[-3:]
        coverage = self.meanestimator(input.new_ones(image)).reshape(image)
        if input.dim() == 3 or self._takes_batches:
            return self.normalize(input, coverage)
        return torch.stack([self.normalize(x, coverage) for x in input.unbind()])


@builds("SpatialDivisiveNormalization")
class DivisiveNormalization(SubtractiveNormalization):
    stdestimator: Any
    thresholder: Any

    def normalize(self, x: Tensor, coverage: Tensor) -> Any:
        return x / self.thresholder(self.stdestimator(x).reshape(x.shape) / coverage)


@builds("SpatialNormalization")
class SpatialNormalization(Container):
    convo: Any
    convostd: Any

    def read(self, saved: Source) -> None:
        self.threshold = saved.number("fixedThres") if saved.flag("fixedThres") else None

    def forward(self, input: Tensor) -> Any:
        x = input.unsqueeze(0) if input.dim() == 2 else input
        if x.dim() != 3:
            raise ValueError(f"SpatialNormalization: expected (C, H, W), got {tuple(x.shape)}")
        coverage = self.convo(torch.ones_like(x)).reshape(x.shape)
        centred = x - self.convo(x).reshape(x.shape) / coverage
        deviations = root(self.convostd(centred * centred).reshape(x.shape), 0.5) / coverage
        if self.threshold is not None:
            return centred / deviations.clamp(min=self.threshold)
        return centred / torch.maximum(deviations, deviations.mean().clamp(min=_MIN_DEVIATION))
