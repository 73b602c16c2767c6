"""The public names. Each module adds its own, so that an operation is written in one place."""

from __future__ import annotations

# Importing typing would double the time that `import pyth` takes.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    Member = TypeVar("Member", bound=Callable[..., Any])

NAMES: dict[str, object] = {}
DERIVATIVES: dict[str, dict[str, Callable[..., Any] | None]] = {}


def public(member: Member) -> Member:
    """Make a function or a class available as `pyth.<name>`."""
    member.__module__ = "pyth"
    NAMES[member.__name__] = member
    return member


def derivative(*names: str, **formulas: Callable[..., Any] | None) -> None:
    """Give operations a formula for each parameter. `pyth._autograd.derivatives` has the rules."""
    DERIVATIVES.update(dict.fromkeys(names, formulas))
