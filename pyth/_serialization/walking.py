"""Going through whatever `load` gave, without recursion."""

from __future__ import annotations

import math
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import pyth
from pyth._interop.compact import reach
from pyth._serialization.numpy_arrays import is_masked, is_numpy
from pyth._serialization.objects import FormatError, Record
from pyth._serialization.pytorch.sparse_quantized import contents_of, is_composite
from pyth._serialization.pytorch.torch_tensors import ELEMENTS, element_named
from pyth._serialization.source import as_tensor, bytes_of

Children = Iterator[tuple[str, Any]]

_MOST_NAME_CHARACTERS = 10**8
_LONGEST_SHOWN_PATH = 40
_PART = 1 << 20  # small enough to stay in the cache between its checksum and its write
USE_PT = "save a .pt file, which keeps everything"
_FIELDS = -1  # the place of a record's table of fields


class Array(NamedTuple):
    """A tensor in any of the three forms that `load` gives."""

    dtype: str
    shape: tuple[int, ...]
    data: pyth.Tensor  # where pyth lacks the type, each element's bytes are a last dimension

    @property
    def is_native(self) -> bool:
        return self.data.ndim == len(self.shape)

    @property
    def contents(self) -> list[pyth.Tensor]:
        """The dense tensors that hold its bytes."""
        return list(contents_of(self.data).values()) if is_composite(self.data) else [self.data]

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for tensor in self.contents)


def as_array(value: Any) -> Array | None:
    if isinstance(value, pyth.Tensor):
        return Array(value.dtype._name, tuple(value.shape), value.detach())
    if isinstance(value, Record) and value.name == "tensor" and isinstance(value.fields, dict):
        dtype, data = value.fields.get("dtype"), value.fields.get("bytes")
        # With a further field, such as "conj", the bytes are not the values.
        if isinstance(dtype, str) and isinstance(data, pyth.ByteTensor) and len(value) == 2:
            with suppress(ValueError):
                if data.shape[-1:] == (element_named(dtype).size,):
                    return Array(dtype, tuple(data.shape[:-1]), data)
    if is_numpy(value) and value.dtype.kind in "biufc" and not is_masked(value):
        shareable = value.flags.aligned and min(value.strides, default=0) >= 0
        if not (shareable and value.dtype.isnative):
            value = value.astype(value.dtype.newbyteorder("="))
        element = ELEMENTS.get(value.dtype.name)
        data = value if element and element.dtype else value[..., None].view("uint8")
        return Array(value.dtype.name, value.shape, pyth.from_numpy(data))
    return None


def is_container(value: Any) -> bool:
    return isinstance(value, (Mapping, list, tuple, set, frozenset, deque, Record))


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


class Paths:
    """Gives each object one home, at the end of its shortest path.

    The first path found would run through every node of a graph, such as nngraph's.
    """

    def __init__(self, root: Any) -> None:
        self.root = root
        # For each object: its holder, its place among the holder's children, and its label.
        self._homes: dict[int, tuple[Any, int, str]] = {id(root): (None, 0, "")}
        self.records: list[Record] = []
        waiting = deque([root] if _is_branch(root) else [])
        while waiting:
            holder = waiting.popleft()
            self.records += [holder] * isinstance(holder, Record)
            if _has_table(holder):
                self._homes.setdefault(id(holder.fields), (holder, _FIELDS, ""))
            for place, (label, value) in enumerate(self.children(holder)):
                if not isinstance(value, (str, int, float)) and id(value) not in self._homes:
                    self._homes[id(value)] = holder, place, label
                    if _is_branch(value):
                        waiting.append(value)

    def children(self, holder: Any) -> Children:
        """Records may share one table of fields, which is gone through once."""
        if _has_table(holder) and not self.is_home(holder.fields, holder, _FIELDS):
            return islice(children(holder), len(holder.args))
        return children(holder)

    def is_home(self, value: Any, holder: Any, place: int) -> bool:
        home = self._homes.get(id(value))
        return home is not None and home[0] is holder and home[1] == place

    def holder(self, value: Any) -> Any:
        return self._homes[id(value)][0]

    def path(self, value: Any) -> str | None:
        """For a message, so only its end if it is long."""
        if id(value) not in self._homes:
            return None
        labels: list[str] = []
        while value is not self.root and len(labels) < _LONGEST_SHOWN_PATH:
            value, place, label = self._homes[id(value)]
            labels += [label[:80]] * (place != _FIELDS)
        return "..." * (value is not self.root) + ".".join(reversed(labels))

    def arrays(self, also: Callable[[Any], bool] = lambda _: False) -> Iterator[tuple[str, Any]]:
        """Every tensor, array and bare storage that can be reached, once, with its path."""
        names = Names()
        stack: list[tuple[Any, Iterator[Any]]] = [(None, enumerate([("", self.root)]))]
        while stack:
            holder, items = stack[-1]
            for place, (label, value) in items:
                if not self.is_home(value, holder, place):
                    continue
                if isinstance(value, pyth.Storage) or as_array(value) or also(value):
                    yield names.join(label), value
                elif is_container(value):
                    names.labels += [label] * (len(stack) > 1)
                    stack.append((value, enumerate(self.children(value))))
                    break
            else:
                stack.pop()
                del names.labels[-1:]


def _has_table(value: Any) -> bool:
    return isinstance(value, Record) and isinstance(value.fields, (Mapping, list))


def _is_branch(value: Any) -> bool:
    return is_container(value) and not as_array(value)


def move_to_gpu(root: Any, device: pyth.device) -> None:
    """Move every tensor and storage that `root` reaches, in place."""
    from pyth._core.cuda import move_storages

    storages = {}
    for _, value in Paths(root).arrays():
        if isinstance(value, pyth.Tensor):
            if is_composite(value):
                value.cuda(device)  # raises
            value = value.storage()
        if isinstance(value, pyth.Storage):
            storages[id(value)] = value
    move_storages(storages.values(), device)


def check_expansion(arrays: list[Array], file_size: int) -> None:
    """Views can claim any number of elements, which costs nothing until they are packed."""
    total, limit = sum(array.nbytes for array in arrays), 2**30 + 256 * file_size
    if total > limit:
        largest = max(arrays, key=lambda array: array.nbytes)
        raise FormatError(
            f"the tensors expand to {total:,} bytes, past the limit of {limit:,} for a file of "
            f"this size; the largest has {math.prod(largest.shape):,} elements"
        )


def check_extent(tensor: pyth.Tensor) -> int:
    """How many elements of its storage a tensor spans. They must all be there."""
    extent = reach(tensor)
    if extent and tensor.storage_offset() + extent > len(tensor.storage()):
        raise ValueError(
            f"a tensor of size {tuple(tensor.shape)} no longer fits in its storage, "
            f"which has shrunk to {len(tensor.storage())} elements"
        )
    return extent


def packed_parts(tensor: pyth.Tensor, dtype: pyth.dtype | None = None) -> Iterator[memoryview]:
    """A tensor's bytes in row-major order, a few megabytes at a time."""
    tensor = tensor.squeeze()
    if tensor.nbytes <= 8 * _PART:
        if tensor.numel():
            packed = tensor.to("cpu", dtype).contiguous().as_strided([tensor.numel()], [1])
            yield memoryview(packed.view(pyth.uint8))
        return
    rows = max(1, 8 * _PART // (tensor.nbytes // len(tensor)))
    for start in range(0, len(tensor), rows):
        yield from packed_parts(tensor[start : start + rows], dtype)


def storage_parts(storage: pyth.Storage, start: int, end: int) -> Iterator[memoryview]:
    """A range of a storage's bytes."""
    if storage.nbytes() < end:
        raise ValueError(f"save: a storage of {end} bytes shrank while it was being written")
    if storage.is_cuda:
        yield from packed_parts(as_tensor(storage).view(pyth.uint8)[start:end])
        return
    memory = bytes_of(storage)
    for first in range(start, end, _PART):
        yield memory[first : min(first + _PART, end)]


def type_name(value: Any) -> str:
    return f"{type(value).__module__}.{type(value).__name__}".removeprefix("builtins.")


def is_foreign_tensor(value: Any) -> bool:
    return hasattr(value, "__dlpack__") and not (is_numpy(value) or isinstance(value, pyth.Tensor))


def unstorable(value: Any, reason: str) -> TypeError:
    if isinstance(value, pyth.Tensor):
        advice = "detach() it, or use pickle"
    elif is_foreign_tensor(value):
        advice = "convert it with pyth.from_dlpack"
    elif hasattr(value, "state_dict"):
        advice = "save its state_dict()"
    else:
        advice = "save plain data in its place, such as a dict or a str, or use pickle"
    return TypeError(f"{reason} the type {type_name(value)}; {advice}")


def located(error: Exception, root: Any, values: list[Any]) -> Exception:
    """An error of `save`, with the path to the last of `values` that `root` holds."""
    paths = Paths(root)
    path = next(filter(None, map(paths.path, reversed(values))), "")
    kind = TypeError if isinstance(error, TypeError) else ValueError
    return kind(f"save: {f'at {path!r}, ' * bool(path)}{error}")
