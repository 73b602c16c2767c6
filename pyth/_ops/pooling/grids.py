"""Sampling images at a grid of points, as spatial transformers and optical flow do."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pyth
from pyth._core.arguments import as_int, check_choice, require_float_tensor, require_tensor
from pyth._core.declare import functional
from pyth._ops.pooling.kernels import sample_grid

if TYPE_CHECKING:
    from collections.abc import Sequence

    from pyth import Tensor

__all__ = ["affine_grid", "grid_sample"]

MODES = "bilinear", "nearest", "bicubic"
PADDINGS = "zeros", "border", "reflection"


@functional
def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """Sample `(N, C, H, W)` at the points of `(N, *, *, 2)`, or volumes at `(N, *, *, *, 3)`.

    A point is `(x, y)` or `(x, y, z)`, where x goes along the last dimension. -1 and 1 are the
    input's outer edges, or the centres of its outer pixels if `align_corners`. `mode` is
    "bilinear", "nearest" or "bicubic", and `padding_mode` is "zeros", "border" or "reflection".
    """
    check_choice(mode, MODES, "grid_sample", "mode")
    check_choice(padding_mode, PADDINGS, "grid_sample", "padding_mode")
    dtype = require_tensor(input, "grid_sample", "input").dtype
    if require_tensor(grid, "grid_sample", "grid").dtype is not dtype:
        raise TypeError(f"input and grid must have one dtype, got {dtype} and {grid.dtype}")
    return sample_grid(input, grid, (mode, padding_mode, bool(align_corners)), (0, 0, 0), None)


@functional
def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool | None = None) -> Tensor:
    """Return the grid for `grid_sample` that affine maps make of an output of shape `size`.

    `theta` is `(N, 2, 3)` for `(N, C, H, W)`, or `(N, 3, 4)` for `(N, C, D, H, W)`.
    """
    shape = tuple(require_float_tensor(theta, "affine_grid", "theta").shape)
    sizes = tuple(as_int(length, "affine_grid", "each size") for length in size)
    dims = len(sizes) - 2
    if dims not in (2, 3) or shape != (sizes[0], dims, dims + 1) or min(sizes) < 1:
        raise ValueError(
            "expected theta (N, 2, 3) with size (N, C, H, W), or (N, 3, 4) with (N, C, D, H, W), "
            f"all positive; got {shape} and {sizes}"
        )
    points = theta.new_ones(*sizes[2:], dims + 1)
    for axis, length in enumerate(reversed(sizes[2:])):
        line = pyth.linspace(-1, 1, length, dtype=theta.dtype, device=theta.device)
        if length == 1 or not align_corners:
            line = line * (length - 1) / length
        points[..., axis] = line.view(-1, *[1] * axis)
    mapped = points.view(1, -1, dims + 1).expand(sizes[0], -1, -1).bmm(theta.mT)
    return mapped.view(sizes[0], *sizes[2:], dims)
