"""Sparse tensors, as lists of coordinates. The work is in `pyth._sparse`, loaded on first use."""

from __future__ import annotations

import pyth._sparse.dense_methods  # noqa: F401  (installs its methods)
from pyth._core.declare import operation
from pyth._core.namespace import public

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from pyth import DeviceLike, DTypeLike, Number, Shape, Tensor, layout

__all__ = ["addmm", "mm", "sum"]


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
    """Return a sparse tensor that has `values[i]` at `indices[:, i]`. Duplicates add up.

    Tensors and arrays are shared if their types allow. The size is by default the smallest that
    holds every entry, and a size alone gives no entries. The indices, and the claim `is_coalesced`,
    are checked unless `check_invariants` is false.
    """
    from pyth._sparse import building

    op = "sparse_coo_tensor"
    verify = building.flag(check_invariants, op, "check_invariants", default=True)
    options = building.Options(op, dtype, layout, device, requires_grad, pin_memory)
    if indices is None and values is None and size is not None:
        return building.without_entries(options, size)
    return building.from_entries(options, indices, values, size, is_coalesced, verify)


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
    """`sparse_coo_tensor` without reading the indices. A bad one raises when it is used."""
    from pyth._sparse import building

    op = "_sparse_coo_tensor_unsafe"
    options = building.Options(op, dtype, layout, device, requires_grad, pin_memory)
    return building.from_entries(options, indices, values, size, is_coalesced, verify=False)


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
    """Return a sparse tensor without entries. The two counts must add up to `len(size)`."""
    from pyth._sparse import building

    op = "_sparse_coo_tensor_with_dims"
    options = building.Options(op, dtype, layout, device, requires_grad, pin_memory)
    return building.without_entries(options, size, (sparse_dim, dense_dim))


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
    from pyth._sparse import building

    op = "_sparse_coo_tensor_with_dims_and_tensors"
    options = building.Options(op, dtype, layout, device, requires_grad, pin_memory)
    return building.sharing(options, (sparse_dim, dense_dim), size, indices, values, is_coalesced)


@public
def _rebuild_sparse_coo(version: int, *parts: Any) -> Tensor:
    from pyth._sparse import building

    return building.unpickled(version, parts)


def mm(mat1: Tensor, mat2: Tensor) -> Tensor:
    """Return the product of two matrices. It is sparse if both are."""
    from pyth._sparse import products

    return products.mm("sparse.mm", mat1, mat2)


def addmm(
    input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """Return `beta * input + alpha * mm(mat1, mat2)`. A `beta` of 0 ignores NaN."""
    from pyth._sparse import products

    return products.addmm("sparse.addmm", input, mat1, mat2, beta=beta, alpha=alpha)


def sum(input: Tensor, dim: Shape | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """Add up a sparse tensor along `dim`, or all of it.

    While a sparse dimension remains, the result is sparse and integers keep their type.
    """
    from pyth._sparse import sums

    return sums.sparse_sum(input, dim, dtype)
