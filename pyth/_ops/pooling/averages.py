"""Average pooling, over sliding or adaptive windows, and the p-norms of windows."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import pyth
from pyth._core.arguments import require_float_tensor
from pyth._core.declare import functional, operation
from pyth._core.numerics import widened
from pyth._ops.pooling.kernels import per_dim, resample, resizing, sliding
from pyth._ops.pooling.maxima import maxima
from pyth._ops.pooling.sizes import adaptive_sizes

if TYPE_CHECKING:
    from pyth import Tensor
    from pyth._ops.pooling.sizes import Ints, OutputSize

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "lp_pool1d",
    "lp_pool2d",
    "lp_pool3d",
]


def averages(
    input: Tensor,
    dims: int,
    kernel_size: Ints,
    stride: Ints | None,
    padding: Ints,
    ceil_mode: bool,
    count_padding: bool,
    divisor: int | None,
) -> Tensor:
    placement = input, dims, kernel_size, stride, padding, 1, ceil_mode
    means = sliding(*placement, count_padding, divisor)
    if input.dtype is not pyth.int64:
        return resample(input, means, False)
    # Doubles add up the halves of each integer exactly, and pooling ones reveals the divisors.
    sums = sliding(*placement, False, 1)
    high, low = (resample(half.double(), sums, False) for half in (input >> 32, input & 0xFFFFFFFF))
    ones = pyth.ones(input.shape[-dims:], dtype=pyth.float64)
    divisors = (resample(ones, sums, False) / resample(ones, means, False)).round().long()
    return ((high.long() << 32) + low.long()).div(divisors, rounding_mode="trunc")


def adaptive_averages(input: Tensor, dims: int, output_size: OutputSize) -> Tensor:
    sizes = adaptive_sizes(input, dims, output_size)
    if sizes.count(1) == dims and input.ndim >= dims:
        return require_float_tensor(input, "pool", "input").mean((-3, -2, -1)[-dims:], True)
    return resample(input, resizing(input, dims, sizes), False)


def norms(
    input: Tensor, dims: int, power: float, kernel_size: Ints, stride: Ints | None, ceil_mode: bool
) -> Tensor:
    windows = sliding(input, dims, kernel_size, stride, 0, 1, ceil_mode)
    if power == 0:
        raise ValueError("norm_type cannot be 0")
    if math.isinf(power):
        sign = 1 if power > 0 else -1
        return maxima(input.abs() * sign, windows) * sign
    # A window that overhangs counts as a whole one with the same mean.
    area = math.prod(per_dim(kernel_size, dims, 1, "kernel_size"))
    total = resample(widened(input).pow(power), windows, False) * area
    if total.requires_grad:  # the root is infinitely steep at 0, where the gradient is taken as 0
        total = total.masked_fill(total == 0, 0)
    root = total.pow(1 / power)
    return root.to(input.dtype) if input.is_floating_point() else root


@operation(composite=True)
def avg_pool1d(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """Return the mean of each window over the last dimension."""
    return averages(input, 1, kernel_size, stride, padding, ceil_mode, count_include_pad, None)


@functional
def avg_pool2d(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """Return the mean of each window over the last two dimensions.

    `stride` is `kernel_size` unless given, and `ceil_mode` keeps a last window that overhangs.
    Padding counts as zeros if `count_include_pad`. `divisor_override` replaces the count.
    """
    return averages(
        input, 2, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
    )


@functional
def avg_pool3d(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """Return the mean of each window over the last three dimensions."""
    return averages(
        input, 3, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
    )


@operation(composite=True)
def adaptive_avg_pool1d(input: Tensor, output_size: OutputSize) -> Tensor:
    """Return the means of windows that cut the last dimension into `output_size`."""
    return adaptive_averages(input, 1, output_size)


@functional
def adaptive_avg_pool2d(input: Tensor, output_size: OutputSize) -> Tensor:
    """Return the means of windows that cut the last two dimensions into `output_size`."""
    return adaptive_averages(input, 2, output_size)


@functional
def adaptive_avg_pool3d(input: Tensor, output_size: OutputSize) -> Tensor:
    """Return the means of windows that cut the last three dimensions into `output_size`."""
    return adaptive_averages(input, 3, output_size)


@functional
def lp_pool1d(
    input: Tensor,
    norm_type: float,
    kernel_size: Ints,
    stride: Ints | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """Return the `norm_type`-norm of each window over the last dimension."""
    return norms(input, 1, norm_type, kernel_size, stride, ceil_mode)


@functional
def lp_pool2d(
    input: Tensor,
    norm_type: float,
    kernel_size: Ints,
    stride: Ints | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """Return the `norm_type`-norm of each window over the last two dimensions."""
    return norms(input, 2, norm_type, kernel_size, stride, ceil_mode)


@functional
def lp_pool3d(
    input: Tensor,
    norm_type: float,
    kernel_size: Ints,
    stride: Ints | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """Return the `norm_type`-norm of each window over the last three dimensions."""
    return norms(input, 3, norm_type, kernel_size, stride, ceil_mode)
