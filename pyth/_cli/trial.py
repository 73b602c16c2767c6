"""Runs a Torch7 network on made-up input, of which the user gives only the shapes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import pyth
from pyth import Tensor
from pyth._serialization.objects import Record
from pyth.torch7 import carry_state
from pyth.torch7._conversion import LAYER_ERRORS, Conversion
from pyth.torch7._nested import flattened, mapped

Shape = tuple[int | None, ...]
Shapes = list[tuple[int, ...]]
Outputs = dict[int, list[Any]]  # by the id of a record, the shapes of its result in each call
Choice = TypeVar("Choice")

# What is tried for `?`: the first dimension, and others in turn. The first choice is large, since
# exporters fix a size that shrinks to 1. The next are far off, to differ even after pooling.
_IMAGE_SIZES = (2, 224, 224), (3, 333, 411), (2, 160, 96), (3, 256, 256), (2, 512, 768), (3, 32, 32)
_LENGTHS = (2, 12, 12), (3, 45, 45), (5, 26, 26), (2, 256, 256), (3, 1024, 1024)
_NO_BATCH = (12, 12, 12), (45, 45, 45), (256, 256, 256)


def as_input(tensors: list[Any]) -> Any:
    """Copies, since a network may write to its input."""
    copies = [tensor.clone() for tensor in tensors]
    return copies if len(copies) > 1 else copies[0]


def spelled(shapes: Iterable[Sequence[int | None]]) -> str:
    return " and ".join(",".join("?" if n is None else str(n) for n in shape) for shape in shapes)


class Example(NamedTuple):
    inputs: list[Tensor]
    results: list[Tensor]
    outputs: Outputs


class Failure(ValueError):
    """With the shapes up to the layer that failed."""

    def __init__(self, message: str, outputs: Outputs) -> None:
        super().__init__(message)
        self.outputs = outputs


def _successes(
    attempt: Callable[[Choice], Example], choices: Iterable[Choice]
) -> Iterator[Example]:
    """Raises the first failure, for a caller that wants more than there are."""
    failures = []
    for choice in choices:
        try:
            yield attempt(choice)
        except Failure as failure:
            failures.append(failure.with_traceback(None))
    if failures:
        raise failures[0]


class Trial:
    def __init__(self, network: Record, shapes: list[Shape]) -> None:
        self.conversion, self.shapes = Conversion(network), shapes
        self.module = self.conversion.module.requires_grad_(False)
        carry_state(self.module, False)
        self.generator = pyth.Generator().manual_seed(0)

    def _run(self, inputs: list[Tensor]) -> Example:
        outputs: Outputs = {}
        running: list[Record] = []

        def enter(record: Record, layer: Any, args: Any) -> None:
            running.append(record)

        def leave(layer: Any, args: Any, result: Any) -> None:
            shapes = mapped(lambda x: tuple(x.shape), result)
            outputs.setdefault(id(running.pop()), []).append(shapes)

        with ExitStack() as hooks:
            for record in self.conversion.structure.layers:
                layer = self.conversion.modules[id(record)]
                hooks.callback(layer.register_forward_pre_hook(partial(enter, record)).remove)
                hooks.callback(layer.register_forward_hook(leave).remove)
            try:
                return Example(inputs, flattened(self.module(as_input(inputs))), outputs)
            except (*LAYER_ERRORS, MemoryError) as error:
                given = f"with input of shape {spelled(x.shape for x in inputs)}"
                place = self.conversion.structure.locate(running[-1])
                raise Failure(f"{given}, {place} fails: {error}", outputs) from error

    def _vocabularies(self, shapes: Shapes, dtype: pyth.dtype) -> list[int]:
        """For each input, how many tokens it can hold, or 0. Gradients show where it goes."""
        sizes = [0] * len(shapes)
        ones = [pyth.ones(shape, dtype=dtype, requires_grad=True) for shape in shapes]

        def trace(count: int, layer: Any, args: Any) -> None:
            if isinstance(x := args[0], Tensor) and x.requires_grad:
                grads = pyth.autograd.grad(x.sum(), ones, retain_graph=True, allow_unused=True)
                for at in [at for at, grad in enumerate(grads) if grad is not None]:
                    sizes[at] = min(sizes[at] or count, count)

        counts = {
            layer: count
            for layer in self.module.modules()
            if (count := getattr(layer, "num_embeddings", getattr(layer, "num_classes", 0)))
        }
        with ExitStack() as hooks:
            for layer, count in counts.items():
                hooks.callback(layer.register_forward_pre_hook(partial(trace, count)).remove)
            if counts:
                self._run(ones)
        return sizes

    def _with_dtype(self, shapes: Shapes, dtype: pyth.dtype) -> Example:
        """Values of both signs if the results are then finite, and tokens as integers if it can."""
        sizes = self._vocabularies(shapes, dtype)

        def attempt(random: Any, token_dtype: pyth.dtype) -> Example:
            tokens = partial(pyth.randint, 1, dtype=token_dtype, generator=self.generator)
            values = partial(random, dtype=dtype, generator=self.generator)
            pairs = zip(shapes, sizes, strict=True)
            return self._run(
                [tokens(max(n, 2), shape) if n else values(shape) for shape, n in pairs]
            )

        def with_values(random: Any) -> Example:
            return next(_successes(partial(attempt, random), [pyth.int64] * any(sizes) + [dtype]))

        try:
            example = with_values(pyth.randn)
        except Failure as failure:
            if not isinstance(failure.__cause__, IndexError):
                raise
            return with_values(partial(pyth.randint, 1, 3))  # such as a sparse layer's columns
        return (
            example if all(x.isfinite().all() for x in example.results) else with_values(pyth.rand)
        )

    def _with_shapes(self, shapes: Shapes) -> Example:
        tensors = [*self.module.parameters(), *self.module.buffers()]
        dtypes = [x.dtype for x in tensors if x.is_floating_point()] or [pyth.float32]
        return next(_successes(partial(self._with_dtype, shapes), dict.fromkeys(dtypes)))

    def _choices(self) -> Iterator[Shapes]:
        is_image = any(shape[1:].count(None) > 1 for shape in self.shapes)
        choices = _IMAGE_SIZES if is_image else _LENGTHS + _NO_BATCH
        filled = (
            tuple(
                tuple(size or (others[dim % 2] if dim else first) for dim, size in enumerate(shape))
                for shape in self.shapes
            )
            for first, *others in choices
        )
        return map(list, dict.fromkeys(filled))

    def examples(self, count: int) -> list[Example]:
        """Up to `count`, with other sizes for `?` in each."""
        found: list[Example] = []
        try:
            for example in islice(_successes(self._with_shapes, self._choices()), count):
                found.append(example)
        except Failure as failure:
            if not found:
                raise
            if len(found) == 1:
                raise ValueError(f"a size marked ? cannot vary: {failure}") from None
        return found
