"""Constructs quantized tensors: from floats, from integers, or uninitialized.

A program's first quantized tensor comes from here, so this module fills the registry.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pyth
from pyth._quantized import operations  # noqa: F401
from pyth._quantized.parameters import (
    QUANTIZED_DTYPE,
    detached_dense,
    parse_parameters,
    underlying_dtype,
)
from pyth._quantized.quantize import suggest_memory_format
from pyth._quantized.tensor import QuantizedTensor


def from_floats(op: str, input: Any, dtype: Any, given: tuple[Any, ...]) -> QuantizedTensor:
    floats, underlying = detached_dense(input, op, "input"), underlying_dtype(op, dtype)
    if floats.dtype is not pyth.float32:
        raise TypeError(f"{op}: input must be float32, got {floats.dtype}; call float() first")
    parameters = parse_parameters(op, underlying, floats.shape, given)
    return QuantizedTensor._wrap(parameters.quantize(floats, underlying, op), parameters)


def from_list_of_floats(
    op: str, inputs: Sequence[Any], dtype: Any, scales: Any, zero_points: Any
) -> tuple[QuantizedTensor, ...]:
    scales = detached_dense(scales, op, "scale")
    zero_points = detached_dense(zero_points, op, "zero_point")
    if not scales.shape == zero_points.shape == (len(inputs),):
        raise ValueError(
            f"{op}: {len(inputs)} tensors need as many scales and zero points, "
            f"got shapes {tuple(scales.shape)} and {tuple(zero_points.shape)}"
        )
    return tuple(
        from_floats(op, input, dtype, (scale, zero_point))
        for input, scale, zero_point in zip(inputs, scales, zero_points, strict=True)
    )


def from_integers(op: str, input: Any, given: tuple[Any, ...]) -> QuantizedTensor:
    """The result shares the memory of `input`."""
    integers = detached_dense(input, op, "input")
    if integers.dtype not in QUANTIZED_DTYPE:
        raise TypeError(f"{op}: input must be int8, uint8 or int32, got {integers.dtype}")
    parameters = parse_parameters(op, integers.dtype, integers.shape, given)
    return QuantizedTensor._wrap(integers, parameters)


def from_copy(op: str, input: Any, given: tuple[Any, ...]) -> QuantizedTensor:
    integers = detached_dense(input, op, "input")
    return from_integers(op, integers.clone(memory_format=suggest_memory_format(integers)), given)


def empty(
    op: str, shape: tuple[Any, ...], dtype: Any, given: tuple[Any, ...], options: dict[str, Any]
) -> QuantizedTensor:
    underlying = underlying_dtype(op, dtype)
    if options["requires_grad"] is True:
        raise TypeError(
            f"{op}: only floating-point types can require gradients: {QUANTIZED_DTYPE[underlying]}"
        )
    return from_integers(op, pyth.empty(*shape, dtype=underlying, **options), given)
