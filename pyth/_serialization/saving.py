"""Chooses the format of a new file, checks that it can hold the object, and writes its bytes."""

from __future__ import annotations

import errno
import io
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from pyth._serialization.atomic_write import atomic_write
from pyth._serialization.numpy_arrays import is_masked, is_numpy
from pyth._serialization.source import PATH_TYPES
from pyth._serialization.tensors import (
    USE_PT,
    Array,
    as_array,
    densify_hint,
    is_foreign_tensor,
    is_sparse_or_quantized,
    overlapping,
    type_name,
    unsupported_type,
)

_EXTENSIONS = {
    **dict.fromkeys(("pt", "pth"), "pt"),
    **dict.fromkeys(("t7", "net", "th"), "t7"),
    **{name: name for name in ("safetensors", "npz")},
}
_FORMATS = {**_EXTENSIONS, "pytorch": "pt", "torch7": "t7"}
_BATCH = 1 << 16


def format_from_extension(path: str) -> str | None:
    extension = os.path.basename(path).rpartition(".")[2].lower()
    return _EXTENSIONS.get(extension) if "." in os.path.basename(path) else None


def choose_format(path: str, format: Any, text: bool) -> str:
    if format is None:
        return "t7" if text else format_from_extension(path) or "pt"
    chosen = _FORMATS.get(format.lstrip(".").lower()) if isinstance(format, str) else None
    if chosen is None:
        raise ValueError(
            f"save: format must be 'pt', 't7', 'safetensors' or 'npz', got {format!r:.80}"
        )
    if text and chosen != "t7":
        raise ValueError(f"save: text=True is for the format 't7', not {format!r}")
    return chosen


def _arrays_of(root: Any, suffix: str) -> dict[str, Any]:
    """.safetensors and .npz hold only a flat dict of dense tensors."""
    if not isinstance(root, Mapping):
        raise TypeError(
            f"save: {suffix} holds a dict of names and tensors, not the type {type_name(root)}; "
            f"put a tensor in a dict, flatten a model with pyth.state_dict, or {USE_PT}"
        )
    arrays = {}
    for name, value in root.items():
        if not isinstance(name, str):
            raise TypeError(f"save: {suffix} has only str keys, not {name!r:.80}; {USE_PT}")
        if re.search("[\ud800-\udfff]", name):
            raise ValueError(f"save: {name!r:.80} is not Unicode text; rename it, or {USE_PT}")
        if is_foreign_tensor(value):
            raise unsupported_type(value, f"save: at {name!r:.80}, {suffix} cannot hold")
        if is_sparse_or_quantized(value):
            kind, method = densify_hint(value)
            raise TypeError(
                f"save: {name!r:.80} is {kind}, which {suffix} lacks; use {method}(), or {USE_PT}"
            )
        array = value if is_numpy(value) and suffix == ".npz" else as_array(value)
        if array is None or is_masked(value):
            raise TypeError(
                f"save: {name!r:.80} has the type {type_name(value)}, and {suffix} holds only "
                f"tensors; pyth.state_dict picks those, or {USE_PT}"
            )
        arrays[name] = array
    for name in overlapping({key: a.data for key, a in arrays.items() if not is_numpy(root[key])}):
        raise ValueError(
            f"save: {name!r:.80} shares memory with another tensor, but {suffix} would bring them "
            f"back apart; clone() it, or {USE_PT}"
        )
    return arrays


def _check_dtype(name: str, array: Array, known: Iterable[str], suffix: str) -> None:
    if array.dtype not in known:
        raise TypeError(
            f"save: {name!r:.80} is {array.dtype}, which {suffix} lacks; convert it, or {USE_PT}"
        )


def _encode_safetensors(root: Any) -> Iterable[Any]:
    from pyth._serialization import safetensors

    arrays = _arrays_of(root, ".safetensors")
    for name, array in arrays.items():
        _check_dtype(name, array, safetensors.CODES, ".safetensors")
    if safetensors.METADATA in arrays:
        raise ValueError(f"save: .safetensors reserves the name {safetensors.METADATA}; rename it")
    return safetensors.encode(arrays)


def _encode_npz(root: Any) -> Iterable[Any]:
    from pyth._serialization import npz

    arrays = _arrays_of(root, ".npz")
    for name, array in arrays.items():
        if isinstance(array, Array):
            _check_dtype(name, array, npz.DTYPE_NAMES, ".npz")
        # numpy.load would give the array "a" for the key "a.npy".
        if not npz.is_safe_name(name) or (name.endswith(".npy") and name[:-4] in arrays):
            raise ValueError(
                f"save: .npz cannot hold the name {name!r:.80}; rename it, or {USE_PT}"
            )
    return npz.encode(arrays)


def encode(root: Any, format: str, text: bool) -> Iterable[Any]:
    """The file's bytes, as buffers. Whatever the format cannot hold raises here, not later."""
    if format == "pt":
        from pyth._serialization.pytorch import writer as pytorch_writer

        return pytorch_writer.encode(root)
    if format == "t7":
        from pyth._serialization.t7 import writer as t7_writer

        return t7_writer.encode([root], text)
    return _encode_npz(root) if format == "npz" else _encode_safetensors(root)


def _write_all(file: Any, data: Any) -> None:
    """An unbuffered file may take only part."""
    while len(data):
        count = file.write(data)
        if count is None and not isinstance(file, io.RawIOBase):
            return
        if not count or count < 0:
            raise BlockingIOError(errno.EAGAIN, f"save: the file took none of {len(data)} bytes")
        data = memoryview(data)[count:]


def write_chunks(file: Any, chunks: Iterable[Any]) -> None:
    pending = bytearray()
    for chunk in chunks:
        if len(chunk) < _BATCH:
            pending += chunk
        if len(chunk) >= _BATCH or len(pending) >= _BATCH:
            _write_all(file, bytes(pending))
            pending.clear()
        if len(chunk) >= _BATCH:
            _write_all(file, chunk)
    _write_all(file, bytes(pending))
    if hasattr(file, "flush"):
        file.flush()


def write(file: Any, chunks: Iterable[Any]) -> None:
    if isinstance(file, PATH_TYPES):
        with atomic_write(file) as temp:
            write_chunks(temp, chunks)
    elif hasattr(file, "write") and not isinstance(file, io.TextIOBase):
        write_chunks(file, chunks)
    else:
        raise TypeError(f"save: expected a path or a file opened with 'wb', got {file!r:.80}")
