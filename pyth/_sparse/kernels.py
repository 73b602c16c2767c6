"""The compiled products. Each one's derivatives are among them, so any order works.

In the first two, entry i joins row `rows[i]` of a left matrix to row `columns[i]` of a right one.
"""

from __future__ import annotations

from typing import Any

import pyth
from pyth import Tensor
from pyth._sparse.spmm import join_rows
from pyth.autograd import Function

Gradients = tuple[Tensor | None, ...]
LONG_SUM = 4096  # terms, from which float32 adds up in float64


def _packed(*tensors: Tensor) -> list[Tensor]:
    """Contiguous and aligned, as data in a mapped file may not be."""
    dense = [tensor.detach().contiguous() for tensor in tensors]
    return [t.clone() if t.data_ptr() % t.itemsize else t for t in dense]


class SparseMm(Function):
    """The left matrix, of `height` rows, that is the entries times `right`."""

    @staticmethod
    def forward(
        ctx: Any, rows: Tensor, columns: Tensor, values: Tensor, right: Tensor, height: int
    ) -> Tensor:
        ctx.save_for_backward(rows, columns, values, right)
        widens = values.dtype is pyth.float32 and len(rows) >= LONG_SUM * height
        left = pyth.zeros(height, right.size(1), dtype=pyth.float64 if widens else values.dtype)
        rows, columns, values, right = _packed(rows, columns, values, right)
        join_rows(rows, columns, values, left, right, sample=False)
        return left.float() if widens else left

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Gradients:
        rows, columns, values, right = ctx.saved_tensors
        to_values = to_right = None
        if ctx.needs_input_grad[2]:
            to_values = SampledMm.apply(rows, columns, gradient, right)
        if ctx.needs_input_grad[3]:
            to_right = SparseMm.apply(columns, rows, values, gradient, len(right))
        return None, None, to_values, to_right, None


class SampledMm(Function):
    """For each entry, the inner product of the rows that it joins."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, columns: Tensor, left: Tensor, right: Tensor) -> Tensor:
        ctx.save_for_backward(rows, columns, left, right)
        values = pyth.zeros(len(rows), dtype=left.dtype)
        rows, columns, left, right = _packed(rows, columns, left, right)
        join_rows(rows, columns, values, left, right, sample=True)
        return values

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Gradients:
        rows, columns, left, right = ctx.saved_tensors
        to_left = to_right = None
        if ctx.needs_input_grad[2]:
            to_left = SparseMm.apply(rows, columns, gradient, right, len(left))
        if ctx.needs_input_grad[3]:
            to_right = SparseMm.apply(columns, rows, gradient, left, len(right))
        return None, None, to_left, to_right


class PatternMm(Function):
    """The values of two sparse factors and of their product are related by one trilinear form.

    Given any two of the three, this is the form's derivative for the one that is None.
    """

    @staticmethod
    def forward(ctx: Any, pattern: Any, *values: Tensor | None) -> Tensor:
        ctx.pattern = pattern
        ctx.save_for_backward(*values)
        result: Tensor = pattern.values(tuple(v if v is None else _packed(v)[0] for v in values))
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Gradients:
        known = [gradient if values is None else values for values in ctx.saved_tensors]
        return None, *(
            PatternMm.apply(ctx.pattern, *known[:i], None, *known[i + 1 :]) if needed else None
            for i, needed in enumerate(ctx.needs_input_grad[1:])
        )
