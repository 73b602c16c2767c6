"""Writing values into a quantized tensor."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pyth
from pyth._quantized import views
from pyth._quantized.parameters import detached_dense
from pyth._quantized.quantize import shares_storage

if TYPE_CHECKING:
    from pyth._quantized.tensor import QuantizedTensor


def _floats(op: str, value: Any) -> pyth.Tensor:
    if not isinstance(value, pyth.Tensor):
        # Through float64, a number too large for float32 becomes infinite and then saturates.
        return pyth.tensor(value, dtype=pyth.float64).float()
    return detached_dense(value.dequantize() if value.is_quantized else value, op, "value").float()


def integers_for(op: str, target: QuantizedTensor, value: Any) -> pyth.Tensor:
    """The integers for `value` under the parameters of `target`, which is quantized per tensor."""
    parameters = target._parameters
    same_dtype = isinstance(value, pyth.Tensor) and value.dtype is target.dtype
    if same_dtype and value._parameters.same_as(parameters):
        integers: pyth.Tensor = value._integers
        return integers
    return parameters.quantize(_floats(op, value), target._integers.dtype, op)


def write(op: str, tensor: QuantizedTensor, value: Any) -> None:
    """Set every element, broadcasting `value` and quantizing it by the tensor's own parameters."""
    integers, parameters = tensor._integers, tensor._parameters
    if parameters.axis is None:
        integers.copy_(integers_for(op, tensor, value))
    else:
        floats = pyth.empty(tensor.shape, dtype=pyth.float32).copy_(_floats(op, value))
        integers.copy_(parameters.quantize(floats, integers.dtype, op))


def setitem(tensor: QuantizedTensor, key: Any, value: Any, op: str) -> None:
    if tensor._parameters.axis is None:
        tensor._integers[key] = integers_for(op, tensor, value)
    else:
        target = views.getitem(tensor, key)
        floats = pyth.empty(target.shape, dtype=pyth.float32)
        floats[...] = _floats(op, value)
        write(op, target, floats)


def copy_quantized(tensor: QuantizedTensor, src: QuantizedTensor) -> None:
    """As in PyTorch, `copy_` between quantized tensors copies the integers and the parameters."""
    old, new = tensor._parameters, src._parameters
    if tensor.dtype is not src.dtype or old.scheme is not new.scheme:
        raise TypeError(
            f"copy_: cannot copy {src.dtype}, {new.scheme} into {tensor.dtype}, {old.scheme}; "
            "convert with dequantize() first"
        )
    if new.axis is not None and tensor.shape != src.shape:
        raise ValueError(
            "copy_: tensors that are quantized per channel must have the same shape, "
            f"got {tuple(tensor.shape)} and {tuple(src.shape)}"
        )
    if shares_storage(tensor._integers) and not old.same_as(new):
        write("copy_", tensor, src)  # the other views would misread integers of another scale
    else:
        tensor._integers.copy_(src._integers)
        tensor._parameters = new
