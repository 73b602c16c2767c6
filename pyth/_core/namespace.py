"""The public names. Each module adds its own, so that an operation is written in one place."""

from __future__ import annotations

# Importing typing would double the time that `import pyth` takes.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    Member = TypeVar("Member", bound=Callable[..., Any])

NAMES: dict[str, object] = {}


def public(member: Member) -> Member:
    """Make a function or a class available as `pyth.<name>`."""
    member.__module__ = "pyth"
    NAMES[member.__name__] = member
    return member
