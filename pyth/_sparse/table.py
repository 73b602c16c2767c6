"""The operations that take sparse tensors, by name."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

Operation = TypeVar("Operation", bound=Callable[..., Any])

OPERATIONS: dict[str, Callable[..., Any]] = {}
# The rest may count on a sparse first argument.
MIXED: set[str] = set()


def handles(*names: str, mixed: bool = False) -> Callable[[Operation], Operation]:
    """Register a function, which gets the operation's name and then its arguments."""

    def register(function: Operation) -> Operation:
        OPERATIONS.update(dict.fromkeys(names, function))
        MIXED.update(names if mixed else ())
        return function

    return register


def unsupported(op: str, what: str = "sparse tensors") -> Exception:
    return NotImplementedError(f"{op}: not supported for {what}; convert with to_dense() first")
