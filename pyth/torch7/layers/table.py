"""Layers without weights that take or return Lua tables, which are lists here."""

from __future__ import annotations

from typing import Any

from pyth.torch7._nested import flattened
from pyth.torch7._saved_layer import Source

from .base import (
    Layer,
    Tensor,
    at_least_1d,
    builds,
    entries,
    joined,
    shaped_like,
    shifted,
    slices,
    torch,
)

_EPSILON = 1e-12


class Pointwise(Layer):
    inplace = False

    def combine(self, x: Tensor, y: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, input: list[Tensor]) -> Tensor:
        result, *others = entries(self, input)
        for other in others:
            result = self.combine(result, shaped_like(self, other, result))
        return result if others or self.inplace else result.clone()  # type: ignore[no-any-return]


@builds("CAddTable")
class CAddTable(Pointwise):
    def read(self, saved: Source) -> None:
        self.inplace = saved.is_in_place

    def combine(self, x: Tensor, y: Tensor) -> Tensor:
        return x.add_(y) if self.inplace else x + y

    def forward(self, input: list[Tensor]) -> Tensor:
        # The fast path of a residual block.
        if type(input) is list and len(input) == 2:
            x, y = input
            if x.shape == y.shape:
                return self.combine(x, y)
        return super().forward(input)


@builds("CMulTable")
class CMulTable(Pointwise):
    def combine(self, x: Tensor, y: Tensor) -> Tensor:
        return x * y


@builds("CMaxTable")
class CMaxTable(Pointwise):
    def combine(self, x: Tensor, y: Tensor) -> Tensor:
        return torch.maximum(x, y)


@builds("CMinTable")
class CMinTable(Pointwise):
    def combine(self, x: Tensor, y: Tensor) -> Tensor:
        return torch.minimum(x, y)


class Binary(Layer):
    def combine(self, x: Tensor, y: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, input: list[Tensor]) -> Tensor:
        x, y = entries(self, entries(self, input)[:2], 2)  # Torch7 ignored any more
        return at_least_1d(self.combine(x, shaped_like(self, y, x)))


@builds("CSubTable")
class CSubTable(Binary):
    def combine(self, x: Tensor, y: Tensor) -> Tensor:
        return x - y


@builds("CDivTable")
class CDivTable(Binary):
    def combine(self, x: Tensor, y: Tensor) -> Tensor:
        return x / y


@builds("DotProduct")
class DotProduct(Binary):
    def combine(self, x: Tensor, y: Tensor) -> Tensor:
        return (x * y).sum(-1)


@builds("CosineDistance")
class CosineDistance(Binary):
    def combine(self, x: Tensor, y: Tensor) -> Tensor:
        first, second = (((each * each).sum(-1) + _EPSILON).sqrt() for each in (x, y))
        return (x * y).sum(-1) / (first * second)


@builds("PairwiseDistance")
class PairwiseDistance(Binary):
    def read(self, saved: Source) -> None:
        self.p = saved.number("norm")

    def combine(self, x: Tensor, y: Tensor) -> Tensor:
        return torch.linalg.vector_norm(x - y, self.p, dim=-1)


@builds("CAddTensorTable")
class CAddTensorTable(Layer):
    def forward(self, input: list[Any]) -> list[Tensor]:
        x, others = entries(self, input, 2)
        return [x + shaped_like(self, other, x) for other in entries(self, others)]


@builds("MM")
class MM(Layer):
    def read(self, saved: Source) -> None:
        self.transpose_a, self.transpose_b = saved.flag("transA"), saved.flag("transB")

    def forward(self, input: list[Tensor]) -> Tensor:
        a, b = entries(self, input, 2)
        a, b = a.mT if self.transpose_a else a, b.mT if self.transpose_b else b
        return torch.mm(a, b) if a.dim() == 2 else torch.bmm(a, b)


@builds("MV")
class MV(Layer):
    def read(self, saved: Source) -> None:
        self.transpose = saved.flag("trans")

    def forward(self, input: list[Tensor]) -> Tensor:
        matrix, vector = entries(self, input, 2)
        product = torch.mm if matrix.dim() == 2 else torch.bmm
        return product(matrix.mT if self.transpose else matrix, vector.unsqueeze(-1)).squeeze(-1)


@builds("MixtureTable")
class MixtureTable(Layer):
    def read(self, saved: Source) -> None:
        self.dim = saved.position("dim") if saved.flag("dim") else None

    def forward(self, input: list[Any]) -> Tensor:
        gates, experts = entries(self, input, 2)
        dim = gates.dim() - 1
        if isinstance(experts, (list, tuple)):
            experts = torch.stack(experts, dim)
        elif self.dim is not None:
            dim = self.dim
        shape = [1] * experts.dim()
        shape[0], shape[dim] = experts.shape[0] if gates.dim() > 1 else 1, experts.shape[dim]
        return at_least_1d((experts * gates.reshape(shape)).sum(dim))


@builds("JoinTable")
class JoinTable(Layer):
    def read(self, saved: Source) -> None:
        self.dim, self.sample_dims = saved.position("dimension"), saved.optional("nInputDims")

    def forward(self, input: list[Tensor]) -> Tensor:
        parts = entries(self, input)
        return joined(parts, shifted(self.dim, parts[0], self.sample_dims))


@builds("SplitTable")
class SplitTable(Layer):
    def read(self, saved: Source) -> None:
        self.dim, self.sample_dims = saved.position("dimension"), saved.optional("nInputDims")
        self._writable = saved.needs_exact_aliasing

    def forward(self, input: Any) -> Any:
        return slices(input, shifted(self.dim, input, self.sample_dims), self._writable)


@builds("SelectTable")
class SelectTable(Layer):
    def read(self, saved: Source) -> None:
        key = saved.required("index")
        self.index = key if isinstance(key, str) else saved.position("index")

    def forward(self, input: Any) -> Any:
        return input[self.index]


@builds("NarrowTable")
class NarrowTable(Layer):
    def read(self, saved: Source) -> None:
        self.start, self.length = saved.position("offset"), saved.integer("length")

    def forward(self, input: list[Any]) -> list[Any]:
        stop = self.start + self.length if self.length >= 0 else len(input) + self.length + 1
        return entries(self, input)[self.start : stop]


@builds("FlattenTable")
class FlattenTable(Layer):
    def forward(self, input: Any) -> list[Tensor]:
        return flattened(input)


@builds("ReverseTable")
class ReverseTable(Layer):
    def forward(self, input: list[Any]) -> list[Any]:
        return entries(self, input)[::-1]


@builds("ZipTable")
class ZipTable(Layer):
    def forward(self, input: list[Any]) -> list[Any]:
        rows = [entries(self, row, len(input[0])) for row in entries(self, input)]
        return [list(column) for column in zip(*rows, strict=True)]


@builds("ZipTableOneToMany")
class ZipTableOneToMany(Layer):
    def forward(self, input: list[Any]) -> list[Any]:
        one, many = entries(self, input, 2)
        return [[one, entry] for entry in entries(self, many)]
