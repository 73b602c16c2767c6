"""How `pyth convert` fits a state dict to each format, where `save` would refuse."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from pyth._cli.terminal import printable
from pyth._serialization import npz, safetensors
from pyth._serialization.dtypes import is_unquantized_dtype
from pyth._serialization.pytorch import writer as pytorch_writer
from pyth._serialization.state_dict import unique_names
from pyth._serialization.t7 import writer as t7_writer
from pyth._serialization.tensors import (
    Array,
    all_components,
    as_array,
    is_sparse_or_quantized,
    overlapping,
)

_CONTROLS_AND_SURROGATES = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")


class Export:
    """The tensors that a format can hold, and what was changed or left out for it."""

    def __init__(self, tensors: dict[str, Any], format: str) -> None:
        self.format = format
        self.changes = Counter[str]()
        self.omitted: dict[str, list[str]] = {}
        kept = []
        for name, value in tensors.items() if format == "pt" else self._dense(tensors):
            array = as_array(value)
            assert array
            if format == "npz" and array.dtype == "bfloat16":
                self.changes["of bfloat16 as float32"] += 1
                array = array._replace(dtype="float32")
            if not self._has_dtype_of(array):
                why = f"of {array.dtype}, which .{format} lacks"
                self.omitted.setdefault(why, []).append(name)
                continue
            kept.append((self._written_name(name), array))
            self.changes.update(["under an escaped name"] * (kept[-1][0] != name))
        self.arrays: dict[str, Array] = unique_names(kept)
        self.renamed = sum(name != old for name, (old, _) in zip(self.arrays, kept, strict=True))

    def _dense(self, tensors: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        """Sparse and quantized tensors are written as their dense components."""
        for name, value in tensors.items():
            if is_sparse_or_quantized(value):
                components = all_components(value)
                kind = "the sparse layout" if value.is_sparse else value.dtype._name
                self.changes[f"of {kind} in parts: {', '.join(components)}"] += 1
                yield from ((f"{name}.{part}", tensor) for part, tensor in components.items())
            else:
                yield name, value

    def _has_dtype_of(self, array: Array) -> bool:
        if self.format == "pt":
            return array.is_native or is_unquantized_dtype(array.dtype)
        if self.format == "t7":
            return array.is_native and array.data.dtype in t7_writer.WRITABLE_DTYPES
        return array.dtype in (npz.DTYPE_NAMES if self.format == "npz" else safetensors.CODES)

    def _written_name(self, name: str) -> str:
        if self.format not in ("npz", "safetensors"):
            return name
        name = _CONTROLS_AND_SURROGATES.sub(lambda found: printable(found[0]), name)
        if self.format == "npz":
            return name if npz.is_safe_name(name) else name.replace("/", "\\x2f")
        return f"\\x5f{name[1:]}" if name == safetensors.METADATA else name

    def encode(self) -> Iterable[Any]:
        if self.format in ("npz", "safetensors"):
            shared = overlapping({name: array.data for name, array in self.arrays.items()})
            self.changes.update("as a copy of memory that was shared" for _ in shared)
        if self.format == "npz":
            return npz.encode(self.arrays)
        if self.format == "safetensors":
            return safetensors.encode(self.arrays)
        tensors = {name: a.data if a.is_native else a for name, a in self.arrays.items()}
        if self.format == "t7":
            return t7_writer.encode([tensors], False, self.changes)
        return pytorch_writer.encode(tensors)
