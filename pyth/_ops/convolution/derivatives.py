"""Each side of a convolution differentiates into the other two, and patches into their sum."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pyth._core.declare import derivative, keep_half_precision
from pyth._ops.convolution.kernels import conv_input, conv_output, conv_weight
from pyth._ops.convolution.patches import extract_patches, sum_patches

if TYPE_CHECKING:
    from pyth import Tensor


def sum_by_channel(grad: Tensor) -> Tensor:
    return grad.sum((0, *range(2, grad.ndim)))


derivative(
    "conv_output",
    input=lambda grad, weight, shape, settings: conv_input(grad, weight, None, shape[2:], settings),
    weight=lambda grad, input, weight_shape, settings: conv_weight(
        input, grad, weight_shape[2:], settings
    ),
    bias=sum_by_channel,
)
derivative(
    "conv_input",
    output=lambda grad, weight, shape, settings: conv_output(
        grad, weight, None, shape[2:], settings
    ),
    weight=lambda grad, output, weight_shape, settings: conv_weight(
        grad, output, weight_shape[2:], settings
    ),
    bias=sum_by_channel,
)
derivative(
    "conv_weight",
    input=lambda grad, output, shape, settings: conv_input(output, grad, None, shape[2:], settings),
    output=lambda grad, input, output_shape, settings: conv_output(
        input, grad, None, output_shape[2:], settings
    ),
)
keep_half_precision("conv_output", "conv_input", "conv_weight")

derivative(
    "extract_patches", input=lambda grad, shape, settings: sum_patches(grad, shape[2:], settings)
)
derivative(
    "sum_patches", input=lambda grad, shape, settings: extract_patches(grad, shape[2:], settings)
)
