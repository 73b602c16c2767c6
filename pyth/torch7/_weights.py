"""Copies a saved network's tensors into a library, and keeps shared what was shared."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any

import pyth
from pyth import Tensor
from pyth._serialization.objects import FormatError, Record
from pyth._serialization.t7 import layers
from pyth._serialization.tensors import is_sparse_or_quantized, overlapping_ranges
from pyth.torch7._dtypes import Dtypes
from pyth.torch7._structure import ESTIMATORS, Structure

TRANSPOSED = "transposed_weight"
_MAX_EXPANSION = 4096  # elements that a copy may have beyond those in the file


class Entry:
    """A tensor of a layer, in PyTorch's layout. Equal keys mean the same tensor."""

    def __init__(self, value: Tensor, source: Tensor, is_parameter: bool) -> None:
        self.value, self.source, self.is_parameter = value.detach(), source, is_parameter

    @property
    def key(self) -> Hashable:
        steps = zip(self.value.shape, self.value.stride(), strict=True)
        return self.source.data_ptr(), *((size, step * (size > 1)) for size, step in steps)

    def checked(self) -> Tensor:
        """Its value, if that is safe to copy."""
        if self.value.numel() > (stored := len(self.source.storage())) + _MAX_EXPANSION:
            shape = tuple(self.value.shape)
            raise FormatError(f"a tensor of shape {shape} is expanded from {stored} elements")
        return self.value

    def reshaped(self, shape: tuple[int, ...]) -> Entry:
        return Entry(self.value.reshape(shape), self.source, self.is_parameter)

    def transposed(self) -> Entry:
        return Entry(self.value.t(), self.source, self.is_parameter)


class Weights:
    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        self._entries: dict[int, dict[str, Entry]] = {}
        self._copies: dict[Hashable, Any] = {}
        self._ranges: dict[Hashable, Tensor] = {}
        estimators = [record for record in structure.layers if record.name in ESTIMATORS]
        self._fixed = set(map(id, structure.below(*estimators)))
        for record in structure.layers:
            self.entries(record)
        self._tie_transposes()
        self.dtypes = Dtypes(structure, self._saved_dtypes)
        self._find_overlaps()

    def entries(self, record: Record) -> dict[str, Entry]:
        if id(record) not in self._entries:
            is_trained = id(record) not in self._fixed
            try:
                found = self._entries[id(record)] = {
                    name: Entry(value, source, is_trained and layers.is_parameter(record, name))
                    for name, value, source in layers.parameters_and_buffers(record)
                    if not is_sparse_or_quantized(value)
                }
            except FormatError as error:
                raise FormatError(f"{self.structure.locate(record)}: {error}") from None
            if layers.is_weight_norm(record) and "weight_v" in found:
                for _, inner in self.structure.parts[id(record)]:
                    self._entries[id(inner)] = found | {"weight": found["weight_v"]}
        return self._entries[id(record)]

    def parameters(self, records: list[Record]) -> Iterator[Entry]:
        return (x for record in records for x in self.entries(record).values() if x.is_parameter)

    def count(self, records: list[Record]) -> int:
        """Of the numbers that training would change."""
        return sum({x.key: x.value.numel() for x in self.parameters(records)}.values())

    def _tie_transposes(self) -> None:
        """A tied autoencoder's two weights become one, which stays so after a cast or a copy."""
        keys = {entry.key for entry in self.parameters(self.structure.layers)}
        for record in self.structure.layers:
            entries = self.entries(record)
            weight = entries.get("weight")
            is_matrix = record.name.startswith("nn.Linear") and weight and weight.value.ndim == 2
            if weight and is_matrix and not weight.value.is_contiguous() and "v" not in entries:
                turned = weight.transposed()
                if turned.value.is_contiguous() and turned.key in keys:
                    entries[TRANSPOSED] = turned
                    del entries["weight"]

    def _saved_dtypes(self, record: Record) -> list[pyth.dtype]:
        """Of its weights, fixed ones too. A table of connections, say, may have any type."""
        entries = self.entries(record).items()
        return [x.value.dtype for name, x in entries if x.is_parameter or name == "weight"]

    def _find_overlaps(self) -> None:
        """Different views of the same elements get views of one copy of their range."""
        entries = list({x.key: x for x in self.parameters(self.structure.layers)}.values())
        views = {str(number): entry.value for number, entry in enumerate(entries)}
        for first, end, numbers in overlapping_ranges(views):
            lowest = views[numbers[0]]
            memory = lowest.as_strided([(end - first) // lowest.itemsize], [1])
            self._ranges.update((entries[int(number)].key, memory) for number in numbers)

    def copy(self, library: Any, record: Record, entry: Entry, as_parameter: bool) -> Any:
        value, dtype = entry.checked(), self.dtypes.of(record, entry.value.dtype)
        key = entry.key, dtype, as_parameter
        if key not in self._copies:
            if (memory := self._ranges.get(entry.key)) is None:
                made = copy_into(library, value, dtype)
            else:
                if (whole := (memory.data_ptr(), dtype)) not in self._copies:
                    self._copies[whole] = copy_into(library, memory, dtype)
                offset = value.storage_offset() - memory.storage_offset()
                made = self._copies[whole].as_strided(value.shape, value.stride(), offset)
            self._copies[key] = library.nn.Parameter(made) if as_parameter else made
        return self._copies[key]


def copy_into(library: Any, tensor: Tensor, dtype: pyth.dtype) -> Any:
    made = pyth.empty(tensor.shape, dtype=dtype).copy_(tensor)
    return made if library is pyth else library.from_dlpack(made)
