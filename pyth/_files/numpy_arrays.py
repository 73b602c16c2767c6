"""Pickled NumPy arrays and scalars, rebuilt from their bytes where those are all that they hold."""

from __future__ import annotations

import math
import re
import sys
from typing import Any

from pyth._files.objects import Record
from pyth._files.unpickling import is_word

_PLAIN_TYPE = re.compile(r"b1|[iu][1248]|f[248]|c8|c16|[SU][1-9][0-9]{0,6}")


class _Memory(bytearray):
    """Tells an array that was saved as one from a tensor of a type that pyth lacks."""


def was_saved_as_array(value: Any) -> bool:
    numpy = sys.modules.get("numpy")
    while numpy and isinstance(value, numpy.ndarray):
        value = value.base
    return isinstance(value, _Memory)


def rebuilt(dtype: Any, sizes: list[int], data: Any, order: str = "C") -> Any:
    """The array, or NotImplemented if it holds objects, dates or structures."""
    code = dtype.args[0] if isinstance(dtype, Record) and dtype.args else None
    if not (isinstance(code, str) and _PLAIN_TYPE.fullmatch(code)):
        return NotImplemented
    import numpy

    is_big_endian = is_word(dtype.fields["state"][1], ">")
    stored = numpy.dtype(code).newbyteorder(">" if is_big_endian else "<")
    if len(sizes) > 64 or math.prod(sizes) * stored.itemsize != len(data):
        raise ValueError(f"an array of {code} does not match its {len(data)} bytes")
    memory = _Memory(memoryview(data))
    array = numpy.ndarray(sizes, stored.newbyteorder("="), memory, order=order)  # type: ignore[arg-type]
    if not stored.isnative:
        array.byteswap(inplace=True)
    if stored.kind == "U" and numpy.frombuffer(memory, "u4").max(initial=0) > 0x10FFFF:
        raise ValueError("an array of text holds something that is no character")
    return array
