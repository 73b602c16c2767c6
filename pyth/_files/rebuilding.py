"""The few names in a checkpoint that mean more than a record. None is ever imported."""

from __future__ import annotations

import math
import re
from collections import Counter, OrderedDict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pyth
from pyth._core.dtypes import QUANTIZED
from pyth._files import composites, numpy_arrays, torch_tensors
from pyth._files.objects import Record
from pyth._files.source import swap_bytes
from pyth._files.torch_tensors import ELEMENTS, Element, whole
from pyth._files.unpickling import Budget, Unpickler, global_name, is_word

_RULES: dict[str, Callable[..., Any]] = {}
_VARIABLES = ("torch.nn.parameter.Parameter", "torch.autograd.variable.Variable")
_OLD_TENSOR = re.compile(r"torch\.(cuda\.)?\w+Tensor")
_QUANTIZED = {traits.name: traits.stored for traits in QUANTIZED.values()}
_CONSTANTS = {
    f"torch.{name}": value
    for name, value in vars(pyth).items()
    if isinstance(value, (pyth.dtype, pyth.qscheme)) and value._name == name
}
_SPARSE_PARTS = {
    "torch.sparse_coo": ("indices", "values", "size"),
    **dict.fromkeys(
        ("torch.sparse_csr", "torch.sparse_bsr"), ("crow_indices", "col_indices", "values", "size")
    ),
    **dict.fromkeys(
        ("torch.sparse_csc", "torch.sparse_bsc"), ("ccol_indices", "row_indices", "values", "size")
    ),
}


def _rule(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A rule that returns NotImplemented leaves the call a record."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        _RULES.update(dict.fromkeys(names, function))
        return function

    return register


def _builtin(name: str) -> tuple[str, str]:
    return f"builtins.{name}", f"__builtin__.{name}"


def _numpy(name: str) -> tuple[str, str]:
    return f"numpy.core.{name}", f"numpy._core.{name}"


def _as_bytes(data: Any) -> Any:
    """Python 2 had one type for bytes and for text."""
    if not isinstance(data, (str, bytes, bytearray)):
        raise TypeError(f"expected bytes, got a {type(data).__name__}")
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
        self.integers: dict[tuple[pyth.Storage, Element], pyth.Storage] = {}

    def named(self, name: str) -> Any:
        return _CONSTANTS[name] if name in _CONSTANTS else super().named(name)

    def call(self, name: str, args: tuple[Any, ...]) -> Any:
        made = _RULES[name](self, *self.budget.copy_of(args)) if name in _RULES else NotImplemented
        return super().call(name, args) if made is NotImplemented else made

    def with_state(self, target: Any, state: Any) -> Any:
        """Arrays, generators and the tensors of PyTorch before 0.4 start empty, then get data."""
        if isinstance(target, Record) and type(state) is tuple:
            if target.name in _VARIABLES and len(state) == 5:
                return self.parameter(state[0], state[3])
            if _OLD_TENSOR.fullmatch(target.name) and len(state) == 4:
                return self.tensor(*state)
            if target.name in _numpy("multiarray._reconstruct") and len(state) == 5:
                _, shape, dtype, by_columns, data = state
                array = self.numpy_array(data, dtype, shape, "F" if by_columns else "C")
                if array is not NotImplemented:
                    return array
            if target.name == "torch._C.Generator" and isinstance(state[-1], pyth.ByteTensor):
                self.budget.spend(state[-1].numel())
                with suppress(ValueError):  # a GPU's stays a record
                    return pyth.Generator().set_state(state[-1])
        if isinstance(target, pyth.Tensor):
            return _with_gradients(target, state[3] if len(state) == 5 else state[0])
        return super().with_state(target, state)

    @_rule("collections.OrderedDict")
    def ordered_dict(self, items: Any = ()) -> Any:
        return OrderedDict(self.budget.pairs(items))

    @_rule("collections.Counter")
    def counter(self, counts: Any = ()) -> Any:
        return Counter(dict(self.budget.pairs(counts)))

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
        if isinstance(data, str) and is_word(encoding, "latin1", "latin-1"):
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

    @_rule(*_numpy("numeric._frombuffer"))
    def numpy_array(self, data: Any, dtype: Any, shape: Any, order: Any, axes: Any = None) -> Any:
        if type(data) is list:
            return NotImplemented
        sizes = list(map(whole, self.budget.copy_of(shape)))
        data = _as_bytes(self.budget.copy_of(data))
        array = numpy_arrays.rebuilt(dtype, sizes, data, "F" if is_word(order, "F") else "C")
        if axes is None or array is NotImplemented:
            return array
        return array.transpose(list(map(whole, self.budget.copy_of(axes))))

    @_rule(*_numpy("multiarray.scalar"))
    def numpy_scalar(self, dtype: Any, data: Any = None) -> Any:
        has_bytes = isinstance(data, (str, bytes))
        array = self.numpy_array(data, dtype, (), "C") if has_bytes else NotImplemented
        return array if array is NotImplemented else array.item()

    @_rule("torch.torch_version.TorchVersion", "torch.serialization._get_layout")
    def text(self, text: Any) -> Any:
        return text if type(text) is str else NotImplemented

    @_rule("torch.device")
    def device(self, *args: Any) -> Any:
        known = args and is_word(args[0], "cpu", "cuda")
        return pyth.device(*args) if known else NotImplemented

    @_rule("torch.fx.graph_module.reduce_graph_module")
    def graph_module(self, fields: Any, *source: Any) -> Any:
        return Record("torch.fx.GraphModule", dict(self.budget.pairs(fields)))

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

    @_rule("torch._utils._rebuild_qtensor")
    def quantized(self, storage: Any, offset: Any, size: Any, stride: Any, *rest: Any) -> Any:
        element, raw = torch_tensors.unwrapped(storage)
        if element.name not in _QUANTIZED:
            return NotImplemented  # its sizes do not count whole bytes
        stored = ELEMENTS[_QUANTIZED[element.name]._name]
        # The class of its storage gave the width, so the bytes are in order already.
        if (raw, stored) not in self.integers:
            count = raw.nbytes() // stored.size
            self.integers[raw, stored] = torch_tensors.part_of(raw, stored, 0, count)
        integers = self._view(stored, self.integers[raw, stored], offset, size, stride)
        return composites.quantized(integers, rest[0], self.budget)

    @_rule("torch._utils._rebuild_sparse_tensor", "torch._utils._rebuild_sparse_csr_tensor")
    def sparse(self, layout: Any, parts: Any) -> Any:
        if type(layout) is not str or layout not in _SPARSE_PARTS:
            return NotImplemented
        if layout == "torch.sparse_coo":
            made = composites.sparse_coo(parts, self.budget)
            if made is not NotImplemented:
                return made
        return Record(layout, dict(zip(_SPARSE_PARTS[layout], parts, strict=False)))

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
        if not name or type(args) is not tuple:
            return NotImplemented
        if name == "torch._utils._rebuild_wrapper_subclass":  # all its data are in its state
            return self.with_state(Record(global_name(cls) or name, args=args[1:]), state)
        return self.call(name, args)

    @_rule("torch._utils._rebuild_device_tensor_from_cpu_tensor")
    def from_device(self, tensor: Any, dtype: Any, device: Any, needs_grad: Any) -> Any:
        return self.parameter(tensor, needs_grad)


def _with_gradients(tensor: Any, wanted: Any) -> Any:
    if isinstance(tensor, pyth.Tensor) and tensor.is_floating_point():
        tensor.requires_grad = wanted is True
    return tensor


def _resolved(values: Any, negated: bool, conjugated: bool) -> Any:
    if isinstance(values, pyth.Tensor):
        return -values if negated else values

    import numpy

    values = values.conjugate() if conjugated else values
    return numpy.asarray(-values if negated else values)
