"""The class of sparse tensors. Only slots and properties are here; the table has the methods.

Autograd never sees one. Its values carry the history, and since every operation depends only on the
sum of duplicates, each duplicate gets the whole gradient of its position.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any, NoReturn

import pyth
from pyth import Tensor
from pyth._autograd.graph import mark_sparse_leaf
from pyth._core.arguments import require_tensor
from pyth._core.options import require_cpu, sparse_coo
from pyth._interop.foreign_arrays import copy_of_argument
from pyth._sparse import positions
from pyth._sparse.table import MIXED, OPERATIONS, unsupported

PICKLE_FORMAT = 1


class SparseTensor(Tensor):
    """Dense indices and values, and no TH struct.

    Nobody else holds those two objects, so their shapes stay put. Their memory may be shared, so
    the indices are checked at each use.
    """

    _index: Tensor
    _data: Tensor
    _size: pyth.Size
    _coalesced: bool
    # `grad` is made afresh at each access, so a change in place is handed back to its owner.
    _gradient_of: weakref.ref[SparseTensor] | None = None

    def __init__(self, *source: Any, **options: Any) -> None:
        raise TypeError("use pyth.sparse_coo_tensor to make a sparse tensor")

    @classmethod
    def _dispatch(
        cls, name: str, function: Callable[..., Any], args: Any, keywords: dict[str, Any]
    ) -> Any:
        import pyth._sparse.operations  # noqa: F401

        if name not in OPERATIONS:
            raise unsupported(name)
        if name in MIXED and name not in ("to", "type_as"):
            if name.startswith("__r") and _is_other_library_s(args[-1]):
                return NotImplemented  # or its `-=` would rebind the name
            args = [_operand(value, name) for value in args]
        out = keywords.pop("out", None) if "out" in function.__code__.co_varnames else None
        first = args[0] if args else keywords.get("input")
        if name not in MIXED and not isinstance(first, SparseTensor):
            raise TypeError(f"{name}: the input is dense, so no other argument can be sparse")
        try:
            result = OPERATIONS[name](name, *args, **keywords)
        except TypeError as error:
            # Without a deeper frame the arguments did not fit, and the message names our function.
            if error.__traceback__ and error.__traceback__.tb_next:
                raise
            given = f"{len(args)} positional arguments and the keywords {sorted(keywords)}"
            raise TypeError(f"{name}: with a sparse tensor, cannot take {given}") from None
        return result if out is None else _delivered(result, out, name)

    def _checked_index(self, op: str) -> Tensor:
        positions.check_bounds(self._index, self._size, op)
        return self._index

    def _with(self, values: Tensor) -> SparseTensor:
        """The same entries with other values, which nobody else holds."""
        return assemble(self._index.clone(), values, self._size, self._coalesced)

    def _become(self, other: SparseTensor, op: str) -> SparseTensor:
        """Take over the parts of a result, which is how the entries change in place."""
        if self.requires_grad and self.is_leaf == pyth.is_grad_enabled():
            kind = "a leaf outside" if self.is_leaf else "a computed tensor inside"
            raise RuntimeError(f"{op}: cannot change the entries of {kind} no_grad in place")
        if self.requires_grad and self.is_leaf:
            alike = other.shape == self.shape and len(other._index) == len(self._index)
            if alike and other._index.equal(self._index):
                # Graphs that are still to be run lead to this object, so it stays.
                self._data.data = other._data
                other._index, other._data = self._index, self._data
            else:
                other.grad = self.grad if alike else None
                other._data.requires_grad = True
                mark_sparse_leaf(other._data, other._index, self._data)
        self._index, self._data = other._index, other._data
        self._size, self._coalesced = other._size, other._coalesced
        return self._changed()

    def _changed(self) -> SparseTensor:
        owner = self._gradient_of() if self._gradient_of else None
        if owner is not None:
            owner.grad = self
        return self

    @property
    def shape(self) -> pyth.Size:
        self._data.dim()  # raises once released
        return self._size

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> pyth.dtype:
        return self._data.dtype

    @property
    def layout(self) -> pyth.layout:
        return sparse_coo

    @property
    def is_sparse(self) -> bool:
        return True

    @property
    def itemsize(self) -> int:
        return self._data.itemsize

    @property
    def nbytes(self) -> int:
        raise unsupported("nbytes")

    @property
    def cptr(self) -> int:
        raise unsupported("cptr")

    @property
    def T(self) -> Tensor:
        return self.permute(tuple(reversed(range(self.ndim))))

    @property
    def requires_grad(self) -> bool:
        return self._data.requires_grad

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        self._data.requires_grad = wanted
        mark_sparse_leaf(self._data, self._index)

    @property
    def is_leaf(self) -> bool:
        return self._data.is_leaf

    @property
    def retains_grad(self) -> bool:
        return self._data.retains_grad

    @property
    def grad_fn(self) -> Any:
        return self._data.grad_fn

    @property
    def grad(self) -> Tensor | None:
        if self._data.grad is None:
            return None
        gradient = self._gradient_from(self._data.grad)
        gradient._gradient_of = weakref.ref(self)
        return gradient

    @grad.setter
    def grad(self, gradient: Tensor | None) -> None:
        self._data.grad = None if gradient is None else self._gradient_for_carrier(gradient)

    def _disassembled(self) -> tuple[Callable[..., Tensor], tuple[Any, ...]]:
        """How it is saved for a derivative, so that a change to either part is noticed."""
        return assemble, (self._index, self._data, self._size, self._coalesced)

    def _gradient_carrier(self) -> Tensor:
        return self._data

    def _gradient_from(self, values_gradient: Tensor) -> SparseTensor:
        if self._coalesced:
            return self._with(alias(values_gradient))
        firsts = positions.distinct(self._checked_index("grad"), self._size)
        index, values = self._index.index_select(1, firsts), values_gradient.index_select(0, firsts)
        return assemble(index, values, self._size, True)

    def _gradient_for_carrier(self, gradient: Tensor) -> Tensor:
        """The reverse of `_gradient_from`, for a sparse or a dense gradient."""
        return values_at(require_tensor(gradient, "grad", "a gradient"), self, "grad")

    def __len__(self) -> int:
        if not self._size:
            raise TypeError("a 0-dim tensor has no length and cannot be iterated; use item()")
        return int(self._size[0])

    def __getitem__(self, key: Any) -> Tensor:
        keys = key if isinstance(key, tuple) else (key,)
        if any(isinstance(k, bool) or getattr(k, "ndim", 0) or not _is_int(k) for k in keys):
            raise unsupported("index", f"a sparse tensor and the key {key!r:.80}")
        result: Tensor = self
        for position in keys:
            result = result.select(0, position)
        return result

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise unsupported("assignment by index")

    def __bool__(self) -> bool:
        return bool(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> NoReturn:
        raise TypeError("a sparse tensor cannot be used as an int; convert with to_dense() first")

    def __repr__(self) -> str:
        from pyth._sparse.printing import sparse_repr

        return sparse_repr(self) if self.defined() else repr(self._data)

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


def _is_other_library_s(value: Any) -> bool:
    if isinstance(value, Tensor) or not hasattr(value, "__dlpack__"):
        return False
    import numpy as np

    return not isinstance(value, np.ndarray)


def _operand(value: Any, op: str) -> Any:
    """A tensor for an array. One of no dimensions stays a number, unless it has a graph."""
    if isinstance(value, (Tensor, int, float)):
        return value
    is_number = getattr(value, "ndim", 1) == 0 and not getattr(value, "requires_grad", False)
    return value if is_number else copy_of_argument(value, "an operand", op)


def _is_int(key: Any) -> bool:
    return hasattr(key, "__index__") and getattr(key, "dtype", None) is not pyth.bool


def assemble(index: Tensor, values: Tensor, size: tuple[int, ...], coalesced: bool) -> SparseTensor:
    """Take ownership of two tensors whose shapes suit `size`."""
    if index.is_cuda or values.is_cuda:
        require_cpu((index if index.is_cuda else values).device, "sparse tensor")
    made = Tensor.__new__(SparseTensor)
    made._index, made._data, made._size = index, values, pyth.Size(size)
    made._coalesced = coalesced or len(values) < 2
    return made


def alias(values: Tensor) -> Tensor:
    """Another object for the same memory and history."""
    recorded = values.requires_grad and pyth.is_grad_enabled()
    return values.view(values.shape) if recorded else values.detach()


def require_same_size(a: Tensor, b: Tensor, op: str) -> None:
    if a.shape != b.shape:
        raise ValueError(f"{op}: expected equal sizes, got {tuple(a.shape)} and {tuple(b.shape)}")
    if a.is_sparse and b.is_sparse and a.sparse_dim() != b.sparse_dim():
        raise ValueError(
            f"{op}: expected as many sparse dimensions, got {a.sparse_dim()} and {b.sparse_dim()}"
        )


def values_at(source: Tensor, pattern: SparseTensor, op: str) -> Tensor:
    """What `source`, sparse or dense, holds at each entry of `pattern`."""
    require_same_size(source, pattern, op)
    index = pattern._checked_index(op)
    if not isinstance(source, SparseTensor):
        view, key = positions.subscripts(source, index)
        return view[key]
    if source._coalesced and source._index.equal(index):
        return source._data.clone()
    held, values = positions.merged(source._checked_index(op), source._data, source.shape)
    wanted, found = positions.matches(index, held, source.shape)
    result = pyth.zeros(pattern._data.shape, dtype=source.dtype)
    return result.index_copy_(0, wanted, values.index_select(0, found))


def require_castable(result: Tensor, target: Tensor, op: str) -> None:
    """As for dense tensors: no floats into integers, and no numbers into bool."""
    kinds = [2 if t.is_floating_point() else t.dtype is not pyth.bool for t in (result, target)]
    if kinds[0] > kinds[1]:
        raise TypeError(f"{op}: the result is {result.dtype}, which {target.dtype} cannot hold")


def store(result: Tensor, target: SparseTensor, op: str) -> SparseTensor:
    if not isinstance(result, SparseTensor):
        raise TypeError(f"{op}: the result is dense, so a sparse tensor cannot hold it")
    require_castable(result, target, op)
    result._data = result._data.to(target.dtype)
    return target._become(result, op)


def _delivered(result: Tensor, given: Any, op: str) -> Tensor:
    out = require_tensor(given, op, "out")
    if result.requires_grad:
        raise RuntimeError(f"{op}: out cannot be used when gradients are wanted")
    if isinstance(out, SparseTensor):
        return store(result, out, op)
    if result.is_sparse:
        raise TypeError(f"{op}: the result is sparse, but out is dense")
    require_castable(result, out, op)
    return (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)
