"""Layers that reshape, select from, reduce or cast one tensor."""

from __future__ import annotations

import math
from typing import Any

from pyth.torch7._saved_layer import Source, as_sizes

from .base import F, Layer, Tensor, at_least_1d, builds, entries, nn, numbered, shifted, torch

builds("Identity Contiguous PrintSize")(lambda saved: nn.Identity())


def copied(x: Tensor) -> Tensor:
    return x.clone(memory_format=torch.contiguous_format)


class View(Layer):
    def read(self, saved: Source) -> None:
        self.size, self.sample_dims = saved.sizes("size"), saved.optional("numInputDims")

    def forward(self, input: Tensor) -> Tensor:
        leading = 0 if self.sample_dims is None else max(input.dim() - self.sample_dims, 0)
        if -1 in self.size:
            batch = math.prod(input.shape[:leading])
        else:
            batch = input.numel() // max(math.prod(self.size), 1)
        return input.reshape((batch, *self.size) if leading or batch > 1 else self.size)


class UnflattenTime(nn.Module):
    def forward(self, input: Tensor, batch_and_time: tuple[int, ...]) -> Tensor:
        return input.reshape(*batch_and_time, -1)


@builds("View")
def view(saved: Source) -> nn.Module:
    merges = saved.conversion.structure.time_views.get(id(saved.record))
    if merges is None:
        return View(saved)
    return nn.Flatten(0, 1) if merges else UnflattenTime()


@builds("Reshape")
class Reshape(Layer):
    def read(self, saved: Source) -> None:
        self.size = saved.sizes("size")
        self.batch_mode = saved.flag("batchMode") if "batchMode" in saved else None

    def forward(self, input: Tensor) -> Tensor:
        is_batch = self.batch_mode
        if is_batch is None:
            is_batch = input.numel() != math.prod(self.size) or input.shape[0] == 1
        return input.reshape((input.shape[0], *self.size) if is_batch else self.size)


@builds("Collapse")
class Collapse(Layer):
    def read(self, saved: Source) -> None:
        self.sample_dims = saved.integer("nInputDim")

    def forward(self, input: Tensor) -> Tensor:
        return input.flatten(int(input.dim() > self.sample_dims))


@builds("Squeeze")
class Squeeze(Layer):
    def read(self, saved: Source) -> None:
        self.dim = saved.position("dim") if saved.flag("dim") else None
        self.sample_dims = saved.optional("numInputDims")

    def forward(self, input: Tensor) -> Tensor:
        if self.dim is not None:
            return at_least_1d(input.squeeze(shifted(self.dim, input, self.sample_dims)))
        result = at_least_1d(input.squeeze())
        is_batch_of_one = shifted(0, input, self.sample_dims) and input.shape[0] == 1
        return result.unsqueeze(0) if is_batch_of_one else result


@builds("Unsqueeze")
class Unsqueeze(Layer):
    def read(self, saved: Source) -> None:
        self.dim, self.sample_dims = saved.position("pos"), saved.optional("numInputDims")

    def forward(self, input: Tensor) -> Tensor:
        return input.unsqueeze(self.dim + input.dim() - (self.sample_dims or input.dim()))


@builds("Transpose")
class Transpose(Layer):
    def read(self, saved: Source) -> None:
        pairs = saved.fields.get("permutations") or []
        if not isinstance(pairs, list):
            raise ValueError(f"its `permutations` must be a list, got {pairs!r:.80}")
        sizes = [as_sizes(pair, "permutations") for pair in pairs]
        self.swaps = tuple((first - 1, second - 1) for first, second in sizes)
        self.sample_dims = saved.optional("numInputDims")

    def forward(self, input: Tensor) -> Tensor:
        leading = input.dim() - (self.sample_dims or input.dim())
        for first, second in self.swaps:
            input = input.transpose(first + leading, second + leading)
        return copied(input)


@builds("Select")
class Select(Layer):
    def read(self, saved: Source) -> None:
        self.dim, self.index = saved.position("dimension"), saved.position("index")

    def forward(self, input: Tensor) -> Tensor:
        return copied(at_least_1d(input.select(self.dim, self.index)))


@builds("Narrow")
class Narrow(Layer):
    def read(self, saved: Source) -> None:
        self.dim, self.start = saved.position("dimension"), saved.integer("index") - 1
        self.length = saved.integer("length")

    def forward(self, input: Tensor) -> Tensor:
        size, start, length = input.shape[self.dim], self.start, self.length
        if length < 0:
            length += size - start + 1
        if start < 0:
            start, length = 0, size - length
        return copied(input.narrow(self.dim, start, length))


@builds("Replicate")
class Replicate(Layer):
    def read(self, saved: Source) -> None:
        self.copies, self.dim = saved.integer("nfeatures"), saved.position("dim")
        self.sample_dims = saved.optional("ndim")

    def forward(self, input: Tensor) -> Tensor:
        dim = shifted(self.dim, input, self.sample_dims)
        sizes = [-1] * (input.dim() + 1)
        sizes[dim] = self.copies
        return copied(input.unsqueeze(dim).expand(sizes))


@builds("Padding")
class Padding(Layer):
    def read(self, saved: Source) -> None:
        self.dim, self.sample_dims = saved.position("dim"), saved.optional("nInputDim")
        self.pad, self.offset = saved.integer("pad"), saved.position("index")
        self.value = saved.number("value")

    def forward(self, input: Tensor) -> Tensor:
        dim, shape = shifted(self.dim, input, self.sample_dims), list(input.shape)
        size, shape[dim] = shape[dim], abs(self.pad)
        cut = self.offset if self.pad < 0 else size - self.offset
        before, after = input.narrow(dim, 0, cut), input.narrow(dim, cut, size - cut)
        parts = before, input.new_full(shape, self.value), after
        return torch.cat([part for part in parts if part.shape[dim]], dim)


@builds("SeqReverseSequence")
class Reverse(Layer):
    def read(self, saved: Source) -> None:
        self.dim = saved.position("dim")

    def forward(self, input: Tensor) -> Tensor:
        return input.flip(self.dim)


class Reduction(Layer):
    def read(self, saved: Source) -> None:
        self.dim, self.sample_dims = saved.position("dimension"), saved.optional("nInputDims")
        self.keepdim = not saved.flag("squeeze")

    def along(self, x: Tensor, dim: int) -> Any:
        raise NotImplementedError

    def forward(self, input: Tensor) -> Tensor:
        return at_least_1d(self.along(input, shifted(self.dim, input, self.sample_dims)))


class Sum(Reduction):
    def along(self, x: Tensor, dim: int) -> Any:
        return x.sum(dim, keepdim=self.keepdim)


class Mean(Reduction):
    def along(self, x: Tensor, dim: int) -> Any:
        return x.mean(dim, keepdim=self.keepdim)


builds("Sum Mean")(lambda saved: Mean(saved) if saved.flag("sizeAverage") else Sum(saved))


@builds("Max")
class Max(Reduction):
    def along(self, x: Tensor, dim: int) -> Any:
        return x.max(dim)[0]


@builds("Min")
class Min(Reduction):
    def along(self, x: Tensor, dim: int) -> Any:
        return x.min(dim)[0]


@builds("ArgMax")
class ArgMax(Reduction):
    def read(self, saved: Source) -> None:
        self.dim, self.sample_dims = saved.position("dim"), saved.optional("nInputDim")
        self.as_long = saved.flag("asLong")

    def along(self, x: Tensor, dim: int) -> Any:
        return (x.argmax(dim) + 1).to(torch.int64 if self.as_long else x.dtype)


@builds("Index")
class Index(Layer):
    def read(self, saved: Source) -> None:
        self.dim = saved.position("dimension")

    def forward(self, input: list[Tensor]) -> Tensor:
        x, indices = entries(self, input, 2)
        with numbered(self, indices, 1, x.shape[self.dim]):
            return torch.index_select(x, self.dim, indices.long() - 1)


@builds("MaskedSelect")
class MaskedSelect(Layer):
    def forward(self, input: list[Tensor]) -> Tensor:
        x, mask = entries(self, input, 2)
        return torch.masked_select(x, mask.reshape(x.shape) != 0)


@builds("Constant")
class Constant(Layer):
    value: Tensor

    def read(self, saved: Source) -> None:
        saved.register(self, "value")
        self.sample_dims = saved.optional("nInputDim")

    def forward(self, input: Any) -> Tensor:
        is_batch = self.sample_dims is not None and input.dim() > self.sample_dims
        batch = input.shape[:1] if is_batch else ()
        return copied(self.value.expand(*batch, *self.value.shape))


class Typed(Layer):
    """Its result has the dtype of its empty `output`."""

    output: Tensor

    def read(self, saved: Source) -> None:
        self.register_buffer("output", saved.empty_output(), persistent=False)


@builds("Copy")
class Copy(Typed):
    def forward(self, input: Tensor) -> Tensor:
        return input.to(self.output.dtype, copy=True)


@builds("OneHot .OneHot")
class OneHot(Typed):
    def read(self, saved: Source) -> None:
        super().read(saved)
        self.num_classes = saved.integer("outputSize")

    def forward(self, input: Tensor) -> Tensor:
        with numbered(self, input, 1, self.num_classes):
            return F.one_hot(input.long() - 1, self.num_classes).to(self.output.dtype)


@builds("Convert")
class Convert(Typed):
    """Its layouts have a letter for each dimension: "b" for the batch, and "f" for features."""

    def read(self, saved: Source) -> None:
        super().read(saved)
        self.source, self.target = saved.required("inputShape"), saved.required("outputShape")
        layouts = f"{self.source!r:.40} to {self.target!r:.40}"
        if not all(isinstance(each, str) and "b" in each for each in (self.source, self.target)):
            raise ValueError(f"cannot convert {layouts}")
        if self.target not in ("bf", "b") and sorted(self.source) != sorted(self.target):
            raise ValueError(f"cannot convert {layouts}")

    def forward(self, input: Tensor) -> Tensor:
        x, batch = input.to(self.output.dtype), self.source.index("b")
        if self.source == self.target:
            return x
        if is_sample := x.dim() < len(self.source):
            x = x.unsqueeze(batch)
        if self.target in ("bf", "b"):
            x = x.transpose(0, batch).reshape(x.shape[batch], *[-1] * (self.target == "bf"))
        else:
            x = copied(x.permute([self.source.index(axis) for axis in self.target]))
        return at_least_1d(x.squeeze(self.target.index("b"))) if is_sample else x
