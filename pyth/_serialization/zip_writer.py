"""Writes a zip front to back, with each member aligned so that it can be memory-mapped.

`zipfile` can do neither for a stream, and takes longer over a small member than PyTorch takes
over a tensor.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

Member = tuple[str, int, Iterable[Any]]  # a name, a size, and buffers of that many bytes in all

MAX_NAME_BYTES = 0xFFFF
_ALIGNMENT = 64
_ZIP64_MARKER = 0xFFFFFFFF  # in a field of 32 bits, it says that the value is in a Zip64 field
_FLAGS = 0x0808  # names are UTF-8, and a member's checksum follows its data
_DATE = 0x21  # the earliest, so that equal objects give equal files
_UNIX, _MODE = 3 << 8, 0o100644 << 16
_HEADER = struct.Struct("<4s5H3I2H")
_ENTRY = struct.Struct("<4s6H3I5H2I")


def zip_chunks(members: Iterable[Member]) -> Iterator[Any]:
    position, directory = 0, []
    for text, size, chunks in members:
        name, is_large = text.encode(), size >= _ZIP64_MARKER
        extra = struct.pack("<2H2Q", 1, 16, size, size) if is_large else b""
        padding = -(position + _HEADER.size + len(name) + len(extra) + 4) % _ALIGNMENT
        extra += struct.pack("<2sH", b"FB", padding) + bytes(padding)
        version = 45 if is_large or position >= _ZIP64_MARKER else 20
        short = min(size, _ZIP64_MARKER)
        common = version, _FLAGS, 0, 0, _DATE
        header = _HEADER.pack(b"PK\x03\x04", *common, 0, short, short, len(name), len(extra))
        yield header + name + extra

        checksum = 0
        for chunk in chunks:
            checksum = zlib.crc32(chunk, checksum)
            yield chunk
        layout = "<4sI2Q" if is_large else "<4s3I"
        trailer = struct.pack(layout, b"PK\x07\x08", checksum, size, size)
        yield trailer

        large = [value for value in (size, size, position) if value >= _ZIP64_MARKER]
        field = struct.pack(f"<2H{len(large)}Q", 1, 8 * len(large), *large) if large else b""
        entry = _ENTRY.pack(
            *(b"PK\x01\x02", _UNIX | version, *common, checksum, short, short),
            *(len(name), len(field), 0, 0, 0, _MODE, min(position, _ZIP64_MARKER)),
        )
        directory.append(entry + name + field)
        position += len(header) + len(name) + len(extra) + size + len(trailer)

    count, size = len(directory), sum(map(len, directory))
    yield from directory
    if count >= 0xFFFF or max(size, position) >= _ZIP64_MARKER:
        yield struct.pack("<4sQ2H2I4Q", b"PK\6\6", 44, 45, 45, 0, 0, count, count, size, position)
        yield struct.pack("<4sIQI", b"PK\6\7", 0, position + size, 1)
    count = min(count, 0xFFFF)
    size, position = min(size, _ZIP64_MARKER), min(position, _ZIP64_MARKER)
    yield struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, count, count, size, position, 0)
