"""What .safetensors and .npz can hold: dense arrays of values, each under a name."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any

from pyth._files import npz, safetensors
from pyth._files.composites import is_composite
from pyth._files.numpy_arrays import is_masked, is_numpy
from pyth._files.walking import Array, as_array, check_extent, type_name

_OR_PT = "or save a .pt file, which keeps everything"


def _addresses(array: Array) -> Any:
    """An array over the same addresses, which is never read: they may be a GPU's."""
    import numpy

    data, size = array.data, array.data.itemsize
    described = {"shape": (*data.shape, size), "typestr": "|u1", "data": (data.data_ptr(), True)}
    described["strides"] = (*(step * size for step in data.stride()), 1)
    return numpy.asarray(SimpleNamespace(__array_interface__={**described, "version": 3}))


def _check_apart(arrays: dict[str, Array], suffix: str) -> None:
    spans = []
    for name, array in arrays.items():
        if array.data.numel():
            start = array.data.data_ptr()
            spans.append((start, start + check_extent(array.data) * array.data.itemsize, name))
    open_spans: list[tuple[int, str]] = []
    for start, end, name in sorted(spans):
        open_spans = [span for span in open_spans if span[0] > start]
        for _, other in open_spans:
            import numpy

            if numpy.shares_memory(_addresses(arrays[other]), _addresses(arrays[name])):
                raise ValueError(
                    f"save: {other!r:.80} and {name!r:.80} share memory, but {suffix} would bring "
                    f"them back apart; clone() one, {_OR_PT}"
                )
        open_spans.append((end, name))


def _arrays_of(root: Any, suffix: str) -> dict[str, Any]:
    if not isinstance(root, Mapping):
        raise TypeError(
            f"save: {suffix} holds a dict of names and tensors, not a {type_name(root)}; "
            f"put a tensor in a dict, flatten a model with pyth.state_dict, {_OR_PT}"
        )
    arrays = {}
    for name, value in root.items():
        if not isinstance(name, str):
            raise TypeError(f"save: {suffix} has only str keys, not {name!r:.80}; {_OR_PT[3:]}")
        if is_composite(value):
            kind, way = ("sparse", "to_dense") if value.is_sparse else ("quantized", "dequantize")
            raise TypeError(
                f"save: {name!r:.80} is {kind}, which {suffix} lacks; use {way}(), {_OR_PT}"
            )
        array = value if is_numpy(value) and suffix == ".npz" else as_array(value)
        if array is None or is_masked(value):
            raise TypeError(
                f"save: {name!r:.80} is a {type_name(value)}, and {suffix} holds only tensors; "
                f"pyth.state_dict picks those, {_OR_PT}"
            )
        arrays[name] = array
    _check_apart({name: a for name, a in arrays.items() if isinstance(a, Array)}, suffix)
    return arrays


def _check_type(name: str, array: Array, known: Iterable[str], suffix: str) -> None:
    if array.dtype not in known:
        raise TypeError(
            f"save: {name!r:.80} is {array.dtype}, which {suffix} lacks; convert it, {_OR_PT}"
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
            raise ValueError(f"save: .npz cannot hold the name {name!r:.80}; rename it, {_OR_PT}")
    return npz.encode(arrays)
