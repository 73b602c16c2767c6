"""Sums along dimensions."""

from __future__ import annotations

from typing import Any

import pyth
from pyth import Tensor
from pyth._core.arguments import dim_or_axis, normalize_dims
from pyth._sparse.conversions import coalesce
from pyth._sparse.tensor import SparseTensor, assemble, implements, is_integral


def _dims(op: str, input: SparseTensor, dim: Any) -> list[int]:
    dims = normalize_dims(dim, input.ndim, op)
    return dims if input.ndim else []


def _sum_over(op: str, input: SparseTensor, dims: list[int], keepdim: bool, dtype: Any) -> Tensor:
    if input.dtype is not pyth.int64 and is_integral(input):
        input = coalesce(op, input)  # duplicates wrap around in their own dtype
    if dtype is None:
        dtype = input._data.detach()[:0].sum().dtype
    index, rank = input._checked_index(op), input.sparse_dim()
    kept = [dim for dim in range(input.ndim) if keepdim or dim not in dims]
    size = tuple(1 if dim in dims else input.shape[dim] for dim in kept)
    dense_dims = [dim - rank + 1 for dim in dims if dim >= rank]
    if len(dims) - len(dense_dims) == rank:
        return input._data.sum([0, *dense_dims], dtype=dtype).reshape(size)

    if dense_dims:
        values = input._data.sum(dense_dims, keepdim, dtype=dtype)
    else:
        values = input._data.to(dtype, copy=True)
    rows = [index[dim] * 0 if dim in dims else index[dim] for dim in kept if dim < rank]
    return coalesce(op, assemble(pyth.stack(rows), values, size, False))


@implements("sum")
def tensor_sum(
    op: str,
    input: SparseTensor,
    dim: Any = None,
    keepdim: bool = False,
    *,
    dtype: Any = None,
    axis: Any = None,
    keepdims: bool = False,
) -> Tensor:
    dim = dim_or_axis(dim, axis, op)
    dims = [] if dim is None else _dims(op, input, dim)
    return _sum_over(op, input, dims or list(range(input.ndim)), keepdim or keepdims, dtype)


def sparse_sum(input: Any, dim: Any, dtype: Any) -> Tensor:
    op = "sparse.sum"
    if not isinstance(input, SparseTensor):
        raise TypeError(f"{op}: expected a sparse tensor, got {type(input).__name__}")
    if dim is None:
        return tensor_sum(op, input, dtype=dtype)
    dims, rank = _dims(op, input, dim), input.sparse_dim()
    if dtype is None and not set(dims).issuperset(range(rank)):
        dtype = input.dtype
    return _sum_over(op, input, dims, False, dtype)
