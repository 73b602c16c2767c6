"""The few names in a checkpoint that mean more than a record. None is ever imported."""

from __future__ import annotations

import math
import re
import struct
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import pyth
from pyth._files import torch_tensors
from pyth._files.objects import Record
from pyth._files.source import swap_bytes
from pyth._files.torch_tensors import ELEMENTS, Element, whole
from pyth._files.unpickling import Budget, Unpickler, global_name

_RULES: dict[str, Callable[..., Any]] = {}
_VARIABLES = ("torch.nn.parameter.Parameter", "torch.autograd.variable.Variable")
_OLD_TENSOR = re.compile(r"torch\.(cuda\.)?\w+Tensor")
_NUMPY_CODES = {"b1": "?", "f2": "e", "f4": "f", "f8": "d"} | {
    f"{kind}{size}": code if kind == "i" else code.upper()
    for kind in "iu"
    for size, code in {1: "b", 2: "h", 4: "i", 8: "q"}.items()
}


def _rule(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A rule that returns NotImplemented leaves the call a record."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        _RULES.update(dict.fromkeys(names, function))
        return function

    return register


def _builtin(name: str) -> tuple[str, str]:
    return f"builtins.{name}", f"__builtin__.{name}"


def _as_bytes(data: Any) -> Any:
    """Python 2 had one type for bytes and for text."""
    return data.encode("utf-8", "surrogateescape") if isinstance(data, str) else data


class CheckpointUnpickler(Unpickler):
    def __init__(
        self,
        budget: Budget,
        persistent: Callable[[Any], Any] | None,
        load_nested: Callable[[bytes, Budget], Any],
        swapped: bool = False,
    ) -> None:
        super().__init__(budget, persistent)
        self.load_nested, self.swapped = load_nested, swapped
        self.retyped: dict[tuple[pyth.Storage, str], pyth.Storage] = {}

    def named(self, name: str) -> Any:
        element = ELEMENTS.get(name.removeprefix("torch.")) if name.startswith("torch.") else None
        return element.dtype if element and element.dtype else super().named(name)

    def call(self, name: str, args: tuple[Any, ...]) -> Any:
        made = _RULES[name](self, *self.budget.copy_of(args)) if name in _RULES else NotImplemented
        return super().call(name, args) if made is NotImplemented else made

    def with_state(self, target: Any, state: Any) -> Any:
        """Before PyTorch 0.4, tensors and variables were made empty and then given their data."""
        if isinstance(target, Record) and type(state) is tuple:
            if target.name in _VARIABLES and len(state) == 5:
                return self.parameter(state[0], state[3])
            if _OLD_TENSOR.fullmatch(target.name) and len(state) == 4:
                return self.tensor(*state)
        if isinstance(target, pyth.Tensor):
            return _with_gradients(target, state[3] if len(state) == 5 else state[0])
        return super().with_state(target, state)

    @_rule("collections.OrderedDict")
    def ordered_dict(self, items: Any = ()) -> Any:
        return OrderedDict(self.budget.pairs(items))

    @_rule(*_builtin("set"))
    def set(self, items: Any = ()) -> Any:
        return set(map(self.budget.key, self.budget.copy_of(items)))

    @_rule(*_builtin("frozenset"))
    def frozenset(self, items: Any = ()) -> Any:
        return frozenset(self.set(items))

    @_rule(*_builtin("complex"))
    def complex(self, real: Any, imaginary: Any) -> Any:
        return complex(real, imaginary)

    @_rule("_codecs.encode", *_builtin("bytes"))
    def bytes(self, data: Any = b"", encoding: Any = None) -> Any:
        if isinstance(data, str) and encoding in ("latin1", "latin-1"):
            return self.budget.copy_of(data).encode("latin-1")
        return data if type(data) is bytes else NotImplemented

    @_rule(*_builtin("bytearray"))
    def bytearray(self, *args: Any) -> Any:
        data = self.bytes(*args)
        return data if data is NotImplemented else bytearray(self.budget.copy_of(data))

    @_rule("copyreg._reconstructor", "copy_reg._reconstructor")
    def instance(self, cls: Any, base: Any, value: Any) -> Any:
        name = global_name(cls)
        if name is None:
            return NotImplemented
        if isinstance(value, dict):
            return Record(name, dict(self.budget.pairs(value)))
        return Record(name, args=() if value is None else (value,))

    @_rule("numpy.core.multiarray.scalar", "numpy._core.multiarray.scalar")
    def numpy_scalar(self, dtype: Any, data: Any = None) -> Any:
        code = dtype.args[0] if isinstance(dtype, Record) and dtype.args else None
        if not isinstance(code, str) or code not in _NUMPY_CODES or len(data) > 8:
            return NotImplemented
        order = ">" if dtype.fields["state"][1] == ">" else "<"
        try:
            return struct.unpack(order + _NUMPY_CODES[code], _as_bytes(data))[0]
        except struct.error as error:
            raise ValueError(error) from None

    @_rule("torch.Size")
    def size(self, sizes: Any) -> Any:
        return pyth.Size(map(whole, self.budget.copy_of(sizes)))

    @_rule(
        *(f"torch.jit._pickle.build_{kind}list" for kind in ("int", "double", "bool", "tensor")),
        "torch.jit._pickle.restore_type_tag",
    )
    def untagged(self, value: Any, *tags: Any) -> Any:
        return value

    @_rule("torch.storage._load_from_bytes")
    def nested_file(self, data: Any) -> Any:
        return self.load_nested(_as_bytes(self.budget.copy_of(data)), self.budget)

    @_rule("torch._utils._rebuild_tensor", "torch._utils._rebuild_tensor_v2")
    def tensor(self, storage: Any, offset: Any, size: Any, stride: Any, *extras: Any) -> Any:
        return self._view(*torch_tensors.unwrapped(storage), offset, size, stride, *extras)

    @_rule("torch._utils._rebuild_tensor_v3")
    def tensor_of_bytes(self, storage: Any, *args: Any) -> Any:
        offset, size, stride, needs_grad, hooks, dtype, *rest = args
        name = dtype._name if isinstance(dtype, pyth.dtype) else global_name(dtype) or ""
        element = torch_tensors.element_named(name.removeprefix("torch."))
        _, raw = torch_tensors.unwrapped(storage)
        if (raw, element.name) not in self.retyped:
            typed = torch_tensors.part_of(raw, element, 0, raw.nbytes() // element.size)
            if self.swapped:
                typed = self.budget.copy_of(typed).clone()
                swap_bytes(typed, element.swap_width)
            self.retyped[raw, element.name] = typed
        typed = self.retyped[raw, element.name]
        return self._view(element, typed, offset, size, stride, needs_grad, hooks, *rest)

    def _view(
        self,
        element: Element,
        storage: pyth.Storage,
        offset: Any,
        size: Any,
        stride: Any,
        needs_grad: Any = False,
        hooks: Any = None,
        flags: Any = None,
    ) -> Any:
        made = torch_tensors.make_tensor(
            element, storage, offset, self.budget.copy_of(size), self.budget.copy_of(stride)
        )
        negated, conjugated = (bool(flags and flags.get(name)) for name in ("neg", "conj"))
        if isinstance(made, Record):
            made.fields.update(
                {name: True for name in ("neg", "conj") if flags and flags.get(name)}
            )
        elif negated or conjugated:
            self.budget.spend(math.prod(size))
            made = _resolved(made, negated, conjugated)
        return _with_gradients(made, needs_grad)

    @_rule(*_VARIABLES, "torch._utils._rebuild_parameter")
    @_rule("torch._utils._rebuild_parameter_with_state")
    def parameter(self, tensor: Any = NotImplemented, needs_grad: Any = True, *rest: Any) -> Any:
        if isinstance(tensor, pyth.Tensor):
            self.budget.spend(tensor.ndim)
            return _with_gradients(tensor.detach(), needs_grad)
        return tensor

    @_rule("torch._tensor._rebuild_from_type", "torch._tensor._rebuild_from_type_v2")
    def subclassed(self, function: Any, cls: Any, args: Any, state: Any) -> Any:
        name = global_name(function)
        return self.call(name, args) if name and type(args) is tuple else NotImplemented

    @_rule("torch._utils._rebuild_device_tensor_from_cpu_tensor")
    def from_device(self, tensor: Any, dtype: Any, device: Any, needs_grad: Any) -> Any:
        return self.parameter(tensor, needs_grad)


def _with_gradients(tensor: Any, wanted: Any) -> Any:
    if isinstance(tensor, pyth.Tensor) and tensor.is_floating_point():
        tensor.requires_grad = wanted is True
    return tensor


def _resolved(values: Any, negated: bool, conjugated: bool) -> Any:
    import numpy

    if isinstance(values, pyth.Tensor):
        wide = values.float() if values.dtype is pyth.bfloat16 else values
        return pyth.tensor(_resolved(wide.numpy(), negated, False), dtype=values.dtype)
    values = values.conjugate() if conjugated else values
    return numpy.asarray(-values if negated else values)
