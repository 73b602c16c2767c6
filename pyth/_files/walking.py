"""Going through whatever `load` gave, without recursion."""

from __future__ import annotations

import math
import sys
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pyth
from pyth._files.objects import FormatError, Record

Children = Iterator[tuple[str, Any]]

_MOST_NAME_CHARACTERS = 10**8


class Array(NamedTuple):
    """A tensor in any of the three forms that `load` gives."""

    dtype: str
    shape: tuple[int, ...]
    data: pyth.Tensor  # unless it is a pyth tensor, the bytes of each element are a last dimension

    @property
    def nbytes(self) -> int:
        return self.data.nbytes


def as_array(value: Any) -> Array | None:
    if isinstance(value, pyth.Tensor):
        return Array(value.dtype._name, tuple(value.shape), value.detach())
    if isinstance(value, Record) and value.name == "tensor" and isinstance(value.fields, dict):
        dtype, data = value.fields.get("dtype"), value.fields.get("bytes")
        if isinstance(dtype, str) and isinstance(data, pyth.ByteTensor):
            return Array(dtype, tuple(data.shape[:-1]), data)
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.ndarray) and value.dtype.kind in "biufc":
        shareable = value.flags.writeable and min(value.strides, default=0) >= 0
        cells = (value if shareable else value.copy())[..., None].view("uint8")
        return Array(value.dtype.name, value.shape, pyth.from_numpy(cells))
    return None


def is_container(value: Any) -> bool:
    return isinstance(value, (Mapping, list, tuple, set, frozenset, Record))


def _is_plain(key: Any) -> bool:
    return isinstance(key, (str, bytes, float)) or (isinstance(key, int) and abs(key) < 2**64)


def children(value: Any) -> Children:
    """Each thing that a container holds, with a label. Sequences count from 0."""
    if isinstance(value, Record):
        yield from ((f"<arg {place}>", arg) for place, arg in enumerate(value.args))
        if isinstance(value.fields, (Mapping, list)):
            yield from children(value.fields)
        elif value.fields is not None:
            yield "<body>", value.fields
    elif isinstance(value, Mapping):
        for place, (key, item) in enumerate(value.items()):
            if not _is_plain(key):
                yield f"<key {place}>", key
            yield str(key) if _is_plain(key) else f"<value {place}>", item
        if isinstance(value, OrderedDict):
            yield from vars(value).items()
    else:
        yield from ((str(place), item) for place, item in enumerate(value))


class Names:
    """Joins the labels of a path, within a limit: deep nesting makes their total quadratic."""

    def __init__(self) -> None:
        self.labels: list[str] = []
        self._left = _MOST_NAME_CHARACTERS

    def join(self, *last: str) -> str:
        self._left -= sum(map(len, self.labels)) + len(self.labels) + sum(map(len, last))
        if self._left < 0:
            raise FormatError(
                f"the tensors' names pass the limit of {_MOST_NAME_CHARACTERS:,} characters"
            )
        return ".".join([*self.labels, *last])


def arrays_in(root: Any) -> Iterator[tuple[str, Any]]:
    """Every tensor and bare storage that can be reached, once, under its first path."""
    names, seen = Names(), set()
    stack: list[Children] = [iter([("", root)])]
    while stack:
        for label, value in stack[-1]:
            if isinstance(value, (str, int, float)) or id(value) in seen:
                continue
            seen.add(id(value))
            if isinstance(value, pyth.Storage) or as_array(value):
                yield names.join(label), value
            elif is_container(value):
                names.labels += [label] * (len(stack) > 1)
                # Records may share one table of fields.
                shared = isinstance(value, Record) and id(value.fields) in seen
                if isinstance(value, Record) and isinstance(value.fields, (Mapping, list)):
                    seen.add(id(value.fields))
                stack.append(children(value.args if shared else value))
                break
        else:
            stack.pop()
            del names.labels[-1:]


def check_expansion(arrays: list[Array], file_size: int) -> None:
    """Views can claim any number of elements, which costs nothing until they are packed."""
    total, limit = sum(array.nbytes for array in arrays), 2**30 + 256 * file_size
    if total > limit:
        largest = max(arrays, key=lambda array: array.nbytes)
        raise FormatError(
            f"the tensors expand to {total:,} bytes, past the limit of {limit:,} for a file of "
            f"this size; the largest has {math.prod(largest.shape):,} elements"
        )


def packed_parts(tensor: pyth.Tensor, most: int = 8 << 20) -> Iterator[memoryview]:
    """A tensor's bytes in row-major order, a few megabytes at a time."""
    tensor = tensor.squeeze()
    if tensor.nbytes <= most:
        if tensor.numel():
            packed = tensor.contiguous().as_strided([tensor.numel()], [1])
            yield memoryview(packed.view(pyth.uint8))
        return
    rows = max(1, most // (tensor.nbytes // len(tensor)))
    for start in range(0, len(tensor), rows):
        yield from packed_parts(tensor[start : start + rows], most)
