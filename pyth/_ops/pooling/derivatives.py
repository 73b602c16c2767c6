"""Every kernel is linear in its input, once the maxima are chosen, and has a transpose."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pyth
from pyth._core.declare import derivative
from pyth._core.numerics import widened
from pyth._ops.pooling.kernels import Windows, add_borders, resample, sample_grid, unpool
from pyth._ops.pooling.padding import fold_borders

if TYPE_CHECKING:
    from pyth import Tensor
    from pyth._autograd.formulas import Sizes


def maxima_backward(grad: Tensor, shape: Sizes, windows: Windows, result_indices: Tensor) -> Tensor:
    return unpool(grad, result_indices, shape, windows.dims, True)


def unpool_backward(grad: Tensor, indices: Tensor, dims: int) -> Tensor:
    places = indices.flatten(-dims).long()
    found = grad.flatten(-dims).gather(-1, places.clamp(min=0))
    return found.masked_fill(places < 0, 0).view(indices.shape)


def sampled_backward(
    grad: Tensor, shape: Sizes, grid: Tensor, options: Any, orders: Sizes, spread_to: Any
) -> Tensor:
    return sample_grid(grad, grid, options, orders, None if spread_to else shape)


def grid_backward(
    grad: Tensor, input: Tensor, grid: Tensor, options: Any, orders: Sizes, spread_to: Any
) -> Tensor:
    if options[0] == "nearest":
        return pyth.zeros_like(grid)
    image, weights = (widened(grad), input) if spread_to else (input, grad)
    slopes = []
    for axis in range(grid.size(-1)):
        higher = tuple(order + (i == axis) for i, order in enumerate(orders))
        slopes.append((sample_grid(image, grid, options, higher, None) * weights).sum(1))
    return pyth.stack(slopes, -1)


derivative("window_maxima", input=maxima_backward)
derivative("unpool", input=unpool_backward)
derivative(
    "resample", input=lambda grad, windows, transposed: resample(grad, windows, not transposed)
)
derivative("sample_grid", input=sampled_backward, grid=grid_backward)
derivative("add_borders", input=lambda grad, widths, mode: fold_borders(grad, widths, mode))
derivative("fold_borders", input=lambda grad, widths, mode: add_borders(grad, widths, mode))
