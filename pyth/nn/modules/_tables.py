"""The tables of a module's parameters, buffers and children."""

from __future__ import annotations

import weakref
from typing import Any

TABLES = ("_parameters", "_buffers", "_modules")


def table_with(module: object, name: str) -> str | None:
    """The name of the table that has a member, if there is one."""
    attributes = module.__dict__
    for table in TABLES:
        if name in attributes.get(table, ()):
            return table
    return None


def _is_direct(cls: Any, name: str) -> bool:
    """A member must neither hide its class's attribute nor slip past a subclass's `__getattr__`."""
    return cls._has_plain_lookup and not any(name in vars(base) for base in cls.__mro__)


class Members(dict[str, Any]):
    """A dict whose entries are also plain attributes of its owner.

    A module thus needs no `__getattr__`, which would slow down every one of its attributes.
    """

    __slots__ = ("_owner",)

    def __init__(self, owner: object, entries: Any = ()) -> None:
        self._owner = weakref.ref(owner)  # a cycle would keep the weights until a collection
        if entries:
            self.update(entries)

    @classmethod
    def of(cls, owner: object, table: str) -> Members:
        """One of a module's tables. If it came with another's `__dict__`, it is copied first."""
        found = vars(owner)[table]
        if not (isinstance(found, cls) and found._owner() is owner):
            found = vars(owner)[table] = cls(owner, found)
        return found

    @classmethod
    def install(cls, owner: object, table: str, entries: Any) -> None:
        """Give a module a new table. The old one keeps its entries, for whoever holds it."""
        own, kept = vars(owner), dict(entries)
        for name in own.get(table, ()):
            own.pop(name, None)
        own[table] = cls(owner, kept)

    def __setitem__(self, name: str, value: Any) -> None:
        super().__setitem__(name, value)
        owner = self._owner()
        if owner is not None and _is_direct(type(owner), name):
            vars(owner)[name] = value

    def __delitem__(self, name: str) -> None:
        value = super().pop(name)
        attributes = getattr(self._owner(), "__dict__", {})
        if name in attributes and attributes[name] is value:
            del attributes[name]

    def pop(self, name: str, *default: Any) -> Any:
        if name not in self:
            return super().pop(name, *default)
        value = self[name]
        del self[name]
        return value

    def popitem(self, last: bool = True) -> tuple[str, Any]:
        if not self:
            raise KeyError("popitem: there are no entries")
        name = next(reversed(self) if last else iter(self))
        return name, self.pop(name)

    def clear(self) -> None:
        for name in list(self):
            del self[name]

    def setdefault(self, name: str, default: Any = None) -> Any:
        if name not in self:
            self[name] = default
        return self[name]

    def update(self, entries: Any = (), /, **more: Any) -> None:
        for name, value in dict(entries, **more).items():
            self[name] = value

    def __ior__(self, entries: Any) -> Members:  # type: ignore[override, misc]
        self.update(entries)
        return self

    def __copy__(self) -> dict[str, Any]:
        return dict(self)

    def __reduce__(self) -> tuple[Any, ...]:
        owner = self._owner()
        return (dict, (dict(self),)) if owner is None else (Members, (owner, dict(self)))
