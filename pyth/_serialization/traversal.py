"""Traverses a loaded object graph, without recursion."""

from __future__ import annotations

import sys
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

import pyth
from pyth._serialization.objects import FormatError, Record
from pyth._serialization.tensors import as_array, is_sparse_or_quantized

Children = Iterator[tuple[str, Any]]

_MAX_NAME_CHARACTERS = 10**8
_MAX_SHOWN_LABELS = 40
_FIELDS = -1  # the position of a record's `fields` among its children


def is_module(value: Any) -> bool:
    """Whether it is an `nn.Module`, without loading that package to find out."""
    return "pyth.nn" in sys.modules and isinstance(value, pyth.nn.Module)


def is_container(value: Any) -> bool:
    plain = Mapping, list, tuple, set, frozenset, deque, Record
    return isinstance(value, plain) or is_module(value)


def _is_plain(key: Any) -> bool:
    return isinstance(key, (str, bytes, float)) or (isinstance(key, int) and abs(key) < 2**64)


def children(value: Any) -> Children:
    """A container's children, each with a label. Sequences count from 0."""
    if isinstance(value, Record):
        yield from ((f"<arg {position}>", arg) for position, arg in enumerate(value.args))
        if isinstance(value.fields, (Mapping, list)):
            yield from children(value.fields)
        elif value.fields is not None:
            yield "<body>", value.fields
    elif isinstance(value, Mapping):
        for position, (key, item) in enumerate(value.items()):
            if not _is_plain(key):
                yield f"<key {position}>", key
            yield str(key) if _is_plain(key) else f"<value {position}>", item
        if isinstance(value, OrderedDict):
            yield from vars(value).items()
    elif is_module(value):
        yield from vars(value).items()
    else:
        yield from ((str(position), item) for position, item in enumerate(value))


class NameJoiner:
    """Joins the labels of a path, within a limit: deep nesting makes their total quadratic."""

    def __init__(self) -> None:
        self.labels: list[str] = []
        self._remaining = _MAX_NAME_CHARACTERS

    def join(self, *last: str) -> str:
        self._remaining -= sum(map(len, self.labels)) + len(self.labels) + sum(map(len, last))
        if self._remaining < 0:
            raise FormatError(
                f"the tensors' names pass the limit of {_MAX_NAME_CHARACTERS:,} characters"
            )
        return ".".join([*self.labels, *last])


class Paths:
    """Finds the shortest path to each object, which ends in its first reference.

    A depth-first path would run through every node of a graph, such as nngraph's.
    """

    def __init__(self, root: Any) -> None:
        self.root = root
        # For each object: its parent, its position among the parent's children, and its label.
        self._first_references: dict[int, tuple[Any, int, str]] = {id(root): (None, 0, "")}
        self.records: list[Record] = []
        queue = deque([root] if _is_branch(root) else [])
        while queue:
            parent = queue.popleft()
            self.records += [parent] * isinstance(parent, Record)
            if _has_fields(parent):
                self._first_references.setdefault(id(parent.fields), (parent, _FIELDS, ""))
            for position, (label, value) in enumerate(self.children(parent)):
                if isinstance(value, (str, int, float)) or id(value) in self._first_references:
                    continue
                self._first_references[id(value)] = parent, position, label
                if _is_branch(value):
                    queue.append(value)

    def children(self, parent: Any) -> Children:
        """Records may share their `fields`, which are visited once."""
        if not _has_fields(parent) or self.is_first_reference(parent.fields, parent, _FIELDS):
            return children(parent)
        return islice(children(parent), len(parent.args))

    def is_first_reference(self, value: Any, parent: Any, position: int) -> bool:
        first = self._first_references.get(id(value))
        return first is not None and first[0] is parent and first[1] == position

    def parent(self, value: Any) -> Any:
        return self._first_references[id(value)][0]

    def path(self, value: Any) -> str | None:
        """For a message, so only its end if it is long."""
        if id(value) not in self._first_references:
            return None
        labels: list[str] = []
        while value is not self.root and len(labels) < _MAX_SHOWN_LABELS:
            value, position, label = self._first_references[id(value)]
            labels += [label[:80]] * (position != _FIELDS)
        return "..." * (value is not self.root) + ".".join(reversed(labels))

    def arrays(self, also: Callable[[Any], bool] = lambda _: False) -> Iterator[tuple[str, Any]]:
        """Every tensor, array and bare storage in the graph, once, with its path."""
        names = NameJoiner()
        stack: list[tuple[Any, Iterator[Any]]] = [(None, enumerate([("", self.root)]))]
        while stack:
            parent, items = stack[-1]
            for position, (label, value) in items:
                if not self.is_first_reference(value, parent, position):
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


def _has_fields(value: Any) -> bool:
    return isinstance(value, Record) and isinstance(value.fields, (Mapping, list))


def _is_branch(value: Any) -> bool:
    return is_container(value) and not as_array(value)


def with_path(error: Exception, root: Any, values: list[Any]) -> Exception:
    """An error of `save`, with the path to the last of `values` that `root` holds."""
    paths = Paths(root)
    path = next(filter(None, map(paths.path, reversed(values))), "")
    kind = TypeError if isinstance(error, TypeError) else ValueError
    return kind(f"save: {f'at {path!r}, ' * bool(path)}{error}")


def move_to_gpu(root: Any, device: pyth.device) -> None:
    """Move every tensor and storage in the graph of `root`, in place."""
    from pyth._interop.cuda import move_storages

    storages = {}
    for _, value in Paths(root).arrays():
        if isinstance(value, pyth.Tensor):
            if is_sparse_or_quantized(value):
                value.cuda(device)  # raises
            value = value.storage()
        if isinstance(value, pyth.Storage):
            storages[id(value)] = value
    move_storages(storages.values(), device)
