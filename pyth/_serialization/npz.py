"""NumPy's .npz format: a zip of .npy files, each a header and then an array's bytes."""

from __future__ import annotations

import io
import math
import tokenize
import warnings
import zlib
from collections.abc import Iterable
from itertools import chain
from typing import Any

import pyth
from pyth._serialization.numpy_arrays import array_on, array_parts, description_of
from pyth._serialization.objects import FormatError
from pyth._serialization.pytorch.torch_tensors import ELEMENTS, IN_NUMPY, make_packed, whole
from pyth._serialization.source import blaming, bytes_of, swap_bytes
from pyth._serialization.walking import Array, packed_parts
from pyth._serialization.zip_reader import Archive
from pyth._serialization.zip_writer import LONGEST_NAME, Member, zip_parts

TYPES = {name for name, element in ELEMENTS.items() if element.dtype or name in IN_NUMPY}
TYPES.remove("bfloat16")
_LARGEST_HEADER = 10_000  # as in NumPy, whose parser is not safe for more


def _read_member(archive: Archive, name: str) -> Any:
    from numpy.lib import format as npy

    head = io.BytesIO(archive.head(name, _LARGEST_HEADER))
    version = npy.read_magic(head)
    if version not in ((1, 0), (2, 0)):
        raise FormatError(f"the array {name!r:.80} has a header of {version}; use numpy.load")
    read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the spellings of Python 2
        shape, by_columns, dtype = read_header(head)
    if dtype.hasobject:
        raise FormatError(
            f"the array {name!r:.80} holds pickled objects; if you trust the file, use "
            "numpy.load(path, allow_pickle=True)"
        )
    sizes = list(map(whole, shape))
    count = math.prod(sizes)
    is_tensor = dtype.name in TYPES
    element = ELEMENTS[dtype.name if is_tensor else "uint8"]
    count *= dtype.itemsize // element.carrier.itemsize
    storage = archive.storage(name, element.carrier, count, head.tell())
    checksum = zlib.crc32(bytes_of(storage), zlib.crc32(head.getvalue()[: head.tell()]))
    if checksum != archive.member(name).CRC:
        raise ValueError("its checksum is wrong")
    if not is_tensor:
        return array_on(bytearray(bytes_of(storage)), dtype, sizes, by_columns)
    if not dtype.isnative:
        swap_bytes(storage, element.swap_width)
    return make_packed(element, storage, sizes, by_columns)


def read(archive: Archive) -> dict[str, Any]:
    arrays = {}
    for name in archive.members:
        with blaming(f"the array {name!r:.80}", SyntaxError, tokenize.TokenError):
            arrays[name.removesuffix(".npy")] = _read_member(archive, name)
    return arrays


def is_safe_name(name: str) -> bool:
    """Unzipping the file must not write outside its folder."""
    return "\0" not in name and not name.startswith("/") and ".." not in name.split("/")[:-1]


def _member(name: str, array: Any) -> Member:
    import numpy
    from numpy.lib import format as npy

    if len(name.encode()) + len(".npy") > LONGEST_NAME:
        raise ValueError(f"the name {name[:40]!r}... is too long for .npz")
    numpy.empty((0,) * len(array.shape))  # raises for more dimensions than NumPy has
    described = description_of(numpy.dtype(array.dtype))
    if not str(described).isascii():
        raise ValueError(f"the fields of {name!r:.80} need names in ASCII for .npz")
    header = io.BytesIO()
    npy.write_array_header_1_0(
        header, {"descr": described, "fortran_order": False, "shape": array.shape}
    )
    if header.tell() > _LARGEST_HEADER:
        raise ValueError(f"the type of {name!r:.80} is too long for .npz")
    data: Iterable[Any]
    if isinstance(array, Array):
        data = packed_parts(array.data, getattr(pyth, array.dtype) if array.is_native else None)
    else:
        data = array_parts(array)
    size = header.tell() + math.prod(array.shape) * numpy.dtype(array.dtype).itemsize
    return f"{name}.npy", size, chain([header.getvalue()], data)


def encode(arrays: dict[str, Any]) -> Iterable[Any]:
    """Each is NumPy's, or an `Array` whose `dtype` names the type to write."""
    return zip_parts([_member(name, array) for name, array in arrays.items()])
