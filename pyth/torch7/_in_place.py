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
from pyth.torch7._structure import BRANCHING, RNN_CELLS, SIDE_BY_SIDE, Structure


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
# They keep their results as state, or return one tensor several times.
_SHARING = (*RNN_CELLS, "nn.Recurrent", "nn.ZipTableOneToMany")


class InPlace:
    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        self._uses: dict[int, set[Memory]] = {}
        self._visible_writes = 0
        # By container and position among its values, who needed it in the uses that matter.
        self._written: dict[int, dict[int, set[Memory]]] = {}
        self._follow(structure.root, [Memory.SAVED])
        self.changes_results = self._visible_writes > 0  # or nothing can tell a view from a copy

    def is_kept(self, record: Record) -> bool:
        uses = self._uses.get(id(record), {Memory.SAVED})
        return max(uses) >= Memory.SHARED or uses == {Memory.FREE}

    def needs_copy(self, container: Record, position: int = 0) -> bool:
        """Whether its branches must write to a copy of a value, which is needed elsewhere."""
        uses = self._written.get(id(container), {}).get(position, ())
        return max(uses, default=Memory.FREE) == Memory.SAVED

    def _note_writes(self, container: Record, values: dict[int, Memory], before: int) -> None:
        for position, memory in values.items():
            if self._visible_writes > before or memory >= Memory.SHARED:
                self._written.setdefault(id(container), {}).setdefault(position, set()).add(memory)

    def _follow(self, record: Record, given: list[Memory]) -> list[Memory]:
        """From what holds for each entry of its input, or for all, the same for its result."""
        name, worst = record.name, max(given, default=Memory.SAVED)
        parts = [part for _, part in self.structure.parts[id(record)]]
        if _IN_PLACE.fullmatch(name) and is_set(record.fields.get("inplace")):
            written = given[0] if name == "nn.CAddTable" and given else worst
            self._uses.setdefault(id(record), set()).add(written)
            self._visible_writes += written >= Memory.SHARED
            is_free = name == "nn.CAddTable" and written < Memory.SHARED
            return [Memory.FREE if is_free else max(written, Memory.SAVED)]
        if name == "nn.gModule":
            return [self._follow_graph(record, worst)]
        if name not in self.structure.known or name in _SHARING:
            for part in parts:
                self._follow(part, [Memory.HELD])
            return [Memory.HELD]
        if name in BRANCHING:
            results = self._follow_branches(record, parts, worst)
            return [Memory.FREE] if _FREE.fullmatch(name) else results
        if name in SIDE_BY_SIDE:
            return [
                max([*self._follow(part, [max(worst, Memory.SAVED)]), Memory.FREE])
                for part in parts
            ]
        if parts:
            for part in parts:
                given = self._follow(part, given if name == "nn.Sequential" else [worst])
                worst = max([*given, Memory.SAVED])
            return given if name == "nn.Sequential" else [worst]
        if _VIEWS.fullmatch(name):
            return [max(worst, Memory.SAVED)]
        return [Memory.FREE if _FREE.fullmatch(name) else Memory.SAVED]

    def _follow_branches(self, record: Record, parts: list[Record], given: Memory) -> list[Memory]:
        results, before = list[Memory](), self._visible_writes
        for number, part in enumerate(parts, 1):
            is_alone = number == len(parts) and all(each < Memory.SHARED for each in results)
            passed = max(given, Memory.SAVED if is_alone else Memory.SHARED)
            results.append(max(self._follow(part, [passed]), default=passed))
        self._note_writes(record, {0: given}, before)
        if given >= Memory.SHARED:
            return results
        # The branches have run, so now only their results hold the input.
        holders = sum(each >= Memory.SHARED for each in results)
        left = Memory.SAVED if holders == 1 else Memory.HELD
        return [left if each == Memory.SHARED else each for each in results]

    def _follow_graph(self, graph: Record, given: Memory) -> Memory:
        nodes, layers = self.structure.graphs[id(graph)], dict(self.structure.parts[id(graph)])
        readers = Counter(position for node in nodes for position in node.arguments)
        forks = {position for position, count in readers.items() if count > 1}
        values, aliased, before = [given], set[int](), self._visible_writes
        for node in nodes:
            passed = []
            for at in node.arguments:
                is_alone = readers[at] == 1 and at not in aliased
                own = max(values[at], Memory.SAVED) if at in forks else values[at]
                passed.append(own if is_alone else Memory.HELD)
            result = passed if node.name is None else self._follow(layers[node.name], passed)
            values.append(max(result, default=Memory.SAVED))
            readers.subtract(node.arguments)
            if values[-1] >= Memory.SHARED:
                aliased.update(node.arguments)
        self._note_writes(graph, {at: values[at] for at in forks}, before)
        return values[-1]
