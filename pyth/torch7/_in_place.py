"""Decides which of the layers that were saved as in-place stay so.

Where another branch holds the same memory, the write is part of the network's result. Elsewhere it
only saves time, and would make autograd refuse a tensor that it has saved.
"""

from __future__ import annotations

import re
from collections import Counter
from enum import IntEnum

from pyth._serialization.objects import Record
from pyth._serialization.t7.settings import is_set
from pyth.torch7._structure import RNN_CELLS, Structure


class Memory(IntEnum):
    """Who else needs the memory of a value."""

    FREE = 0
    SAVED = 1  # perhaps autograd, or the caller
    SHARED = 2  # another branch with the same input
    HELD = 3  # anything else that a later layer may read


_IN_PLACE = re.compile(
    r"nn\.(Threshold|ReLU6?|HardTanh|Clamp|ELU|LeakyReLU|RReLU|(Add|Mul)Constant|Dropout|CAddTable)"
    r"|cudnn\.((Clipped)?ReLU|Tanh|Sigmoid)"
)
# Autograd does not save their results.
_FREE = re.compile(
    r"\w+\.(Linear(NoBias)?|Spatial(Full|Dilated)?Convolution(MM)?|(Depth)?Concat|C(Add|Sub)Table"
    r"|JoinTable|(Spatial|Volumetric)?BatchNormalization)"
)
# Their results are their input's memory.
_VIEWS = re.compile(
    r"nn\.(Identity|View|Reshape|Collapse|Squeeze|Unsqueeze|Contiguous|Convert|GradientReversal"
    r"|L1Penalty|PrintSize|TotalDropout|TotalVariation|ZeroGrad|Sequential"
    r"|(Split|Select|Narrow|Flatten|Zip|Reverse)Table)"
)
_BRANCHING = ("nn.ConcatTable", "nn.Concat", "nn.DepthConcat")
_SIDE_BY_SIDE = ("nn.ParallelTable", "nn.Parallel")
# They keep their results as state, or return one tensor several times.
_SHARING = (*RNN_CELLS, "nn.Recurrent", "nn.ZipTableOneToMany")


class InPlace:
    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        self._uses: dict[int, set[Memory]] = {}
        self._follow(structure.root, [Memory.SAVED])
        # If not, nothing can tell a view from a copy.
        self.changes_results = any(max(uses) >= Memory.SHARED for uses in self._uses.values())

    def is_kept(self, record: Record) -> bool:
        uses = self._uses.get(id(record), {Memory.SAVED})
        return max(uses) >= Memory.SHARED or uses == {Memory.FREE}

    def _follow(self, record: Record, given: list[Memory]) -> list[Memory]:
        """From what holds for each entry of its input, or for all, the same for its result."""
        name, worst = record.name, max(given, default=Memory.SAVED)
        parts = [part for _, part in self.structure.parts[id(record)]]
        if _IN_PLACE.fullmatch(name) and is_set(record.fields.get("inplace")):
            written = given[0] if name == "nn.CAddTable" and given else worst
            self._uses.setdefault(id(record), set()).add(written)
            is_free = name == "nn.CAddTable" and written < Memory.SHARED
            return [Memory.FREE if is_free else max(written, Memory.SAVED)]
        if name == "nn.gModule":
            return [self._follow_graph(record, worst)]
        if name not in self.structure.known or name in _SHARING:
            for part in parts:
                self._follow(part, [Memory.HELD])
            return [Memory.HELD]
        if name in _BRANCHING or name in _SIDE_BY_SIDE:
            passed = max(worst, Memory.SHARED if name in _BRANCHING else Memory.SAVED)
            results = [max(self._follow(part, [passed]), default=passed) for part in parts]
            if worst < Memory.SHARED:
                # The branches have run, so now only their results hold the input.
                holders = Memory.SAVED if results.count(Memory.SHARED) == 1 else Memory.HELD
                results = [holders if each == Memory.SHARED else each for each in results]
            return [Memory.FREE] if _FREE.fullmatch(name) else results
        if parts:
            for part in parts:
                given = self._follow(part, given if name == "nn.Sequential" else [worst])
                worst = max([*given, Memory.SAVED])
            return given if name == "nn.Sequential" else [worst]
        if _VIEWS.fullmatch(name):
            return [max(worst, Memory.SAVED)]
        return [Memory.FREE if _FREE.fullmatch(name) else Memory.SAVED]

    def _follow_graph(self, graph: Record, given: Memory) -> Memory:
        nodes, layers = self.structure.graphs[id(graph)], dict(self.structure.parts[id(graph)])
        readers = Counter(position for node in nodes for position in node.arguments)
        values = [given]
        for node in nodes:
            passed = [Memory.HELD if readers[at] > 1 else values[at] for at in node.arguments]
            result = passed if node.name is None else self._follow(layers[node.name], passed)
            values.append(max(result, default=Memory.SAVED))
        return values[-1]
