"""Rebuild functions for PyTorch's tensors, parameters, devices and the like."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pyth
from pyth._core.dtypes import QUANTIZED
from pyth._core.storage import hand_over
from pyth._interop.high_rank import MAX_RANK
from pyth._serialization.dtypes import (
    DTYPES,
    STORAGE_CLASSES,
    DTypeInfo,
    dtype_info,
    make_tensor,
    storage_view,
    unwrap_storage,
)
from pyth._serialization.limits import Budget, as_dict, as_size
from pyth._serialization.objects import Record
from pyth._serialization.pytorch.modules import as_parameter
from pyth._serialization.pytorch.rebuild_python import PythonUnpickler, rebuilds
from pyth._serialization.pytorch.unpickler import (
    as_text,
    equals_text,
    global_name,
    is_safe_attribute,
)
from pyth._serialization.source import swap_bytes
from pyth._serialization.tensors import is_sparse_or_quantized

_VARIABLES = ("torch.nn.parameter.Parameter", "torch.autograd.variable.Variable")
_OLD_TENSOR = re.compile(r"torch\.(cuda\.)?\w+Tensor")
_QUANTIZED = {traits.name: traits.stored for traits in QUANTIZED.values()}
_CONSTANT_TYPES = (pyth.dtype, pyth.qscheme, pyth.layout, pyth.memory_format)
_CONSTANTS = {
    f"{package}.{name}": value
    for package in ("torch", "pyth")
    for name, value in vars(pyth).items()
    if isinstance(value, _CONSTANT_TYPES) and value._name == name
}
RETURN_TYPES = {name: getattr(pyth.return_types, name) for name in pyth.return_types._FIELDS}
_SPARSE_PARTS = {
    "torch.sparse_coo": ("indices", "values", "size"),
    "torch.sparse_csr": ("crow_indices", "col_indices", "values", "size"),
    "torch.sparse_bsr": ("crow_indices", "col_indices", "values", "size"),
    "torch.sparse_csc": ("ccol_indices", "row_indices", "values", "size"),
    "torch.sparse_bsc": ("ccol_indices", "row_indices", "values", "size"),
}


class CheckpointUnpickler(PythonUnpickler):
    def __init__(
        self,
        budget: Budget,
        persistent_load: Callable[[Any], Any] | None,
        encoding: str,
        load_nested: Callable[[bytes], Any],
        byteswap: bool = False,
    ) -> None:
        super().__init__(budget, persistent_load, encoding)
        self.load_nested, self.byteswap = load_nested, byteswap
        self.checked_indices: set[Any] = set()  # many sparse tensors may share theirs
        self.retyped: dict[tuple[pyth.Storage, str], pyth.Storage] = {}
        self.integers: dict[tuple[pyth.Storage, DTypeInfo], pyth.Storage] = {}

    def find_class(self, name: str) -> Any:
        return _CONSTANTS[name] if name in _CONSTANTS else super().find_class(name)

    def call(self, name: str, args: tuple[Any, ...]) -> Any:
        package, _, cls = name.rpartition(".return_types.")
        if package in ("torch", "pyth") and cls in RETURN_TYPES:
            return RETURN_TYPES[cls](self.budget.charge_len(args[0]))
        return super().call(name, args)

    def set_state(self, target: Any, state: Any) -> Any:
        """Generators and the tensors of PyTorch before 0.4 start empty, and then get data."""
        if isinstance(target, Record) and type(state) is tuple:
            if target.name in _VARIABLES and len(state) == 5:
                return self.parameter(state[0], state[3])
            if _OLD_TENSOR.fullmatch(target.name) and len(state) == 4:
                return self.tensor(*state)
            if target.name == "torch._C.Generator" and isinstance(state[-1], pyth.ByteTensor):
                self.budget.charge(state[-1].numel())
                with suppress(ValueError):  # a GPU's stays a record
                    return pyth.Generator().set_state(state[-1])
        if isinstance(target, pyth.Tensor):
            if type(state) is tuple and len(state) > 2:
                return set_requires_grad(target, state[3] if len(state) == 5 else state[0])
            return self.with_attributes(target, state)
        return super().set_state(target, state)

    def with_attributes(self, tensor: Any, state: Any) -> Any:
        """`state` is a dict, or a pair of them if the class had slots."""
        for part in state[:2] if type(state) is tuple else [state]:
            is_usable = isinstance(tensor, pyth.Tensor) and isinstance(part, dict)
            for name, value in self.budget.pairs(part) if is_usable else ():
                if equals_text(name, "requires_grad"):
                    set_requires_grad(tensor, value)
                elif equals_text(name, "names") and type(value) is tuple:
                    tensor = _with_names(tensor, self.budget.charge_len(value))
                elif type(name) is str and is_attribute(tensor, name):
                    vars(tensor)[name] = value
        return tensor

    @rebuilds("torch.torch_version.TorchVersion")
    def text(self, text: Any) -> Any:
        return text if type(text) is str else NotImplemented

    @rebuilds("torch.serialization._get_layout")
    def layout(self, name: Any) -> Any:
        return _CONSTANTS.get(name, name) if type(name) is str else NotImplemented

    @rebuilds("torch.device", "pyth.device")
    def device(self, kind: Any = None, *index: Any) -> Any:
        known = type(kind) in (str, bytes) and re.match(r"(cpu|cuda)(:|$)", as_text(kind[:5]))
        if not known or not all(number is None or type(number) is int for number in index):
            return NotImplemented
        return pyth.device(self.budget.charge_len(as_text(kind)), *index)

    @rebuilds("torch.fx.graph_module.reduce_graph_module")
    def graph_module(self, fields: Any, *source: Any) -> Any:
        return Record("torch.fx.GraphModule", dict(self.budget.pairs(fields)))

    @rebuilds("torch.Size", "pyth.Size")
    def size(self, sizes: Any) -> Any:
        return pyth.Size(map(_integer, self.budget.charge_len(sizes)))

    @rebuilds(
        *(f"torch.jit._pickle.build_{kind}list" for kind in ("int", "double", "bool", "tensor")),
        "torch.jit._pickle.restore_type_tag",
    )
    def untagged(self, value: Any, *tags: Any) -> Any:
        return value

    @rebuilds("torch.storage._load_from_bytes")
    def nested_file(self, data: Any) -> Any:
        with self.budget.nested():
            return self.load_nested(bytes(self.as_bytes(data)))

    @rebuilds("torch._utils._rebuild_tensor", "torch._utils._rebuild_tensor_v2")
    def tensor(self, storage: Any, offset: Any, size: Any, stride: Any, *extras: Any) -> Any:
        return self._view(*unwrap_storage(storage), offset, size, stride, *extras)

    @rebuilds("torch._utils._rebuild_tensor_v3")
    def tensor_of_bytes(self, storage: Any, *args: Any) -> Any:
        offset, size, stride, requires_grad, hooks, dtype, *rest = args
        name = dtype._name if isinstance(dtype, pyth.dtype) else global_name(dtype) or ""
        info = dtype_info(name.removeprefix("torch."))
        typed = self.retype(unwrap_storage(storage)[1], info)
        return self._view(info, typed, offset, size, stride, requires_grad, hooks, *rest)

    def retype(self, raw: pyth.Storage, info: DTypeInfo) -> pyth.Storage:
        """The one storage that has all of these bytes as that dtype."""
        if (raw, info.name) not in self.retyped:
            # A dtype with no class of storage is always saved as bytes, so it is no view of them.
            is_owner = info.dtype and info.name not in STORAGE_CLASSES
            typed = hand_over(raw, info.dtype) if is_owner else None
            if typed is None:
                typed = storage_view(raw, info, 0, raw.nbytes() // info.size)
            if self.byteswap:
                typed = self.budget.charge_len(typed).clone()
                swap_bytes(typed, info.swap_width)
            self.retyped[raw, info.name] = typed
        return self.retyped[raw, info.name]

    @rebuilds("torch._utils._rebuild_qtensor")
    def quantized(self, storage: Any, offset: Any, size: Any, stride: Any, *rest: Any) -> Any:
        info, raw = unwrap_storage(storage)
        if info.name not in _QUANTIZED:
            return NotImplemented  # its sizes do not count whole bytes
        stored = DTYPES[_QUANTIZED[info.name]._name]
        # The class of its storage gave the width, so the bytes are in order already.
        if (raw, stored) not in self.integers:
            count = raw.nbytes() // stored.size
            self.integers[raw, stored] = storage_view(raw, stored, 0, count)
        integers = self._view(stored, self.integers[raw, stored], offset, size, stride)
        return rebuild_quantized(integers, rest[0], self.budget)

    @rebuilds("torch._utils._rebuild_sparse_tensor", "torch._utils._rebuild_sparse_csr_tensor")
    def sparse(self, layout: Any, parts: Any) -> Any:
        layout = "torch.sparse_coo" if layout is pyth.sparse_coo else layout
        if type(layout) is not str or layout not in _SPARSE_PARTS:
            return NotImplemented
        if layout == "torch.sparse_coo":
            result = self.sparse_coo(parts)
            if result is not NotImplemented:
                return result
        return Record(layout, dict(zip(_SPARSE_PARTS[layout], parts, strict=False)))

    def sparse_coo(self, parts: Any) -> Any:
        """The tensor, or NotImplemented if pyth lacks the type of its values."""
        indices, values, size, *rest = self.budget.charge_len(parts)
        if not isinstance(values, pyth.Tensor):
            return NotImplemented
        if not (_is_dense(indices) and _is_dense(values)):
            raise TypeError("a sparse tensor's indices and values must be dense tensors")
        sizes = tuple(map(as_size, self.budget.charge_len(size)))
        is_coalesced = rest[0] if rest else None
        self.budget.charge(indices.ndim)
        key = indices.storage(), indices.storage_offset(), indices.shape, indices.stride(), sizes
        if (key, is_coalesced is True) not in self.checked_indices:
            # Every index is checked, and a stride of 0 can claim any number of them.
            self.budget.charge(max((indices.numel(), *indices.shape)))
            self.checked_indices.add((key, is_coalesced is True))
            if values.ndim <= MAX_RANK:
                return pyth.sparse_coo_tensor(indices, values, sizes, is_coalesced=is_coalesced)
            check_indices(indices, sizes, is_coalesced)
        extras = {"is_coalesced": is_coalesced is True}
        return vars(pyth)["_rebuild_sparse_coo"](1, indices, values, sizes, extras)

    def _view(
        self,
        info: DTypeInfo,
        storage: pyth.Storage,
        offset: Any,
        size: Any,
        stride: Any,
        requires_grad: Any = False,
        hooks: Any = None,
        flags: Any = None,
    ) -> Any:
        charge_len = self.budget.charge_len
        result = make_tensor(info, storage, offset, charge_len(size), charge_len(stride))
        pending = {name: True for name in ("neg", "conj") if flags and as_dict(flags).get(name)}
        if isinstance(result, Record):
            result.fields.update(pending)
        elif pending:
            self.budget.charge(math.prod(size))
            result = result.conj() if "conj" in pending else result
            result = -result if "neg" in pending else result
        return set_requires_grad(result, True) if requires_grad is True else result

    @rebuilds("torch._utils._rebuild_parameter_with_state")
    def parameter_with_state(self, tensor: Any, requires_grad: Any, hooks: Any, state: Any) -> Any:
        return self.with_attributes(self.saved_parameter(tensor, requires_grad, hooks), state)

    @rebuilds("torch._utils._rebuild_parameter")
    def saved_parameter(self, tensor: Any, requires_grad: Any = True, hooks: Any = ()) -> Any:
        """`save` writes None for the hooks. PyTorch's parameters load as plain tensors."""
        tensor = self.parameter(tensor, requires_grad)
        return as_parameter(tensor) if hooks is None and _is_dense(tensor) else tensor

    @rebuilds(*_VARIABLES)
    def parameter(self, tensor: Any = NotImplemented, requires_grad: Any = True, *rest: Any) -> Any:
        if isinstance(tensor, pyth.Tensor):
            self.budget.charge(tensor.ndim)
            return set_requires_grad(tensor.detach(), requires_grad)
        return tensor

    @rebuilds("torch._tensor._rebuild_from_type", "torch._tensor._rebuild_from_type_v2")
    def subclassed(self, function: Any, cls: Any, args: Any, state: Any) -> Any:
        name = global_name(function)
        if not name or type(args) is not tuple:
            return NotImplemented
        if name == "torch._utils._rebuild_wrapper_subclass":  # all its data are in its state
            return self.set_state(Record(global_name(cls) or name, args=args[1:]), state)
        with self.budget.nested():
            return self.with_attributes(self.call(name, args), state)

    @rebuilds("torch._utils._rebuild_device_tensor_from_cpu_tensor")
    def from_device(self, tensor: Any, dtype: Any, device: Any, requires_grad: Any) -> Any:
        return self.parameter(tensor, requires_grad)


def rebuild_quantized(integers: pyth.Tensor, quantizer: Any, budget: Budget) -> pyth.Tensor:
    """`quantizer` is a scheme and then its parameters. The result shares `integers`."""
    from pyth._quantized.construction import from_integers  # which most files never need

    scheme, *qparams = budget.charge_len(quantizer)
    per_channel = (pyth.per_channel_affine, pyth.per_channel_affine_float_qparams)
    if not isinstance(scheme, pyth.qscheme) or scheme not in (pyth.per_tensor_affine, *per_channel):
        raise ValueError("a quantized tensor's scheme is not an affine one")
    if len(qparams) != 2 + (scheme in per_channel):
        raise ValueError(f"a tensor of {scheme} has {len(qparams)} parameters")
    if scheme in per_channel:
        qparams[:2] = map(_vector, qparams[:2], (pyth.float64, pyth.int64), (budget, budget))
    return from_integers("a quantized tensor", integers, tuple(qparams))


def _vector(values: Any, dtype: pyth.dtype, budget: Budget) -> Any:
    """PyTorch 1.3 wrote lists, and later versions write tensors."""
    if isinstance(values, pyth.Tensor):
        budget.charge(values.numel())
        return values
    if not all(type(value) in (int, float) for value in budget.charge_len(values)):
        raise TypeError("a quantized tensor's scales and zero points must be numbers")
    return pyth.tensor(values, dtype=dtype)


def check_indices(indices: pyth.Tensor, shape: tuple[int, ...], is_coalesced: Any) -> None:
    """Raise if a sparse tensor could not have them."""
    values = pyth.empty(()).expand(indices.size(-1))
    pyth.sparse_coo_tensor(indices, values, shape[: len(indices)], is_coalesced=is_coalesced)


def _is_dense(value: Any) -> bool:
    return isinstance(value, pyth.Tensor) and not is_sparse_or_quantized(value)


def _is_internal(tensor: pyth.Tensor, name: str) -> bool:
    """Sparse tensors keep their indices and values among their attributes."""
    return name in vars(type(tensor)).get("__annotations__", ())


def attributes_of(tensor: pyth.Tensor) -> dict[str, Any]:
    """The attributes that the user added."""
    attributes = getattr(tensor, "__dict__", {})
    return {name: value for name, value in attributes.items() if not _is_internal(tensor, name)}


def is_attribute(tensor: pyth.Tensor, name: str) -> bool:
    return is_safe_attribute(type(tensor), name) and not _is_internal(tensor, name)


def _with_names(tensor: pyth.Tensor, names: tuple[Any, ...]) -> Any:
    if is_sparse_or_quantized(tensor) or not all(isinstance(name, str | None) for name in names):
        return tensor
    view = tensor.storage(), tensor.storage_offset(), tensor.shape, tensor.stride()
    extras = {"names": names, "requires_grad": tensor.requires_grad}
    return vars(pyth)["_rebuild_tensor"](1, *view, extras)


def _integer(value: Any) -> int:
    return value if type(value) is int and -(2**63) <= value < 0 else as_size(value)


def set_requires_grad(tensor: Any, requires_grad: Any) -> Any:
    if isinstance(tensor, pyth.Tensor) and (tensor.is_floating_point() or tensor.is_complex()):
        tensor.requires_grad = requires_grad is True
    return tensor
