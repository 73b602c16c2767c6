"""Layers that run other layers."""

from __future__ import annotations

from functools import reduce
from typing import Any

from pyth.torch7._dtypes import named_dtype
from pyth.torch7._nested import first_tensor, mapped
from pyth.torch7._saved_layer import Source
from pyth.torch7._state import Stateful

from .base import Container, F, Layer, Tensor, batched, builds, entries, joined, nn, slices, torch
from .recurrent import Sequencer
from .shape import UnflattenTime


class TimeSequential(nn.Sequential):
    """Some of its layers see each step of each sequence as one sample."""

    def forward(self, input: Tensor) -> Tensor:
        sizes = input.shape[:2]
        for layer in self:
            input = layer(input, sizes) if isinstance(layer, UnflattenTime) else layer(input)
        return input


@builds(
    "Sequential Decorator Serial NaN GPU DataParallelTable Maxout LayerNormalization "
    "SpatialLPPooling FireModule Recursor BiSequencer SeqBRNN"
)
def sequential(saved: Source) -> nn.Module:
    parts = saved.parts()
    if not parts and (saved.name != "nn.Sequential" or "modules" not in saved):
        raise ValueError("it holds no layers")
    is_temporal = any(isinstance(part, UnflattenTime) for part in parts.values())
    return (TimeSequential if is_temporal else nn.Sequential)(*parts.values())


class Inception(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        return batched(super().forward, input, 3)


builds("Inception")(lambda saved: Inception(*saved.parts().values()))


@builds("ConcatTable")
class ConcatTable(Container):
    def read(self, saved: Source) -> None:
        self._copies_input = saved.conversion.in_place.needs_copy(saved.record)

    def forward(self, input: Any) -> Any:
        given = mapped(torch.clone, input) if self._copies_input else input
        return [layer(given) for layer in self._modules.values()]


@builds("ParallelTable")
class ParallelTable(Container):
    def forward(self, input: Any) -> list[Any]:
        # Torch7 indexed a tensor as it did a table, and ignored any entries left over.
        given = slices(input, 0, True) if isinstance(input, Tensor) else entries(self, input)
        given = entries(self, given[: len(self)], len(self))
        return [layer(entry) for layer, entry in zip(self, given, strict=True)]


def _keeps_state(layer: nn.Module) -> bool:
    if isinstance(layer, Stateful) and layer.carries:
        return True
    return not isinstance(layer, Sequencer) and any(map(_keeps_state, layer.children()))


@builds("MapTable")
class MapTable(Container):
    def forward(self, input: list[Any]) -> list[Any]:
        if _keeps_state(self[0]):  # Torch7 had a clone, with its own state, for each entry
            raise NotImplementedError("MapTable: its layer cannot carry recurrent state")
        return [self[0](entry) for entry in entries(self, input)]


@builds("Concat")
class Concat(ConcatTable):
    def read(self, saved: Source) -> None:
        super().read(saved)
        self.dim = saved.position("dimension")

    def forward(self, input: Any) -> Tensor:
        return joined(super().forward(input), self.dim)


def _larger(a: int, b: int) -> int:
    """With no comparison, whose outcome an exporter would fix for sizes that vary."""
    return (a + b + abs(a - b)) // 2


@builds("DepthConcat")
class DepthConcat(Concat):
    def forward(self, input: Any) -> Tensor:
        results = ConcatTable.forward(self, input)
        largest = [
            reduce(_larger, sizes) for sizes in zip(*(x.shape for x in results), strict=True)
        ]
        return torch.cat([self.centred(x, largest) for x in results], self.dim)

    def centred(self, x: Tensor, shape: list[int]) -> Tensor:
        gaps = [size - own for size, own in zip(shape, x.shape, strict=True)]
        gaps[self.dim] = 0
        padding = [side for gap in reversed(gaps) for side in (gap // 2, gap - gap // 2)]
        return x if all(type(gap) is int and gap == 0 for gap in gaps) else F.pad(x, padding)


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
        return joined(results, self.output_dim)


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
        ((_, part),) = saved.conversion.structure.parts[id(saved.record)]
        inner = saved.empty(part, named_dtype(saved.fields.get("moduleType")))
        self.register_buffer("inner", inner, persistent=False)
        self.register_buffer("output", saved.empty_output(), persistent=False)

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
        # Each step has a node, the values that it is the last to read, and whether to copy its own.
        self.steps: list[tuple[Any, ...]] = []
        for number, node in enumerate(nodes):
            spent = tuple(at for at in node.arguments if last_reads[at] == number)
            copies = saved.conversion.in_place.needs_copy(saved.record, number + 1)
            self.steps.append((*node, spent, copies))
        for name, part in saved.parts().items():
            self.add_module(name, part)
        self.input_count = saved.optional("nInputs") or 1

    def forward(self, input: Any) -> Any:
        values = [entries(self, input, self.input_count) if self.input_count > 1 else input]
        for arguments, name, selected, outputs, spent, copies in self.steps:
            value = values[arguments[0]] if len(arguments) == 1 else [values[i] for i in arguments]
            for at in spent:
                values[at] = None
            if selected is not None:
                value = value[selected]
            elif name is not None:
                value = getattr(self, name)(value)
            if outputs is not None and not isinstance(value, Tensor):
                value = entries(self, value, outputs)
            values.append(mapped(torch.clone, value) if copies else value)
        return values[-1]
