"""The constructors, which check that the indices, the values and the size agree."""

from __future__ import annotations

from typing import Any

import pyth
from pyth import Tensor
from pyth._core.arguments import as_bool, as_int, require_tensor
from pyth._core.options import require_cpu, sparse_coo
from pyth._interop.pickling import check_format
from pyth._sparse import positions
from pyth._sparse.tensor import PICKLE_FORMAT, SparseTensor, alias, assemble


def flag(value: Any, op: str, name: str, default: bool = False) -> bool:
    value = default if value is None else value
    as_bool(value, op, name)
    return bool(value)


class Options:
    """The keywords that the constructors share."""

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
        self.requires_grad = flag(requires_grad, op, "requires_grad")
        self.pin_memory = flag(pin_memory, op, "pin_memory")

    def finish(self, made: SparseTensor) -> Tensor:
        result = made.pin_memory() if self.pin_memory else made
        if self.requires_grad and not result.requires_grad:
            result.requires_grad = True
        return result


def _sizes(size: Any, op: str) -> tuple[int, ...]:
    if not isinstance(size, (tuple, list)):
        raise TypeError(f"{op}: size must be a tuple or a list of ints, got {size!r:.80}")
    sizes = tuple(as_int(entry, op, "each size") for entry in size)
    if any(entry < 0 for entry in sizes):
        raise ValueError(f"{op}: sizes must not be negative, got {sizes}")
    return sizes


def _sparse_rank(dims: tuple[Any, Any], size: tuple[int, ...], op: str) -> int:
    sparse_dim = as_int(dims[0], op, "sparse_dim")
    dense_dim = as_int(dims[1], op, "dense_dim")
    if min(sparse_dim, dense_dim) < 0 or sparse_dim + dense_dim != len(size):
        raise ValueError(
            f"{op}: {sparse_dim} sparse and {dense_dim} dense dimensions do not make size {size}"
        )
    return sparse_dim


def without_entries(options: Options, size: Any, dims: tuple[Any, Any] | None = None) -> Tensor:
    size = _sizes(size, options.op)
    rank = len(size) if dims is None else _sparse_rank(dims, size, options.op)
    values = pyth.empty((0, *size[rank:]), dtype=options.dtype)
    return options.finish(assemble(pyth.empty(rank, 0, dtype=pyth.int64), values, size, True))


def _as_index(indices: Any, op: str) -> Tensor:
    index = pyth.as_tensor(indices)
    if index.ndim != 2:
        raise ValueError(
            f"{op}: indices must have a row for each sparse dimension and a column for each "
            f"entry, got size {tuple(index.shape)}"
        )
    # Empty lists have the default type, which is a floating-point one.
    if index.numel() and (index.is_floating_point() or index.dtype is pyth.bool):
        raise TypeError(f"{op}: indices must be integers, got {index.dtype}")
    return index.detach().long()


def from_entries(
    options: Options, indices: Any, values: Any, size: Any, is_coalesced: Any, verify: bool
) -> Tensor:
    op = options.op
    if indices is None or values is None:
        raise TypeError(f"{op}: expected both indices and values, or only a size")
    size = None if size is None else _sizes(size, op)
    coalesced = flag(is_coalesced, op, "is_coalesced")
    index, data = _as_index(indices, op), pyth.as_tensor(values, dtype=options.dtype)
    for part in (index, data):
        require_cpu(part.device, op)
    data = alias(data if data.ndim else data.view(1))
    if len(data) != index.size(1):
        raise ValueError(f"{op}: got indices for {index.size(1)} entries, and {len(data)} values")

    if size is None:
        largest = index.amax(1).tolist() if len(data) else [-1] * len(index)
        size = _sizes([*(max(n + 1, 0) for n in largest), *data.shape[1:]], op)
    if len(size) < len(index) or size[len(index) :] != data.shape[1:]:
        raise ValueError(
            f"{op}: indices of size {tuple(index.shape)} and values of size {tuple(data.shape)} "
            f"do not make size {size}"
        )
    if verify:
        positions.check_bounds(index, size, op)
        if coalesced and not positions.ascend(positions.keys_of(index, size)):
            raise ValueError(f"{op}: is_coalesced is true, but the indices are unsorted or repeat")
    return options.finish(assemble(index, data, size, coalesced))


def sharing(
    options: Options, dims: tuple[Any, Any], size: Any, indices: Any, values: Any, is_coalesced: Any
) -> Tensor:
    op = options.op
    index, data = require_tensor(indices, op, "indices"), require_tensor(values, op, "values")
    if index.dtype is not pyth.int64:
        raise TypeError(f"{op}: indices must be pyth.int64, got {index.dtype}")
    if options.dtype is not None and pyth.empty(0, dtype=options.dtype).dtype is not data.dtype:
        raise TypeError(f"{op}: dtype is {options.dtype}, but the values are {data.dtype}")
    size = _sizes(size, op)
    rank = _sparse_rank(dims, size, op)
    if index.shape[:1] != (rank,):
        raise ValueError(f"{op}: sparse_dim is {rank}, but indices have size {tuple(index.shape)}")
    return from_entries(options, index, data, size, is_coalesced, verify=False)


def unpickled(version: Any, parts: tuple[Any, ...]) -> Tensor:
    check_format(version, PICKLE_FORMAT, "sparse format")
    indices, values, size, extras = parts
    options = Options("pickle", requires_grad=extras.get("requires_grad"))
    return from_entries(options, indices, values, size, extras.get("is_coalesced"), verify=False)
