"""Views of quantized tensors, which take the parameters of the channels that they keep."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pyth
from pyth._quantized import tensor as quantized
from pyth._quantized.parameters import Parameters, fits

View = Callable[[pyth.Tensor], Any]


def mixes_channels(op: str, tensor: quantized.QuantizedTensor) -> ValueError:
    return ValueError(
        f"{op}: a tensor that is quantized per channel needs a view that leaves its channels, "
        f"axis {tensor._parameters.axis} of size {tuple(tensor.shape)}, along one dimension; "
        "use dequantize() first"
    )


def _channel_map(tensor: quantized.QuantizedTensor) -> pyth.Tensor:
    """Has the tensor's shape, and each element's position in memory is its channel.

    A view of it therefore shows, by its strides, what the same view does to the channels.
    """
    scales, _, axis = tensor._parameters
    strides = [int(dim == axis) for dim in range(tensor.ndim)]
    channels: pyth.Tensor = scales.as_strided(tensor.shape, strides)
    return channels


def _kept(op: str, tensor: quantized.QuantizedTensor, channels: pyth.Tensor) -> Parameters:
    """The parameters for a view of the channel map."""
    scales, zero_points, _ = tensor._parameters
    sizes, strides, first = channels.shape, channels.stride(), channels.storage_offset()
    moving = [dim for dim, stride in enumerate(strides) if stride]
    axes = [dim for dim in moving if sizes[dim] != 1]
    if len(axes) > 1:
        raise mixes_channels(op, tensor)
    if not axes and (len(scales) == 1 or zero_points.is_floating_point()):
        axes = moving[-1:]
    if axes:
        place = [sizes[axes[0]]], [strides[axes[0]]], first
        scales, zero_points = (v.as_strided(*place).clone() for v in (scales, zero_points))
        return Parameters(scales, zero_points, axes[0])

    # As in PyTorch, a view that picks out one channel is quantized per tensor.
    zero_point = zero_points[first].item()
    if not (fits(tensor._integers.dtype, zero_point) and zero_point == int(zero_point)):
        raise ValueError(
            f"{op}: channel {first} has the zero point {zero_point}, which a tensor that is "
            "quantized per tensor cannot have; keep its dimension, or use dequantize() first"
        )
    return Parameters(scales[first].item(), int(zero_point))


def viewed(op: str, tensor: quantized.QuantizedTensor, view: View) -> Any:
    """Apply a function that gives one view of a dense tensor, or a tuple of them."""
    parameters, made = tensor._parameters, view(tensor._integers.detach())
    if parameters.axis is None:
        if isinstance(made, tuple):
            return tuple(quantized.assemble(part, parameters) for part in made)
        return quantized.assemble(made, parameters)
    channels = view(_channel_map(tensor))
    if isinstance(made, tuple):
        pairs = zip(made, channels, strict=True)
        return tuple(quantized.assemble(part, _kept(op, tensor, kept)) for part, kept in pairs)
    return quantized.assemble(made, _kept(op, tensor, channels))


def reshaped(op: str, tensor: quantized.QuantizedTensor, reshape: View) -> pyth.Tensor:
    """Apply a function that gives a dense tensor another shape, perhaps by copying it."""
    parameters, made = tensor._parameters, reshape(tensor._integers.detach())
    if parameters.axis is not None:
        try:
            channels = _channel_map(tensor).view(made.shape)
        except ValueError:
            raise mixes_channels(op, tensor) from None
        parameters = _kept(op, tensor, channels)
    return quantized.assemble(made, parameters)


def indexed(tensor: quantized.QuantizedTensor, key: Any) -> quantized.QuantizedTensor:
    parameters, made = tensor._parameters, tensor._integers[key]
    if parameters.axis is not None:
        if made.storage() is not tensor._integers.storage():
            raise IndexError(
                "index: a tensor that is quantized per channel takes ints, slices, ... and None, "
                f"got {key!r:.80}; use dequantize() first"
            )
        parameters = _kept("index", tensor, _channel_map(tensor)[key])
    return quantized.assemble(made, parameters)
