"""NumPy arrays in files, where their bytes are all that they hold."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Iterator
from typing import Any

from pyth._serialization.objects import Record
from pyth._serialization.pytorch.unpickling import Budget, as_text, is_word

_PICKLED_TYPE = re.compile(r"b1|[iu][1248]|f[248]|c8|c16|[SU][1-9][0-9]{0,6}")
_TYPE_STRING = re.compile(r"[<>|][biufcSUVMm][1-9][0-9]{0,8}(\[[0-9]{0,9}[A-Za-z]{1,2}\])?")
_LAST_CHARACTER = 0x10FFFF
_CHUNK = 1 << 20


def is_numpy(value: Any, cls: str = "ndarray") -> bool:
    """Whoever holds an array has imported NumPy."""
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, getattr(numpy, cls))


def is_masked(value: Any) -> bool:
    masked = sys.modules.get("numpy.ma")
    return masked is not None and isinstance(value, masked.MaskedArray)


def memory_owner(value: Any) -> Any:
    while is_numpy(value):
        value = value.base
    return value.obj if isinstance(value, memoryview) else value


def was_saved_as_array(value: Any) -> bool:
    """A tensor of a type that pyth lacks is an array too, but on a tensor's memory."""
    return is_numpy(value) and isinstance(memory_owner(value), bytearray)


def pickled_type(dtype: Any) -> Any:
    """The type that NumPy pickled, or None if it holds objects, dates or structures."""
    code = as_text(dtype.args[0]) if isinstance(dtype, Record) and dtype.args else None
    if not (isinstance(code, str) and _PICKLED_TYPE.fullmatch(code)):
        return None
    import numpy

    return numpy.dtype(code).newbyteorder(">" if is_word(dtype.fields["state"][1], ">") else "<")


def _checked_description(description: Any, budget: Budget) -> Any:
    if type(description) is list:
        return [
            (budget.copy_of(name), _checked_description(inner, budget), *map(budget.key, shape))
            for name, inner, *shape in map(budget.copy_of, budget.copy_of(description))
        ]
    if type(description) is not str or not _TYPE_STRING.fullmatch(description):
        raise ValueError("an array's type is not made of numbers, dates or text")
    return description


def described_type(description: Any, budget: Budget) -> Any:
    """The inverse of `description_of`."""
    import numpy

    return numpy.dtype(_checked_description(description, budget))


def description_of(dtype: Any) -> Any:
    """A type as plain data."""
    try:
        description = dtype.descr if dtype.names else dtype.str
        if described_type(description, Budget(0)) == dtype and not dtype.metadata:
            return description
    except (TypeError, ValueError):
        pass
    raise TypeError(f"cannot store an array of {dtype!s:.80}; use astype() or tolist() first")


def _check_characters(array: Any) -> None:
    """Python cannot make a string of a number that is no character."""
    import numpy

    for name in array.dtype.names or ():
        _check_characters(array[name])
    if array.dtype.kind == "U" and array.nbytes:
        codes = array[..., None].view(numpy.dtype("u4").newbyteorder(array.dtype.byteorder))
        if codes.max() > _LAST_CHARACTER:
            raise ValueError("an array of text holds something that is no character")


def array_on(memory: Any, dtype: Any, sizes: list[int], by_columns: bool = False) -> Any:
    import numpy

    if len(sizes) > 64 or math.prod(sizes) * dtype.itemsize != len(memory):
        raise ValueError(f"an array of {dtype.str} does not match its {len(memory)} bytes")
    array = numpy.frombuffer(memory, dtype).reshape(sizes, order="F" if by_columns else "C")
    _check_characters(array)
    return array


def array_parts(array: Any) -> Iterator[bytes]:
    """An array's bytes in row-major order, a megabyte at a time."""
    import numpy

    flags: Any = ["external_loop", "buffered", "zerosize_ok"]
    count = max(1, _CHUNK // array.itemsize)
    for part in numpy.nditer(array, flags, buffersize=count, order="C"):
        yield numpy.asarray(part).tobytes()
