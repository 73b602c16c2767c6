"""The forms that PyTorch has at its top level, where they differ from `nn.functional`'s."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pyth._core.arguments import as_int
from pyth._core.declare import operation
from pyth._ops.pooling import grids, maxima
from pyth._ops.pooling.kernels import sliding

if TYPE_CHECKING:
    from collections.abc import Sequence

    from pyth import Tensor
    from pyth._ops.pooling.sizes import Ints


@operation(composite=True)
def max_pool1d(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints = (),
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
) -> Tensor:
    """`nn.functional.max_pool1d`, without the indices."""
    return maxima.maxima(
        input, sliding(input, 1, kernel_size, stride, padding, dilation, ceil_mode)
    )


@operation(composite=True)
def max_pool2d(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints = (),
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
) -> Tensor:
    """`nn.functional.max_pool2d`, without the indices."""
    return maxima.maxima(
        input, sliding(input, 2, kernel_size, stride, padding, dilation, ceil_mode)
    )


@operation(composite=True)
def max_pool3d(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints = (),
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
) -> Tensor:
    """`nn.functional.max_pool3d`, without the indices."""
    return maxima.maxima(
        input, sliding(input, 3, kernel_size, stride, padding, dilation, ceil_mode)
    )


@operation(composite=True)
def max_pool1d_with_indices(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints = (),
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
) -> tuple[Tensor, Tensor]:
    """`nn.functional.max_pool1d`, with the indices."""
    return maxima.max_pool1d_with_indices(input, kernel_size, stride, padding, dilation, ceil_mode)


@operation(composite=True)
def adaptive_max_pool1d(input: Tensor, output_size: Ints) -> tuple[Tensor, Tensor]:
    """`nn.functional.adaptive_max_pool1d`, with the indices."""
    return maxima.adaptive_max_pool1d_with_indices(input, output_size)


@operation(composite=True)
def grid_sampler(
    input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int, align_corners: bool
) -> Tensor:
    """`nn.functional.grid_sample`, with its modes numbered from 0."""
    mode, padding = (
        as_int(n, "grid_sampler", "a mode") for n in (interpolation_mode, padding_mode)
    )
    if not (0 <= mode < len(grids.MODES) and 0 <= padding < len(grids.PADDINGS)):
        raise ValueError(f"the modes must be 0, 1 or 2, got {mode} and {padding}")
    return grids.grid_sample(input, grid, grids.MODES[mode], grids.PADDINGS[padding], align_corners)


@operation(composite=True)
def affine_grid_generator(theta: Tensor, size: Sequence[int], align_corners: bool) -> Tensor:
    """The same as `nn.functional.affine_grid`."""
    return grids.affine_grid(theta, size, align_corners)
