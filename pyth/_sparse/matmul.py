"""Matrix products in which one or both operands are sparse."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pyth
from pyth import Tensor
from pyth._core.arguments import broadcast_shapes, require_tensor
from pyth._sparse.indices import equal_ranges, sum_duplicates
from pyth._sparse.kernels import spgemm_pattern
from pyth._sparse.tensor import SparseTensor, assemble, implements_mixed, is_integral, unsupported

_COMPUTE_DTYPES = {pyth.float16: pyth.float32, pyth.bfloat16: pyth.float32, pyth.bool: pyth.int64}


def _to_compute_dtype(values: Tensor) -> Tensor:
    return values.to(_COMPUTE_DTYPES.get(values.dtype, values.dtype))


def _product(kernel: Callable[[Tensor, Tensor], Tensor], a: Tensor, b: Tensor) -> Tensor:
    """The kernels are real, so a complex product takes four of theirs."""
    if not a.is_complex():
        return kernel(a, b)
    (a_real, a_imag), (b_real, b_imag) = (
        [part.contiguous() for part in pyth.view_as_real(factor).unbind(-1)] for factor in (a, b)
    )
    real = kernel(a_real, b_real) - kernel(a_imag, b_imag)
    return pyth.complex(real, kernel(a_real, b_imag) + kernel(a_imag, b_real))


def _spmm(op: str, a: SparseTensor, b: Tensor, transposed: bool = False) -> Tensor:
    from pyth._sparse.matmul_autograd import SparseMm  # which loads autograd

    index = a._checked_index(op)
    rows, columns = (index[1], index[0]) if transposed else (index[0], index[1])
    height = a.shape[1 if transposed else 0]
    if len(b) > len(columns) and (b.dtype in _COMPUTE_DTYPES or not b.is_contiguous()):
        # The kernel needs a copy, so copy only the rows that are used.
        b, columns = b.index_select(0, columns), pyth.arange(len(columns))
    values, right = _to_compute_dtype(a._data), _to_compute_dtype(b)
    result = _product(lambda x, y: SparseMm.apply(rows, columns, x, y, height), values, right)
    return result.to(b.dtype)


def _spgemm(op: str, a: SparseTensor, b: SparseTensor) -> SparseTensor:
    from pyth._sparse.matmul_autograd import SparseSparseMm

    (first, left), (second, right) = (
        sum_duplicates(factor._checked_index(op), factor._data, factor.shape) for factor in (a, b)
    )
    # The kernel's workspace is as long as a row, so renumber the columns of a very wide matrix.
    used, columns, width = None, second[1], b.shape[1]
    if width > len(columns):
        used, columns = columns.unique(return_inverse=True)
        width = len(used)
    begins, ends = equal_ranges(first[1], second[0], b.shape[0])
    rows, columns = first[0].contiguous(), columns.contiguous()
    pattern, index = spgemm_pattern(rows, begins, ends, columns, width)
    if used is not None:
        index[1] = used[index[1]]
    left, right = (v.long() if is_integral(v) else _to_compute_dtype(v) for v in (left, right))
    values = _product(lambda x, y: SparseSparseMm.apply(pattern, x, y, None), left, right)
    return assemble(index, values.to(a.dtype), (a.shape[0], b.shape[1]), True)


@implements_mixed("mm")
def mm(op: str, input: Any, mat2: Any) -> Tensor:
    a, b = require_tensor(input, op, "each operand"), require_tensor(mat2, op, "each operand")
    if a.ndim != 2 or b.ndim != 2 or a.shape[1] != b.shape[0]:
        raise ValueError(f"{op}: cannot multiply shapes {tuple(a.shape)} and {tuple(b.shape)}")
    if a.dtype is not b.dtype:
        raise TypeError(f"{op}: expected the same dtype, got {a.dtype} and {b.dtype}")
    if any(factor.is_sparse and factor.dense_dim() for factor in (a, b)):
        raise unsupported(op, "a sparse matrix that has dense dimensions")
    if not isinstance(b, SparseTensor):
        return _spmm(op, a, b) if isinstance(a, SparseTensor) else a.mm(b)
    if isinstance(a, SparseTensor):
        return _spgemm(op, a, b)
    return _spmm(op, b, a.t(), transposed=True).t().contiguous()


@implements_mixed("matmul")
def matmul(op: str, input: Any, other: Any) -> Tensor:
    a, b = require_tensor(input, op, "input"), require_tensor(other, op, "other")
    if a.ndim == 0 or b.ndim == 0:
        raise ValueError(f"{op}: cannot multiply shapes {tuple(a.shape)} and {tuple(b.shape)}")
    if a.ndim == 2 and b.ndim == 2:
        return mm(op, a, b)
    if a.ndim == 2 and b.ndim == 1 and not b.is_sparse:
        return mm(op, a, b.unsqueeze(1)).squeeze(1)
    if a.ndim == 1 and b.ndim == 2 and not a.is_sparse:
        return mm(op, a.unsqueeze(0), b).squeeze(0)
    raise unsupported(op, f"sparse operands of shapes {tuple(a.shape)} and {tuple(b.shape)}")


@implements_mixed("nn.functional.linear")
def linear(op: str, input: Any, weight: Any, bias: Any = None) -> Tensor:
    product = matmul(op, input, require_tensor(weight, op, "weight").t())
    return product if bias is None else bias + product


@implements_mixed("mv")
def mv(op: str, input: Any, vec: Any) -> Tensor:
    if require_tensor(vec, op, "vec").ndim != 1:
        raise ValueError(f"{op}: expected a vector, got shape {tuple(vec.shape)}")
    return matmul(op, input, vec)


@implements_mixed("addmm", "addmm_")
def addmm(op: str, input: Any, mat1: Any, mat2: Any, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
    addend, product = require_tensor(input, op, "input"), mm(op, mat1, mat2)
    if addend.dtype is not product.dtype:
        raise TypeError(f"{op}: expected the same dtype, got {addend.dtype} and {product.dtype}")
    may_broadcast = not (op.endswith("_") or addend.is_sparse)
    shape = broadcast_shapes(addend.shape, product.shape) if may_broadcast else addend.shape
    if shape != product.shape:
        raise ValueError(
            f"{op}: input has shape {tuple(addend.shape)}, and the product {tuple(product.shape)}"
        )
    result = _times_beta(addend, beta, product.shape).add(product, alpha=alpha)
    return addend.copy_(result) if op.endswith("_") else result


def _times_beta(addend: Tensor, beta: Any, shape: pyth.Size) -> Tensor:
    """`beta * addend` in the same dtype. With a `beta` of 0, NaN is ignored and gradients are 0."""
    if isinstance(addend, SparseTensor):
        return addend._with_values(_times_beta(addend._data, beta, addend._data.shape))
    if beta == 0:
        return addend.masked_fill(pyth.tensor(True), 0).expand(shape)
    if beta != 1:
        addend = pyth.zeros((), dtype=addend.dtype).add(addend, alpha=beta)
    return addend.expand(shape)
