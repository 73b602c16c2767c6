"""Chooses each layer's dtype, so that a file with mixed weights still runs.

The layers that data reaches with no cast in between get one dtype: float32 where they are mixed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import pyth
from pyth._serialization.objects import Record
from pyth._serialization.t7.settings import is_set
from pyth.torch7._structure import BRANCHING, SIDE_BY_SIDE, Structure

Group = set[pyth.dtype]  # the dtypes that its layers were saved with


def _runnable(dtype: pyth.dtype) -> pyth.dtype:
    """Torch7 computed in half precision only on a GPU."""
    return pyth.float32 if dtype is pyth.float16 else dtype


def named_dtype(name: Any) -> pyth.dtype:
    """Of a float type such as "torch.CudaDoubleTensor"."""
    return pyth.float64 if isinstance(name, str) and "Double" in name else pyth.float32


def output_dtype(record: Record) -> pyth.dtype:
    output = record.fields.get("output")
    if isinstance(output, pyth.Tensor):
        return output.dtype
    return named_dtype(record.fields.get("_type"))


def _merged(groups: list[Group | None]) -> Group | None:
    """Where data of several groups meets, each layer keeps its own dtype."""
    return groups[0] if len(set(map(id, groups))) == 1 else None


class Dtypes:
    def __init__(
        self, structure: Structure, saved: Callable[[Record], Iterable[pyth.dtype]]
    ) -> None:
        self.structure, self._saved = structure, saved
        self._groups: dict[int, Group] = {}
        self._follow(structure.root, set())

    def of(self, record: Record, saved: pyth.dtype) -> pyth.dtype:
        """For one of a layer's tensors."""
        group = {_runnable(x) for x in self._groups.get(id(record), ()) if x.is_floating_point}
        if not (group and saved.is_floating_point):
            return _runnable(saved)
        return pyth.float64 if group == {pyth.float64} else pyth.float32

    def _follow(self, record: Record, given: Group | None) -> Group | None:
        """From the group of a layer's input, that of its result."""
        parts = dict(self.structure.parts[id(record)])
        if record.name in ("nn.Copy", "nn.Convert"):
            given = {output_dtype(record)}
        group = self._groups.setdefault(id(record), set() if given is None else given)
        group.update(self._saved(record))
        if record.name == "nn.DontCast":
            casts_input = is_set(record.fields.get("castin"))
            inner = {named_dtype(record.fields.get("moduleType"))} if casts_input else set()
            result = _merged([self._follow(part, inner) for part in parts.values()])
            return given if is_set(record.fields.get("castout")) else result
        if record.name in BRANCHING + SIDE_BY_SIDE:
            return _merged([self._follow(part, given) for part in parts.values()])
        if record.name == "nn.gModule":
            values = [given]
            for node in self.structure.graphs[id(record)]:
                value = _merged([values[at] for at in node.arguments])
                values.append(value if node.name is None else self._follow(parts[node.name], value))
            return values[-1]
        for part in parts.values():
            given = self._follow(part, given)
        return given
