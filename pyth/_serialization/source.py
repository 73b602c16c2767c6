"""Bounds-checked reading of a file, memory-mapped or not, and the errors for corrupt ones."""

from __future__ import annotations

import errno
import io
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import IO, Any, cast

import pyth
from pyth._core.storage import checked_storage_view
from pyth._interop.compact import as_tensor
from pyth._ops.creation.from_file import mapped_range
from pyth._serialization.objects import FormatError

Progress = Callable[[int, int], None]
PATH_TYPES = (str, bytes, os.PathLike)

# Small enough for Ctrl-C to be prompt, and for a file object's own copy not to count.
_CHUNK = 16 << 20

# What malformed data raises on its way through a reader.
PARSE_ERRORS = (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError)


@dataclass
class Contents:
    """The result of reading a file."""

    format: str
    objects: list[Any]
    size: int  # of the file, in bytes
    warning: str = ""  # why the first object may not be all that the caller wanted
    ambiguity: str = ""  # why several objects may really be one that was misread
    metadata: dict[str, str] = field(default_factory=dict)  # of a safetensors file


class Truncated(FormatError):
    """The file ends before something that it declares."""


def format_error(what: str, error: Exception) -> FormatError:
    return FormatError(f"{what} ({type(error).__name__}: {error!s:.200})")


@contextmanager
def as_format_error(part: str, *errors: type[Exception]) -> Iterator[None]:
    errors += PARSE_ERRORS
    try:
        yield
    except FormatError:
        raise
    except errors as error:
        raise format_error(f"{part} is damaged", error) from None


def swap_bytes(storage: pyth.Storage, width: int) -> None:
    elements = as_tensor(storage).view(pyth.uint8).view(-1, width)
    for part in elements.split(_CHUNK // width):
        part.copy_(part.flip(1))


class Source:
    """A range of a file's bytes. It reads like a file, but never asks for more than is there."""

    def __init__(
        self,
        file: IO[bytes],
        start: int,
        size: int,
        mapping: pyth.Storage | None = None,
        progress: Progress | None = None,
    ) -> None:
        self._file, self.start, self._mapping, self._progress = file, start, mapping, progress
        self.size, self.position = size, 0
        self.hit_eof = False

    @classmethod
    def of_bytes(cls, data: bytes) -> Source:
        return cls(io.BytesIO(data), 0, len(data))

    @property
    def remaining(self) -> int:
        return self.size - self.position

    def truncated(self, detail: str = "") -> Truncated:
        return Truncated(f"the file is truncated at byte {self.start + self.size}{detail}")

    def require(self, count: int, what: str) -> None:
        if 0 <= count <= self.size - self.position:
            return
        where = f"{what} at byte {self.start + self.position}"
        if count < 0:
            raise FormatError(f"{where} has a negative length, {count}")
        raise self.truncated(f": {where} needs {count} bytes")

    def section(self, offset: int, size: int, what: str) -> Source:
        if offset < 0:
            raise FormatError(f"{what} lies before the start of the file")
        self.position = offset
        self.require(size, what)
        return Source(self._file, self.start + offset, size, self._mapping)

    def rest(self) -> Source:
        """What follows the position, with the same progress callback."""
        start = self.start + self.position
        return Source(self._file, start, self.remaining, self._mapping, self._progress)

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self.position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = max(0, offset + (0, self.position, self.size)[whence])
        return self.position

    def read(self, count: int = -1) -> bytes:
        self.hit_eof = count > self.remaining
        return self._advance(self._file.read, self.remaining if count < 0 else count)

    def readline(self) -> bytes:
        line = self._advance(self._file.readline, self.remaining)
        self.hit_eof = not line.endswith(b"\n")
        return line

    def peek(self, count: int) -> bytes:
        data = self.read(count)
        self.position -= len(data)
        return data

    def read_exactly(self, count: int, what: str) -> bytes:
        self.require(count, what)
        data = self.read(count)
        if len(data) < count:
            raise Truncated(f"the file shrank to {self.start + self.position} bytes meanwhile")
        return data

    def _advance(self, read: Callable[[int], bytes], count: int) -> bytes:
        if self.remaining <= 0:
            return b""
        self._file.seek(self.start + self.position)
        data = read(min(count, self.remaining))
        self.position += len(data)
        if self._progress:
            self._progress(self.position, self.size)
        return data

    @property
    def is_mapped(self) -> bool:
        return self._mapping is not None

    def storage(self, dtype: pyth.dtype, count: int) -> pyth.Storage:
        """The next `count` elements, in the file's byte order."""
        size, start = count * dtype.itemsize, self.start + self.position
        self.require(size, f"a storage of {count} elements")
        self.position += size
        if self._mapping is not None and count:
            return cast("pyth.Storage", mapped_range(self._mapping, start, count, dtype))
        self._file.seek(start)
        return read_storage(self._file, dtype, count)

    def bytearray(self, count: int) -> bytearray:
        self.require(count, "a string of bytes")
        self._file.seek(self.start + self.position)
        self.position += count
        _fill(self._file, memoryview(data := bytearray(count)))
        return data


def bytes_of(storage: pyth.Storage) -> memoryview:
    return memoryview(checked_storage_view(storage, 0, storage.nbytes(), pyth.uint8))


def _fill(file: Any, memory: memoryview) -> None:
    done = 0
    while done < len(memory):
        got = file.readinto(memory[done : done + _CHUNK])
        if not got:
            raise Truncated(f"a storage of {len(memory)} bytes is truncated at byte {done}")
        done += got


def read_storage(file: Any, dtype: pyth.dtype, count: int) -> pyth.Storage:
    storage = pyth.empty(count, dtype=dtype).storage()
    with bytes_of(storage) as memory:
        _fill(file, memory)
    return storage


def file_name(file: Any) -> str:
    """A path, or that of a file object if it has one."""
    name = file if isinstance(file, PATH_TYPES) else getattr(file, "name", "")
    return os.fsdecode(name) if isinstance(name, PATH_TYPES) else ""


def _is_on_disk(file: Any) -> bool:
    """A compressed file's descriptor and seeks are not those of its contents."""
    return isinstance(getattr(file, "raw", file), io.FileIO) and file.seekable()


def _not_a_file(folder: str) -> IsADirectoryError:
    hint = "name a file in it, such as an index.json"
    if os.path.exists(os.path.join(folder, "data.pkl")):
        hint = "it is an unzipped PyTorch checkpoint, so load the original, or zip it again"
    return IsADirectoryError(errno.EISDIR, f"Is a directory; {hint}", folder)


@contextmanager
def open_source(file: Any, mapped: bool, progress: Progress | None = None) -> Iterator[Source]:
    """A path's bytes, or a file object's from its current position."""
    if isinstance(file, bytes) and b"\0" in file:
        raise ValueError("load: bytes are taken as a path; wrap a file's contents in io.BytesIO")
    with ExitStack() as stack:
        if isinstance(file, PATH_TYPES):
            try:
                file = stack.enter_context(open(file, "rb"))
            except IsADirectoryError:
                raise _not_a_file(os.fsdecode(file)) from None
        elif not hasattr(file, "read") or not isinstance(file.read(0), bytes):
            raise TypeError(f"load: expected a path or a file opened with 'rb', got {file!r:.80}")
        stream = file
        if not _is_on_disk(file) and not isinstance(file, io.BytesIO):
            file = stack.enter_context(tempfile.TemporaryFile())
            with suppress(AttributeError, OSError):
                file.seek(stream.tell())  # since a zip's offsets may count from the stream's start
            position = file.tell()
            shutil.copyfileobj(stream, file)
            file.seek(position)
        start, end = file.tell(), file.seek(0, os.SEEK_END)
        mapping = None
        if mapped and end > start and _is_on_disk(file):
            mapping = pyth.ByteStorage.from_file(f"/proc/self/fd/{file.fileno()}")
        source = Source(file, start, max(end - start, 0), mapping, progress)
        yield source
        file.seek(start + source.position)
        if stream is not file and source.remaining > 0:
            with suppress(AttributeError, OSError):  # a pipe cannot go back for the next object
                stream.seek(file.tell())
