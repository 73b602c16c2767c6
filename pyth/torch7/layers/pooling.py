"""Pooling and unpooling."""

from __future__ import annotations

import math
import threading
from typing import Any
from weakref import WeakKeyDictionary

from pyth._serialization.t7.settings import sums_windows
from pyth.torch7._saved_layer import Source

from .base import F, Layer, Tensor, builds, nn, root


class _LastPass(threading.local):
    """For each pooling layer that is undone later, its indices and the size of its input."""

    def __init__(self) -> None:
        self.maxima: WeakKeyDictionary[nn.Module, tuple[Tensor, Any]] = WeakKeyDictionary()


_LAST_PASS = _LastPass()


def _stock(saved: Source, **options: Any) -> Any:
    window = [saved.window(prefix) for prefix in ("k", "d", "pad")]
    is_spatial = len(window[0]) == 2
    if "Max" in saved.name:
        cls: Any = nn.MaxPool2d if is_spatial else nn.MaxPool3d
        options["dilation"] = saved.window("dilation")
    else:
        cls = nn.AvgPool2d if is_spatial else nn.AvgPool3d
        options["count_include_pad"] = saved.flag("count_include_pad") or not any(window[2])
    return cls(*window, ceil_mode=saved.flag("ceil_mode"), **options)


class Pooling(Layer):
    """A stock layer, and what Torch7's did beside it."""

    def read(self, saved: Source) -> None:
        self.keeps_indices = id(saved.record) in saved.conversion.unpooled and "Max" in saved.name
        self.pool = _stock(saved, return_indices=True) if self.keeps_indices else _stock(saved)
        self.sums = sums_windows(saved)
        # In ceil mode, cuDNN keeps a last window that starts in the padding.
        can_start_there = any(step + pad > size for size, step, pad in self.window())
        self.overhangs = saved.name.startswith("cudnn.") and self.pool.ceil_mode and can_start_there
        self._empty_window = -math.inf if "Max" in saved.name else 0.0

    def window(self) -> list[tuple[int, int, int]]:
        return list(zip(self.pool.kernel_size, self.pool.stride, self.pool.padding, strict=True))

    def forward(self, input: Tensor) -> Any:
        result, rank = self.pool(input), len(self.pool.kernel_size)
        if self.keeps_indices:
            result, indices = result
            _LAST_PASS.maxima[self] = indices, input.shape[-rank:]
        if self.overhangs:
            padding: list[int] = []
            for dim, (size, step, pad) in enumerate(self.window(), -rank):
                windows = (input.shape[dim] + 2 * pad - size + step - 1) // step + 1
                padding[:0] = 0, windows - result.shape[dim]
            result = F.pad(result, padding, value=self._empty_window)
        return result * math.prod(self.pool.kernel_size) if self.sums else result


@builds(
    "SpatialMaxPooling SpatialDilatedMaxPooling SpatialAveragePooling VolumetricMaxPooling "
    "VolumetricDilatedMaxPooling VolumetricAveragePooling cudnn.SpatialMaxPooling "
    "cudnn.SpatialAveragePooling cudnn.VolumetricMaxPooling cudnn.VolumetricAveragePooling"
)
def pooling(saved: Source) -> Any:
    layer = Pooling(saved)
    return layer if layer.keeps_indices or layer.sums or layer.overhangs else layer.pool


@builds("SpatialMaxUnpooling VolumetricMaxUnpooling")
class MaxUnpooling(Layer):
    def read(self, saved: Source) -> None:
        found: Any = saved.conversion.modules.get(id(saved.required("pooling")))
        if not getattr(found, "keeps_indices", False):
            raise ValueError(
                "its `pooling` is no earlier max pooling of this network; convert the encoder and "
                "the decoder together, as the `modules` of one nn.Sequential"
            )
        self.pooling = [found]  # in a list, or it would be a child of this layer too

    def forward(self, input: Tensor) -> Tensor:
        if (found := _LAST_PASS.maxima.get(self.pooling[0])) is None:
            raise RuntimeError("MaxUnpooling: its pooling layer must run first, on the same thread")
        indices, size = found
        if input.shape != indices.shape:
            shapes = f"{tuple(indices.shape)}, got {tuple(input.shape)}"
            raise ValueError(f"MaxUnpooling: expected the pooled shape {shapes}")
        planes = input.shape[: -len(size)]
        blank = input.new_zeros(*planes, math.prod(size))
        result = blank.scatter(-1, indices.flatten(len(planes)), input.flatten(len(planes)))
        return result.reshape(*planes, *size)


builds("SpatialAdaptiveMaxPooling")(lambda saved: nn.AdaptiveMaxPool2d(saved.window("")))
builds("SpatialAdaptiveAveragePooling")(lambda saved: nn.AdaptiveAvgPool2d(saved.window("")))


@builds("SpatialFractionalMaxPooling VolumetricFractionalMaxPooling")
def fractional_pooling(saved: Source) -> nn.Module:
    kernel = saved.window("poolSize")
    options: dict[str, Any] = {}
    if saved.flag("outW"):
        options["output_size"] = saved.window("out")
    else:
        options["output_ratio"] = tuple(saved.number(f"ratio{x}") for x in "THW"[-len(kernel) :])
    if saved.flag("newRandomPool"):  # which, despite its name, fixes the regions
        options["_random_samples"] = saved.tensor("randomSamples")
    return (nn.FractionalMaxPool2d if len(kernel) == 2 else nn.FractionalMaxPool3d)(
        kernel, **options
    )


class TemporalMaxPooling(nn.MaxPool1d):
    """Its features come last."""

    def forward(self, input: Tensor) -> Any:
        return super().forward(input.mT).mT.contiguous()


@builds("TemporalMaxPooling")
def temporal_pooling(saved: Source) -> nn.Module:
    return TemporalMaxPooling(saved.integer("kW"), saved.integer("dW"))


@builds("TemporalDynamicKMaxPooling")
class DynamicKMaxPooling(Layer):
    def read(self, saved: Source) -> None:
        self.min_k, self.factor = saved.integer("minK"), saved.number("factor")

    def forward(self, input: Tensor) -> Tensor:
        k = max(self.min_k, math.ceil(self.factor * input.shape[-2])) if self.factor else self.min_k
        return input.gather(-2, input.topk(k, -2)[1].sort(-2)[0])


@builds("FeatureLPPooling")
class FeatureLPPooling(Layer):
    def read(self, saved: Source) -> None:
        self.width, self.stride = saved.integer("width"), saved.integer("stride")
        self.dim, self.p = int(saved.flag("batch_mode")), saved.number("power")

    def forward(self, input: Tensor) -> Tensor:
        return root(input.pow(self.p).unfold(self.dim, self.width, self.stride).sum(-1), 1 / self.p)
