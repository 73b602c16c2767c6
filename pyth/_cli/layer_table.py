"""A Torch7 network as a table, with a line for each layer."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import pyth
from pyth._cli.terminal import printable
from pyth._serialization.objects import Record
from pyth._serialization.t7.settings import axes, defaults, is_set, settings, sums_windows
from pyth.torch7._structure import ESTIMATORS, RNN_CELLS, Structure, join
from pyth.torch7._weights import Weights

_MAX_SETTINGS = 16
_MAX_ITEMS = 8
_MAX_COLUMN = 60
# Layers in their own right, which Torch7 built from others.
_COMPOSITES = (
    *(*RNN_CELLS, *ESTIMATORS, "nn.SpatialLPPooling", "nn.LayerNormalization"),
    *("nn.Maxout", "nn.PartialLinear"),
)
_WINDOWS = {"k": "kernel", "d": "stride", "pad": "padding", "adj": "adj", "dilation": "dilation"}
_SIZES = (
    *(("nInputPlane", "nOutputPlane"), ("inputFrameSize", "outputFrameSize")),
    *(("inputSize", "outputSize"), ("inputsize", "outputsize"), ("input_dim", "hidden_dim")),
)
_OF_EVERY_LAYER = "train", "_type"
# Fields that the last call left behind, or that say nothing about the result.
_UNINFORMATIVE = re.compile(
    r"_(?!remember).*|train|step|verbose|padding|p[THW]|numElements|nelement|batchsize|[io]Size"
    r"|prev_N|rmInSharedClones|copiedInput|recompute_backward|algorithm|nDim|.*_offset|dpnn_.*"
    r"|.*_to_.*|shared.*|[fb]\w?mode|momentum|affine|flag|id|divide|v2"
)


def _value(value: Any, nested: bool = False) -> str | None:
    if isinstance(value, (list, pyth.LongStorage)) and 0 < len(value) <= _MAX_ITEMS:
        is_flat = nested or not isinstance(value, list)
        items = [None if is_flat and isinstance(x, list) else _value(x, True) for x in value]
        return None if None in items else f"[{', '.join(map(str, items))}]"
    if isinstance(value, str):
        return None if value.startswith(("CUDNN_", "neither")) else f'"{value[:40]}"'
    if isinstance(value, float):
        return f"{value:.6g}"
    return str(value).lower() if isinstance(value, int) else None


def _settings(record: Record, weights: Weights) -> list[str]:
    fields, usual, shown = settings(record), defaults(record.name), []
    if record.name == "cudnn.TemporalConvolution":
        inner = "nInputPlane", "nOutputPlane", "kH", "dH", "padH"
        fields = {name: value for name, value in fields.items() if name not in inner}
    entries = weights.entries(record)
    for names in _SIZES:
        if all(type(fields.get(name)) is int for name in names):
            shown.append(" -> ".join(str(fields.pop(name)) for name in names))
    if not shown and (tensor := entries.get("weight") or entries.get("running_mean")):
        shape = tensor.value.shape
        is_linear = record.name.startswith("nn.Linear")
        shown.append(" -> ".join(map(str, shape[::-1])) if is_linear else _joined(shape))
    for prefix, label in _WINDOWS.items():
        sides = [prefix + axis for axis in axes(record)]
        if all(type(fields.get(name)) in (int, float) for name in sides):
            is_usual = all(fields[name] == usual.get(name) for name in sides)
            sizes = _joined([fields.pop(name) for name in sides])
            shown += [] if is_usual else [f"{label} {sizes}"]
    if "weight" in entries and "bias" not in entries and re.search("Linear$|Conv", record.name):
        shown.append("no bias")
    shown += ["sums"] * sums_windows(record)
    if record.name.endswith("Dropout") and record.name != "nn.TotalDropout":
        shown += ["scales in evaluation"] * (not is_set(fields.get("v2")))
    others = sorted(
        name[:40] if value is True else f"{name[:40]}={text}"
        for name, value in fields.items()
        if (text := _value(value)) and _is_informative(name, value, usual)
    )
    return shown + others


def _unknown_fields(record: Record, weights: Weights) -> list[str]:
    """Any of them may matter."""
    tensors = [
        f"{name[:40]} {_joined(x.value.shape)}" for name, x in weights.entries(record).items()
    ]
    values = {
        name: _value(x) for name, x in settings(record).items() if name not in _OF_EVERY_LAYER
    }
    return ["unknown class", *tensors, *sorted(f"{k[:40]}={x}" for k, x in values.items() if x)]


def _is_informative(name: str, value: Any, usual: dict[str, Any]) -> bool:
    is_stale = isinstance(value, pyth.Storage) and name in ("inputSize", "outputSize")
    is_usual = value == usual[name] if name in usual else value is False and name != "batchMode"
    return not (is_stale or is_usual or _UNINFORMATIVE.fullmatch(name[:80]))


def _joined(sizes: Any) -> str:
    return "x".join(map(str, sizes))


def _shapes(shapes: Any) -> str:
    if isinstance(shapes, tuple):
        return _joined(shapes)
    if len(shapes) > 2 and shapes.count(shapes[0]) == len(shapes):
        return f"[{len(shapes)} of {_shapes(shapes[0])}]"
    more = [f"... {len(shapes)} in all"] * (len(shapes) > _MAX_ITEMS)
    return f"[{', '.join([*map(_shapes, shapes[:_MAX_ITEMS]), *more])}]"


def _sources(structure: Structure, graph: Record) -> dict[str, str]:
    """For each layer of a graph, where its input comes from. "" has the graph's result."""
    values, sources = ["input"], {}
    for node in structure.graphs.get(id(graph), ()):
        given = ", ".join(values[at] for at in node.arguments[:_MAX_SETTINGS])[:200]
        if node.name is not None:
            sources[node.name] = given
        picked = "" if node.selected is None else f"[{node.selected}]"
        values.append(node.name or given + picked)
    return sources | {"": values[-1]} if len(values) > 1 else {}


class LayerTable:
    def __init__(self, structure: Structure, outputs: dict[int, list[Any]] | None) -> None:
        self.structure, self.weights, self.outputs = structure, Weights(structure), outputs
        self._uses = Counter[int]()

    def _notes(self, record: Record) -> list[str]:
        if (merges := self.structure.time_views.get(id(record))) is not None:
            return [f"{'merges' if merges else 'separates'} batch and time"]
        describe = _settings if record.name in self.structure.known else _unknown_fields
        notes = describe(record, self.weights)
        return notes[:_MAX_SETTINGS] + ["more in --fields"] * (len(notes) > _MAX_SETTINGS)

    def _rows(self, record: Record, path: str, start: str, source: str) -> Iterator[list[str]]:
        structure, key = self.structure, id(record)
        self._uses[key] += 1
        shapes = (self.outputs or {}).get(key, [])[: self._uses[key]]
        sources = _sources(structure, record)
        if is_repeat := self._uses[key] > 1:
            notes = [f"the same as {structure.paths[key][-200:]}"]
        else:
            notes = self._notes(record) + [f"returns {sources.get('')}"] * bool(sources)
        count = self.weights.count(structure.below(record))
        yield [
            start + record.name[:80],
            _shapes(shapes[-1]) if shapes else "",
            f"{count:,}" if count else "",
            "; ".join(filter(None, [source and f"from {source}", ", ".join(notes)])),
        ]
        if not is_repeat and record.name not in _COMPOSITES:
            indent, previous = " " * (len(start) - len(start.lstrip(" ")) + 2), ""
            for name, part in structure.parts[key]:
                given = sources.get(name, previous)
                label = f"{indent}{name[:80].strip()}: "
                yield from self._rows(part, join(path, name), label, given * (given != previous))
                previous = name

    def lines(self) -> list[str]:
        rows = [["Layer", "Output", "Parameters", "Settings"]]
        rows += [list(map(printable, row)) for row in self._rows(self.structure.root, "", "", "")]
        names, shapes, counts = (
            min(max(len(row[i]) for row in rows), _MAX_COLUMN) for i in range(3)
        )
        shown = self.outputs is not None
        return [
            f"{name:<{names}}  {f'{shape:<{shapes}}  ' * shown}{count:>{counts}}  {notes}".rstrip()
            for name, shape, count, notes in rows
        ]
