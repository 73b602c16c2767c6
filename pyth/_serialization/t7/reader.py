"""Reads a .t7 file, which records neither its byte order nor the width of its longs."""

from __future__ import annotations

import codecs
import struct
from collections.abc import Callable
from functools import partial
from typing import Any

import pyth
from pyth._serialization.contents import Contents
from pyth._serialization.objects import FormatError
from pyth._serialization.source import Source, Truncated, as_tensor
from pyth._serialization.t7.fields import Fields
from pyth._serialization.t7.parser import Objects

Reader = Callable[["Body", int], Any]

# THGenerator where a long has 8 bytes, and where it has 4. Only the first has fixed padding.
_GENERATOR = "Qii625Q3di4x"
_NARROW_GENERATOR = "Iii625I3di"
_UNINDEXED = (type(None), int, float, str)


class Body:
    """What a reader gets. Each call undoes one of THFile's writes, in binary or in text."""

    def __init__(self, fields: Any, objects: Any) -> None:
        self._fields, self._objects = fields, objects

    def read_object(self) -> Any:
        return self._objects.read_object()

    def read_number(self, dtype: pyth.dtype) -> Any:
        return self.read_tensor(dtype, 1).item()

    def read_tensor(self, dtype: pyth.dtype, count: int) -> pyth.Tensor:
        return as_tensor(self._fields.read_storage(dtype, count))

    def read_bytes(self, count: int) -> bytes:
        return bytes(memoryview(self._fields.read_storage(pyth.uint8, count)))


def _read_generator(body: Body, version: int) -> pyth.Generator:
    """The body is the writer's raw struct, whatever the file's own width and order."""
    place, ahead = body._fields.position(), body._fields.peek(struct.calcsize(_GENERATOR))
    for layout in ("<" + _GENERATOR, ">" + _GENERATOR, "<" + _NARROW_GENERATOR):
        size = struct.calcsize(layout)
        values = struct.unpack_from(layout, ahead.ljust(size, b"\0"))
        _, left, seeded, position = values[:4]
        if seeded == 1 and 1 <= left <= 624 and position <= 624:
            padded = size % 8 and ahead[size : size + 4] == bytes(4)
            body.read_bytes(size + 4 * padded)
            state = bytearray(struct.pack("<" + _GENERATOR, *values))
            try:
                return pyth.Generator().set_state(pyth.frombuffer(state, dtype=pyth.uint8))
            except ValueError:
                break
    else:
        body.read_bytes(struct.calcsize("<" + _NARROW_GENERATOR))  # it may just be cut short
    raise FormatError(f"the generator at byte {place} has no valid state")


def _call_reader(reader: Reader, fields: Any, objects: Any, version: int) -> Any:
    return reader(Body(fields, objects), version)


class _Attempt:
    """The file, read with one width of long as far as that goes."""

    def __init__(
        self,
        source: Source,
        text: bool,
        long_size: int,
        readers: dict[str, Reader],
        apart: bool = False,
    ) -> None:
        source.seek(0)
        swapped = not text and source.peek(4)[3] != 0
        fields = Fields(source, text, swapped, long_size)
        readers = {"torch.Generator": _read_generator, **readers}
        bound = {name: partial(_call_reader, read, fields) for name, read in readers.items()}
        parser = Objects(fields, bound)
        self.objects: list[Any] = []
        self.error: FormatError | None = None
        self.text, self.long_size, self.first_end = text, long_size, 0
        try:
            while not fields.at_end():
                if apart:
                    parser.forget()
                self.objects.append(parser.read_object())
                parser.settle()
                self.first_end = self.first_end or fields.position()
        except FormatError as error:
            self.error = error.with_traceback(None)
        self.met_long, self.reach = fields.met_long, fields.position()
        self.last_class, self.odd_class = parser.last_class, parser.odd_class
        if self.odd_class and len(self.objects) > 1:
            self.error = FormatError(f"{source.size - self.first_end} bytes are left over")

    def repeats_an_object(self) -> bool:
        indexed = [id(item) for item in self.objects if not isinstance(item, _UNINDEXED)]
        return len(set(indexed)) < len(indexed)

    def explained(self) -> FormatError:
        if self.odd_class:
            return FormatError(f"{_own_body(self.odd_class, 'has')} ({self.error})")
        if self.last_class and not isinstance(self.error, Truncated):
            return FormatError(f"{self.error}; {_own_body(self.last_class, 'may have')}")
        if self.text and not self.met_long and not self.last_class:
            return FormatError(f"{self.error}; it may be plain text that starts with a digit")
        return FormatError(str(self.error))


def _own_body(place: tuple[str, int], has: str) -> str:
    return (
        f"the class {place[0]!r:.80} at byte {place[1]} {has} a body of its own, "
        "which needs a function in load's `readers`"
    )


def _as_written(source: Source) -> Source:
    """A text file, without what a change of line endings or an editor added."""
    marked = source.peek(3) == codecs.BOM_UTF8
    first_line = source.readline()
    if first_line.endswith((b"\r\n", b"\r")):
        source.seek(3 * marked)
        return Source.of_bytes(source.read().removesuffix(b"\r").replace(b"\r\n", b"\n"))
    return source.section(3, source.size - 3, "the text") if marked else source


def read_t7(source: Source, text: bool, readers: dict[str, Reader], first_only: bool) -> Contents:
    content = _as_written(source) if text else source
    best = _Attempt(content, text, 8, readers)
    if best.error and best.met_long and not text:
        narrow = _Attempt(content, text, 4, readers)
        # A cut field is not consumed, whereas a wrong one is.
        further = narrow.reach + 8 * isinstance(narrow.error, Truncated) > best.reach
        # Half of a cut file's long can pass for a whole one, which leaves a stray object at best.
        if not narrow.error or (further and not narrow.objects):
            best = narrow
    # Each call of `save` counts its objects from 1 again, which reads like a reference.
    end = source.size
    if len(best.objects) > 1 and best.repeats_an_object():
        apart = _Attempt(content, text, best.long_size, readers, apart=True)
        if not apart.error:
            best, end = apart, apart.first_end if first_only and content is source else end
    source.seek(end)

    doubt = suspicion = ""
    if best.error:
        if not (first_only and best.objects) or best.odd_class or isinstance(best.error, Truncated):
            raise best.explained()
        doubt = f"{content.size - best.first_end} bytes follow the object: {best.explained()}"
    elif len(best.objects) > 1:
        doubt = f"this is the first of {len(best.objects)} objects; load_all gives them all"
        if best.last_class:
            doubt += f". Or else {_own_body(best.last_class, 'has')}"
            suspicion = f"the file holds several objects, or {_own_body(best.last_class, 'has')}"
    name = "t7-ascii" if text else "t7-binary"
    return Contents(name, best.objects, source.size, doubt, suspicion)
