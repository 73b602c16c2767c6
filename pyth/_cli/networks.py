"""The options that pick a network from a file, and trial runs of it on made-up input."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial
from itertools import islice
from typing import Any

import pyth
from pyth import Tensor
from pyth._serialization.objects import FormatError, Record
from pyth._serialization.t7.layers import is_module
from pyth._serialization.traversal import children, is_container
from pyth.torch7._conversion import Conversion, builders_for
from pyth.torch7._structure import Structure, listed

Shape = tuple[int | None, ...]
RUN_ERRORS = ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError

# What is tried for a `?`. A size that shrinks to 1 inside the network would be fixed by exporters.
_IMAGE_SIZES = 224, 237, 256, 512, 64, 32
_LENGTHS = 12, 17, 64, 256, 1024


def _shape(text: str) -> Shape:
    sizes = re.split(r"\s*[,x]\s*", text.strip("[]() "))
    if not all(re.fullmatch(r"\?|[1-9][0-9]{0,9}", size) for size in sizes):
        raise argparse.ArgumentTypeError(f"expected sizes such as 1,3,224,224 or ?,10, got {text!r}")
    return tuple(None if size == "?" else int(size) for size in sizes)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--key", help="use only this part of the file, such as protos.rnn")
    parser.add_argument(
        "--input-shape",
        action="append",
        type=_shape,
        metavar="SIZES",
        help="of a Torch7 network, such as 1,3,224,224, where ? may vary; once for each input",
    )


def structure_of(network: Record) -> Structure:
    return Structure(network, builders_for(pyth)[1])


def _members(value: Any) -> dict[str, Any]:
    """A network's layers go by the names that its table shows, beside its fields."""
    members = dict(children(value)) if is_container(value) else {}
    if is_module(value):
        with suppress(FormatError):
            return members | dict(structure_of(value).parts[id(value)])
    return members


def select(root: Any, key: str | None) -> Any:
    value, rest = root, key
    while rest:
        members = _members(value)
        matches = [name for name in members if f"{rest}.".startswith(f"{name}.")]
        if not matches:
            place = (key or "")[: -len(rest) - 1] if rest != key else "the file"
            has = f"it has {listed([name[:80] for name in members])}" if members else "it has none"
            raise ValueError(f"{place} has no key {rest.partition('.')[0]!r}; {has}")
        name = max(matches, key=len)
        value, rest = members[name], rest[len(name) + 1 :]
    return value


def flattened(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in flattened(item)]
    return [value]


def as_input(tensors: list[Any]) -> Any:
    """Copies, since a network may write to its input."""
    copies = [tensor.clone() for tensor in tensors]
    return copies if len(copies) > 1 else copies[0]


def spelled(shapes: Any) -> str:
    return " and ".join(",".join(str(size or "?") for size in shape) for shape in shapes)


class Trial:
    """A network on pyth, which finds inputs that it accepts."""

    def __init__(self, network: Record, shapes: list[Shape]) -> None:
        self.conversion, self.shapes = Conversion(network), shapes
        self.module = self.conversion.module.requires_grad_(False)
        pyth.torch7.carry_state(self.module, False)
        self.generator = pyth.Generator().manual_seed(0)
        self.outputs: dict[int, list[Any]] = {}  # the shapes of each layer's results, by record
        self._running: list[Record] = []
        for record in self.conversion.structure.layers:
            if (layer := self.conversion.modules.get(id(record))) is not None:
                layer.register_forward_pre_hook(partial(self._enter, record))
                layer.register_forward_hook(self._leave)

    def _enter(self, record: Record, *_: Any) -> None:
        self._running.append(record)

    def _leave(self, layer: Any, args: Any, result: Any) -> None:
        self.outputs.setdefault(id(self._running.pop()), []).append(_shapes_of(result))

    def run(self, inputs: list[Tensor]) -> list[Tensor]:
        self.outputs, self._running = {}, []
        try:
            return flattened(self.module(as_input(inputs)))
        except RUN_ERRORS as error:
            layer = self.conversion.structure.locate(self._running[-1])
            shapes = spelled(x.shape for x in inputs)
            raise ValueError(f"with input of shape {shapes}, {layer} fails: {error}") from None

    def _vocabularies(self, shapes: list[tuple[int, ...]], dtype: pyth.dtype) -> list[int]:
        """For each input, how many tokens it can hold, or 0. Gradients show where it goes."""
        sizes, ones = [0] * len(shapes), [pyth.ones(shape, dtype=dtype) for shape in shapes]

        def trace(count: int, layer: Any, args: Any) -> None:
            if isinstance(args[0], Tensor) and args[0].requires_grad:
                found = pyth.autograd.grad(args[0].sum(), ones, retain_graph=True, allow_unused=True)
                for at in [at for at, grad in enumerate(found) if grad is not None]:
                    sizes[at] = min(sizes[at] or count, count)

        with ExitStack() as hooks:
            for layer in self.module.modules():
                if count := getattr(layer, "num_embeddings", getattr(layer, "num_classes", 0)):
                    hooks.callback(layer.register_forward_pre_hook(partial(trace, count)).remove)
                    ones = [x.requires_grad_() for x in ones]
            if ones[0].requires_grad:
                self.run(ones)
        return sizes

    def _candidates(self, shapes: list[tuple[int, ...]], dtype: pyth.dtype) -> Iterator[Any]:
        """Tokens as integers and then as floats. Other values of both signs, and then positive."""
        sizes = self._vocabularies(shapes, dtype)
        for random in pyth.randn, pyth.rand:
            for token_dtype in [pyth.int64] * any(sizes) + [dtype]:
                yield [
                    pyth.randint(1, max(size, 2), shape, dtype=token_dtype, generator=self.generator)
                    if size
                    else random(shape, dtype=dtype, generator=self.generator)
                    for shape, size in zip(shapes, sizes, strict=True)
                ]

    def example(self, shapes: list[tuple[int, ...]]) -> tuple[list[Tensor], list[Tensor]]:
        """Inputs and their outputs, which are finite if any are."""
        tensors = [*self.module.parameters(), *self.module.buffers()]
        dtypes = [x.dtype for x in tensors if x.is_floating_point()] or [pyth.float32]
        found, failure = None, None
        for dtype in dict.fromkeys(dtypes):
            try:
                for inputs in self._candidates(shapes, dtype):
                    try:
                        found = inputs, self.run(inputs)
                    except ValueError:
                        if not any(x.dtype is pyth.int64 for x in inputs):
                            raise
                    else:
                        if all(x.isfinite().all() for x in found[1]):
                            break
            except ValueError as error:
                failure = failure or (error, self.outputs)
            if found:
                return found
        assert failure
        error, self.outputs = failure
        raise error

    def _sizes(self) -> Iterator[list[tuple[int, ...]]]:
        varying = [[size is None for size in shape] for shape in self.shapes]
        sizes = _IMAGE_SIZES if any(sum(each[1:]) > 1 for each in varying) else _LENGTHS
        pairs = [(2 + number % 2, size) for number, size in enumerate(sizes)]
        pairs += [(size, size) for size in _LENGTHS]  # the first dimension need not be a batch
        tried = []
        for first, other in pairs:
            shapes = [
                tuple(size or (other if dim else first) for dim, size in enumerate(shape))
                for shape in self.shapes
            ]
            if shapes not in tried:
                tried.append(shapes)
                yield shapes

    def _working(self) -> Iterator[tuple[list[Tensor], list[Tensor]]]:
        failure, has_worked = None, False
        for shapes in self._sizes():
            try:
                yield self.example(shapes)
                has_worked = True
            except ValueError as error:
                failure = failure or (error, self.outputs)
        if failure:
            error, self.outputs = failure
            raise ValueError(f"a size marked ? cannot vary: {error}") if has_worked else error

    def examples(self, count: int) -> list[tuple[list[Tensor], list[Tensor]]]:
        """Up to `count`, each with other sizes for every `?`."""
        return list(islice(self._working(), count))


def _shapes_of(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return [_shapes_of(item) for item in value]
    return tuple(value.shape) if isinstance(value, Tensor) else ()
