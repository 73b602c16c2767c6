"""Turns samples into tensors, through whatever mappings and sequences hold them."""

from __future__ import annotations

import copy
import sys
from collections.abc import Callable, Mapping, MutableMapping, MutableSequence, Sequence
from typing import Any

import pyth
from pyth import Tensor

CollateFnMap = dict[Any, Callable[..., Any]]


def _numpy_kind(value: object) -> str | None:
    """The kind of a NumPy array's or scalar's dtype. There are none until NumPy is imported."""
    numpy = sys.modules.get("numpy")
    is_numpy = numpy is not None and isinstance(value, (numpy.ndarray, numpy.generic))
    return value.dtype.kind if is_numpy else None  # type: ignore[attr-defined]


def _mapping_like(model: Mapping[Any, Any], items: dict[Any, Any]) -> Any:
    try:
        if not isinstance(model, MutableMapping):
            return type(model)(items)  # type: ignore[call-arg]
        result = copy.copy(model)  # which keeps attributes, such as a default factory
        result.update(items)
    except TypeError:
        return items
    return result


def _sequence_like(model: Any, items: list[Any]) -> Any:
    """Plain tuples become lists, as in PyTorch."""
    if isinstance(model, tuple):
        return type(model)(*items) if hasattr(model, "_fields") else items
    try:
        if not isinstance(model, MutableSequence):
            return type(model)(items)
        result = copy.copy(model)
        for position, item in enumerate(items):
            result[position] = item
    except TypeError:
        return items
    return result


def _map_members(function: Callable[[Any], Any], data: Any) -> Any:
    """A container with the function applied to its members. Anything else is returned as it is."""
    if isinstance(data, Mapping):
        return _mapping_like(data, {key: function(data[key]) for key in data})
    if isinstance(data, Sequence) and not isinstance(data, (str, bytes)):
        return _sequence_like(data, [function(member) for member in data])
    return data


def default_convert(data: Any) -> Any:
    """Convert the NumPy arrays and numbers in one sample to tensors."""
    if kind := _numpy_kind(data):
        return data if kind in "SUO" else pyth.as_tensor(data)
    return _map_members(default_convert, data)


def pinned(data: Any) -> Any:
    """The batch in page-locked memory. A class of its own takes part by having `pin_memory`."""
    return data.pin_memory() if hasattr(data, "pin_memory") else _map_members(pinned, data)


def collate(batch: Sequence[Any], *, collate_fn_map: CollateFnMap | None = None) -> Any:
    """Collate field by field, with the function that `collate_fn_map` has for each one's type."""
    first, functions = batch[0], collate_fn_map or {}
    function = functions.get(type(first))
    if function is None:
        function = next((functions[cls] for cls in functions if isinstance(first, cls)), None)
    if function is not None:
        return function(batch, collate_fn_map=collate_fn_map)
    if (kind := _numpy_kind(first)) and kind in "biufc":
        if isinstance(first, sys.modules["numpy"].generic):
            return pyth.as_tensor(batch)
        return collate([pyth.as_tensor(array) for array in batch], collate_fn_map=functions)
    if isinstance(first, Mapping):
        fields = {key: [sample[key] for sample in batch] for key in first}
        items = {key: collate(field, collate_fn_map=functions) for key, field in fields.items()}
        return _mapping_like(first, items)
    if isinstance(first, Sequence) and not isinstance(first, str):
        if len(lengths := set(map(len, batch))) > 1:
            raise RuntimeError(f"collate: the samples have unequal lengths {sorted(lengths)}")
        columns = zip(*batch, strict=True)
        return _sequence_like(first, [collate(c, collate_fn_map=functions) for c in columns])
    found = f"an array of {first.dtype}" if kind else type(first).__name__
    raise TypeError(
        "collate: expected tensors, numeric arrays, numbers, strings, mappings or sequences, "
        f"got {found}"
    )


def stack_tensors(batch: Sequence[Tensor], **_: object) -> Tensor:
    return pyth.stack(batch)


default_collate_fn_map: CollateFnMap = {
    Tensor: stack_tensors,
    float: lambda batch, **_: pyth.tensor(batch, dtype=pyth.float64),
    int: lambda batch, **_: pyth.tensor(batch),
    (str, bytes): lambda batch, **_: batch,
}


def default_collate(batch: Sequence[Any]) -> Any:
    """Stack samples along a new first dimension, field by field. Strings stay as they are."""
    return collate(batch, collate_fn_map=default_collate_fn_map)
