"""Submodules that are attributes of `pyth` from the start, but whose files run on first use."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec, PathFinder

import pyth

ModuleType = type(sys)
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_waiting: dict[str, DeferredModule] = {}


class DeferredModule(ModuleType):  # type: ignore[misc, valid-type]
    """An empty module. An ordinary import fills in this very object, and makes it a plain one."""

    def __getattr__(self, name: str) -> Any:
        # The import system asks for special attributes while it sets the module up.
        if self.__spec__ is None or not name.startswith("__"):
            __import__(self.__name__)
        return ModuleType.__getattribute__(self, name)

    def __reduce__(self) -> tuple[object, ...]:
        """cloudpickle sends the modules that a function uses, but knows only plain ones."""
        from importlib import import_module

        return import_module, (self.__name__,)

    def __dir__(self) -> list[str]:
        __import__(self.__name__)
        return list(ModuleType.__dir__(self))


class DeferredFinder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name in _waiting else None
        if spec is not None:
            module, execute = _waiting[name], spec.loader.exec_module

            def fill_in(module: Any) -> None:
                execute(module)
                module.__class__ = ModuleType  # whose attributes CPython can cache

            spec.loader.create_module, spec.loader.exec_module = lambda spec: module, fill_in
        return spec  # type: ignore[no-any-return]


def defer(names: str) -> None:
    """The names are between spaces."""
    sys.meta_path.insert(0, DeferredFinder)
    for name in names.split():
        vars(pyth)[name] = _waiting[f"pyth.{name}"] = DeferredModule(f"pyth.{name}")
