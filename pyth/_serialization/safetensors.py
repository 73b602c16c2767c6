"""The safetensors format: a length, that much JSON, and then each tensor's bytes back to back."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable
from itertools import chain
from typing import Any

from pyth._interop.high_rank import MAX_STORED_RANK
from pyth._serialization.dtypes import dtype_info, make_contiguous
from pyth._serialization.limits import as_dict, as_size, parse_json
from pyth._serialization.objects import FormatError
from pyth._serialization.source import Source, as_format_error
from pyth._serialization.tensors import Array, contiguous_chunks

METADATA = "__metadata__"
_MAX_HEADER_BYTES = 100_000_000  # as in the safetensors package
_DTYPE_NAMES = {
    **{f"{kind[0].upper()}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16)},
    **{"I32": "int32", "U32": "uint32", "I64": "int64", "U64": "uint64", "BOOL": "bool"},
    **{"F16": "float16", "BF16": "bfloat16", "F32": "float32", "F64": "float64"},
    **{"F8_E4M3": "float8_e4m3fn", "F8_E5M2": "float8_e5m2", "F8_E8M0": "float8_e8m0fnu"},
    **{"F8_E4M3FNUZ": "float8_e4m3fnuz", "F8_E5M2FNUZ": "float8_e5m2fnuz", "C64": "complex64"},
    "F4": "float4_e2m1fn_x2",  # PyTorch counts pairs of these
}
CODES = {name: code for code, name in _DTYPE_NAMES.items()}


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise ValueError(f"it has {name!r:.80} twice")
        found[name] = value
    return found


def _tensor(source: Source, name: str, entry: dict[str, Any]) -> Any:
    if entry["dtype"] not in _DTYPE_NAMES:
        raise FormatError(f"{name!r:.80} has the type {entry['dtype']!r:.20}, which pyth lacks")
    info, sizes = dtype_info(_DTYPE_NAMES[entry["dtype"]]), list(map(as_size, entry["shape"]))
    if entry["dtype"] == "F4":
        sizes[-1], odd = divmod(sizes[-1], 2)
        if odd:
            raise FormatError(f"{name!r:.80} has rows of 4-bit floats that end inside a byte")
    start, end = entry["data_offsets"]
    if len(sizes) > MAX_STORED_RANK or math.prod(sizes) * info.size != end - start:
        raise ValueError(f"the shape of {name!r:.80} does not match its {end - start} bytes")
    storage = source.storage(info.storage_dtype, (end - start) // info.storage_dtype.itemsize)
    return make_contiguous(info, storage, sizes)


def read(source: Source, metadata: dict[str, str]) -> dict[str, Any]:
    size = int.from_bytes(source.read_exactly(8, "the header's length"), "little")
    if size > _MAX_HEADER_BYTES:
        raise FormatError(f"the header claims {size:,} bytes; the limit is {_MAX_HEADER_BYTES:,}")
    with as_format_error("the safetensors header"):
        header = parse_json(source.read_exactly(size, "the header"), _without_duplicates)
        stored = as_dict(header.pop(METADATA, None) or {})
        metadata.update((key, str(value)) for key, value in stored.items())
        offsets = {
            name: tuple(map(as_size, entry["data_offsets"])) for name, entry in header.items()
        }
        tensors, first = {}, source.position
        for name in sorted(offsets, key=offsets.__getitem__):
            if offsets[name][0] != source.position - first:
                raise ValueError(f"{name!r:.80} does not start where the tensor before it ends")
            tensors[name] = _tensor(source, name, header[name])
    return {name: tensors[name] for name in header}


def encode(arrays: dict[str, Array]) -> Iterable[Any]:
    header: dict[str, Any] = {METADATA: {"format": "pt"}, **dict.fromkeys(arrays)}
    # With the widest elements first, every tensor is aligned.
    order = sorted(arrays, key=lambda name: -dtype_info(arrays[name].dtype).size)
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
    if len(text) > _MAX_HEADER_BYTES:
        raise ValueError(f"the names take {len(text):,} bytes; the limit is {_MAX_HEADER_BYTES:,}")
    data = chain.from_iterable(contiguous_chunks(arrays[name].data) for name in order)
    return chain([len(text).to_bytes(8, "little"), text], data)
