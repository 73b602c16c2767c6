"""Reading a zip's members in place, and finding its end in a file that holds several."""

from __future__ import annotations

import struct
import zipfile
import zlib
from typing import IO, cast

import pyth
from pyth._serialization.objects import FormatError
from pyth._serialization.source import Source, read_storage

ZIP_ERRORS = (EOFError, struct.error, zlib.error, zipfile.BadZipFile)

_HEADER = struct.Struct("<4s22xHH")
_END = struct.Struct("<4s8xIIH")
_END_64 = struct.Struct("<4s36xQQ4s16x")  # with the locator that follows it
_END_SIGNATURE = b"PK\x05\x06"
_MAX_DEFLATE_RATIO = 1032  # the best ratio that the format allows
_MAX_READ_BYTES = 4 << 20


def _end_at(source: Source, position: int) -> int | None:
    """Where the zip ends, if the record at `position` closes one that starts with the source."""
    source.seek(position)
    if source.remaining < _END.size:
        return None
    signature, size, offset, comment = _END.unpack(source.read(_END.size))
    directory_end = position
    if position >= _END_64.size:
        source.seek(position - _END_64.size)
        signature_64, *large, locator = _END_64.unpack(source.read(_END_64.size))
        if (signature_64, locator) == (b"PK\x06\x06", b"PK\x06\x07"):
            (size, offset), directory_end = large, position - _END_64.size
    # Offsets count from the zip's start, or with some writers from the file's.
    is_ours = signature == _END_SIGNATURE and size + offset - directory_end in (0, source.start)
    return min(position + _END.size + comment, source.size) if is_ours else None


def _first_end(source: Source) -> int:
    """The sizes of PyTorch's members follow their data, so the end can only be searched for."""
    start, wanted = 0, 4096
    while start < source.size:
        source.seek(start)
        data, found = source.read(wanted + len(_END_SIGNATURE) - 1), -1
        while (found := data.find(_END_SIGNATURE, found + 1)) >= 0:
            if end := _end_at(source, start + found):
                return end
        start, wanted = start + wanted, min(2 * wanted, _MAX_READ_BYTES)
    raise source.truncated(": the zip's directory is missing or damaged")


class Archive:
    """The zip that `source` starts with. Its position moves to the zip's end."""

    def __init__(self, source: Source) -> None:
        end = _end_at(source, max(source.size - _END.size, 0))
        if end is None or self._read_directory(source, end) > 0:
            self._read_directory(source, _first_end(source))
        # Members that overlap could expand without bound.
        if sum(member.compress_size for member in self.members.values()) > self.source.size:
            raise FormatError(f"the zip's members claim more than its {self.source.size} bytes")

    def _read_directory(self, source: Source, end: int) -> int:
        """Return where its first member lies."""
        self.source = source.section(0, end, "the zip")
        source.seek(end)
        self.zip = zipfile.ZipFile(cast("IO[bytes]", self.source))
        self.members = {member.filename: member for member in self.zip.infolist()}
        return min((member.header_offset for member in self.members.values()), default=0)

    def member(self, name: str) -> zipfile.ZipInfo:
        member = self.members.get(name)
        if member is None:
            raise FormatError(f"the zip has no member {name!r:.80}")
        if member.flag_bits & 1 or member.compress_type not in (0, zipfile.ZIP_DEFLATED):
            raise FormatError(f"the member {name!r:.80} is encrypted or oddly compressed")
        if member.file_size > _MAX_DEFLATE_RATIO * member.compress_size:
            raise FormatError(f"the member {name!r:.80} claims {member.file_size} bytes")
        return member

    def _stored(self, member: zipfile.ZipInfo) -> Source:
        name, offset = member.filename, member.header_offset
        if offset < 0:
            raise FormatError(f"the member {name!r:.80} lies before the start of the file")
        self.source.seek(offset)
        header = self.source.read_exactly(_HEADER.size, name)
        signature, name_size, extra_size = _HEADER.unpack(header)
        if signature != b"PK\x03\x04":
            raise FormatError(f"the member {name!r:.80} is not at byte {offset}")
        start = offset + _HEADER.size + name_size + extra_size
        return self.source.section(start, member.compress_size, name)

    def open(self, name: str) -> Source:
        member = self.member(name)
        if member.compress_type != zipfile.ZIP_DEFLATED:
            return self._stored(member)
        with self.zip.open(member) as file:
            return Source.of_bytes(file.read(member.file_size))

    def head(self, name: str, count: int) -> bytes:
        member = self.member(name)
        if member.compress_type != zipfile.ZIP_DEFLATED:
            return self._stored(member).read(count)  # PyTorch may leave the checksums out
        with self.zip.open(member) as file:
            return file.read(count)

    def storage(self, name: str, dtype: pyth.dtype, count: int, offset: int = 0) -> pyth.Storage:
        member = self.member(name)
        if offset + count * dtype.itemsize > member.file_size:
            raise FormatError(
                f"the member {name!r:.80} has {member.file_size} bytes, "
                f"too few for {count} elements of {dtype._name}"
            )
        if member.compress_type == zipfile.ZIP_DEFLATED:
            with self.zip.open(member) as file:
                file.read(offset)
                return read_storage(file, dtype, count)
        source = self._stored(member)
        source.position = offset
        return source.storage(dtype, count)
