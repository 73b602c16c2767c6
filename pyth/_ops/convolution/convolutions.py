"""Convolutions in 1 to 3 dimensions, and their transposes."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import pyth
from pyth import Tensor
from pyth._core.arguments import require_tensor
from pyth._core.declare import operation
from pyth._ops.convolution.kernels import (
    check_operands,
    conv_input,
    conv_output,
    count_windows,
    per_dim,
)
from pyth._ops.convolution.patches import extract_patches, sum_patches

if TYPE_CHECKING:
    from pyth._ops.convolution.patches import Ints, Settings, Sizes

__all__ = [
    "conv1d",
    "conv2d",
    "conv3d",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
]


def convolve_complex(
    input: Tensor, weight: Tensor, size: Sizes, settings: Settings, transposed: bool
) -> Tensor:
    compute = conv_input if transposed else conv_output
    parts = pyth.cat([input.real, input.imag])
    by_real = compute(parts, weight.real, None, size, settings).tensor_split(2)
    by_imag = compute(parts, weight.imag, None, size, settings).tensor_split(2)
    return pyth.complex(by_real[0] - by_imag[1], by_real[1] + by_imag[0])


def convolve_integers(
    input: Tensor, weight: Tensor, size: Sizes, settings: Settings, transposed: bool
) -> Tensor:
    batch, kernel, groups = input.size(0), weight.shape[2:], settings[3]
    matrices = weight.flatten(1).unflatten(0, (groups, weight.size(0) // groups))
    if transposed:
        columns = matrices.mT @ input.flatten(2).unflatten(1, matrices.shape[:2])
        patches = columns.reshape(batch, groups * weight.size(1), *kernel, *input.shape[2:])
        return sum_patches(patches, size, settings)
    patches = extract_patches(input, (*kernel, *size), settings)
    sums = matrices @ patches.view(batch, groups, matrices.size(2), math.prod(size))
    return sums.reshape(batch, weight.size(0), *size)


def read_padding(
    padding: str, size: Sizes, kernel: Sizes, stride: Sizes, dilation: Sizes
) -> tuple[Sizes, Sizes]:
    """The padding before the first element, and the size of the result."""
    if padding == "valid":
        zeros = (0,) * len(size)
        return zeros, count_windows(size, kernel, stride, zeros, dilation)
    if padding != "same":
        raise ValueError(f"padding must be 'valid', 'same' or ints, got {padding!r:.80}")
    if max(stride) > 1:
        raise ValueError(f"padding='same' needs a stride of 1, got {stride}")
    return tuple(d * (k - 1) // 2 for k, d in zip(kernel, dilation, strict=True)), size


def transposed_size(size: Sizes, kernel: Sizes, settings: Settings, extra: Sizes) -> Sizes:
    stride, padding, dilation, _ = settings
    result = []
    for n, k, s, pad, d, added in zip(size, kernel, stride, padding, dilation, extra, strict=True):
        if added >= s and added >= d:
            raise ValueError(
                f"output_padding {extra} must be less than stride {stride} or dilation {dilation}"
            )
        result.append((n - 1) * s - 2 * pad + d * (k - 1) + added + 1)
    if min(result) < 0:
        raise ValueError(f"padding {padding} leaves size {size} a result of size {tuple(result)}")
    return tuple(result)


def convolve(
    dims: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Ints,
    padding: Ints | str,
    dilation: Ints,
    groups: int,
    output_padding: Ints = 0,
    transposed: bool = False,
) -> Tensor:
    if not (isinstance(input, Tensor) and isinstance(weight, Tensor) and type(groups) is int):
        require_tensor(input, "convolution", "input")
        require_tensor(weight, "convolution", "weight")
        (groups,) = per_dim(groups, 1, 1, "groups")
    if bias is not None:
        require_tensor(bias, "convolution", "bias")
    shape, weight_shape = tuple(input.shape), tuple(weight.shape)
    size, kernel = shape[-dims:], weight_shape[2:]
    if not dims < len(shape) <= dims + 2 or (0 in size and 0 not in shape[:-dims]):
        raise ValueError(
            f"expected channels of {dims} dimensions that are not empty, or a batch of them, "
            f"got shape {shape}"
        )
    if len(kernel) != dims or 0 in kernel:
        raise ValueError(
            f"expected a weight of {dims + 2} dimensions with some taps, got shape {weight_shape}"
        )

    strides = per_dim(stride, dims, 1, "stride")
    dilations = per_dim(dilation, dims, 1, "dilation")
    if isinstance(padding, str) and not transposed:
        before, size = read_padding(padding, size, kernel, strides, dilations)
    else:
        before = per_dim(padding, dims, 0, "padding")
        if transposed:
            extra = per_dim(output_padding, dims, 0, "output_padding")
            size = transposed_size(size, kernel, (strides, before, dilations, groups), extra)
        else:
            size = count_windows(size, kernel, strides, before, dilations)
    settings = strides, before, dilations, groups

    result: Tensor
    batch = input if len(shape) == dims + 2 else input.unsqueeze(0)
    if input.is_floating_point():
        result = (conv_input if transposed else conv_output)(batch, weight, bias, size, settings)
    elif input.dtype is pyth.bool:
        raise TypeError("expected numbers, got pyth.bool")
    else:
        check_operands(batch, weight, bias, groups, transposed)
        compose = convolve_complex if input.is_complex() else convolve_integers
        result = compose(batch, weight, size, settings, transposed)
        if bias is not None:
            result = result + bias.view(-1, *[1] * dims)
    return result if batch is input else result.squeeze(0)


@operation(composite=True)
def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Tensor:
    """Correlate `(N, C, L)` with a weight of `(C_out, C / groups, kL)`."""
    return convolve(1, input, weight, bias, stride, padding, dilation, groups)


@operation(composite=True)
def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Tensor:
    """Correlate `(N, C, H, W)` with a weight of `(C_out, C / groups, kH, kW)`."""
    return convolve(2, input, weight, bias, stride, padding, dilation, groups)


@operation(composite=True)
def conv3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Tensor:
    """Correlate `(N, C, D, H, W)` with a weight of `(C_out, C / groups, kD, kH, kW)`."""
    return convolve(3, input, weight, bias, stride, padding, dilation, groups)


@operation(composite=True)
def conv_transpose1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
) -> Tensor:
    """Apply the transpose of `conv1d`, with a weight of `(C, C_out / groups, kL)`."""
    return convolve(1, input, weight, bias, stride, padding, dilation, groups, output_padding, True)


@operation(composite=True)
def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
) -> Tensor:
    """Apply the transpose of `conv2d`, with a weight of `(C, C_out / groups, kH, kW)`."""
    return convolve(2, input, weight, bias, stride, padding, dilation, groups, output_padding, True)


@operation(composite=True)
def conv_transpose3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
) -> Tensor:
    """Apply the transpose of `conv3d`, with a weight of `(C, C_out / groups, kD, kH, kW)`."""
    return convolve(3, input, weight, bias, stride, padding, dilation, groups, output_padding, True)


@operation(composite=True)
def convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    transposed: bool,
    output_padding: Ints,
    groups: int,
) -> Tensor:
    """Apply any of the convolutions to a batch. The weight's rank says which."""
    rank = require_tensor(weight, "convolution", "weight").ndim
    if not 3 <= rank <= 5 or require_tensor(input, "convolution", "input").ndim != rank:
        raise ValueError(
            f"the input and the weight must both have 3, 4 or 5 dimensions, "
            f"got shapes {tuple(input.shape)} and {tuple(weight.shape)}"
        )
    return convolve(
        rank - 2, input, weight, bias, stride, padding, dilation, groups, output_padding, transposed
    )
