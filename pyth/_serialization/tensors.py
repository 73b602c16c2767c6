"""One description of whatever counts as a tensor, and its bytes, for the writers and commands."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import pyth
from pyth._interop.compact import as_tensor, storage_extent, unbroadcast
from pyth._serialization.dtypes import DTYPES, dtype_info
from pyth._serialization.numpy_arrays import is_masked, is_numpy
from pyth._serialization.objects import FormatError, Record
from pyth._serialization.source import bytes_of

_CHUNK = 1 << 20  # small enough to stay in the cache between its checksum and its write
USE_PT = "save a .pt file, which keeps everything"


class Array(NamedTuple):
    """A tensor, a NumPy array, or the record that `load` gives for a dtype that pyth lacks."""

    dtype: str
    shape: tuple[int, ...]
    data: pyth.Tensor  # where pyth lacks the type, each element's bytes are a last dimension

    @property
    def is_native(self) -> bool:
        return self.data.ndim == len(self.shape)

    @property
    def components(self) -> list[pyth.Tensor]:
        """The dense tensors that hold its bytes."""
        if is_sparse_or_quantized(self.data):
            return list(dense_components(self.data).values())
        return [self.data]

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for tensor in self.components)


def as_array(value: Any) -> Array | None:
    if isinstance(value, pyth.Tensor):
        return Array(value.dtype._name, tuple(value.shape), value.detach())
    if isinstance(value, Record) and value.name == "tensor" and isinstance(value.fields, dict):
        dtype, data = value.fields.get("dtype"), value.fields.get("bytes")
        # With a further field, such as "conj", the bytes are not the values.
        if isinstance(dtype, str) and isinstance(data, pyth.ByteTensor) and len(value) == 2:
            with suppress(ValueError):
                if data.shape[-1:] == (dtype_info(dtype).size,):
                    return Array(dtype, tuple(data.shape[:-1]), data)
    if is_numpy(value) and value.dtype.kind in "biufc" and not is_masked(value):
        has_strides = all(step >= 0 and step % value.itemsize == 0 for step in value.strides)
        if not (has_strides and value.flags.aligned and value.dtype.isnative):
            value = value.astype(value.dtype.newbyteorder("="))
        data = value if value.dtype.name in DTYPES else value[..., None].view("uint8")
        return Array(value.dtype.name, value.shape, pyth.from_numpy(data))
    return None


def is_sparse_or_quantized(value: Any) -> bool:
    return isinstance(value, pyth.Tensor) and (value.is_quantized or value.is_sparse)


def dense_components(tensor: Any) -> dict[str, pyth.Tensor]:
    """The dense tensors that hold a sparse or quantized tensor's elements, uncopied."""
    if tensor.is_sparse:
        return {"indices": tensor._indices(), "values": tensor._values()}
    return {"int_repr": tensor._integers.detach()}


def is_foreign_tensor(value: Any) -> bool:
    return hasattr(value, "__dlpack__") and not (is_numpy(value) or isinstance(value, pyth.Tensor))


def type_name(value: Any) -> str:
    return f"{type(value).__module__}.{type(value).__name__}".removeprefix("builtins.")


def unsupported_type(value: Any, reason: str) -> TypeError:
    if isinstance(value, pyth.Tensor):
        hint = "detach() it, or use pickle"
    elif is_foreign_tensor(value):
        hint = "convert it with pyth.from_dlpack"
    elif hasattr(value, "state_dict"):
        hint = "save its state_dict()"
    else:
        hint = "save plain data in its place, such as a dict or a str, or use pickle"
    return TypeError(f"{reason} the type {type_name(value)}; {hint}")


def densify_hint(tensor: pyth.Tensor) -> tuple[str, str]:
    """For a message: what a tensor is, and the method that makes it dense."""
    return ("sparse", "to_dense") if tensor.is_sparse else ("quantized", "dequantize")


def check_expansion(arrays: list[Array], file_size: int) -> None:
    """Views can claim any number of elements, which costs nothing until they are written out."""
    total, limit = sum(array.nbytes for array in arrays), 2**30 + 256 * file_size
    if total > limit:
        largest = max(arrays, key=lambda array: array.nbytes)
        raise FormatError(
            f"the tensors expand to {total:,} bytes, past the limit of {limit:,} for a file of "
            f"this size; the largest has {math.prod(largest.shape):,} elements"
        )


def check_extent(tensor: pyth.Tensor) -> int:
    """How many elements of its storage a tensor spans. They must all be there."""
    extent = storage_extent(tensor)
    if extent and tensor.storage_offset() + extent > len(tensor.storage()):
        raise ValueError(
            f"a tensor of shape {tuple(tensor.shape)} no longer fits in its storage, "
            f"which has shrunk to {len(tensor.storage())} elements"
        )
    return extent


def overlapping_ranges(tensors: dict[str, pyth.Tensor]) -> Iterator[tuple[int, int, list[str]]]:
    """Ranges of addresses, each with the names of the two or more tensors that lie in it."""
    spans = sorted(
        (tensor.data_ptr(), check_extent(tensor) * tensor.itemsize, name)
        for name, tensor in tensors.items()
        if tensor.numel()
    )
    first = end = 0
    names: list[str] = []
    for start, size, name in [*spans, (2**64, 0, "")]:
        if start >= end:
            if len(names) > 1:
                yield first, end, names
            first, names = start, []
        names.append(name)
        end = max(end, start + size)


def overlapping(tensors: dict[str, pyth.Tensor]) -> Iterator[str]:
    """The name of each tensor that has an element in common with one before it in memory."""
    for first, end, names in overlapping_ranges(tensors):
        views = [unbroadcast(tensors[name].squeeze()) for name in names]
        unit = math.gcd(*(size for t in views for size in (t.itemsize, t.data_ptr() - first)))
        covered = pyth.zeros((end - first) // unit, dtype=pyth.bool)
        for name, view in zip(names, views, strict=True):
            width, offset = view.itemsize // unit, (view.data_ptr() - first) // unit
            strides = [step * width for step in view.stride()]
            flags = covered.as_strided([*view.shape, width], [*strides, 1], offset)
            if flags.any():
                yield name
            flags.fill_(True)


def contiguous_chunks(tensor: pyth.Tensor, dtype: pyth.dtype | None = None) -> Iterator[memoryview]:
    """A tensor's bytes in row-major order, a few megabytes at a time."""
    tensor = tensor.squeeze()
    if tensor.nbytes <= 8 * _CHUNK:
        if tensor.numel():
            packed = tensor.to("cpu", dtype).contiguous().as_strided([tensor.numel()], [1])
            yield memoryview(packed.view(pyth.uint8))
        return
    rows = max(1, 8 * _CHUNK // (tensor.nbytes // len(tensor)))
    for start in range(0, len(tensor), rows):
        yield from contiguous_chunks(tensor[start : start + rows], dtype)


def storage_chunks(storage: pyth.Storage, start: int, end: int) -> Iterator[memoryview]:
    """A range of a storage's bytes."""
    if storage.nbytes() < end:
        raise ValueError(f"save: a storage of {end} bytes shrank while it was being written")
    if storage.is_cuda:
        yield from contiguous_chunks(as_tensor(storage).view(pyth.uint8)[start:end])
        return
    memory = bytes_of(storage)
    for first in range(start, end, _CHUNK):
        yield memory[first : min(first + _CHUNK, end)]
