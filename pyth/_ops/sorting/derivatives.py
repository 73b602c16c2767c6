"""The derivatives of sorting and selection, which scatter the gradient to the indices."""

from __future__ import annotations

from pyth._autograd.formulas import split_among_ties, scatter_to_indices
from pyth._core.declare import derivative

derivative("median", input=lambda grad, input, result: split_among_ties(grad, input, result, None))
derivative("sort", "topk", "kthvalue", "mode", "median.named", input=scatter_to_indices)
