"""Checks an object for .safetensors and .npz, which hold only a flat dict of dense tensors."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from pyth._serialization import npz, safetensors
from pyth._serialization.numpy_arrays import is_masked, is_numpy
from pyth._serialization.tensors import (
    USE_PT,
    Array,
    as_array,
    densify_hint,
    is_foreign_tensor,
    is_sparse_or_quantized,
    overlapping,
    type_name,
    unsupported_type,
)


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
            raise unsupported_type(value, f"save: at {name!r:.80}, {suffix} cannot hold")
        if is_sparse_or_quantized(value):
            kind, method = densify_hint(value)
            raise TypeError(
                f"save: {name!r:.80} is {kind}, which {suffix} lacks; use {method}(), or {USE_PT}"
            )
        array = value if is_numpy(value) and suffix == ".npz" else as_array(value)
        if array is None or is_masked(value):
            raise TypeError(
                f"save: {name!r:.80} has the type {type_name(value)}, and {suffix} holds only "
                f"tensors; pyth.state_dict picks those, or {USE_PT}"
            )
        arrays[name] = array
    for name in overlapping({key: a.data for key, a in arrays.items() if not is_numpy(root[key])}):
        raise ValueError(
            f"save: {name!r:.80} shares memory with another tensor, but {suffix} would bring them "
            f"back apart; clone() it, or {USE_PT}"
        )
    return arrays


def _check_dtype(name: str, array: Array, known: Iterable[str], suffix: str) -> None:
    if array.dtype not in known:
        raise TypeError(
            f"save: {name!r:.80} is {array.dtype}, which {suffix} lacks; convert it, or {USE_PT}"
        )


def encode_safetensors(root: Any) -> Iterable[Any]:
    arrays = _arrays_of(root, ".safetensors")
    for name, array in arrays.items():
        _check_dtype(name, array, safetensors.CODES, ".safetensors")
    if safetensors.METADATA in arrays:
        raise ValueError(f"save: .safetensors reserves the name {safetensors.METADATA}; rename it")
    return safetensors.encode(arrays)


def encode_npz(root: Any) -> Iterable[Any]:
    arrays = _arrays_of(root, ".npz")
    for name, array in arrays.items():
        if isinstance(array, Array):
            _check_dtype(name, array, npz.DTYPE_NAMES, ".npz")
        # numpy.load would give the array "a" for the key "a.npy".
        if not npz.is_safe_name(name) or (name.endswith(".npy") and name[:-4] in arrays):
            raise ValueError(
                f"save: .npz cannot hold the name {name!r:.80}; rename it, or {USE_PT}"
            )
    return npz.encode(arrays)
