"""Max pooling, over sliding or adaptive windows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pyth
from pyth._core.declare import functional
from pyth._ops.pooling.kernels import Windows, resizing, sliding, window_maxima
from pyth._ops.pooling.sizes import adaptive_sizes

if TYPE_CHECKING:
    from pyth import Tensor
    from pyth._ops.pooling.sizes import Ints, OutputSize

__all__ = [
    "adaptive_max_pool1d",
    "adaptive_max_pool1d_with_indices",
    "adaptive_max_pool2d",
    "adaptive_max_pool2d_with_indices",
    "adaptive_max_pool3d",
    "adaptive_max_pool3d_with_indices",
    "max_pool1d",
    "max_pool1d_with_indices",
    "max_pool2d",
    "max_pool2d_with_indices",
    "max_pool3d",
    "max_pool3d_with_indices",
]


def adaptive_windows(input: Tensor, dims: int, output_size: OutputSize) -> Windows:
    return resizing(input, dims, adaptive_sizes(input, dims, output_size))


def maxima(input: Tensor, windows: Windows) -> Tensor:
    trains = input.requires_grad and pyth.is_grad_enabled()
    found = window_maxima(input, windows, trains)
    values: Tensor = found[0] if trains else found
    return values


def indexed_maxima(input: Tensor, windows: Windows) -> tuple[Tensor, Tensor]:
    values, indices = window_maxima(input, windows, True)
    return values, indices.long()


@functional
def max_pool1d(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """Return the maximum of each window over the last dimension."""
    windows = sliding(input, 1, kernel_size, stride, padding, dilation, ceil_mode)
    return (indexed_maxima if return_indices else maxima)(input, windows)


@functional
def max_pool2d(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """Return the maximum of each window over the last two dimensions.

    `stride` is `kernel_size` unless given, and `ceil_mode` keeps a last window that overhangs.
    `return_indices` adds each maximum's index in its flattened plane. The first of equals wins.
    """
    windows = sliding(input, 2, kernel_size, stride, padding, dilation, ceil_mode)
    return (indexed_maxima if return_indices else maxima)(input, windows)


@functional
def max_pool3d(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """Return the maximum of each window over the last three dimensions."""
    windows = sliding(input, 3, kernel_size, stride, padding, dilation, ceil_mode)
    return (indexed_maxima if return_indices else maxima)(input, windows)


@functional
def max_pool1d_with_indices(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> tuple[Tensor, Tensor]:
    """`max_pool1d`, which always returns the indices too."""
    windows = sliding(input, 1, kernel_size, stride, padding, dilation, ceil_mode)
    return indexed_maxima(input, windows)


@functional
def max_pool2d_with_indices(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> tuple[Tensor, Tensor]:
    """`max_pool2d`, which always returns the indices too."""
    windows = sliding(input, 2, kernel_size, stride, padding, dilation, ceil_mode)
    return indexed_maxima(input, windows)


@functional
def max_pool3d_with_indices(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> tuple[Tensor, Tensor]:
    """`max_pool3d`, which always returns the indices too."""
    windows = sliding(input, 3, kernel_size, stride, padding, dilation, ceil_mode)
    return indexed_maxima(input, windows)


@functional
def adaptive_max_pool1d(
    input: Tensor, output_size: OutputSize, return_indices: bool = False
) -> Any:
    """Return the maxima of windows that cut the last dimension into `output_size`."""
    windows = adaptive_windows(input, 1, output_size)
    return (indexed_maxima if return_indices else maxima)(input, windows)


@functional
def adaptive_max_pool2d(
    input: Tensor, output_size: OutputSize, return_indices: bool = False
) -> Any:
    """Return the maxima of windows that cut the last two dimensions into `output_size`."""
    windows = adaptive_windows(input, 2, output_size)
    return (indexed_maxima if return_indices else maxima)(input, windows)


@functional
def adaptive_max_pool3d(
    input: Tensor, output_size: OutputSize, return_indices: bool = False
) -> Any:
    """Return the maxima of windows that cut the last three dimensions into `output_size`."""
    windows = adaptive_windows(input, 3, output_size)
    return (indexed_maxima if return_indices else maxima)(input, windows)


@functional
def adaptive_max_pool1d_with_indices(
    input: Tensor, output_size: OutputSize, return_indices: bool = False
) -> tuple[Tensor, Tensor]:
    """`adaptive_max_pool1d`, which always returns the indices too."""
    return indexed_maxima(input, adaptive_windows(input, 1, output_size))


@functional
def adaptive_max_pool2d_with_indices(
    input: Tensor, output_size: OutputSize, return_indices: bool = False
) -> tuple[Tensor, Tensor]:
    """`adaptive_max_pool2d`, which always returns the indices too."""
    return indexed_maxima(input, adaptive_windows(input, 2, output_size))


@functional
def adaptive_max_pool3d_with_indices(
    input: Tensor, output_size: OutputSize, return_indices: bool = False
) -> tuple[Tensor, Tensor]:
    """`adaptive_max_pool3d`, which always returns the indices too."""
    return indexed_maxima(input, adaptive_windows(input, 3, output_size))
