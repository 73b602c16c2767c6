"""The calls in a checkpoint that make PyTorch's tensors and small values."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pyth
from pyth._core.dtypes import QUANTIZED
from pyth._serialization.objects import Record
from pyth._serialization.pytorch import sparse_quantized as composites
from pyth._serialization.pytorch import torch_tensors
from pyth._serialization.pytorch.python_rules import PythonUnpickler, rule
from pyth._serialization.pytorch.torch_tensors import ELEMENTS, Element, whole
from pyth._serialization.pytorch.unpickling import (
    Budget,
    as_text,
    global_name,
    is_free_name,
    is_word,
)
from pyth._serialization.source import swap_bytes

_VARIABLES = ("torch.nn.parameter.Parameter", "torch.autograd.variable.Variable")
_OLD_TENSOR = re.compile(r"torch\.(cuda\.)?\w+Tensor")
_QUANTIZED = {traits.name: traits.stored for traits in QUANTIZED.values()}
CONSTANT_TYPES = (pyth.dtype, pyth.qscheme, pyth.layout, pyth.memory_format)
_CONSTANTS = {
    f"{package}.{name}": value
    for package in ("torch", "pyth")
    for name, value in vars(pyth).items()
    if isinstance(value, CONSTANT_TYPES) and value._name == name
}
RETURN_TYPES = {
    name: cls for name, cls in vars(pyth.return_types).items() if getattr(cls, "_fields", None)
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


class CheckpointUnpickler(PythonUnpickler):
    def __init__(
        self,
        budget: Budget,
        persistent: Callable[[Any], Any] | None,
        encoding: str,
        load_nested: Callable[[bytes], Any],
        swapped: bool = False,
    ) -> None:
        super().__init__(budget, persistent, encoding)
        self.load_nested, self.swapped = load_nested, swapped
        self.checked_indices: set[Any] = set()
        self.retyped: dict[tuple[pyth.Storage, str], pyth.Storage] = {}
        self.integers: dict[tuple[pyth.Storage, Element], pyth.Storage] = {}

    def named(self, name: str) -> Any:
        return _CONSTANTS[name] if name in _CONSTANTS else super().named(name)

    def call(self, name: str, args: tuple[Any, ...]) -> Any:
        package, _, cls = name.rpartition(".return_types.")
        if package in ("torch", "pyth") and cls in RETURN_TYPES:
            return RETURN_TYPES[cls](self.budget.copy_of(args[0]))
        return super().call(name, args)

    def with_state(self, target: Any, state: Any) -> Any:
        """Generators and the tensors of PyTorch before 0.4 start empty, and then get data."""
        if isinstance(target, Record) and type(state) is tuple:
            if target.name in _VARIABLES and len(state) == 5:
                return self.parameter(state[0], state[3])
            if _OLD_TENSOR.fullmatch(target.name) and len(state) == 4:
                return self.tensor(*state)
            if target.name == "torch._C.Generator" and isinstance(state[-1], pyth.ByteTensor):
                self.budget.spend(state[-1].numel())
                with suppress(ValueError):  # a GPU's stays a record
                    return pyth.Generator().set_state(state[-1])
        if isinstance(target, pyth.Tensor) and type(state) is tuple and len(state) > 2:
            return with_gradients(target, state[3] if len(state) == 5 else state[0])
        if isinstance(target, pyth.Tensor):
            return self.with_attributes(target, state)
        return super().with_state(target, state)

    def with_attributes(self, tensor: Any, state: Any) -> Any:
        """`state` is a dict, or a pair of them if the class had slots."""
        for part in state[:2] if type(state) is tuple else [state]:
            is_usable = isinstance(tensor, pyth.Tensor) and isinstance(part, dict)
            for name, value in self.budget.pairs(part) if is_usable else ():
                if is_word(name, "requires_grad"):
                    with_gradients(tensor, value)
                elif is_word(name, "names") and type(value) is tuple:
                    tensor = _with_names(tensor, self.budget.copy_of(value))
                elif type(name) is str and is_attribute(tensor, name):
                    vars(tensor)[name] = value
        return tensor

    @rule("torch.torch_version.TorchVersion")
    def text(self, text: Any) -> Any:
        return text if type(text) is str else NotImplemented

    @rule("torch.serialization._get_layout")
    def layout(self, name: Any) -> Any:
        return _CONSTANTS.get(name, name) if type(name) is str else NotImplemented

    @rule("torch.device", "pyth.device")
    def device(self, kind: Any = None, *index: Any) -> Any:
        known = type(kind) in (str, bytes) and re.match(r"(cpu|cuda)(:|$)", as_text(kind[:5]))
        if not known or not all(number is None or type(number) is int for number in index):
            return NotImplemented
        return pyth.device(self.budget.copy_of(as_text(kind)), *index)

    @rule("torch.fx.graph_module.reduce_graph_module")
    def graph_module(self, fields: Any, *source: Any) -> Any:
        return Record("torch.fx.GraphModule", dict(self.budget.pairs(fields)))

    @rule("torch.Size", "pyth.Size")
    def size(self, sizes: Any) -> Any:
        return pyth.Size(map(_integer, self.budget.copy_of(sizes)))

    @rule(
        *(f"torch.jit._pickle.build_{kind}list" for kind in ("int", "double", "bool", "tensor")),
        "torch.jit._pickle.restore_type_tag",
    )
    def untagged(self, value: Any, *tags: Any) -> Any:
        return value

    @rule("torch.storage._load_from_bytes")
    def nested_file(self, data: Any) -> Any:
        return self.load_nested(bytes(self.as_bytes(data)))

    @rule("torch._utils._rebuild_tensor", "torch._utils._rebuild_tensor_v2")
    def tensor(self, storage: Any, offset: Any, size: Any, stride: Any, *extras: Any) -> Any:
        return self._view(*torch_tensors.unwrapped(storage), offset, size, stride, *extras)

    @rule("torch._utils._rebuild_tensor_v3")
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

    @rule("torch._utils._rebuild_qtensor")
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

    @rule("torch._utils._rebuild_sparse_tensor", "torch._utils._rebuild_sparse_csr_tensor")
    def sparse(self, layout: Any, parts: Any) -> Any:
        layout = "torch.sparse_coo" if layout is pyth.sparse_coo else layout
        if type(layout) is not str or layout not in _SPARSE_PARTS:
            return NotImplemented
        if layout == "torch.sparse_coo":
            made = composites.sparse_coo(parts, self.budget, self.checked_indices)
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
        pending = {name: True for name in ("neg", "conj") if flags.get(name)} if flags else {}
        if isinstance(made, Record):
            made.fields.update(pending)
        elif pending:
            self.budget.spend(math.prod(size))
            made = _resolved(made, "neg" in pending, "conj" in pending)
        return with_gradients(made, True) if needs_grad is True else made

    @rule("torch._utils._rebuild_parameter_with_state")
    def parameter_with_state(self, tensor: Any, needs_grad: Any, hooks: Any, state: Any) -> Any:
        return self.with_attributes(self.parameter(tensor, needs_grad), state)

    @rule(*_VARIABLES, "torch._utils._rebuild_parameter")
    def parameter(self, tensor: Any = NotImplemented, needs_grad: Any = True, *rest: Any) -> Any:
        if isinstance(tensor, pyth.Tensor):
            self.budget.spend(tensor.ndim)
            return with_gradients(tensor.detach(), needs_grad)
        return tensor

    @rule("torch._tensor._rebuild_from_type", "torch._tensor._rebuild_from_type_v2")
    def subclassed(self, function: Any, cls: Any, args: Any, state: Any) -> Any:
        name = global_name(function)
        if not name or type(args) is not tuple:
            return NotImplemented
        if name == "torch._utils._rebuild_wrapper_subclass":  # all its data are in its state
            return self.with_state(Record(global_name(cls) or name, args=args[1:]), state)
        return self.with_attributes(self.call(name, args), state)

    @rule("torch._utils._rebuild_device_tensor_from_cpu_tensor")
    def from_device(self, tensor: Any, dtype: Any, device: Any, needs_grad: Any) -> Any:
        return self.parameter(tensor, needs_grad)


def _is_part(tensor: pyth.Tensor, name: str) -> bool:
    """Sparse tensors keep their own parts among their attributes."""
    return name in vars(type(tensor)).get("__annotations__", ())


def attributes_of(tensor: pyth.Tensor) -> dict[str, Any]:
    """Those that users added."""
    held = getattr(tensor, "__dict__", {})
    return {name: value for name, value in held.items() if not _is_part(tensor, name)}


def is_attribute(tensor: pyth.Tensor, name: str) -> bool:
    return is_free_name(type(tensor), name) and not _is_part(tensor, name)


def _with_names(tensor: pyth.Tensor, names: tuple[Any, ...]) -> Any:
    if composites.is_composite(tensor) or not all(isinstance(name, str | None) for name in names):
        return tensor
    place = tensor.storage(), tensor.storage_offset(), tensor.shape, tensor.stride()
    extras = {"names": names, "requires_grad": tensor.requires_grad}
    return vars(pyth)["_rebuild_tensor"](1, *place, extras)


def _integer(value: Any) -> int:
    return value if type(value) is int and -(2**63) <= value < 0 else whole(value)


def with_gradients(tensor: Any, wanted: Any) -> Any:
    if isinstance(tensor, pyth.Tensor) and tensor.is_floating_point():
        tensor.requires_grad = wanted is True
    return tensor


def _resolved(values: Any, negated: bool, conjugated: bool) -> Any:
    if isinstance(values, pyth.Tensor):
        return -values if negated else values

    import numpy

    values = values.conjugate() if conjugated else values
    return numpy.asarray(-values if negated else values)
