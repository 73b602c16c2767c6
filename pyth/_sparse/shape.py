"""Permuting and selecting dimensions. The results are copies, not views."""

from __future__ import annotations

from typing import Any

import pyth
from pyth import Tensor
from pyth._core.arguments import as_int, normalize_dim
from pyth._sparse.tensor import SparseTensor, assemble, implements, unsupported


def _permuted(op: str, input: SparseTensor, order: list[int]) -> SparseTensor:
    rank = input.sparse_dim()
    if any(dim >= rank for dim in order[:rank]):
        raise unsupported(op, "swapping a sparse dimension with a dense one")
    index = input._index.index_select(0, pyth.tensor(order[:rank], dtype=pyth.int64))
    values = input._data.permute(0, *(dim - rank + 1 for dim in order[rank:]))
    coalesced = input._coalesced and order[:rank] == list(range(rank))
    size = tuple(input.shape[dim] for dim in order)
    return assemble(index, values.clone(memory_format=pyth.contiguous_format), size, coalesced)


@implements("permute")
def permute(op: str, input: SparseTensor, *order: Any, dims: Any = None) -> SparseTensor:
    if dims is None:
        dims = order[0] if len(order) == 1 and isinstance(order[0], (tuple, list)) else order
    elif order:
        raise TypeError(f"{op}: expected one list of ints, got {order} and {dims}")
    wrapped = [normalize_dim(dim, input.ndim, op) for dim in dims]
    if sorted(wrapped) != list(range(input.ndim)):
        raise ValueError(f"{op}: expected each of {input.ndim} dimensions once, got {tuple(dims)}")
    return _permuted(op, input, wrapped)


@implements("transpose")
def transpose(op: str, input: SparseTensor, dim0: int, dim1: int) -> SparseTensor:
    a, b = (normalize_dim(dim, input.ndim, op) for dim in (dim0, dim1))
    return _permuted(op, input, [{a: b, b: a}.get(dim, dim) for dim in range(input.ndim)])


@implements("t")
def t(op: str, input: SparseTensor) -> SparseTensor:
    if input.ndim > 2:
        raise ValueError(f"{op}: expected at most 2 dimensions, got shape {tuple(input.shape)}")
    return transpose(op, input, 0, -1)


@implements("select")
def select(op: str, input: SparseTensor, dim: int, index: int) -> Tensor:
    if input.ndim == 0:
        raise IndexError(f"{op}: a 0-dim tensor has no dimension {dim}")
    dim, index = normalize_dim(dim, input.ndim, op), as_int(index, op, "index")
    length, rank = input.shape[dim], input.sparse_dim()
    if not -length <= index < length:
        raise IndexError(
            f"{op}: index {index} is out of bounds for dimension {dim} with size {length}"
        )
    size = input.shape[:dim] + input.shape[dim + 1 :]
    rows = input._checked_index(op)
    if dim >= rank:
        values = input._data.select(dim - rank + 1, index).clone()
        return assemble(rows.clone(), values, size, input._coalesced)

    kept = (rows[dim] == index % length).nonzero().view(-1)
    rows, values = rows.index_select(1, kept), input._data.index_select(0, kept)
    if rank == 1:
        return values.sum(0, dtype=input.dtype)
    return assemble(pyth.cat([rows[:dim], rows[dim + 1 :]]), values, size, input._coalesced)


@implements("view_as_real")
def view_as_real(op: str, input: SparseTensor) -> SparseTensor:
    """The two parts are a last, dense dimension, from which `real` and `imag` select."""
    values = pyth.view_as_real(input._data).clone()
    return assemble(input._index.clone(), values, (*input.shape, 2), input._coalesced)
