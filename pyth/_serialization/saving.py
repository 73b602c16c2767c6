"""Chooses the format of a new file, and writes its bytes."""

from __future__ import annotations

import errno
import io
import os
from collections.abc import Iterable
from typing import Any

from pyth._serialization.atomic_write import atomic_write
from pyth._serialization.source import PATH_TYPES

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


def encode(root: Any, format: str, text: bool) -> Iterable[Any]:
    """The file's bytes, as buffers. Whatever the format cannot hold raises here, not later."""
    if format == "pt":
        from pyth._serialization.pytorch import writer as pytorch_writer

        return pytorch_writer.encode(root)
    if format == "t7":
        from pyth._serialization.t7 import writer as t7_writer

        return t7_writer.encode([root], text)
    from pyth._serialization import tensor_dicts

    return (tensor_dicts.encode_npz if format == "npz" else tensor_dicts.encode_safetensors)(root)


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
