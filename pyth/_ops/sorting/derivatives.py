"""The derivatives of sorting and selection, which scatter the gradient to the indices."""

from pyth._autograd.formulas import scatter_to_indices, split_among_ties
from pyth._core.declare import derivative

derivative(
    "median",
    "nanmedian",
    input=lambda grad, input, result: split_among_ties(grad, input, result, None),
)
derivative("sort", "topk", "kthvalue", "mode", input=scatter_to_indices)
derivative("median.named", "nanmedian.named", input=scatter_to_indices)
