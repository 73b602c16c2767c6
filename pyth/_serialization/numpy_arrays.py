"""Reading and writing NumPy arrays whose dtypes hold no Python objects."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Iterator
from typing import Any

from pyth._serialization.limits import Budget

_TYPE_STRING = re.compile(r"[<>|][biufcSUVMm][1-9][0-9]{0,8}(\[[0-9]{0,9}[A-Za-z]{1,2}\])?")
_MAX_CODE_POINT = 0x10FFFF
_CHUNK = 1 << 20


def is_numpy(value: Any, cls: str = "ndarray") -> bool:
    """Does not import NumPy: if an array exists, it is loaded already."""
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, getattr(numpy, cls))


def is_masked(value: Any) -> bool:
    masked = sys.modules.get("numpy.ma")
    return masked is not None and isinstance(value, masked.MaskedArray)


def _checked_descr(descr: Any, budget: Budget) -> Any:
    if type(descr) is list:
        charged, check = budget.charge_len, budget.check_key
        with budget.nested():
            return [
                (charged(name), _checked_descr(inner, budget), *map(check, shape))
                for name, inner, *shape in map(charged, charged(descr))
            ]
    if type(descr) is not str or not _TYPE_STRING.fullmatch(descr):
        raise ValueError("an array's type is not made of numbers, dates or text")
    return descr


def dtype_from_descr(descr: Any, budget: Budget) -> Any:
    """The inverse of `descr_of`."""
    import numpy

    return numpy.dtype(_checked_descr(descr, budget))


def descr_of(dtype: Any) -> Any:
    """A dtype as plain data, like the `descr` of a .npy header."""
    try:
        descr = dtype.descr if dtype.names else dtype.str
        if dtype_from_descr(descr, Budget(0)) == dtype and not dtype.metadata:
            return descr
    except (TypeError, ValueError):
        pass
    raise TypeError(f"cannot store an array of {dtype!s:.80}; use astype() or tolist() first")


def _check_characters(array: Any) -> None:
    """Python cannot make a string of a number that is not a code point."""
    import numpy

    for name in array.dtype.names or ():
        _check_characters(array[name])
    if array.dtype.kind == "U" and array.nbytes:
        codes = array[..., None].view(numpy.dtype("u4").newbyteorder(array.dtype.byteorder))
        if codes.max() > _MAX_CODE_POINT:
            raise ValueError("an array of text holds something that is no character")


def array_from_buffer(
    memory: Any, dtype: Any, sizes: list[int], fortran_order: bool = False
) -> Any:
    import numpy

    if len(sizes) > 64 or math.prod(sizes) * dtype.itemsize != len(memory):
        raise ValueError(f"an array of {dtype.str} does not match its {len(memory)} bytes")
    array = numpy.frombuffer(memory, dtype).reshape(sizes, order="F" if fortran_order else "C")
    _check_characters(array)
    return array


def array_chunks(array: Any) -> Iterator[bytes]:
    """An array's bytes in row-major order, a megabyte at a time."""
    import numpy

    flags: Any = ["external_loop", "buffered", "zerosize_ok"]
    count = max(1, _CHUNK // array.itemsize)
    for part in numpy.nditer(array, flags, buffersize=count, order="C"):
        yield numpy.asarray(part).tobytes()
