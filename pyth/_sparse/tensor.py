"""The class of sparse tensors: its slots and properties. Its methods are in the registry.

Autograd never sees one. Its values have the history, and since every operation depends only on the
sum of duplicates, each duplicate gets the full gradient of its index.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import pyth
from pyth import Tensor
from pyth._autograd.graph import mark_sparse_leaf
from pyth._core.arguments import require_tensor
from pyth._core.options import require_cpu, sparse_coo
from pyth._core.registry import Registry, WrapperTensor, forwarded
from pyth._interop.foreign_arrays import copy_if_array
from pyth._printing.formatting import OPTIONS, _values, gradient_notes, implied_dtypes
from pyth._sparse.indices import (
    advanced_index,
    check_bounds,
    first_occurrences,
    intersect,
    sum_duplicates,
)

PICKLE_FORMAT = 1
_MARGIN = " " * len("tensor(")


def as_operand(value: Any, op: str) -> Any:
    """Copy an array into a tensor. A 0-dim one stays a number, unless it requires gradients."""
    if isinstance(value, (Tensor, int, float, complex)):
        return value
    is_number = getattr(value, "ndim", 1) == 0 and not getattr(value, "requires_grad", False)
    return value if is_number else copy_if_array(value, "an operand", op)


REGISTRY = Registry("sparse", "to_dense", TypeError)
implements, unsupported = REGISTRY.implements, REGISTRY.unsupported
implements_mixed = partial(implements, mixed=True, convert=as_operand)


class SparseTensor(WrapperTensor):
    """Dense indices and values.

    Nobody else holds those two objects, so their shapes cannot change. Their memory may be shared,
    so the indices are checked at each use.
    """

    _registry = REGISTRY
    _index: Tensor
    _data: Tensor
    _size: pyth.Size
    _coalesced: bool
    # `grad` makes a new tensor at each access, so an in-place change is written back to its owner.
    _grad_owner: weakref.ref[SparseTensor] | None = None

    dtype = forwarded("_data.dtype")
    is_leaf = forwarded("_data.is_leaf")
    retains_grad = forwarded("_data.retains_grad")
    grad_fn = forwarded("_data.grad_fn")

    def __init__(self, *source: Any, **options: Any) -> None:
        raise TypeError("use pyth.sparse_coo_tensor to make a sparse tensor")

    @staticmethod
    def _write_out(result: Tensor, given: Any, op: str) -> Tensor:
        out = require_tensor(given, op, "out")
        if result.requires_grad:
            raise RuntimeError(f"{op}: out cannot be used when an input requires gradients")
        if isinstance(out, SparseTensor):
            return store(result, out, op)
        if result.is_sparse:
            raise TypeError(f"{op}: the result is sparse, but out is dense")
        require_castable(result, out, op)
        return (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)

    def _dense_for_item(self) -> Tensor:
        if self.numel() != 1:
            raise ValueError(f"item: expected one element, got shape {tuple(self.shape)}")
        return self.detach().to_dense()

    def _checked_index(self, op: str) -> Tensor:
        check_bounds(self._index, self._size, op)
        return self._index

    def _with_values(self, values: Tensor) -> SparseTensor:
        """A tensor with the same indices and these values, which nobody else may hold."""
        return assemble(self._index.clone(), values, self._size, self._coalesced)

    def _replace_parts(self, other: SparseTensor, op: str) -> SparseTensor:
        """Take the indices and values of a result, for an in-place operation that changes both."""
        if self.requires_grad and self.is_leaf == pyth.is_grad_enabled():
            kind = "a leaf outside" if self.is_leaf else "a non-leaf tensor inside"
            raise RuntimeError(f"{op}: an in-place operation cannot change {kind} no_grad()")
        if self.requires_grad and self.is_leaf:
            same_nnz = other.shape == self.shape and len(other._index) == len(self._index)
            if same_nnz and other._index.equal(self._index):
                # Graphs that were recorded earlier refer to this object, so keep it.
                self._data.data = other._data
                other._index, other._data = self._index, self._data
            else:
                other.grad = self.grad if same_nnz else None
                other._data.requires_grad = True
                mark_sparse_leaf(other._data, other._index, self._data)
        self._index, self._data = other._index, other._data
        self._size, self._coalesced = other._size, other._coalesced
        return self._update_grad_owner()

    def _update_grad_owner(self) -> SparseTensor:
        owner = self._grad_owner() if self._grad_owner else None
        if owner is not None:
            owner.grad = self
        return self

    @property
    def shape(self) -> pyth.Size:
        self._data.dim()  # raises once released
        return self._size

    @property
    def layout(self) -> pyth.layout:
        return sparse_coo

    @property
    def is_sparse(self) -> bool:
        return True

    @property
    def nbytes(self) -> int:
        raise unsupported("nbytes")

    @property
    def cptr(self) -> int:
        raise unsupported("cptr")

    @property
    def requires_grad(self) -> bool:
        return self._data.requires_grad

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        self._data.requires_grad = wanted
        mark_sparse_leaf(self._data, self._index)

    @property
    def grad(self) -> Tensor | None:
        if self._data.grad is None:
            return None
        gradient = self._to_sparse_gradient(self._data.grad)
        gradient._grad_owner = weakref.ref(self)
        return gradient

    @grad.setter
    def grad(self, gradient: Tensor | None) -> None:
        self._data.grad = None if gradient is None else self._to_values_gradient(gradient)

    def _tensor_flatten(self) -> tuple[Callable[..., Tensor], tuple[Any, ...]]:
        """Autograd saves the parts, so that the version counter of each is checked."""
        return assemble, (self._index, self._data, self._size, self._coalesced)

    def _autograd_values(self) -> Tensor:
        return self._data

    def _to_sparse_gradient(self, values_gradient: Tensor) -> SparseTensor:
        if self._coalesced:
            return self._with_values(alias(values_gradient))
        firsts = first_occurrences(self._checked_index("grad"), self._size)
        index, values = self._index.index_select(1, firsts), values_gradient.index_select(0, firsts)
        return assemble(index, values, self._size, True)

    def _to_values_gradient(self, gradient: Tensor) -> Tensor:
        """The reverse of `_to_sparse_gradient`, for a sparse or a dense gradient."""
        return values_at(require_tensor(gradient, "grad", "a gradient"), self, "grad")

    def __getitem__(self, key: Any) -> Tensor:
        keys = key if isinstance(key, tuple) else (key,)
        if not all(map(_is_int, keys)):
            raise unsupported("index", f"a sparse tensor and the key {key!r:.80}")
        result: Tensor = self
        for index in keys:
            result = result.select(0, index)
        return result

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise unsupported("setitem")

    def __repr__(self) -> str:
        return _repr(self) if self.defined() else repr(self._data)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def __sizeof__(self) -> int:
        return object.__sizeof__(self) + self._index.__sizeof__() + self._data.__sizeof__()

    def __dask_tokenize__(self) -> tuple[object, ...]:
        parts = self._index.__dask_tokenize__(), self._values().__dask_tokenize__()
        return "sparse_coo", *parts, tuple(self._size), self._coalesced, self.requires_grad

    def __reduce__(self) -> tuple[Any, ...]:
        """A stored format: see docs/sparse.md."""
        extras = {"is_coalesced": self._coalesced, "requires_grad": self.requires_grad}
        parts = PICKLE_FORMAT, self._index, self._data.detach(), tuple(self._size), extras
        return vars(pyth)["_rebuild_sparse_coo"], parts


def _is_int(key: Any) -> bool:
    is_bool = isinstance(key, bool) or getattr(key, "dtype", None) is pyth.bool
    return hasattr(key, "__index__") and not is_bool and not getattr(key, "ndim", 0)


def assemble(index: Tensor, values: Tensor, size: tuple[int, ...], coalesced: bool) -> SparseTensor:
    """Take ownership of two tensors whose shapes agree with `size`."""
    if index.is_cuda or values.is_cuda:
        require_cpu((index if index.is_cuda else values).device, "sparse tensor")
    result = Tensor.__new__(SparseTensor)
    result._index, result._data, result._size = index, values, pyth.Size(size)
    result._coalesced = coalesced or len(values) < 2
    return result


def alias(values: Tensor) -> Tensor:
    """Another object for the same memory and history."""
    recorded = values.requires_grad and pyth.is_grad_enabled()
    return values.view(values.shape) if recorded else values.detach()


def is_integral(tensor: Tensor) -> bool:
    """Whether it holds integers or bools, whose duplicates wrap around when they are summed."""
    return pyth.can_cast(tensor.dtype, pyth.int64)


def require_same_shape(a: Tensor, b: Tensor, op: str) -> None:
    if a.shape != b.shape:
        raise ValueError(f"{op}: expected equal shapes, got {tuple(a.shape)} and {tuple(b.shape)}")
    if a.is_sparse and b.is_sparse and a.sparse_dim() != b.sparse_dim():
        counts = f"{a.sparse_dim()} and {b.sparse_dim()}"
        raise ValueError(f"{op}: expected equal numbers of sparse dimensions, got {counts}")


def values_at(source: Tensor, pattern: SparseTensor, op: str) -> Tensor:
    """The elements of `source`, sparse or dense, at the indices of `pattern`."""
    require_same_shape(source, pattern, op)
    index = pattern._checked_index(op)
    if not isinstance(source, SparseTensor):
        view, key = advanced_index(source, index)
        return view[key]
    if source._coalesced and source._index.equal(index):
        return source._data.clone()
    source_index, values = sum_duplicates(source._checked_index(op), source._data, source.shape)
    wanted, found = intersect(index, source_index, source.shape)
    result = pyth.zeros(pattern._data.shape, dtype=source.dtype)
    return result.index_copy_(0, wanted, values.index_select(0, found))


def require_castable(result: Tensor, target: Tensor, op: str) -> None:
    if not pyth.can_cast(result.dtype, target.dtype):
        raise TypeError(f"{op}: the result is {result.dtype}, which {target.dtype} cannot hold")


def store(result: Tensor, target: SparseTensor, op: str) -> SparseTensor:
    if not isinstance(result, SparseTensor):
        raise TypeError(f"{op}: the result is dense, so a sparse tensor cannot hold it")
    require_castable(result, target, op)
    result._data = result._data.to(target.dtype)
    return target._replace_parts(result, op)


def _field(name: str, part: Tensor) -> str:
    opening = f"{name}=tensor("
    size = "" if part.numel() else f", size={tuple(part.shape)}"
    return f"{opening}{_values(part, len(_MARGIN + opening))}{size})"


def _repr(tensor: Tensor) -> str:
    """Laid out as PyTorch does."""
    suffixes = [f"nnz={tensor._nnz()}"]
    if tensor.dtype not in implied_dtypes():
        suffixes.append(f"dtype={tensor.dtype}")
    suffixes += [f"layout={tensor.layout}", *gradient_notes(tensor)]
    lines = [_field("indices", tensor._indices()), _field("values", tensor._values())]
    lines.append(f"size={tuple(tensor.shape)}")
    for suffix in suffixes:
        if len(f"{_MARGIN}{lines[-1]}, {suffix}") <= OPTIONS.linewidth:
            lines[-1] += f", {suffix}"
        else:
            lines.append(suffix)
    return "tensor(" + f",\n{_MARGIN}".join(lines) + ")"
