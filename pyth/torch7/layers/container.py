"""Layers that run other layers."""

from __future__ import annotations

import keyword
from typing import Any

from pyth.torch7._saved_layer import Source

from .base import (
    Container,
    F,
    Layer,
    Tensor,
    batched,
    builds,
    entries,
    first_tensor,
    mapped,
    nn,
    slices,
    torch,
)


@builds(
    "Sequential Decorator Serial NaN GPU DataParallelTable Maxout LayerNormalization "
    "SpatialLPPooling FireModule Recursor BiSequencer SeqBRNN"
)
def sequential(saved: Source) -> nn.Module:
    parts = saved.parts()
    if not parts and (saved.name != "nn.Sequential" or "modules" not in saved):
        raise ValueError("it holds no layers")
    return nn.Sequential(*parts.values())


class Inception(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        return batched(super().forward, input, 3)


builds("Inception")(lambda saved: Inception(*saved.parts().values()))


@builds("ConcatTable")
class ConcatTable(Container):
    def forward(self, input: Any) -> list[Any]:
        return [layer(input) for layer in self]


@builds("ParallelTable")
class ParallelTable(Container):
    def forward(self, input: Any) -> list[Any]:
        # Torch7 indexed a tensor as it did a table, and ignored any entries left over.
        given = slices(input, 0, True) if isinstance(input, Tensor) else entries(self, input)
        given = entries(self, given[: len(self)], len(self))
        return [layer(entry) for layer, entry in zip(self, given, strict=True)]


@builds("MapTable")
class MapTable(Container):
    def forward(self, input: list[Any]) -> list[Any]:
        return [self[0](entry) for entry in entries(self, input)]


@builds("Concat")
class Concat(Container):
    def read(self, saved: Source) -> None:
        self.dim = saved.position("dimension")

    def forward(self, input: Any) -> Tensor:
        return torch.cat([layer(input) for layer in self], self.dim)


@builds("DepthConcat")
class DepthConcat(Concat):
    def forward(self, input: Any) -> Tensor:
        results = [layer(input) for layer in self]
        largest = [max(sizes) for sizes in zip(*(x.shape for x in results), strict=True)]
        return torch.cat([self.centred(x, largest) for x in results], self.dim)

    def centred(self, x: Tensor, shape: list[int]) -> Tensor:
        gaps = [size - own for size, own in zip(shape, x.shape, strict=True)]
        gaps[self.dim] = 0
        padding = [side for gap in reversed(gaps) for side in (gap // 2, gap - gap // 2)]
        return F.pad(x, padding) if any(gaps) else x


@builds("Parallel")
class Parallel(Container):
    def read(self, saved: Source) -> None:
        self.input_dim = saved.position("inputDimension")
        self.output_dim = saved.position("outputDimension")

    def forward(self, input: Tensor) -> Tensor:
        parts = slices(input, self.input_dim, True)
        if len(parts) > len(self):
            raise ValueError(f"Parallel: has {len(self)} layers, but got {len(parts)} slices")
        results = [layer(part) for layer, part in zip(self, parts, strict=False)]
        return torch.cat(results, self.output_dim)


@builds("Bottle")
class Bottle(Container):
    def read(self, saved: Source) -> None:
        self.input_dims = saved.integer("nInputDim")

    def forward(self, input: Tensor) -> Any:
        last = input.dim() - self.input_dims
        if last <= 0:
            return self[0](input)
        return self[0](input.flatten(0, last)).unflatten(0, input.shape[: last + 1])


@builds("DontCast")
class DontCast(Container):
    inner: Tensor
    output: Tensor

    def read(self, saved: Source) -> None:
        self.cast_input, self.cast_output = saved.flag("castin"), saved.flag("castout")
        self.register_buffer("inner", saved.empty(saved.tensor_type("moduleType")), False)
        self.register_buffer("output", saved.empty_like("output"), False)

    def forward(self, input: Any) -> Any:
        result = self[0](_cast(input, self.inner) if self.cast_input else input)
        if not self.cast_output:
            return result
        first = first_tensor(input)
        return _cast(result, first if first.is_floating_point() else self.output)


def _cast(value: Any, like: Tensor) -> Any:
    return mapped(lambda x: x.to(like.dtype), value)


@builds("SpatialClassifier")
class SpatialClassifier(Container):
    def read(self, saved: Source) -> None:
        self.spatial_output = saved.fields.get("spatialOutput") is not False

    def forward(self, input: Tensor) -> Any:
        if input.dim() != 3:
            raise ValueError(f"SpatialClassifier: expected (C, H, W), got {tuple(input.shape)}")
        scores = self[0](input.flatten(1).t().contiguous())
        return scores.t().reshape(-1, *input.shape[1:]) if self.spatial_output else scores


@builds("gModule")
class Graph(Layer):
    """Its children have the names of their nodes, or else numbers."""

    def read(self, saved: Source) -> None:
        nodes = saved.conversion.structure.graphs[id(saved.record)]
        last_reads = {at: number for number, node in enumerate(nodes) for at in node.arguments}
        # A list, since `repr` shows tuples. Each step ends with the values that it reads last.
        self.steps: list[tuple[Any, ...]] = []
        parts = saved.parts()
        for number, (arguments, name, selected, outputs) in enumerate(nodes):
            if name is not None:
                part = parts[name]
                while name in ("steps", *self._modules) or _is_reserved(self, name):
                    name += "_"
                self.add_module(name, part)
            spent = tuple(at for at in arguments if last_reads[at] == number)
            self.steps.append((arguments, name, selected, outputs, spent))

    def forward(self, input: Any) -> Any:
        values = [input]
        for arguments, name, selected, outputs, spent in self.steps:
            value = values[arguments[0]] if len(arguments) == 1 else [values[i] for i in arguments]
            for at in spent:
                values[at] = None
            if selected is not None:
                value = value[selected]
            elif name is not None:
                value = getattr(self, name)(value)
            if outputs is not None and not isinstance(value, Tensor):
                value = entries(self, value, outputs)
            elif outputs is not None and arguments in ((0,), (1,)):
                entries(self, value, outputs)  # a tensor cannot stand for several inputs
            values.append(value)
        return values[-1]


def _is_reserved(module: nn.Module, name: str) -> bool:
    return hasattr(module, name) or keyword.iskeyword(name)
