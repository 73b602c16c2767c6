"""Sparse tensors in the COO (coordinate) layout."""

from __future__ import annotations

import pyth
from pyth._core.declare import declare_lazily, operation
from pyth._core.namespace import public

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from pyth import DeviceLike, DTypeLike, Number, Shape, Tensor, layout

__all__ = ["FloatTensor", "addmm", "mm", "sum"]

declare_lazily(
    "pyth._sparse.dense_methods",
    methods="_indices _nnz _values coalesce dense_dim indices is_coalesced sparse_dim "
    "sparse_mask to_dense to_sparse values",
)


@operation
def sparse_coo_tensor(
    indices: Any = None,
    values: Any = None,
    size: Sequence[int] | None = None,
    *,
    dtype: DTypeLike | None = None,
    layout: layout | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    check_invariants: bool | None = None,
    is_coalesced: bool | None = None,
) -> Tensor:
    """Return a sparse tensor that has `values[i]` at `indices[:, i]`. Duplicates are summed.

    Tensors and arrays are shared if their dtypes allow. `size` is by default the smallest that
    holds every index, and `size` alone gives no specified elements. The indices, and the claim
    `is_coalesced`, are checked unless `check_invariants` is false.
    """
    from pyth._sparse import construction

    op = "sparse_coo_tensor"
    check = construction.optional_bool(check_invariants, op, "check_invariants", default=True)
    options = construction.Options(op, dtype, layout, device, requires_grad, pin_memory)
    if indices is None and values is None and size is not None:
        return construction.empty(options, size)
    return construction.from_indices(options, indices, values, size, is_coalesced, check)


@public
def _sparse_coo_tensor_unsafe(
    indices: Any,
    values: Any,
    size: Sequence[int],
    *,
    dtype: DTypeLike | None = None,
    layout: layout | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    is_coalesced: bool | None = None,
) -> Tensor:
    """`sparse_coo_tensor` without checking the indices. A bad one raises when it is used."""
    from pyth._sparse import construction

    op = "_sparse_coo_tensor_unsafe"
    options = construction.Options(op, dtype, layout, device, requires_grad, pin_memory)
    return construction.from_indices(options, indices, values, size, is_coalesced, check=False)


@public
def _sparse_coo_tensor_with_dims(
    sparse_dim: int,
    dense_dim: int,
    size: Sequence[int],
    *,
    dtype: DTypeLike | None = None,
    layout: layout | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Return a sparse tensor with no specified elements. The two counts must sum to `len(size)`."""
    from pyth._sparse import construction

    op = "_sparse_coo_tensor_with_dims"
    options = construction.Options(op, dtype, layout, device, requires_grad, pin_memory)
    return construction.empty(options, size, (sparse_dim, dense_dim))


@public
def _sparse_coo_tensor_with_dims_and_tensors(
    sparse_dim: int,
    dense_dim: int,
    size: Sequence[int],
    indices: Tensor,
    values: Tensor,
    *,
    dtype: DTypeLike | None = None,
    layout: layout | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    is_coalesced: bool | None = None,
) -> Tensor:
    """Return a sparse tensor that shares `indices` and `values`, and never converts them."""
    from pyth._sparse import construction

    op = "_sparse_coo_tensor_with_dims_and_tensors"
    options = construction.Options(op, dtype, layout, device, requires_grad, pin_memory)
    return construction.from_tensors(
        options, (sparse_dim, dense_dim), size, indices, values, is_coalesced
    )


@public
def _rebuild_sparse_coo(version: int, *parts: Any) -> Tensor:
    from pyth._sparse import construction

    return construction.rebuild(version, parts)


def FloatTensor(indices: Tensor, values: Tensor, size: Sequence[int] | None = None) -> Tensor:
    """The older name of `sparse_coo_tensor`, for `float32` values."""
    return pyth.sparse_coo_tensor(indices, values, size, dtype=pyth.float32)


@operation(composite=True)
def spmm(input: Tensor, mat2: Tensor) -> Tensor:
    """The older name of `mm`, for a sparse `input`."""
    return pyth.mm(input, mat2)


def mm(mat1: Tensor, mat2: Tensor) -> Tensor:
    """Return the product of two matrices. It is sparse if both are."""
    from pyth._sparse import matmul

    return matmul.mm("sparse.mm", mat1, mat2)


def addmm(
    input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """Return `beta * input + alpha * mm(mat1, mat2)`. A `beta` of 0 ignores NaN."""
    from pyth._sparse import matmul

    return matmul.addmm("sparse.addmm", input, mat1, mat2, beta=beta, alpha=alpha)


def sum(input: Tensor, dim: Shape | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """Return the sum of a sparse tensor over `dim`, or over all dimensions.

    While a sparse dimension remains, the result is sparse and integers keep their dtype.
    """
    from pyth._sparse import reduction

    return reduction.sparse_sum(input, dim, dtype)
