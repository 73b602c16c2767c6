"""Coalescing, copies, casts, and conversion to dense."""

from __future__ import annotations

import math
from typing import Any

import pyth
from pyth import Tensor
from pyth._core.arguments import require_tensor
from pyth._core.options import preserve_format, sparse_coo
from pyth._interop.high_rank import MAX_RANK, sparse_to_dense
from pyth._sparse.indices import linear_keys, sum_duplicates
from pyth._sparse.tensor import (
    SparseTensor,
    assemble,
    implements,
    implements_mixed,
    require_same_shape,
    unsupported,
    values_at,
)


@implements("coalesce")
def coalesce(op: str, input: SparseTensor) -> SparseTensor:
    index = input._checked_index(op)
    if input._coalesced:
        return input
    return assemble(*sum_duplicates(index, input._data, input.shape), input.shape, True)


@implements("to_dense")
def to_dense(op: str, input: SparseTensor) -> Tensor:
    index, rank = input._checked_index(op), len(input._index)
    if len(input._size) > MAX_RANK:
        return sparse_to_dense(index, input._data, input.shape)
    result = pyth.zeros(input.shape, dtype=input.dtype)
    slices = result.view(math.prod(input.shape[:rank]), *input.shape[rank:])
    slices.index_add_(0, linear_keys(index, input.shape), input._data)
    return result


@implements("to_sparse")
def to_sparse(op: str, input: SparseTensor, sparse_dim: int | None = None) -> SparseTensor:
    if sparse_dim is not None and sparse_dim != input.sparse_dim():
        raise unsupported(op, f"changing sparse_dim from {input.sparse_dim()} to {sparse_dim}")
    return input


@implements_mixed("sparse_mask")
def sparse_mask(op: str, input: Tensor, mask: Tensor) -> SparseTensor:
    if not isinstance(mask, SparseTensor):
        raise TypeError(f"{op}: the mask must be a sparse tensor, got {type(mask).__name__}")
    return mask._with_values(values_at(require_tensor(input, op, "self"), mask, op))


def _check_memory_format(op: str, memory_format: Any) -> None:
    if memory_format is not None and memory_format is not preserve_format:
        raise unsupported(op, f"a sparse tensor and {memory_format}")


@implements("clone")
def clone(op: str, input: SparseTensor, *, memory_format: Any = None) -> SparseTensor:
    _check_memory_format(op, memory_format)
    return input._with_values(input._data.clone())


@implements("to", "type_as", mixed=True)
@implements("cpu", "cuda", "type", "cfloat", "cdouble")
@implements("bfloat16", "bool", "byte", "char", "double", "float", "half", "int", "long", "short")
def cast(op: str, input: Tensor, *target: Any, **kwargs: Any) -> Any:
    """Either the tensor or the one whose dtype it takes may be the sparse one."""
    target = tuple(t._data if isinstance(t, SparseTensor) else t for t in target)
    kwargs = {k: v._data if isinstance(v, SparseTensor) else v for k, v in kwargs.items()}
    if not isinstance(input, SparseTensor):
        return getattr(require_tensor(input, op, "self"), op)(*target, **kwargs)
    _check_memory_format(op, kwargs.get("memory_format"))
    if op == "type" and target and isinstance(target[0], str):
        target = (target[0].replace(".sparse.", "."), *target[1:])
    layout = kwargs.pop("layout", None) if op == "to" else None
    if layout is not None and layout is not sparse_coo:
        raise unsupported(op, f"a sparse tensor and {layout}")
    values = getattr(input._data, op)(*target, **kwargs)
    if isinstance(values, str):
        return values.replace(".", ".sparse.")
    return input if values is input._data else input._with_values(values)


@implements("pin_memory")
def pin_memory(op: str, input: SparseTensor) -> SparseTensor:
    if input.is_pinned():
        return input
    index, values = (t.clone().pin_memory() for t in (input._index, input._data))
    return assemble(index, values, input.shape, input._coalesced)


@implements("zeros_like", "empty_like")
def zeros_like(op: str, input: SparseTensor, **kwargs: Any) -> Tensor:
    _check_memory_format(op, kwargs.pop("memory_format", None))
    if kwargs.get("dtype") is None:
        kwargs["dtype"] = input.dtype
    if kwargs.get("layout") not in (None, sparse_coo):
        return pyth.zeros(input.shape, **kwargs)
    dims = input.sparse_dim(), input.dense_dim()
    return pyth._sparse_coo_tensor_with_dims(*dims, input.shape, **kwargs)


@implements("zero_")
def zero_(op: str, input: SparseTensor) -> SparseTensor:
    emptied = assemble(input._index[:, :0].clone(), input._data[:0].clone(), input.shape, True)
    return input._replace_parts(emptied, op)


@implements_mixed("copy_")
def copy_(op: str, input: Tensor, src: Any, non_blocking: bool = False) -> Tensor:
    if not isinstance(input, SparseTensor) or not isinstance(src, SparseTensor):
        raise unsupported(op, "copying between a sparse tensor and a dense value")
    require_same_shape(input, src, op)
    return input._replace_parts(src._with_values(src._data.to(input.dtype, copy=True)), op)
