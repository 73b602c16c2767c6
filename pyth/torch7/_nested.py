"""Tensors in nested Lua tables, which are lists and dicts here."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


def mapped(function: Callable[[Any], Any], value: Any) -> Any:
    """Apply a function to a tensor, or to each in nested tables."""
    if isinstance(value, (list, tuple)):
        return [mapped(function, item) for item in value]
    if isinstance(value, dict):
        return {key: mapped(function, item) for key, item in value.items()}
    return function(value)


def flattened(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in flattened(item)]
    return [value]


def first_tensor(value: Any) -> Any:
    return first_tensor(value[0]) if isinstance(value, (list, tuple)) else value
