"""The two compiled products. Each one's derivatives are these same two, so any order works."""

from __future__ import annotations

from typing import Any

import pyth
from pyth import Tensor
from pyth._core.sparse_products import join_rows


def _packed(*tensors: Tensor) -> list[Tensor]:
    """Contiguous and aligned, as data in a mapped file may not be."""
    dense = [tensor.detach().contiguous() for tensor in tensors]
    return [t.clone() if t.data_ptr() % t.itemsize else t for t in dense]


def product(rows: Tensor, columns: Tensor, values: Tensor, right: Tensor, height: int) -> Tensor:
    result = pyth.zeros(height, right.size(1), dtype=values.dtype)
    rows, columns, values, right = _packed(rows, columns, values, right)
    join_rows(rows, columns, values, result, right, sample=False)
    return result
