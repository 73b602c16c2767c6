"""The part of `Module` that registers parameters, buffers and children, and finds them again."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pyth import Tensor
from pyth._core.runtime import bypass_getattr
from pyth.nn.modules._tables import TABLES, Members, table_with
from pyth.nn.parameter import Buffer, Parameter


def _joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def _public_name(kind: type) -> str:
    return "Module" if kind is ModuleTree else kind.__name__


class ModuleTree:
    # Helpers have mangled names here and in the other bases, since users' classes share the rest.
    _has_plain_lookup = True
    _parameters: Members
    _buffers: Members
    _modules: Members
    _non_persistent_buffers_set: set[str]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        lookup: Any = cls.__getattr__, cls.__getattribute__
        cls._has_plain_lookup = lookup == (ModuleTree.__getattr__, object.__getattribute__)
        # A member that is named like a slot is found by `__getattr__` alone.
        if cls._has_plain_lookup and not any(vars(base).get("__slots__") for base in cls.__mro__):
            bypass_getattr(cls)

    def _get_name(self) -> str:
        return type(self).__name__

    def __getattr__(self, name: str) -> Any:
        """Most members are plain attributes. Subclasses that override this fall back on it."""
        table = table_with(self, name)
        if table is None:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return self.__dict__[table][name]

    def __setattr__(self, name: str, value: Any) -> None:
        table = table_with(self, name)
        if isinstance(value, Parameter):
            if table != "_parameters" and (table or name in self.__dict__):
                delattr(self, name)
            self.register_parameter(name, value)
        elif table == "_parameters":
            self.__assign(table, name, value)
        elif isinstance(value, ModuleTree) or table == "_modules":
            self.__assign("_modules", name, value)
        elif isinstance(value, Tensor) and isinstance(value, Buffer):
            self.__assign("_buffers", name, value)
            self.__set_persistent(name, vars(value)["persistent"])
        elif table is not None:
            self.__assign(table, name, value)
        elif name in TABLES:
            Members.install(self, name, value)
        else:
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        table = table_with(self, name)
        if table is None:
            super().__delattr__(name)
        else:
            del Members.of(self, table)[name]
            self._non_persistent_buffers_set.discard(name)

    def __assign(self, table: str, name: str, value: Any) -> None:
        """Make a value a member, in place of whatever had its name."""
        owner = type(self).__name__
        if table not in self.__dict__:
            raise AttributeError(f"{owner}: call super().__init__() before setting {name!r}")
        kind = {"_parameters": Parameter, "_buffers": Tensor, "_modules": ModuleTree}[table]
        if value is not None and not isinstance(value, kind):
            expected, found = _public_name(kind), type(value).__name__
            raise TypeError(f"{owner}: {name!r} must be a {expected} or None, got {found}")
        if table_with(self, name) not in (None, table):
            delattr(self, name)
        Members.of(self, table)[name] = value

    def __register(self, table: str, name: str, value: Any) -> None:
        owner = type(self).__name__
        if not isinstance(name, str):
            raise TypeError(f"{owner}: a name must be a str, got {type(name).__name__}")
        if not name or "." in name:
            raise KeyError(f"{owner}: a name cannot be empty or have a dot, got {name!r}")
        if table_with(self, name) != table and hasattr(self, name):
            raise KeyError(f"{owner}: the attribute {name!r} already exists")
        self.__assign(table, name, value)

    def __set_persistent(self, name: str, persistent: bool) -> None:
        if persistent:
            self._non_persistent_buffers_set.discard(name)
        else:
            self._non_persistent_buffers_set.add(name)

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Add a parameter. None keeps its place, and is left out of `parameters()`."""
        self.__register("_parameters", name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Add a tensor that `to` converts but that is not trained. `persistent` ones are saved."""
        self.__register("_buffers", name, tensor)
        self.__set_persistent(name, persistent)

    def add_module(self, name: str, module: Any) -> None:
        """Add a child."""
        self.__register("_modules", name, module)

    def register_module(self, name: str, module: Any) -> None:
        """The same as `add_module`."""
        self.add_module(name, module)

    def __get_attribute(self, name: str, kind: type) -> Any:
        value = getattr(self, name)
        if not isinstance(value, kind):
            raise AttributeError(f"{self._get_name()}: {name!r} is not a {_public_name(kind)}")
        return value

    def get_submodule(self, target: str) -> Any:
        """Return the module at a dotted path, such as "layer1.0.conv"."""
        module = self
        for name in target.split(".") if target else ():
            module = module.__get_attribute(name, ModuleTree)
        return module

    def set_submodule(self, target: str, module: Any, strict: bool = False) -> None:
        """Put a module at a dotted path. With `strict`, one must be there already."""
        if not target or not isinstance(module, ModuleTree):
            kind = type(module).__name__
            raise ValueError(f"set_submodule: expected a path and a Module, got {target!r}, {kind}")
        path, _, name = target.rpartition(".")
        parent = self.get_submodule(path)
        if strict or hasattr(parent, name):
            parent.get_submodule(name)
        setattr(parent, name, module)

    def get_parameter(self, target: str) -> Parameter:
        """Return the parameter at a dotted path."""
        path, _, name = target.rpartition(".")
        found: Parameter = self.get_submodule(path).__get_attribute(name, Parameter)
        return found

    def get_buffer(self, target: str) -> Tensor:
        """Return the buffer at a dotted path."""
        path, _, name = target.rpartition(".")
        module = self.get_submodule(path)
        if name not in module._buffers:
            raise AttributeError(f"{module._get_name()} has no buffer {name!r}")
        found: Tensor = module._buffers[name]
        return found

    def named_modules(
        self, memo: set[Any] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Any]]:
        """Yield this module and all below it, parents first, each with its dotted path."""
        memo = set() if memo is None else memo
        if self in memo:
            return
        if remove_duplicate:
            memo.add(self)
        yield prefix, self
        for name, child in self._modules.items():
            if child is not None:
                yield from child.named_modules(memo, _joined(prefix, name), remove_duplicate)

    def modules(self, remove_duplicate: bool = True) -> Iterator[Any]:
        """Yield this module and all below it."""
        return (module for _, module in self.named_modules(remove_duplicate=remove_duplicate))

    def named_children(self) -> Iterator[tuple[str, Any]]:
        """Yield each child once, with its name."""
        seen = {id(None)}
        for name, child in self._modules.items():
            if id(child) not in seen:
                seen.add(id(child))
                yield name, child

    def children(self) -> Iterator[Any]:
        """Yield each child once."""
        return (child for _, child in self.named_children())

    def _named_tensors(
        self, table: str, prefix: str, recurse: bool, remove_duplicate: bool
    ) -> Iterator[tuple[str, Any]]:
        seen = {id(None): None}  # holding each, so that no replacement can reuse its id
        modules = self.named_modules(None, prefix, remove_duplicate) if recurse else None
        for path, module in modules or [(prefix, self)]:
            for name, tensor in module.__dict__[table].items():
                if id(tensor) not in seen:
                    if remove_duplicate:
                        seen[id(tensor)] = tensor
                    yield _joined(path, name), tensor

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """Yield each parameter with its dotted path. A shared one comes once, by default."""
        return self._named_tensors("_parameters", prefix, recurse, remove_duplicate)

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """Yield each parameter once: this module's own, then those below it if `recurse`."""
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """Yield each buffer with its dotted path."""
        return self._named_tensors("_buffers", prefix, recurse, remove_duplicate)

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """Yield each buffer once."""
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))
