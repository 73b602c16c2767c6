"""Dense, sparse and pointwise layers with weights, and embeddings."""

from __future__ import annotations

import copy
from typing import Any

from pyth.torch7._saved_layer import Source
from pyth.torch7._weights import TRANSPOSED

from .base import (
    Container,
    F,
    Layer,
    Tensor,
    at_least_1d,
    builds,
    entries,
    loaded,
    nn,
    numbered,
    torch,
)

_COSINE_EPSILON = 1e-12
_WEIGHT_NORM_EPSILON = 1e-4


class Weighted(Layer):
    """A layer with a weight and perhaps a bias."""

    weight: Tensor
    bias: Any

    def read(self, saved: Source) -> None:
        saved.register(self, "weight")
        self.read_bias(saved)

    def read_bias(self, saved: Source) -> None:
        if saved.has_tensor("bias"):
            saved.register(self, "bias")
        else:
            self.register_parameter("bias", None)


class TiedLinear(Weighted):
    """Its weight is the transpose of another layer's."""

    transposed_weight: Tensor

    def read(self, saved: Source) -> None:
        saved.register(self, TRANSPOSED)
        self.read_bias(saved)

    @property
    def weight(self) -> Tensor:  # type: ignore[override]
        return self.transposed_weight.t()

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias)


@builds("Linear LinearNoBias")
def linear(saved: Source) -> Any:
    if saved.has_tensor(TRANSPOSED):
        return TiedLinear(saved)
    outputs, inputs = saved.shape("weight", 2)
    return loaded(saved, nn.Linear, inputs, outputs, saved.has_tensor("bias"))


@builds("SpatialLinear")
class SpatialLinear(Weighted):
    def forward(self, input: Tensor) -> Tensor:
        return F.conv2d(input, self.weight[:, :, None, None], self.bias)


class Bilinear(nn.Bilinear):
    def forward(self, input: list[Tensor]) -> Tensor:  # type: ignore[override]
        return super().forward(*entries(self, input, 2))


@builds("Bilinear")
def bilinear(saved: Source) -> Any:
    outputs, *inputs = saved.shape("weight", 3)
    return loaded(saved, Bilinear, *inputs, outputs, saved.has_tensor("bias"))


@builds("LinearWeightNorm")
class LinearWeightNorm(Weighted):
    g: Tensor
    v: Tensor

    def read(self, saved: Source) -> None:
        saved.register(self, "g", (saved.shape("v", 2)[0], 1))
        saved.register(self, "v")
        self.read_bias(saved)
        self.eps = saved.number("eps")

    def forward(self, input: Tensor) -> Tensor:
        norms = torch.linalg.vector_norm(self.v, dim=1, keepdim=True)
        return F.linear(input, self.v * (self.g / (norms + self.eps)), self.bias)


@builds("WeightNorm")
class WeightNorm(Weighted):
    """It holds the tensors of the layer that it wraps."""

    weight_g: Tensor
    weight_v: Tensor

    def read(self, saved: Source) -> None:
        saved.register(self, "weight_g")
        saved.register(self, "weight_v")
        (self.layer,) = saved.parts().values()
        self.register_parameter("bias", getattr(self.layer, "bias", None))
        for name in {"weight", "bias"} & self.layer._parameters.keys():
            delattr(self.layer, name)
            setattr(self.layer, name, None)

    def forward(self, input: Any) -> Any:
        g, v = self.weight_g, self.weight_v
        dims = [dim for dim, size in enumerate(g.shape) if size == 1]
        squares = (v * v).sum(dims, keepdim=True) if dims else v * v
        layer = copy.copy(self.layer)  # so that no call leaves a weight behind
        vars(layer).update(weight=v * (g / (squares + _WEIGHT_NORM_EPSILON).sqrt()), bias=self.bias)
        return layer(input)


@builds("Cosine")
class Cosine(Weighted):
    def forward(self, input: Tensor) -> Tensor:
        x, weight = (
            each / (torch.linalg.vector_norm(each, dim=-1, keepdim=True) + _COSINE_EPSILON)
            for each in (input, self.weight)
        )
        return F.linear(x, weight)


@builds("Euclidean")
class Euclidean(Weighted):
    def differences(self, x: Tensor) -> Tensor:
        return x.unsqueeze(-1) - self.weight.expand(*x.shape, -1)

    def forward(self, input: Tensor) -> Tensor:
        return torch.linalg.vector_norm(self.differences(input), dim=-2)


@builds("WeightedEuclidean")
class WeightedEuclidean(Euclidean):
    diagCov: Tensor

    def read(self, saved: Source) -> None:
        super().read(saved)
        saved.register(self, "diagCov", saved.shape("weight"))

    def differences(self, x: Tensor) -> Tensor:
        return super().differences(x) * self.diagCov


@builds("Kmeans")
class Kmeans(Weighted):
    def forward(self, input: Tensor) -> Tensor:
        distances = (self.weight * self.weight).sum(1) - 2 * F.linear(input, self.weight)
        return at_least_1d(distances.argmin(-1) + 1).to(input.dtype)


def _fitted(layer: nn.Module, factor: Tensor, x: Tensor, expand: bool) -> Tensor:
    """A tensor of one number, or one for each element of a sample, in a shape that fits `x`."""
    if factor.numel() == x.numel():
        return factor.reshape(x.shape)
    if expand and factor.dim() == x.dim():
        if all(size in (1, full) for size, full in zip(factor.shape, x.shape, strict=True)):
            return factor
    elif factor.numel() == 1:
        return factor.reshape(1)
    elif factor.numel() * x.shape[0] == x.numel():
        return factor.reshape(x.shape[1:])
    shapes = f"{tuple(factor.shape)} does not fit an input of shape {tuple(x.shape)}"
    raise ValueError(f"{type(layer).__name__}: a parameter of shape {shapes}")


@builds("Mul CMul")
class CMul(Weighted):
    def forward(self, input: Tensor) -> Tensor:
        return input * _fitted(self, self.weight, input, True)


@builds("Add CAdd")
class CAdd(Layer):
    bias: Tensor

    def read(self, saved: Source) -> None:
        saved.register(self, "bias")
        self._expands = saved.name == "nn.CAdd"

    def forward(self, input: Tensor) -> Tensor:
        return input + _fitted(self, self.bias, input, self._expands)


class LookupTable(nn.Embedding):
    """Its indices count from 1, and may be floats."""

    def forward(self, input: Tensor) -> Tensor:
        with numbered(self, input, 1, self.num_embeddings):
            return super().forward(input.long() - 1)


class LookupTableMaskZero(nn.Embedding):
    """Index 0 is padding, and gives zeros."""

    def forward(self, input: Tensor) -> Tensor:
        with numbered(self, input, 0, self.num_embeddings):
            indices = input.long()
            return super().forward(indices).masked_fill((indices == 0).unsqueeze(-1), 0)


@builds("LookupTable LookupTableMaskZero")
def lookup_table(saved: Source) -> Any:
    rows, width = saved.shape("weight", 2)
    padding = saved.integer("paddingValue")
    return loaded(
        saved,
        LookupTable if saved.name == "nn.LookupTable" else LookupTableMaskZero,
        rows,
        width,
        padding_idx=padding - 1 if 0 < padding <= rows else None,
        max_norm=saved.number("maxNorm") if saved.flag("maxNorm") else None,
        norm_type=saved.number("normType"),
        scale_grad_by_freq=saved.flag("shouldScaleGradByFreq"),
    )


@builds("PartialLinear")
class PartialLinear(Container):
    bias: Tensor
    network: nn.Module
    partition: Tensor

    def read(self, saved: Source) -> None:
        self.register_parameter("bias", saved.parameter("bias"))
        saved.register(self, "partition")

    def forward(self, input: Tensor) -> Any:
        result = self.network([input, self.partition])
        return result if self.bias is None else result + self.bias[:, self.partition.long() - 1]


def _sparse_product(layer: Weighted, rows: Tensor, first: int, keys: Tensor, x: Tensor) -> Tensor:
    """The rows that the keys pick, weighted by `x`. The first has the key `first`."""
    with numbered(layer, keys, first, rows.shape[0]):
        picked = F.embedding(keys.long() - first, rows)
    return (picked * x.unsqueeze(-1)).sum(-2) + layer.bias  # type: ignore[no-any-return]


@builds("SparseLinear")
class SparseLinear(Weighted):
    def forward(self, input: Any) -> Tensor:
        if isinstance(input, (list, tuple)):
            return torch.stack([self.forward(sample) for sample in input])
        return _sparse_product(self, self.weight.t(), 1, input[..., 0], input[..., 1])


@builds("IndexLinear")
class IndexLinear(Weighted):
    def read(self, saved: Source) -> None:
        if saved.optional("normalize"):
            raise ValueError("`normalize` is not supported")
        super().read(saved)
        self.first_key = -saved.integer("offset")

    def forward(self, input: list[Any]) -> Tensor:
        keys, values, *lengths = entries(self, input)
        if lengths:
            keys, values = (each.split(lengths[0].long().tolist()) for each in (keys, values))
        if isinstance(keys, Tensor):
            return _sparse_product(self, self.weight, self.first_key, keys, values)
        return torch.stack([self.forward(list(pair)) for pair in zip(keys, values, strict=True)])
