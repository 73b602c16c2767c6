"""The distances between each pair of rows, a chunk of rows at a time."""

from __future__ import annotations

from functools import reduce

import pyth
from pyth import Tensor
from pyth._ops.reduction.distances import centred_doubles, chunk_shape, rows_per_product
from pyth._core.namespace import derivative
from pyth._ops.reduction.derivatives import of_norm, over


def by_differences(grad: Tensor, x1: Tensor, x2: Tensor, result: Tensor, p: float) -> Tensor:
    height, width = chunk_shape(x2)
    strips, parts = x2.unsqueeze(1).split(width, 2), []
    for part, rows, distances in zip(
        *(t.split(height, 1) for t in (grad, x1, result)), strict=True
    ):
        chunks = zip(part.split(width, 2), strips, distances.split(width, 2), strict=True)
        terms = (of_norm(g, rows.unsqueeze(2) - x, d, p, -1).sum(2) for g, x, d in chunks)
        parts.append(reduce(pyth.add, terms))
    return pyth.cat(parts, 1)


def cdist_backward(
    grad: Tensor, x1: Tensor, x2: Tensor, result: Tensor, p: float, by_product: bool
) -> Tensor:
    """For `x1`."""
    if not (by_product and x1.numel() and x2.numel()):
        return by_differences(grad, x1, x2, result, p)
    right, parts = centred_doubles(x2, x2), []
    step = rows_per_product(x1, x2)
    for part, rows, distances in zip(*(t.split(step, 1) for t in (grad, x1, result)), strict=True):
        left = centred_doubles(rows, x2)
        # The product cancels for a pair that is much closer together than to the centre.
        least = left.detach().norm(2, -1, True) * 2.0**-16 + 1e-150
        if ((distances >= least) | (distances == 0)).all() and distances.amax() < pyth.inf:
            weights = over(part.double(), distances.double())
            parts.append((left * weights.sum(-1, True) - weights @ right).to(grad.dtype))
        else:
            parts.append(by_differences(part, rows, x2, distances, p))
    return pyth.cat(parts, 1)


derivative(
    "cdist",
    x1=cdist_backward,
    x2=lambda grad, x1, x2, result, p, by_product: cdist_backward(
        grad.mT, x2, x1, result.mT, p, by_product
    ),
)
