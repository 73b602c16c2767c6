"""Views of quantized tensors, which take the parameters of the channels that they keep."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pyth
from pyth._interop.high_rank import MAX_RANK, strided_view
from pyth._quantized.parameters import Parameters, is_in_range

if TYPE_CHECKING:
    from pyth._quantized.tensor import QuantizedTensor

View = Callable[[pyth.Tensor], Any]


def _mixed_channels_error(op: str, tensor: QuantizedTensor) -> ValueError:
    return ValueError(
        f"{op}: a tensor that is quantized per channel needs a view that leaves its channels, "
        f"axis {tensor._parameters.axis} of shape {tuple(tensor.shape)}, along one dimension; "
        "convert with dequantize() first"
    )


def _channel_map(tensor: QuantizedTensor) -> pyth.Tensor:
    """Has the tensor's shape, and each element's storage offset is its channel.

    A view of it therefore shows, by its strides, what the same view does to the channels.
    """
    scales, _, axis = tensor._parameters
    strides = [int(dim == axis) for dim in range(tensor.ndim)]
    if len(strides) > MAX_RANK:
        return strided_view(scales.storage(), scales.storage_offset(), tensor.shape, strides)
    channels: pyth.Tensor = scales.as_strided(tensor.shape, strides)
    return channels


def _parameters_of(op: str, tensor: QuantizedTensor, channels: pyth.Tensor) -> Parameters:
    """The parameters for a view of the channel map."""
    scales, zero_points, _ = tensor._parameters
    sizes, strides, first = channels.shape, channels.stride(), channels.storage_offset()
    varying = [dim for dim, stride in enumerate(strides) if stride]
    axes = [dim for dim in varying if sizes[dim] != 1]
    if len(axes) > 1:
        raise _mixed_channels_error(op, tensor)
    if not axes and (len(scales) == 1 or zero_points.is_floating_point()):
        axes = varying[-1:]
    if axes:
        geometry = [sizes[axes[0]]], [strides[axes[0]]], first
        scales, zero_points = (v.as_strided(*geometry).clone() for v in (scales, zero_points))
        return Parameters(scales, zero_points, axes[0])

    # As in PyTorch, a view that selects one channel is quantized per tensor.
    zero_point = zero_points[first].item()
    if not (is_in_range(tensor._integers.dtype, zero_point) and zero_point == int(zero_point)):
        raise ValueError(
            f"{op}: channel {first} has the zero point {zero_point}, which a tensor that is "
            "quantized per tensor cannot have; keep its dimension, or call dequantize() first"
        )
    return Parameters(scales[first].item(), int(zero_point))


def apply_view(op: str, tensor: QuantizedTensor, view: View) -> Any:
    """Apply a function that gives one view of a dense tensor, or a tuple of them."""
    parameters, result = tensor._parameters, view(tensor._integers.detach())
    if parameters.axis is None:
        if isinstance(result, tuple):
            return tuple(tensor._wrap(part, parameters) for part in result)
        return tensor._wrap(result, parameters)
    channels = view(_channel_map(tensor))
    if isinstance(result, tuple):
        pairs = zip(result, channels, strict=True)
        return tuple(tensor._wrap(part, _parameters_of(op, tensor, kept)) for part, kept in pairs)
    return tensor._wrap(result, _parameters_of(op, tensor, channels))


def apply_reshape(op: str, tensor: QuantizedTensor, reshape: View) -> pyth.Tensor:
    """Apply a function that gives a dense tensor another shape, perhaps by copying it."""
    parameters, result = tensor._parameters, reshape(tensor._integers.detach())
    if parameters.axis is not None:
        try:
            channels = _channel_map(tensor).view(result.shape)
        except ValueError:
            raise _mixed_channels_error(op, tensor) from None
        parameters = _parameters_of(op, tensor, channels)
    return tensor._wrap(result, parameters)


def getitem(tensor: QuantizedTensor, key: Any) -> QuantizedTensor:
    parameters, result = tensor._parameters, tensor._integers[key]
    if parameters.axis is not None:
        if result.storage() is not tensor._integers.storage():
            raise IndexError(
                "index: a tensor that is quantized per channel supports only basic indexing, "
                f"got {key!r:.80}; convert with dequantize() first"
            )
        parameters = _parameters_of("index", tensor, _channel_map(tensor)[key])
    return tensor._wrap(result, parameters)
