"""The matmul kernels as autograd functions. They are each other's derivatives, to any order.

In the first two, entry i pairs row `rows[i]` of a left matrix with row `columns[i]` of a right one.
"""

from __future__ import annotations

from typing import Any

import pyth
from pyth import Tensor
from pyth._sparse.kernels import spmm_or_sddmm
from pyth.autograd import Function

Gradients = tuple[Tensor | None, ...]
MIN_TERMS_TO_WIDEN = 4096  # from this many terms in a sum, float32 accumulates in float64


def _contiguous(*tensors: Tensor) -> list[Tensor]:
    """Contiguous and aligned, as data in a memory-mapped file may not be."""
    dense = [tensor.detach().contiguous() for tensor in tensors]
    return [t.clone() if t.data_ptr() % t.itemsize else t for t in dense]


class SparseMm(Function):
    """SpMM: the sparse matrix, which has `height` rows, times `right`."""

    @staticmethod
    def forward(
        ctx: Any, rows: Tensor, columns: Tensor, values: Tensor, right: Tensor, height: int
    ) -> Tensor:
        # A table of embeddings may be renormalized in place before its backward pass.
        ctx.save_for_backward(rows, columns, values, right if ctx.needs_input_grad[2] else None)
        ctx.width = len(right)
        widens = values.dtype is pyth.float32 and len(rows) >= MIN_TERMS_TO_WIDEN * height
        left = pyth.zeros(height, right.size(1), dtype=pyth.float64 if widens else values.dtype)
        rows, columns, values, right = _contiguous(rows, columns, values, right)
        spmm_or_sddmm(rows, columns, values, left, right, sampled=False)
        return left.float() if widens else left

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Gradients:
        rows, columns, values, right = ctx.saved_tensors
        grad_values = grad_right = None
        if ctx.needs_input_grad[2]:
            grad_values = SampledMm.apply(rows, columns, gradient, right)
        if ctx.needs_input_grad[3]:
            grad_right = SparseMm.apply(columns, rows, values, gradient, ctx.width)
        return None, None, grad_values, grad_right, None


class SampledMm(Function):
    """SDDMM: for each entry, the dot product of its two rows."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, columns: Tensor, left: Tensor, right: Tensor) -> Tensor:
        ctx.save_for_backward(rows, columns, left, right)
        values = pyth.zeros(len(rows), dtype=left.dtype)
        rows, columns, left, right = _contiguous(rows, columns, left, right)
        spmm_or_sddmm(rows, columns, values, left, right, sampled=True)
        return values

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Gradients:
        rows, columns, left, right = ctx.saved_tensors
        grad_left = grad_right = None
        if ctx.needs_input_grad[2]:
            grad_left = SparseMm.apply(rows, columns, gradient, right, len(left))
        if ctx.needs_input_grad[3]:
            grad_right = SparseMm.apply(columns, rows, gradient, left, len(right))
        return None, None, grad_left, grad_right


class SparseSparseMm(Function):
    """SpGEMM. One trilinear form relates the values of the two operands and of their product.

    Given any two of the three, this is the form's derivative for the one that is None.
    """

    @staticmethod
    def forward(ctx: Any, pattern: Any, *values: Tensor | None) -> Tensor:
        ctx.pattern = pattern
        ctx.save_for_backward(*values)
        given = tuple(v if v is None else _contiguous(v)[0] for v in values)
        result: Tensor = pattern.values(given)
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Gradients:
        known = [gradient if values is None else values for values in ctx.saved_tensors]
        return None, *(
            SparseSparseMm.apply(ctx.pattern, *known[:i], None, *known[i + 1 :]) if needed else None
            for i, needed in enumerate(ctx.needs_input_grad[1:])
        )
