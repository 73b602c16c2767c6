"""Adding borders is linear, and folding them back is its transpose."""

from pyth._core.declare import derivative
from pyth._ops.rearrange.padding import add_borders, fold_borders

derivative("add_borders", input=lambda grad, widths, mode: fold_borders(grad, widths, mode))
derivative("fold_borders", input=lambda grad, widths, mode: add_borders(grad, widths, mode))
