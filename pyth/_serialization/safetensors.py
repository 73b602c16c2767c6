"""The safetensors format: a length, that much JSON, and then each tensor's bytes in a row."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable
from itertools import chain
from typing import Any

from pyth._serialization.objects import FormatError
from pyth._serialization.pytorch.torch_tensors import element_named, make_packed, whole
from pyth._serialization.source import Source, blaming
from pyth._serialization.walking import Array, packed_parts

METADATA = "__metadata__"
_LARGEST_HEADER = 100_000_000  # as in the safetensors package
_TYPES = {
    **{f"{kind[0].upper()}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16)},
    **{"I32": "int32", "U32": "uint32", "I64": "int64", "U64": "uint64", "BOOL": "bool"},
    **{"F16": "float16", "BF16": "bfloat16", "F32": "float32", "F64": "float64"},
    **{"F8_E4M3": "float8_e4m3fn", "F8_E5M2": "float8_e5m2", "F8_E8M0": "float8_e8m0fnu"},
    **{"F8_E4M3FNUZ": "float8_e4m3fnuz", "F8_E5M2FNUZ": "float8_e5m2fnuz", "C64": "complex64"},
    "F4": "float4_e2m1fn_x2",  # PyTorch counts pairs of these
}
CODES = {name: code for code, name in _TYPES.items()}


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise ValueError(f"it has {name!r:.80} twice")
        found[name] = value
    return found


def _tensor(source: Source, name: str, entry: dict[str, Any]) -> Any:
    if entry["dtype"] not in _TYPES:
        raise FormatError(f"{name!r:.80} has the type {entry['dtype']!r:.20}, which pyth lacks")
    element, sizes = element_named(_TYPES[entry["dtype"]]), list(map(whole, entry["shape"]))
    if entry["dtype"] == "F4":
        sizes[-1], odd = divmod(sizes[-1], 2)
        if odd:
            raise FormatError(f"{name!r:.80} has rows of 4-bit floats that end inside a byte")
    start, end = entry["data_offsets"]
    if len(sizes) > 1024 or math.prod(sizes) * element.size != end - start:
        raise ValueError(f"the shape of {name!r:.80} does not match its {end - start} bytes")
    storage = source.storage(element.carrier, (end - start) // element.carrier.itemsize)
    return make_packed(element, storage, sizes)


def read(source: Source, metadata: dict[str, str]) -> dict[str, Any]:
    size = int.from_bytes(source.take(8, "the header's length"), "little")
    if size > _LARGEST_HEADER:
        raise FormatError(f"the header claims {size:,} bytes; the limit is {_LARGEST_HEADER:,}")
    with blaming("the safetensors header"):
        text = source.take(size, "the header").decode()
        header = json.loads(text, object_pairs_hook=_unique)
        metadata.update((key, str(value)) for key, value in (header.pop(METADATA, 0) or {}).items())
        places = {name: tuple(map(whole, entry["data_offsets"])) for name, entry in header.items()}
        tensors, first = {}, source.position
        for name in sorted(places, key=places.__getitem__):
            if places[name][0] != source.position - first:
                raise ValueError(f"{name!r:.80} does not start where the tensor before it ends")
            tensors[name] = _tensor(source, name, header[name])
    return {name: tensors[name] for name in header}


def encode(arrays: dict[str, Array]) -> Iterable[Any]:
    header: dict[str, Any] = {METADATA: {"format": "pt"}, **dict.fromkeys(arrays)}
    # With the widest elements first, every tensor is aligned.
    order = sorted(arrays, key=lambda name: -element_named(arrays[name].dtype).size)
    start = 0
    for name in order:
        code, shape = CODES[arrays[name].dtype], list(arrays[name].shape)
        if code == "F4":
            shape[-1:] = [2 * math.prod(shape[-1:])]
        end = start + arrays[name].nbytes
        header[name] = {"dtype": code, "shape": shape, "data_offsets": [start, end]}
        start = end
    text = json.dumps(header, ensure_ascii=False, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    if len(text) > _LARGEST_HEADER:
        raise ValueError(f"the names take {len(text):,} bytes; the limit is {_LARGEST_HEADER:,}")
    data = chain.from_iterable(packed_parts(arrays[name].data) for name in order)
    return chain([len(text).to_bytes(8, "little"), text], data)
