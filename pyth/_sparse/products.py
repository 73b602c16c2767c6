"""Matrix products in which one or both factors are sparse."""

from __future__ import annotations

from typing import Any

import pyth
from pyth import Tensor
from pyth._core.arguments import require_tensor
from pyth._sparse import arguments, positions
from pyth._sparse.table import handles, unsupported
from pyth._sparse.tensor import SparseTensor, assemble

_WORKING_TYPES = {pyth.float16: pyth.float32, pyth.bfloat16: pyth.float32, pyth.bool: pyth.int64}


def _working(values: Tensor) -> Tensor:
    return values.to(_WORKING_TYPES.get(values.dtype, values.dtype))


def _sparse_by_dense(op: str, a: SparseTensor, b: Tensor, transposed: bool = False) -> Tensor:
    from pyth._sparse import kernels  # which loads autograd

    index = a._checked_index(op)
    rows, columns = (index[1], index[0]) if transposed else (index[0], index[1])
    height = a.shape[1 if transposed else 0]
    if len(b) > len(columns) and (b.dtype in _WORKING_TYPES or not b.is_contiguous()):
        # The kernel needs a copy, so make it of the rows that are used.
        b, columns = b.index_select(0, columns), pyth.arange(len(columns))
    result: Tensor = kernels.SparseMm.apply(rows, columns, _working(a._data), _working(b), height)
    return result.to(b.dtype)


def _sparse_by_sparse(op: str, a: SparseTensor, b: SparseTensor) -> SparseTensor:
    from pyth._sparse import kernels
    from pyth._sparse.spmm import product_pattern

    (first, left), (second, right) = (
        positions.merged(factor._checked_index(op), factor._data, factor.shape) for factor in (a, b)
    )
    # The kernel has a table as long as a row, so a very wide one has its used columns renumbered.
    used, columns, width = None, second[1], b.shape[1]
    if width > len(columns):
        used, columns = columns.unique(return_inverse=True)
        width = len(used)
    begins, ends = positions.runs_of(first[1], second[0], b.shape[0])
    pattern, index = product_pattern(
        first[0].contiguous(), begins, ends, columns.contiguous(), width
    )
    if used is not None:
        index[1] = used[index[1]]
    left, right = (_working(v) if v.is_floating_point() else v.long() for v in (left, right))
    values = kernels.PatternMm.apply(pattern, left, right, None)
    return assemble(index, values.to(a.dtype), (a.shape[0], b.shape[1]), True)


@handles("mm", mixed=True)
def mm(op: str, input: Any, mat2: Any) -> Tensor:
    a, b = require_tensor(input, op, "each factor"), require_tensor(mat2, op, "each factor")
    if a.ndim != 2 or b.ndim != 2 or a.shape[1] != b.shape[0]:
        raise ValueError(f"{op}: cannot multiply sizes {tuple(a.shape)} and {tuple(b.shape)}")
    if a.dtype is not b.dtype:
        raise TypeError(f"{op}: expected one element type, got {a.dtype} and {b.dtype}")
    if any(factor.is_sparse and factor.dense_dim() for factor in (a, b)):
        raise unsupported(op, "a sparse matrix that has dense dimensions")
    if not isinstance(b, SparseTensor):
        return _sparse_by_dense(op, a, b) if isinstance(a, SparseTensor) else a.mm(b)
    if isinstance(a, SparseTensor):
        return _sparse_by_sparse(op, a, b)
    return _sparse_by_dense(op, b, a.t(), transposed=True).t().contiguous()


@handles("matmul", mixed=True)
def matmul(op: str, input: Any, other: Any) -> Tensor:
    a, b = require_tensor(input, op, "input"), require_tensor(other, op, "other")
    if a.ndim == 2 and b.ndim == 2:
        return mm(op, a, b)
    if a.ndim == 2 and b.ndim == 1 and not b.is_sparse:
        return mm(op, a, b.unsqueeze(1)).squeeze(1)
    if a.ndim == 1 and b.ndim == 2 and not a.is_sparse:
        return mm(op, a.unsqueeze(0), b).squeeze(0)
    raise unsupported(op, f"sparse factors of sizes {tuple(a.shape)} and {tuple(b.shape)}")


@handles("mv", mixed=True)
def mv(op: str, input: Any, vec: Any) -> Tensor:
    if require_tensor(vec, op, "vec").ndim != 1:
        raise ValueError(f"{op}: expected a vector, got size {tuple(vec.shape)}")
    return matmul(op, input, vec)


@handles("addmm", "addmm_", mixed=True)
def addmm(op: str, input: Any, mat1: Any, mat2: Any, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
    addend, product = require_tensor(input, op, "input"), mm(op, mat1, mat2)
    if addend.dtype is not product.dtype:
        raise TypeError(f"{op}: expected one element type, got {addend.dtype} and {product.dtype}")
    exact = op.endswith("_") or addend.is_sparse
    if not (
        addend.shape == product.shape
        if exact
        else arguments.broadcasts_to(addend.shape, product.shape)
    ):
        raise ValueError(
            f"{op}: cannot add size {tuple(addend.shape)} to a product of {tuple(product.shape)}"
        )
    result = _weighted(addend, beta, product.shape).add(product, alpha=alpha)
    return addend.copy_(result) if op.endswith("_") else result


def _weighted(addend: Tensor, beta: Any, size: pyth.Size) -> Tensor:
    """`beta * addend` in the same type. With a `beta` of 0, NaN is ignored and gradients are 0."""
    if isinstance(addend, SparseTensor):
        return addend._with(_weighted(addend._data, beta, addend._data.shape))
    if beta == 0:
        return addend.masked_fill(pyth.tensor(True), 0).expand(size)
    if beta != 1:
        addend = pyth.zeros((), dtype=addend.dtype).add(addend, alpha=beta)
    return addend.expand(size)
