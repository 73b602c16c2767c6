"""The constructors, which check that the indices, the values and the shape agree.

A program's first sparse tensor comes from here, so this module fills the registry.
"""

from __future__ import annotations

from typing import Any

import pyth
from pyth import Tensor
from pyth._core.arguments import as_bool, as_int, require_tensor
from pyth._core.options import require_cpu, sparse_coo
from pyth._interop.pickling import check_format
from pyth._sparse import accessors, conversions, matmul, pointwise, reduction, shape  # noqa: F401
from pyth._sparse.indices import advanced_index, check_bounds, is_strictly_increasing, linear_keys
from pyth._sparse.tensor import PICKLE_FORMAT, SparseTensor, alias, assemble


def optional_bool(value: Any, op: str, name: str, default: bool = False) -> bool:
    return default if value is None else as_bool(value, op, name)


class Options:
    """The tensor options that the constructors share."""

    def __init__(
        self,
        op: str,
        dtype: Any = None,
        layout: Any = None,
        device: Any = None,
        requires_grad: Any = False,
        pin_memory: Any = False,
    ) -> None:
        if layout is not None and layout is not sparse_coo:
            raise TypeError(f"{op}: expected the layout pyth.sparse_coo, got {layout!r:.80}")
        if device is not None:
            require_cpu(device, op)
        self.op = op
        self.dtype = dtype
        self.requires_grad = optional_bool(requires_grad, op, "requires_grad")
        self.pin_memory = optional_bool(pin_memory, op, "pin_memory")

    def apply(self, tensor: SparseTensor) -> Tensor:
        result = tensor.pin_memory() if self.pin_memory else tensor
        if self.requires_grad and not result.requires_grad:
            result.requires_grad = True
        return result


def _as_shape(size: Any, op: str) -> tuple[int, ...]:
    if not isinstance(size, (tuple, list)):
        raise TypeError(f"{op}: size must be a tuple or a list of ints, got {size!r:.80}")
    sizes = tuple(as_int(n, op, "each size") for n in size)
    if any(n < 0 for n in sizes):
        raise ValueError(f"{op}: sizes must not be negative, got {sizes}")
    return sizes


def _sparse_rank(dims: tuple[Any, Any], size: tuple[int, ...], op: str) -> int:
    sparse_dim = as_int(dims[0], op, "sparse_dim")
    dense_dim = as_int(dims[1], op, "dense_dim")
    if min(sparse_dim, dense_dim) < 0 or sparse_dim + dense_dim != len(size):
        raise ValueError(
            f"{op}: {sparse_dim} sparse and {dense_dim} dense dimensions do not match shape {size}"
        )
    return sparse_dim


def empty(options: Options, size: Any, dims: tuple[Any, Any] | None = None) -> Tensor:
    size = _as_shape(size, options.op)
    rank = len(size) if dims is None else _sparse_rank(dims, size, options.op)
    values = pyth.empty((0, *size[rank:]), dtype=options.dtype)
    return options.apply(assemble(pyth.empty(rank, 0, dtype=pyth.int64), values, size, True))


def _as_index(indices: Any, op: str) -> Tensor:
    index = pyth.as_tensor(indices)
    if index.ndim != 2:
        raise ValueError(
            f"{op}: indices must have a row for each sparse dimension and a column for each "
            f"entry, got shape {tuple(index.shape)}"
        )
    # An empty list has the default dtype, which is floating-point.
    if index.numel() and (index.dtype is pyth.bool or not pyth.can_cast(index.dtype, pyth.int64)):
        raise TypeError(f"{op}: indices must be integers, got {index.dtype}")
    return index.detach().long()


def from_indices(
    options: Options, indices: Any, values: Any, size: Any, is_coalesced: Any, check: bool
) -> Tensor:
    op = options.op
    if indices is None or values is None:
        raise TypeError(f"{op}: expected both indices and values, or only a size")
    size = None if size is None else _as_shape(size, op)
    coalesced = optional_bool(is_coalesced, op, "is_coalesced")
    index, data = _as_index(indices, op), pyth.as_tensor(values, dtype=options.dtype)
    for part in (index, data):
        require_cpu(part.device, op)
    data = alias(data if data.ndim else data.view(1))
    if len(data) != index.size(1):
        raise ValueError(f"{op}: got indices for {index.size(1)} entries, and {len(data)} values")

    if size is None:
        largest = index.amax(1).tolist() if len(data) else [-1] * len(index)
        size = _as_shape([*(max(n + 1, 0) for n in largest), *data.shape[1:]], op)
    if len(size) < len(index) or size[len(index) :] != data.shape[1:]:
        raise ValueError(
            f"{op}: indices of shape {tuple(index.shape)} and values of shape {tuple(data.shape)} "
            f"do not match shape {size}"
        )
    if check:
        check_bounds(index, size, op)
        if coalesced and not is_strictly_increasing(linear_keys(index, size)):
            raise ValueError(
                f"{op}: is_coalesced is true, but the indices are unsorted or repeated"
            )
    return options.apply(assemble(index, data, size, coalesced))


def from_tensors(
    options: Options, dims: tuple[Any, Any], size: Any, indices: Any, values: Any, is_coalesced: Any
) -> Tensor:
    op = options.op
    index, data = require_tensor(indices, op, "indices"), require_tensor(values, op, "values")
    if index.dtype is not pyth.int64:
        raise TypeError(f"{op}: indices must be pyth.int64, got {index.dtype}")
    if options.dtype is not None and pyth.empty(0, dtype=options.dtype).dtype is not data.dtype:
        raise TypeError(f"{op}: dtype is {options.dtype}, but the values are {data.dtype}")
    size = _as_shape(size, op)
    rank = _sparse_rank(dims, size, op)
    if index.shape[:1] != (rank,):
        raise ValueError(f"{op}: sparse_dim is {rank}, but indices have shape {tuple(index.shape)}")
    return from_indices(options, index, data, size, is_coalesced, check=False)


def from_dense(dense: Tensor, sparse_dim: Any) -> SparseTensor:
    rank = dense.ndim if sparse_dim is None else as_int(sparse_dim, "to_sparse", "sparse_dim")
    if not min(dense.ndim, 1) <= rank <= dense.ndim:
        raise ValueError(f"to_sparse: shape {tuple(dense.shape)} cannot have sparse_dim {rank}")
    present = dense.detach()
    if rank < dense.ndim:
        present = present.flatten(rank).ne(0).any(-1)
    index = present.nonzero().t().contiguous()
    view, key = advanced_index(dense, index)
    return assemble(index, view[key], dense.shape, True)


def rebuild(version: Any, parts: tuple[Any, ...]) -> Tensor:
    check_format(version, PICKLE_FORMAT, "sparse format")
    indices, values, size, extras = parts
    options = Options("pickle", requires_grad=extras.get("requires_grad"))
    return from_indices(options, indices, values, size, extras.get("is_coalesced"), check=False)
