"""Checks of arguments, for the families that are plain Python."""

from __future__ import annotations

import operator
from typing import Any

from pyth import Tensor


def as_int(value: Any, op: str, name: str) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{op}: {name} must be an int, got {value!r:.80}")
    return operator.index(value)


def require_tensor(value: Any, op: str, name: str) -> Tensor:
    if not isinstance(value, Tensor):
        raise TypeError(f"{op}: {name} must be a tensor, got {type(value).__name__}")
    return value


def check_flag(value: object, op: str, name: str) -> None:
    if type(value) is not bool:
        raise TypeError(f"{op}: {name} must be a bool, got {value!r:.80}")
