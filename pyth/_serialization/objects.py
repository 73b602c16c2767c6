"""The public classes of `load`: its error, and stand-ins for objects that Python lacks."""

from __future__ import annotations

from _collections_abc import MutableMapping  # `collections` itself is slow to import

from pyth._core.namespace import public

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any


@public
class FormatError(ValueError):
    """A file is corrupt, is not in a known format, or exceeds a limit."""


@public
class Record:
    """An object of a class that pyth does not know, as plain data.

    `fields` is its body, normally a dict, and `args` is whatever came before that. Indexing,
    iteration and other attributes go to `fields`, so `model.modules[0].weight` works.
    """

    __slots__ = ("__weakref__", "args", "fields", "name", "version")

    def __init__(
        self, name: str, fields: Any = ..., version: int = 1, args: tuple[Any, ...] = ()
    ) -> None:
        self.name = name
        self.fields = {} if fields is ... else fields
        self.version = version
        self.args = args

    def __getattr__(self, name: str) -> Any:
        # A file must not supply a protocol method, such as __array__.
        if not name.startswith("__") and name not in Record.__slots__:
            if isinstance(self.fields, (dict, Table)):
                if name in self.fields:
                    return self.fields[name]
                if name in ("get", "items", "keys", "values"):
                    return getattr(self.fields, name)
            hint = "; a record is only data, and pyth.state_dict(record) gives its weights"
            if isinstance(self.fields, dict) and "_parameters" in self.fields:
                hint += "; load with weights_only=False to get a module"
            else:
                hint += "; pyth.torch7.to_module(record) runs a Torch7 network"
            is_method = name in ("eval", "evaluate", "forward", "parameters", "state_dict")
            raise AttributeError(f"{self!r} has no field {name!r}{hint * is_method}")
        raise AttributeError(name)

    def __getitem__(self, key: Any) -> Any:
        return self.fields[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self.fields[key] = value

    def __contains__(self, key: object) -> bool:
        return key in self.fields

    def __iter__(self) -> Iterator[Any]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        names = self.fields if isinstance(self.fields, (dict, Table)) else ()
        shown = [name[:40] for name in names if isinstance(name, str)][:20]
        return f"<pyth.Record {self.name[:80]!r}{f' with {shown}' if shown else ''}>"


def _hashable(key: Any) -> Any:
    if isinstance(key, (str, bytes, int, float)):
        return (key,) if isinstance(key, bool) else key
    return id(key), None


@public
class Table(MutableMapping["Any", "Any"]):
    """A mapping with Lua's rules for keys: `True` is not `1`, and a list or a dict can be one.

    Strings and numbers are compared by value, and all else by identity.
    """

    __slots__ = ("_pairs",)

    def __init__(self, pairs: Iterable[tuple[Any, Any]] = ()) -> None:
        self._pairs = {_hashable(key): (key, value) for key, value in pairs}

    def __getitem__(self, key: Any) -> Any:
        if _hashable(key) not in self._pairs:
            raise KeyError(key)
        return self._pairs[_hashable(key)][1]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._pairs[_hashable(key)] = key, value

    def __delitem__(self, key: Any) -> None:
        if self._pairs.pop(_hashable(key), None) is None:
            raise KeyError(key)

    def __iter__(self) -> Iterator[Any]:
        return (key for key, _ in self._pairs.values())

    def __len__(self) -> int:
        return len(self._pairs)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, dict):
            other = Table(other.items())
        return self._pairs == other._pairs if isinstance(other, Table) else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        # Identities change in a copy, so its pairs are inserted again.
        return type(self), (), None, None, iter(self.items())

    def __repr__(self) -> str:
        return f"<pyth.Table of {len(self)} pairs>"
