"""Puts names in `pyth` and its submodules, from wherever they are defined."""

from __future__ import annotations

import sys

import pyth

# Importing typing would double the time that `import pyth` takes.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    Member = TypeVar("Member")


def export(**members: object) -> None:
    vars(pyth).update(members)


def public(member: Member) -> Member:
    """Export a class, or a function that computes on no tensor. For the rest, see `declare`."""
    member.__module__ = "pyth"
    export(**{member.__name__: member})  # type: ignore[attr-defined]
    return member


def name_functions(namespace: dict[str, Any]) -> None:
    """Give each closure in a module the name that it has there, for errors, `help` and pickle."""
    for name, member in namespace.items():
        if type(member) is type(name_functions) and "<locals>" in member.__qualname__:
            member.__name__ = member.__qualname__ = name


def export_lazily(namespace: dict[str, Any], *sources: str) -> None:
    """Have a submodule import the names in its `__all__` from `sources` when first asked for one.

    `pyth` itself must not: a module's `__getattr__` stops CPython from caching each `pyth.name`.
    """
    module, names = namespace["__name__"], namespace["__all__"]

    def __getattr__(name: str) -> object:
        if name not in names:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        for source in sources:
            __import__(source)
            for found, member in list(vars(sys.modules[source]).items()):
                if found in names and found not in namespace:
                    if member.__module__ != module:
                        member.__module__ = module
                    namespace[found] = member
        return namespace[name]

    namespace.update(__getattr__=__getattr__, __dir__=lambda: sorted({*namespace, *names}))
