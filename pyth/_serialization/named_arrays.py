"""What .safetensors and .npz can hold: dense arrays of values, each under a name."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pyth
from pyth._interop.compact import without_repeats
from pyth._serialization import npz, safetensors
from pyth._serialization.numpy_arrays import is_masked, is_numpy
from pyth._serialization.pytorch.sparse_quantized import is_composite
from pyth._serialization.walking import (
    USE_PT,
    Array,
    as_array,
    check_extent,
    is_foreign_tensor,
    type_name,
    unstorable,
)


def _clusters(tensors: dict[str, pyth.Tensor]) -> Iterator[tuple[int, int, list[str]]]:
    """Ranges of addresses, each with the several tensors that lie in it."""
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


def sharing(tensors: dict[str, pyth.Tensor]) -> Iterator[str]:
    """The name of each tensor that has an element in common with one before it in memory."""
    for first, end, names in _clusters(tensors):
        views = [without_repeats(tensors[name]) for name in names]
        unit = math.gcd(*(size for t in views for size in (t.itemsize, t.data_ptr() - first)))
        taken = pyth.zeros((end - first) // unit, dtype=pyth.bool)
        for name, view in zip(names, views, strict=True):
            width, offset = view.itemsize // unit, (view.data_ptr() - first) // unit
            strides = [step * width for step in view.stride()]
            flags = taken.as_strided([*view.shape, width], [*strides, 1], offset)
            if flags.any():
                yield name
            flags.fill_(True)


def _arrays_of(root: Any, suffix: str) -> dict[str, Any]:
    if not isinstance(root, Mapping):
        raise TypeError(
            f"save: {suffix} holds a dict of names and tensors, not the type {type_name(root)}; "
            f"put a tensor in a dict, flatten a model with pyth.state_dict, or {USE_PT}"
        )
    arrays = {}
    for name, value in root.items():
        if not isinstance(name, str):
            raise TypeError(f"save: {suffix} has only str keys, not {name!r:.80}; {USE_PT}")
        if re.search("[\ud800-\udfff]", name):
            raise ValueError(f"save: {name!r:.80} is not Unicode text; rename it, or {USE_PT}")
        if is_foreign_tensor(value):
            raise unstorable(value, f"save: at {name!r:.80}, {suffix} cannot hold")
        if is_composite(value):
            kind, way = ("sparse", "to_dense") if value.is_sparse else ("quantized", "dequantize")
            raise TypeError(
                f"save: {name!r:.80} is {kind}, which {suffix} lacks; use {way}(), or {USE_PT}"
            )
        array = value if is_numpy(value) and suffix == ".npz" else as_array(value)
        if array is None or is_masked(value):
            raise TypeError(
                f"save: {name!r:.80} has the type {type_name(value)}, and {suffix} holds only "
                f"tensors; pyth.state_dict picks those, or {USE_PT}"
            )
        arrays[name] = array
    for name in sharing({key: a.data for key, a in arrays.items() if not is_numpy(root[key])}):
        raise ValueError(
            f"save: {name!r:.80} shares memory with another tensor, but {suffix} would bring them "
            f"back apart; clone() it, or {USE_PT}"
        )
    return arrays


def _check_type(name: str, array: Array, known: Iterable[str], suffix: str) -> None:
    if array.dtype not in known:
        raise TypeError(
            f"save: {name!r:.80} is {array.dtype}, which {suffix} lacks; convert it, or {USE_PT}"
        )


def encode_safetensors(root: Any) -> Iterable[Any]:
    arrays = _arrays_of(root, ".safetensors")
    for name, array in arrays.items():
        _check_type(name, array, safetensors.CODES, ".safetensors")
    if safetensors.METADATA in arrays:
        raise ValueError(f"save: .safetensors reserves the name {safetensors.METADATA}; rename it")
    return safetensors.encode(arrays)


def encode_npz(root: Any) -> Iterable[Any]:
    arrays = _arrays_of(root, ".npz")
    for name, array in arrays.items():
        if isinstance(array, Array):
            _check_type(name, array, npz.TYPES, ".npz")
        # numpy.load would give the array "a" for the key "a.npy".
        if not npz.is_safe_name(name) or (name.endswith(".npy") and name[:-4] in arrays):
            raise ValueError(
                f"save: .npz cannot hold the name {name!r:.80}; rename it, or {USE_PT}"
            )
    return npz.encode(arrays)
