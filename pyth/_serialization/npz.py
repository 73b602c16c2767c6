"""NumPy's .npz format: a zip of .npy files, each a header and then an array's bytes."""

from __future__ import annotations

import io
import math
import re
import tokenize
import warnings
import zlib
from collections.abc import Iterable
from itertools import chain
from typing import Any

import pyth
from pyth._serialization.dtypes import DTYPES, make_contiguous
from pyth._serialization.limits import as_size, bracket_depth, check_nesting
from pyth._serialization.numpy_arrays import array_chunks, array_from_buffer, descr_of
from pyth._serialization.objects import FormatError
from pyth._serialization.source import as_format_error, bytes_of, swap_bytes
from pyth._serialization.tensors import Array, contiguous_chunks
from pyth._serialization.zip_reader import Archive
from pyth._serialization.zip_writer import MAX_NAME_BYTES, Member, zip_chunks

DTYPE_NAMES = {name for name, info in DTYPES.items() if info.dtype} - {"bfloat16"}
_MAX_HEADER_BYTES = 10_000  # as in NumPy, whose parser is not safe for more
_STRING = re.compile(rb"""[bu]?('(\\.|[^'\\])*'|"(\\.|[^"\\])*")""", re.DOTALL)
_LITERAL = re.compile(rb"([][(){},:\s0-9L]|True|False|S(?!S))*")


def _check_header(head: io.BytesIO, length_bytes: int) -> None:
    """Python's parser takes kilobytes of stack for each level of brackets or of operators."""
    rest = head.getvalue()[head.tell() :]
    header = rest[length_bytes:][: int.from_bytes(rest[:length_bytes], "little")]
    outline = _STRING.sub(b"S", header)
    if not _LITERAL.fullmatch(outline):
        raise ValueError("its header is not a literal")
    check_nesting("the brackets of an array's header", bracket_depth(outline), 24)


def _read_member(archive: Archive, name: str) -> Any:
    from numpy.lib import format as npy

    head = io.BytesIO(archive.head(name, _MAX_HEADER_BYTES))
    version = npy.read_magic(head)
    if version not in ((1, 0), (2, 0)):
        raise FormatError(f"the array {name!r:.80} has a header of {version}; use numpy.load")
    _check_header(head, 2 * version[0])
    read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about headers that Python 2 wrote
        shape, fortran_order, dtype = read_header(head)
    if dtype.hasobject:
        raise FormatError(
            f"the array {name!r:.80} holds pickled objects; if you trust the file, use "
            "numpy.load(path, allow_pickle=True)"
        )
    sizes = list(map(as_size, shape))
    count = math.prod(sizes)
    is_tensor = dtype.name in DTYPE_NAMES
    info = DTYPES[dtype.name if is_tensor else "uint8"]
    count *= dtype.itemsize // info.size
    storage = archive.storage(name, info.storage_dtype, count, head.tell())
    checksum = zlib.crc32(bytes_of(storage), zlib.crc32(head.getvalue()[: head.tell()]))
    if checksum != archive.member(name).CRC:
        raise ValueError("its checksum is wrong")
    if not is_tensor:
        return array_from_buffer(bytearray(bytes_of(storage)), dtype, sizes, fortran_order)
    if not dtype.isnative:
        swap_bytes(storage, info.swap_width)
    return make_contiguous(info, storage, sizes, fortran_order)


def read(archive: Archive) -> dict[str, Any]:
    arrays = {}
    for name in archive.members:
        with as_format_error(f"the array {name!r:.80}", SyntaxError, tokenize.TokenError):
            arrays[name.removesuffix(".npy")] = _read_member(archive, name)
    return arrays


def is_safe_name(name: str) -> bool:
    """Unzipping the file must not write outside its folder."""
    return "\0" not in name and not name.startswith("/") and ".." not in name.split("/")[:-1]


def _member(name: str, array: Any) -> Member:
    import numpy
    from numpy.lib import format as npy

    if len(name.encode()) + len(".npy") > MAX_NAME_BYTES:
        raise ValueError(f"the name {name[:40]!r}... is too long for .npz")
    numpy.empty((0,) * len(array.shape))  # raises for more dimensions than NumPy has
    descr = descr_of(numpy.dtype(array.dtype))
    if not str(descr).isascii():
        raise ValueError(f"the fields of {name!r:.80} need names in ASCII for .npz")
    header = io.BytesIO()
    fields = {"descr": descr, "fortran_order": False, "shape": array.shape}
    npy.write_array_header_1_0(header, fields)
    if header.tell() > _MAX_HEADER_BYTES:
        raise ValueError(f"the type of {name!r:.80} is too long for .npz")
    data: Iterable[Any]
    if isinstance(array, Array):
        dtype = getattr(pyth, array.dtype) if array.is_native else None
        data = contiguous_chunks(array.data, dtype)
    else:
        data = array_chunks(array)
    size = header.tell() + math.prod(array.shape) * numpy.dtype(array.dtype).itemsize
    return f"{name}.npy", size, chain([header.getvalue()], data)


def encode(arrays: dict[str, Any]) -> Iterable[Any]:
    """Each is a NumPy array, or an `Array` whose `dtype` names the type to write."""
    return zip_chunks([_member(name, array) for name, array in arrays.items()])
