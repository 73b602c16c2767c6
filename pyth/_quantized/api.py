"""The public names. The rest loads on first use, to keep `import pyth` quick."""

from __future__ import annotations

from pyth._core.declare import operation
from pyth._core.namespace import public
from pyth._core.options import _Constant
from pyth._interop.pickling import check_format

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from pyth import DeviceLike, DTypeLike, Number, Tensor, layout, memory_format


@public
class qscheme(_Constant):
    """A quantization scheme: how the integers of a quantized tensor map to real values."""

    __slots__ = ()


per_tensor_affine = qscheme("per_tensor_affine")
per_channel_affine = qscheme("per_channel_affine")
per_channel_affine_float_qparams = qscheme("per_channel_affine_float_qparams")
# No tensor has these two. PyTorch's observers name them.
per_tensor_symmetric = qscheme("per_tensor_symmetric")
per_channel_symmetric = qscheme("per_channel_symmetric")


@operation
def quantize_per_tensor(
    input: Tensor | Sequence[Tensor], scale: Number, zero_point: Number, dtype: DTypeLike
) -> Any:
    """Return float32 `input` as the integers nearest to `input / scale + zero_point`.

    `dtype` is qint8, quint8 or qint32, and values outside its range are clamped. A list of
    tensors takes a vector of scales and one of zero points, and gives a tuple.
    """
    from pyth._quantized.construction import from_floats, from_list_of_floats

    if isinstance(input, (list, tuple)):
        return from_list_of_floats("quantize_per_tensor", input, dtype, scale, zero_point)
    return from_floats("quantize_per_tensor", input, dtype, (scale, zero_point))


@operation
def quantize_per_channel(
    input: Tensor, scales: Tensor, zero_points: Tensor, axis: int, dtype: DTypeLike
) -> Tensor:
    """Like `quantize_per_tensor`, with a scale and a zero point for each index of `axis`.

    Floating-point `zero_points` need not be integers, nor lie in the range of `dtype`.
    """
    from pyth._quantized.construction import from_floats

    return from_floats("quantize_per_channel", input, dtype, (scales, zero_points, axis))


@public
def _empty_affine_quantized(
    *shape: Any,
    size: Sequence[int] | None = None,
    scale: Number = 1.0,
    zero_point: Number = 0,
    dtype: DTypeLike | None = None,
    layout: layout | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: memory_format | None = None,
) -> Tensor:
    """Return a tensor that is quantized per tensor, its integers uninitialized."""
    from pyth._quantized.construction import empty

    options: dict[str, Any] = {"size": size, "layout": layout, "device": device}
    options.update(requires_grad=requires_grad, pin_memory=pin_memory, memory_format=memory_format)
    return empty("_empty_affine_quantized", shape, dtype, (scale, zero_point), options)


@public
def _empty_per_channel_affine_quantized(
    *shape: Any,
    size: Sequence[int] | None = None,
    scales: Tensor,
    zero_points: Tensor,
    axis: int,
    dtype: DTypeLike | None = None,
    layout: layout | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: memory_format | None = None,
) -> Tensor:
    """Return a tensor that is quantized per channel along `axis`, its integers uninitialized."""
    from pyth._quantized.construction import empty

    options: dict[str, Any] = {"size": size, "layout": layout, "device": device}
    options.update(requires_grad=requires_grad, pin_memory=pin_memory, memory_format=memory_format)
    op = "_empty_per_channel_affine_quantized"
    return empty(op, shape, dtype, (scales, zero_points, axis), options)


@public
def _make_per_tensor_quantized_tensor(input: Tensor, scale: Number, zero_point: Number) -> Tensor:
    """Return a quantized tensor whose integers are a copy of `input`: int8, uint8 or int32."""
    from pyth._quantized.construction import from_copy

    return from_copy("_make_per_tensor_quantized_tensor", input, (scale, zero_point))


@public
def _make_per_channel_quantized_tensor(
    input: Tensor, scale: Tensor, zero_point: Tensor, axis: int
) -> Tensor:
    """Like `_make_per_tensor_quantized_tensor`, with parameters for each index of `axis`."""
    from pyth._quantized.construction import from_copy

    return from_copy("_make_per_channel_quantized_tensor", input, (scale, zero_point, axis))


@public
def _rebuild_quantized(version: int, *parts: Any) -> Tensor:
    """Pickles call this, so its name and arguments are a stored format: see docs/quantized.md."""
    from pyth._quantized.construction import from_integers
    from pyth._quantized.tensor import PICKLE_FORMAT

    check_format(version, PICKLE_FORMAT)
    integers, *parameters = parts
    return from_integers("pickle", integers, tuple(parameters))
