"""New quantized tensors: from floats, from integers, or from nothing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pyth
from pyth._quantized.parameters import QUANTIZED_TYPE, checked, dense, stored_type
from pyth._quantized.quantize import suggested_format
from pyth._quantized.tensor import QuantizedTensor, assemble


def _quantized(op: str, input: Any, dtype: Any, given: tuple[Any, ...]) -> QuantizedTensor:
    floats, stored = dense(op, "input", input), stored_type(op, dtype)
    if floats.dtype is not pyth.float32:
        raise TypeError(f"{op}: input must be float32, got {floats.dtype}; call float() first")
    parameters = checked(op, stored, floats.shape, given)
    return assemble(parameters.quantize(floats, stored, op), parameters)


def quantized_per_tensor(input: Any, scale: Any, zero_point: Any, dtype: Any) -> QuantizedTensor:
    return _quantized("quantize_per_tensor", input, dtype, (scale, zero_point))


def quantized_per_channel(
    input: Any, scales: Any, zero_points: Any, axis: Any, dtype: Any
) -> QuantizedTensor:
    return _quantized("quantize_per_channel", input, dtype, (scales, zero_points, axis))


def quantized_each(
    inputs: Sequence[Any], scales: Any, zero_points: Any, dtype: Any
) -> tuple[QuantizedTensor, ...]:
    op = "quantize_per_tensor"
    scales, zero_points = dense(op, "scale", scales), dense(op, "zero_point", zero_points)
    if not scales.shape == zero_points.shape == (len(inputs),):
        raise ValueError(
            f"{op}: {len(inputs)} tensors need as many scales and zero points, "
            f"got sizes {tuple(scales.shape)} and {tuple(zero_points.shape)}"
        )
    return tuple(
        _quantized(op, input, dtype, (scale, zero_point))
        for input, scale, zero_point in zip(inputs, scales, zero_points, strict=True)
    )


def from_integers(op: str, input: Any, given: tuple[Any, ...]) -> QuantizedTensor:
    """The result shares the memory of `input`."""
    integers = dense(op, "input", input)
    if integers.dtype not in QUANTIZED_TYPE:
        raise TypeError(f"{op}: input must be int8, uint8 or int32, got {integers.dtype}")
    return assemble(integers, checked(op, integers.dtype, integers.shape, given))


def from_copy(op: str, input: Any, given: tuple[Any, ...]) -> QuantizedTensor:
    integers = dense(op, "input", input)
    return from_integers(op, integers.clone(memory_format=suggested_format(integers)), given)


def empty(
    op: str, shape: tuple[Any, ...], dtype: Any, given: tuple[Any, ...], options: dict[str, Any]
) -> QuantizedTensor:
    stored = stored_type(op, dtype)
    if options["requires_grad"] is True:
        raise TypeError(
            f"{op}: only floating-point types can require gradients: {QUANTIZED_TYPE[stored]}"
        )
    return from_integers(op, pyth.empty(*shape, dtype=stored, **options), given)
