"""The derivative of `embedding`."""

from __future__ import annotations

import pyth
from pyth import Tensor
from pyth._autograd.formulas import zeros
from pyth._core.declare import derivative
from pyth._core.numerics import widened


def embedding_backward(
    grad: Tensor,
    shape: tuple[int, int],
    indices: Tensor,
    padding_idx: int | None,
    scale_grad_by_freq: bool,
    sparse: bool,
) -> Tensor:
    indices = indices.reshape(-1)
    rows = grad.reshape(len(indices), shape[1])
    if scale_grad_by_freq and len(indices):
        rows = widened(rows) / indices.bincount().index_select(0, indices).unsqueeze(1)
    if sparse:
        if padding_idx is not None:
            is_kept = indices != padding_idx
            indices, rows = indices[is_kept], rows[is_kept]
        return pyth.sparse_coo_tensor(indices.long()[None], rows.to(grad.dtype), shape)
    total = zeros(shape, rows).index_add_(0, indices, rows)
    if padding_idx is not None:
        total[padding_idx] = 0
    return total


derivative("look_up_rows", weight=embedding_backward)
