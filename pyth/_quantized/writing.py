"""Writing values into a quantized tensor."""

from __future__ import annotations

from typing import Any

import pyth
from pyth._quantized import tensor as quantized
from pyth._quantized import views
from pyth._quantized.parameters import dense
from pyth._quantized.quantize import shares_storage


def _floats(op: str, value: Any) -> pyth.Tensor:
    if not isinstance(value, pyth.Tensor):
        # Through float64, a number too large for float32 becomes infinite and then saturates.
        return pyth.tensor(value, dtype=pyth.float64).float()
    return dense(op, "the value", value.dequantize() if value.is_quantized else value).float()


def integers_for(op: str, model: quantized.QuantizedTensor, value: Any) -> pyth.Tensor:
    """What stands for `value` under the parameters of `model`, which is quantized per tensor."""
    parameters = model._parameters
    if isinstance(value, quantized.QuantizedTensor):
        same_type = value.dtype is model.dtype
        if same_type and value._parameters.same_as(parameters):
            return value._integers
    return parameters.quantize(_floats(op, value), model._integers.dtype, op)


def write(op: str, tensor: quantized.QuantizedTensor, value: Any) -> None:
    """Set every element, broadcasting `value` and quantizing it by the tensor's own parameters."""
    integers, parameters = tensor._integers, tensor._parameters
    if parameters.axis is None:
        integers.copy_(integers_for(op, tensor, value))
    else:
        floats = pyth.empty(tensor.shape, dtype=pyth.float32).copy_(_floats(op, value))
        integers.copy_(parameters.quantize(floats, integers.dtype, op))


def assign(tensor: quantized.QuantizedTensor, key: Any, value: Any, op: str) -> None:
    if tensor._parameters.axis is None:
        tensor._integers[key] = integers_for(op, tensor, value)
    else:
        target = views.indexed(tensor, key)
        floats = pyth.empty(target.shape, dtype=pyth.float32)
        floats[...] = _floats(op, value)
        write(op, target, floats)


def take_over(tensor: quantized.QuantizedTensor, src: quantized.QuantizedTensor) -> None:
    """As in PyTorch, `copy_` between quantized tensors copies the integers and the parameters."""
    ours, theirs = tensor._parameters, src._parameters
    if tensor.dtype is not src.dtype or ours.scheme is not theirs.scheme:
        raise TypeError(
            f"copy_: cannot copy {src.dtype}, {theirs.scheme} into {tensor.dtype}, {ours.scheme}; "
            "use dequantize() first"
        )
    if theirs.axis is not None and tensor.shape != src.shape:
        raise ValueError(
            "copy_: tensors that are quantized per channel must have one size, "
            f"got {tuple(tensor.shape)} and {tuple(src.shape)}"
        )
    if shares_storage(tensor._integers) and not ours.same_as(theirs):
        write("copy_", tensor, src)  # the other views would misread integers of another scale
    else:
        tensor._integers.copy_(src._integers)
        tensor._parameters = theirs
