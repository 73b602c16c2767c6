"""Whole modules in checkpoints: the names that `save` gives them, and how `load` builds them.

A file is first read as inert records. Those of modules then become instances of `Module` subclasses
that the program has already imported, with no constructor or other code of the user's run.
"""

from __future__ import annotations

import sys
from argparse import Namespace
from collections import deque
from importlib import import_module
from types import GetSetDescriptorType, ModuleType
from typing import Any

import pyth
from pyth._serialization.objects import Record
from pyth._serialization.pytorch.unpickler import global_name
from pyth._serialization.traversal import Paths

_TABLES = ("_parameters", "_buffers", "_modules")
# What a class may not define: the ways to change its pickle, and what runs without being called.
_PICKLING_METHODS = ("__getstate__", "__setstate__", "__reduce__", "__reduce_ex__")
_IMPLICIT_METHODS = ("__getattribute__", "__del__")
_MAX_TUPLE_DEPTH = 16
# The layers of converted Torch7 networks, as pyth's modules and as PyTorch's.
_OUR_TORCH7, _THEIR_TORCH7 = "pyth.torch7.layers.", "pyth.torch7.torch_layers."


class Unbuildable(Exception):
    """Why the modules of a file must stay records."""


def _globals_of(path: str) -> dict[str, Any]:
    """Of a module that is imported. Asking a lazy one for its `__dict__` would run its file."""
    module = sys.modules.get(path)
    is_module = issubclass(type(module), ModuleType)
    return vars(ModuleType)["__dict__"].__get__(module) if is_module else {}


def _module_class(name: str) -> Any:
    """The class of a name, or None. Only dicts are read, so none of the user's code is run."""
    path, _, member = name.rpartition(".")
    found: Any
    if name.startswith("torch.nn."):
        inner = _globals_of(path.replace("torch", "pyth", 1))
        found = vars(pyth.nn).get(member) or inner.get(member)
    elif name.startswith((_OUR_TORCH7, _THEIR_TORCH7)):
        import_module(f"{_OUR_TORCH7}classes")
        found = _globals_of(_OUR_TORCH7 + path.rpartition(".")[2]).get(member)
    else:
        found = _globals_of(path).get(member)
    return found if issubclass(type(found), type) and issubclass(found, pyth.nn.Module) else None


def _needs_its_code(cls: type) -> bool:
    """Whether making, filling in or dropping an instance would involve code from outside pyth."""
    metaclasses = type.mro(type(cls))[:-2]  # without `type` and `object`
    if any("__getattribute__" in vars(metaclass) for metaclass in metaclasses):
        return True
    bases = [vars(base) for base in cls.__mro__[:-1] if not base.__module__.startswith("pyth.")]
    return any(
        any(name in base for name in _PICKLING_METHODS + _IMPLICIT_METHODS)
        or ("__dict__" in base and type(base["__dict__"]) is not GetSetDescriptorType)
        for base in bases
    )


def _is_method(cls: type, name: str) -> bool:
    """Unlike `getattr`, this runs no descriptor."""
    found = next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), None)
    return callable(found) or type(found) is classmethod


def class_name(module: Any) -> str:
    """pyth's layers go by PyTorch's names, which stand for them again in `load`."""
    cls = type(module)
    name = f"{cls.__module__}.{cls.__name__}"
    if name.startswith("pyth.nn."):
        name = name.replace("pyth", "torch", 1).replace(".attention.", ".activation.")
    name = name.replace(_OUR_TORCH7, _THEIR_TORCH7)
    if _module_class(name) is not cls or _needs_its_code(cls):
        raise TypeError(
            f"load could not bring back {cls.__qualname__}, which is not at the top of a module or "
            "has its own way to pickle, look up or finalize; save its state_dict(), or use pickle"
        )
    return name


def _functional(name: Any) -> Any:
    is_public = type(name) is str and name in vars(pyth.nn.functional)["__all__"]
    return getattr(pyth.nn.functional, name) if is_public else None


def function_name(value: Any) -> str | None:
    """Layers hold activations, so the functions of `nn.functional` can be stored by name."""
    if "pyth.nn" not in sys.modules or not callable(value):
        return None
    name = getattr(value, "__name__", "")
    is_same = _functional(name) is not None and value in (_functional(name), vars(pyth).get(name))
    return f"torch.nn.functional.{name}" if is_same else None


def _function_of(record: Record) -> Any:
    path, _, name = (global_name(record) or "").rpartition(".")
    if record.name.endswith(".getattr") and len(record.args) == 2:  # as for `torch.tanh`
        path, name = global_name(record.args[0]) or "", record.args[1]
    return (
        _functional(name) if f"{path}.".startswith(("torch.nn.functional.", "torch._C.")) else None
    )


def _is_module_record(value: Any) -> bool:
    has_fields = isinstance(value, Record) and type(value.fields) is dict
    return has_fields and all(isinstance(value.fields.get(table), dict) for table in _TABLES)


def _is_namespace_record(record: Record) -> bool:
    """Training scripts save their parsed arguments beside the weights."""
    if record.name != "argparse.Namespace" or type(record.fields) is not dict:
        return False
    return all(type(name) is str and not name.startswith("_") for name in record.fields)


def _blank_module(record: Record) -> Any:
    cls, fields = _module_class(record.name), record.fields
    if cls is None:
        raise Unbuildable(f"{record.name!r:.80} is not a pyth module that has been imported")
    if _needs_its_code(cls) or vars(cls).get("__abstractmethods__"):
        raise Unbuildable(f"{record.name} cannot be built without running its code")
    hook_tables = pyth.nn.modules.module.HOOK_TABLES
    members = [name for table in _TABLES for name in fields[table]]
    if (
        any(type(name) is not str or name.startswith("__") for name in [*fields, *members])
        or any(_is_method(cls, name) for name in fields)
        or any(name in hook_tables or name in _TABLES for name in members)
    ):
        raise Unbuildable(f"{record.name} has an attribute that would hide one of its class")
    if any(not isinstance(found := fields.get(name, {}), dict) or found for name in hook_tables):
        raise Unbuildable(f"{record.name} has hooks, which are code")
    for table in _TABLES:
        is_child = table == "_modules"
        for name, value in fields[table].items():
            fits = _is_module_record(value) if is_child else isinstance(value, pyth.Tensor)
            if value is not None and not fits:
                raise Unbuildable(f"{record.name} holds something unknown as {name!r:.80}")
    return object.__new__(cls)


def as_parameter(tensor: pyth.Tensor) -> Any:
    if type(tensor).__module__ != "pyth" or tensor.is_sparse or tensor.is_quantized:
        return tensor
    made = pyth.nn.Parameter(tensor, tensor.requires_grad)
    vars(made).update(vars(tensor))
    return made


def _substituted(root: Any, replacements: dict[int, Any], records: list[Record]) -> Any:
    """Swap in the replacements wherever the graph refers to their originals, by id."""
    waiting = [record.fields for record in records]
    seen = {id(fields): fields for fields in waiting}

    def swapped(value: Any, depth: int = 0) -> Any:
        if id(value) not in seen and id(value) not in replacements:
            seen[id(value)] = value
            if type(value) is tuple and depth < _MAX_TUPLE_DEPTH:
                replacements[id(value)] = tuple(swapped(item, depth + 1) for item in value)
            waiting.append(value)
        return replacements.get(id(value), value)

    result = swapped(root)
    while waiting:
        container = waiting.pop()
        if isinstance(container, dict):
            pairs = [(key, swapped(value)) for key, value in container.items()]
            container.clear()
            for key, value in pairs:
                # An optimizer's state has parameters as keys. A module's hash may be its own code.
                container[swapped(key) if isinstance(key, pyth.Tensor) else key] = value
        elif isinstance(container, (list, deque)):
            items = list(map(swapped, container))
            container.clear()
            container.extend(items)
    return result


def build_modules(root: Any) -> Any:
    """Build every module and `Namespace` from its record, or else raise and leave them all."""
    records = Paths(root).records
    modules = [record for record in records if _is_module_record(record)]
    namespaces = list(filter(_is_namespace_record, records))
    if not modules and not namespaces:
        return root
    pyth.nn.Module  # noqa: B018  # which loads the package
    replacements = {id(record): _blank_module(record) for record in modules}
    tensors = {id(x): x for record in modules for x in record.fields["_parameters"].values()}
    replacements |= {key: as_parameter(x) for key, x in tensors.items() if x is not None}
    replacements |= {id(record): found for record in records if (found := _function_of(record))}
    replacements |= {id(record): Namespace() for record in namespaces}
    root = _substituted(root, replacements, records)
    for record in namespaces:
        vars(replacements[id(record)]).update(record.fields)
    for record in modules:
        replacements[id(record)].__setstate__(record.fields)
    return root
