"""Which layers a saved network is made of, and how a graph connects them."""

from __future__ import annotations

import keyword
import re
from collections import deque
from collections.abc import Container, Mapping
from itertools import count, islice, takewhile
from typing import Any, NamedTuple

import pyth
from pyth._serialization.objects import FormatError, Record
from pyth._serialization.t7.layers import has_fields, is_module
from pyth._serialization.traversal import children, is_container

MAX_DEPTH = 128  # with which calling a network stays within Python's recursion limit
MAX_LAYERS = 250_000
_MAX_SHOWN = 20
_MAX_SEARCHED = 200

Parts = list[tuple[str, Record]]

RNN_CELLS = ("nn.LSTM", "nn.FastLSTM", "nn.GRU", "nn.Recurrence")
BRANCHING = ("nn.ConcatTable", "nn.Concat", "nn.DepthConcat")  # each part gets the whole input
SIDE_BY_SIDE = ("nn.ParallelTable", "nn.Parallel")
# Their parts are fixed filters, which Torch7 never trained.
ESTIMATORS = {
    "nn.SpatialSubtractiveNormalization": "meanestimator",
    "nn.SpatialDivisiveNormalization": "meanestimator stdestimator thresholder",
    "nn.SpatialContrastiveNormalization": "normalizer",
    "nn.SpatialNormalization": "convo convostd",
}
# The fields with the layers that a class runs, where that is not its list of `modules`.
_PART_FIELDS = ESTIMATORS | {
    "nn.Recurrent": "initialModule recurrentModule",
    "nn.LanguageModel": "net",
    "nn.TemporalAdapter": "net",
    "nn.PartialLinear": "network",
    "nn.CReLU": "",
    "nn.Convert": "",
}
# The rest of their `modules` are clones of the first.
_CLONING = ("nn.MapTable", "nn.DataParallelTable")
# torch-rnn's views, by whether they merge batch and time. Their sizes are those of the last batch.
_TIME_VIEWS = {
    True: ("view1", "view_in", "bn_view_in"),
    False: ("view2", "view_out", "bn_view_out"),
}
# A graph's own attributes, and those that PyTorch's modules and traced modules have beyond pyth's.
_RESERVED = (
    *("read", "steps", "input_count", "training", "T_destination", "dump_patches", "ipu", "mtia"),
    *("xpu", "code", "graph", "meta", "shape_env", "recompile", "to_folder", "print_readable"),
    *("range_constraints", "validate_inputs", "add_submodule", "delete_submodule"),
    "delete_all_unused_submodules",
)


def join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def listed(items: list[str]) -> str:
    more = f" and {len(items) - _MAX_SHOWN:,} more" * (len(items) > _MAX_SHOWN)
    return ", ".join(items[:_MAX_SHOWN]) + more


def find_networks(root: Any, key: str = "") -> list[tuple[str, Record]]:
    """The outermost networks in a checkpoint, each with its key. A loss is not one."""
    found, seen, queue = [], {id(root)}, deque([(key, root)] if is_container(root) else [])
    while queue:
        key, value = queue.popleft()
        if is_module(value):
            found += [(key, value)] * (value is root or "Criterion" not in value.name)
            continue
        for label, item in children(value):
            if is_container(item) and id(item) not in seen:
                seen.add(id(item))
                queue.append((join(key[-1000:], label[:1000]), item))
    return found


class Node(NamedTuple):
    """A node of a graph. Its arguments are positions of earlier nodes, where 0 is the input."""

    arguments: tuple[int, ...]
    name: str | None  # of its layer among the parts
    selected: int | None
    outputs: int | None


def _data(node: Any) -> Mapping[Any, Any]:
    data = node.fields.get("data") if has_fields(node) else None
    if not isinstance(data, Mapping):
        raise FormatError(f"expected a node of a graph, got {node!r:.80}")
    return data


def _arguments(data: Mapping[Any, Any]) -> list[Any]:
    table = data.get("mapindex")
    if isinstance(table, Mapping):
        return [table[key] for key in takewhile(table.__contains__, count(1))]
    return table if isinstance(table, list) else []


def _node_name(data: Mapping[Any, Any], taken: Container[str], number: int) -> str:
    """Its own name if it has one, as far as that can be an attribute of a module."""
    notes = data.get("annotations")
    name = notes.get("name") if isinstance(notes, Mapping) else None
    if not isinstance(name, str) or not name or name.strip().isdigit():
        return str(number)
    # PyTorch's exporters write names into source code, unescaped.
    name = re.sub(r"[^A-Za-z0-9_ /-]", "_", name[:200].strip()) or "_"
    name = f"node{name}" if name[0] == "_" else name
    if keyword.iskeyword(name) or name in _RESERVED or hasattr(pyth.nn.Module, name):
        name += "_"
    while name in taken:
        name = f"{name}_{number}"
    return name


def read_graph(graph: Record) -> tuple[list[Node], Parts]:
    """Its nodes in order of execution, of which the last gives the result, and their layers."""
    if not isinstance(order := graph.fields.get("forwardnodes"), list):
        raise FormatError("it has no list of `forwardnodes`")
    start, positions = _data(graph.fields.get("innode")), dict[int, int]()
    nodes, layers = list[Node](), dict[str, Record]()
    for data in map(_data, order):
        arguments = [0] if data is start else [positions.get(id(x), -1) for x in _arguments(data)]
        if -1 in arguments:
            raise FormatError(f"node {len(nodes) + 1} needs its own or a later node's result")
        selected, outputs, name = data.get("selectindex"), data.get("nSplitOutputs"), None
        if selected is not None and (type(selected) is not int or selected < 1):
            raise FormatError(f"node {len(nodes) + 1} selects entry {selected!r:.80}")
        if selected is None and data.get("module") is not None:
            name = _node_name(data, layers, len(layers))
            layers[name] = data["module"]
        index = None if selected is None else selected - 1
        nodes.append(Node(tuple(arguments), name, index, outputs if type(outputs) is int else None))
        positions[id(data)] = len(nodes)
    result = positions.get(id(_data(graph.fields.get("outnode"))))
    if result is None:
        raise FormatError("its `outnode` is not among its `forwardnodes`")
    return [*nodes, Node((result,), None, None, None)], list(layers.items())


def _parts(record: Record, is_known: bool) -> Parts:
    if record.name in _PART_FIELDS:
        return [
            (name, record[name]) for name in _PART_FIELDS[record.name].split() if name in record
        ]
    if record.name in RNN_CELLS and "recurrentModule" in record:
        return [("0", record["recurrentModule"])]
    modules = record.fields.get("modules")
    if isinstance(modules, list):
        return list(children(modules[:1] if record.name in _CLONING else modules))
    if isinstance(modules, Mapping) and modules:
        raise FormatError("its `modules` are not numbered from 1 without gaps")
    wrapped = record.fields.get("classifier" if record.name == "nn.SpatialClassifier" else "module")
    if isinstance(wrapped, Record) and is_module(wrapped):
        return [("0", wrapped)]
    return [] if is_known else _held(record)


def _held(record: Record) -> Parts:
    """The layers in the fields of an unknown class, and in its tables."""
    found = []
    for name, value in islice(children(record), _MAX_SEARCHED):
        if isinstance(value, (list, Mapping)):
            found += [(join(name, key), x) for key, x in islice(children(value), _MAX_SEARCHED)]
        else:
            found.append((name, value))
    return [(name, part) for name, part in found if is_module(part)]


class Structure:
    """The layers below a root. It is checked to be finite, so code that walks it can recurse."""

    def __init__(self, root: Record, known: Container[str]) -> None:
        self.root, self.known = root, known
        self.layers: list[Record] = []  # each once, in the order in which they first run
        self.paths: dict[int, str] = {}
        self.parts: dict[int, Parts] = {}
        self.graphs: dict[int, list[Node]] = {}
        self.time_views: dict[int, bool] = {}
        self._extents: dict[int, tuple[int, int]] = {}
        _, self.size = self.add(root, "")

    def add(self, record: Any, path: str, depth: int = 1) -> tuple[int, int]:
        """Return its height, and its number of layers with shared ones counted at each use."""
        if not isinstance(record, Record):
            raise FormatError(f"expected a layer at {path[-200:]!r}, got {type(record).__name__}")
        key = id(record)
        if self._is_open(record):
            raise FormatError(f"{self.locate(record)} contains itself")
        if depth - 1 + self._extents.get(key, (1, 1))[0] > MAX_DEPTH:
            raise FormatError(f"layers nest past the limit of {MAX_DEPTH} levels")
        if key not in self._extents:
            self.paths[key] = path
            self.layers.append(record)
            self.parts[key] = self._read(record)
            height, size = 1, 1 + len(self.graphs.get(key, ()))
            for name, part in self.parts[key]:
                below = self.add(part, join(path[-1000:], name), depth + 1)
                height, size = max(height, below[0] + 1), size + below[1]
                if size > MAX_LAYERS:
                    raise FormatError(f"the network passes the limit of {MAX_LAYERS:,} layers")
            self._extents[key] = height, size
        return self._extents[key]

    def _is_open(self, record: Record) -> bool:
        return id(record) in self.paths and id(record) not in self._extents

    def _read(self, record: Record) -> Parts:
        try:
            if not has_fields(record):
                raise FormatError("it has no table of fields")
            if record.name in ("nn.LanguageModel", "nn.TemporalAdapter"):
                self._note_time_views(record)
            if record.name != "nn.gModule":
                parts = _parts(record, record.name in self.known)
                if record.name in self.known or "modules" in record:
                    return parts
                # A field of an unknown class may just refer to a layer that holds it.
                return [(name, part) for name, part in parts if not self._is_open(part)]
            self.graphs[id(record)], parts = read_graph(record)
            return parts
        except FormatError as error:
            raise FormatError(f"{self.locate(record)}: {error}") from None

    def _note_time_views(self, record: Record) -> None:
        for merges, names in _TIME_VIEWS.items():
            for found in map(record.fields.get, names):
                views = found if isinstance(found, list) else [found]
                self.time_views.update((id(x), merges) for x in views if isinstance(x, Record))

    def locate(self, record: Record) -> str:
        """A layer, for a message."""
        path = self.paths[id(record)]
        shown = path if len(path) <= 200 else f"...{path[-200:]}"
        return f"{record.name!r:.80} at {repr(shown) if path else 'the top'}"

    def below(self, *roots: Record, opaque: Container[str] = ()) -> list[Record]:
        """They and their layers, each once, without those inside the classes that are `opaque`."""
        found, stack = {}, list(roots)
        while stack:
            if id(record := stack.pop()) not in found:
                found[id(record)] = record
                parts = [] if record.name in opaque else self.parts[id(record)]
                stack += [part for _, part in reversed(parts)]
        return list(found.values())
