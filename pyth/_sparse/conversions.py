"""Coalescing, copies, casts, and the ways between sparse and dense."""

from __future__ import annotations

import math
from typing import Any

import pyth
from pyth import Tensor
from pyth._core.arguments import as_int
from pyth._core.options import preserve_format, sparse_coo
from pyth._sparse import building, positions
from pyth._sparse.table import handles, unsupported
from pyth._sparse.tensor import SparseTensor, assemble, require_same_size, values_at


@handles("coalesce")
def coalesce(op: str, input: SparseTensor) -> SparseTensor:
    index = input._checked_index(op)
    if input._coalesced:
        return input
    return assemble(*positions.merged(index, input._data, input.shape), input.shape, True)


@handles("to_dense")
def to_dense(op: str, input: SparseTensor) -> Tensor:
    index, rank = input._checked_index(op), len(input._index)
    result = pyth.zeros(input.shape, dtype=input.dtype)
    slices = result.view(math.prod(input.shape[:rank]), *input.shape[rank:])
    slices.index_add_(0, positions.keys_of(index, input.shape), input._data)
    return result


def from_dense(dense: Tensor, sparse_dim: Any) -> SparseTensor:
    rank = dense.ndim
    if sparse_dim is not None:
        rank = as_int(sparse_dim, "to_sparse", "sparse_dim")
    if not min(dense.ndim, 1) <= rank <= dense.ndim:
        raise ValueError(f"to_sparse: size {tuple(dense.shape)} cannot have sparse_dim {rank}")
    present = dense.detach()
    if rank < dense.ndim:
        present = present.flatten(rank).ne(0).any(-1)
    index = present.nonzero().t().contiguous()
    view, key = positions.subscripts(dense, index)
    return assemble(index, view[key], dense.shape, True)


@handles("to_sparse")
def to_sparse(op: str, input: SparseTensor, sparse_dim: int | None = None) -> SparseTensor:
    if sparse_dim is not None and sparse_dim != input.sparse_dim():
        raise unsupported(op, f"changing sparse_dim from {input.sparse_dim()} to {sparse_dim}")
    return input


@handles("sparse_mask", mixed=True)
def sparse_mask(op: str, input: Tensor, mask: Tensor) -> SparseTensor:
    if not isinstance(mask, SparseTensor):
        raise TypeError(f"{op}: the mask must be a sparse tensor, got {type(mask).__name__}")
    return mask._with(values_at(input, mask, op))


def _check_format(op: str, memory_format: Any) -> None:
    if memory_format is not None and memory_format is not preserve_format:
        raise unsupported(op, f"a sparse tensor and {memory_format}")


@handles("clone")
def clone(op: str, input: SparseTensor, *, memory_format: Any = None) -> SparseTensor:
    _check_format(op, memory_format)
    return input._with(input._data.clone())


@handles("to", "type_as", mixed=True)
@handles("cpu", "cuda", "type")
@handles("bfloat16", "bool", "byte", "char", "double", "float", "half", "int", "long", "short")
def cast(op: str, input: Tensor, *target: Any, **keywords: Any) -> Any:
    """Either the tensor or the one whose type it takes may be the sparse one."""
    target = tuple(t._data if isinstance(t, SparseTensor) else t for t in target)
    keywords = {k: v._data if isinstance(v, SparseTensor) else v for k, v in keywords.items()}
    if not isinstance(input, SparseTensor):
        return getattr(input, op)(*target, **keywords)
    _check_format(op, keywords.get("memory_format"))
    if op == "type" and target and isinstance(target[0], str):
        target = (target[0].replace(".sparse.", "."), *target[1:])
    layout = keywords.pop("layout", None) if op == "to" else None
    if layout is not None and layout is not sparse_coo:
        raise unsupported(op, f"a sparse tensor and {layout}")
    values = getattr(input._data, op)(*target, **keywords)
    if isinstance(values, str):
        return values.replace(".", ".sparse.")
    return input if values is input._data else input._with(values)


@handles("pin_memory")
def pin_memory(op: str, input: SparseTensor) -> SparseTensor:
    if input.is_pinned():
        return input
    index, values = (t.clone().pin_memory() for t in (input._index, input._data))
    return assemble(index, values, input.shape, input._coalesced)


@handles("zeros_like", "empty_like")
def zeros_like(op: str, input: SparseTensor, **keywords: Any) -> Tensor:
    _check_format(op, keywords.pop("memory_format", None))
    if keywords.get("dtype") is None:
        keywords["dtype"] = input.dtype
    if keywords.get("layout") not in (None, sparse_coo):
        return pyth.zeros(input.shape, **keywords)
    options = building.Options(op, **keywords)
    return building.without_entries(options, input.shape, (input.sparse_dim(), input.dense_dim()))


@handles("zero_")
def zero_(op: str, input: SparseTensor) -> SparseTensor:
    emptied = assemble(input._index[:, :0].clone(), input._data[:0].clone(), input.shape, True)
    return input._become(emptied, op)


@handles("copy_", mixed=True)
def copy_(op: str, input: Tensor, src: Any, non_blocking: bool = False) -> Tensor:
    if not isinstance(input, SparseTensor) or not isinstance(src, SparseTensor):
        raise unsupported(op, "copying between a sparse tensor and something dense")
    require_same_size(input, src, op)
    return input._become(src._with(src._data.to(input.dtype, copy=True)), op)
