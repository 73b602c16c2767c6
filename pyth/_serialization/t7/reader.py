"""Reads a .t7 file, which records neither its byte order nor the width of its longs."""

from __future__ import annotations

import codecs
import struct
from collections.abc import Callable
from functools import partial
from typing import Any

import pyth
from pyth._interop.compact import as_tensor
from pyth._serialization.limits import check_nesting
from pyth._serialization.objects import FormatError
from pyth._serialization.source import Contents, Source, Truncated
from pyth._serialization.t7.parser import Parser
from pyth._serialization.t7.scanner import Scanner

Reader = Callable[["Body", int], Any]

# THGenerator where a long has 8 bytes, and where it has 4. Only the first has fixed padding.
_GENERATOR = "Qii625Q3di4x"
_NARROW_GENERATOR = "Iii625I3di"
_UNINDEXED = (type(None), int, float, str)


class Body:
    """The `file` that a function in `readers` gets. Each call reads back one THFile write."""

    def __init__(self, scanner: Any, parser: Any) -> None:
        self._scanner, self._parser = scanner, parser

    def read_object(self) -> Any:
        return self._parser.read_object()

    def read_number(self, dtype: pyth.dtype) -> Any:
        return self.read_tensor(dtype, 1).item()

    def read_tensor(self, dtype: pyth.dtype, count: int) -> pyth.Tensor:
        return as_tensor(self._scanner.read_storage(dtype, count))

    def read_bytes(self, count: int) -> bytes:
        return bytes(memoryview(self._scanner.read_storage(pyth.uint8, count)))


def _read_generator(body: Body, version: int) -> pyth.Generator:
    """The body is the writer's raw struct, whatever the file's own width and order."""
    start, ahead = body._scanner.position(), body._scanner.peek(struct.calcsize(_GENERATOR))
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
        body.read_bytes(struct.calcsize("<" + _NARROW_GENERATOR))  # it may just be truncated
    raise FormatError(f"the generator at byte {start} has no valid state")


def _call_reader(reader: Reader, scanner: Any, parser: Any, version: int) -> Any:
    check_nesting("classes with readers", parser.reader_depth, 32)
    return reader(Body(scanner, parser), version)


class _Attempt:
    """One try at reading the file, with one width of long, up to the first error."""

    def __init__(
        self,
        source: Source,
        text: bool,
        long_size: int,
        readers: dict[str, Reader],
        separate: bool = False,
    ) -> None:
        source.seek(0)
        swapped = not text and source.peek(4)[3] != 0
        scanner = Scanner(source, text, swapped, long_size)
        readers = {"torch.Generator": _read_generator, **readers}
        bound = {name: partial(_call_reader, read, scanner) for name, read in readers.items()}
        parser = Parser(scanner, bound)
        self.objects: list[Any] = []
        self.error: FormatError | None = None
        self.text, self.long_size, self.first_end = text, long_size, 0
        try:
            while not scanner.at_end():
                if separate:
                    parser.clear_memo()
                self.objects.append(parser.read_object())
                parser.resolve_placeholders()
                self.first_end = self.first_end or scanner.position()
        except FormatError as error:
            self.error = error.with_traceback(None)
        self.saw_long, self.end_position = scanner.saw_long, scanner.position()
        self.last_class, self.custom_class = parser.last_class, parser.custom_class
        if self.custom_class and len(self.objects) > 1:
            self.error = FormatError(f"{source.size - self.first_end} bytes are left over")

    def repeats_an_object(self) -> bool:
        indexed = [id(item) for item in self.objects if not isinstance(item, _UNINDEXED)]
        return len(set(indexed)) < len(indexed)

    def explain(self) -> FormatError:
        if self.custom_class:
            return FormatError(f"{_needs_reader(self.custom_class, 'has')} ({self.error})")
        if self.last_class and not isinstance(self.error, Truncated):
            return FormatError(f"{self.error}; {_needs_reader(self.last_class, 'may have')}")
        if self.text and not self.saw_long and not self.last_class:
            return FormatError(f"{self.error}; it may be plain text that starts with a digit")
        return FormatError(str(self.error))


def _needs_reader(location: tuple[str, int], has: str) -> str:
    return (
        f"the class {location[0]!r:.80} at byte {location[1]} {has} a body of its own, "
        "which needs a function in load's `readers`"
    )


def _normalize_text(source: Source) -> Source:
    """A text file, without the CRs or the byte order mark that an editor added."""
    has_bom = source.peek(3) == codecs.BOM_UTF8
    first_line = source.readline()
    if first_line.endswith((b"\r\n", b"\r")):
        source.seek(3 * has_bom)
        return Source.of_bytes(source.read().removesuffix(b"\r").replace(b"\r\n", b"\n"))
    return source.section(3, source.size - 3, "the text") if has_bom else source


def read_t7(source: Source, text: bool, readers: dict[str, Reader], first_only: bool) -> Contents:
    content = _normalize_text(source) if text else source
    best = _Attempt(content, text, 8, readers)
    if best.error and best.saw_long and not text:
        narrow = _Attempt(content, text, 4, readers)
        # A truncated field is not consumed, whereas a wrong one is.
        further = narrow.end_position + 8 * isinstance(narrow.error, Truncated) > best.end_position
        # Half a truncated long can pass for a narrow one, which leaves a stray object at best.
        if not narrow.error or (further and not narrow.objects):
            best = narrow
    # Each call of `save` counts its objects from 1 again, which reads like a reference.
    end = source.size
    if len(best.objects) > 1 and best.repeats_an_object():
        separate = _Attempt(content, text, best.long_size, readers, separate=True)
        if not separate.error:
            best, end = separate, separate.first_end if first_only and content is source else end
    source.seek(end)

    warning = ambiguity = ""
    if best.error:
        has_wanted_object = first_only and best.objects
        if not has_wanted_object or best.custom_class or isinstance(best.error, Truncated):
            raise best.explain()
        warning = f"{content.size - best.first_end} bytes follow the object: {best.explain()}"
    elif len(best.objects) > 1:
        warning = f"this is the first of {len(best.objects)} objects; load_all gives them all"
        if best.last_class:
            other_cause = _needs_reader(best.last_class, "has")
            warning += f". Or else {other_cause}"
            ambiguity = f"the file holds several objects, or {other_cause}"
    name = "t7-ascii" if text else "t7-binary"
    return Contents(name, best.objects, source.size, warning, ambiguity)
