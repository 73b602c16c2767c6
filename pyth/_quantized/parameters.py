"""The scales and zero points of a quantized tensor, and the checks on what a caller gives."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import pyth
from pyth._core.arguments import as_int, require_tensor
from pyth._core.dtypes import QUANTIZED, QUANTIZED_BY_CODE
from pyth._quantized.api import (
    per_channel_affine,
    per_channel_affine_float_qparams,
    per_tensor_affine,
    qscheme,
)
from pyth._quantized.quantize import convert

STORED_AS = {dtype: traits.stored for dtype, traits in QUANTIZED.items()}
QUANTIZED_TYPE = {stored: dtype for dtype, stored in STORED_AS.items()}
_RANGES = {pyth.int8: (-128, 127), pyth.uint8: (0, 255), pyth.int32: (-(2**31), 2**31 - 1)}


class Parameters(NamedTuple):
    """A float and an int, or along `axis` two packed vectors that nothing writes or hands out."""

    scale: Any
    zero_point: Any
    axis: int | None = None

    @property
    def scheme(self) -> qscheme:
        if self.axis is None:
            return per_tensor_affine
        whole = not self.zero_point.is_floating_point()
        return per_channel_affine if whole else per_channel_affine_float_qparams

    def same_as(self, other: Parameters) -> bool:
        if self.scheme is not other.scheme or self.axis != other.axis:
            return False
        equal = operator.eq if self.axis is None else pyth.equal
        return bool(equal(self.scale, other.scale) and equal(self.zero_point, other.zero_point))

    def copied(self) -> tuple[Any, ...]:
        """The arguments from which `checked` makes these again."""
        if self.axis is None:
            return self.scale, self.zero_point
        return self.scale.clone(), self.zero_point.clone(), self.axis

    def quantize(self, floats: pyth.Tensor, stored: pyth.dtype, op: str) -> pyth.Tensor:
        integers: pyth.Tensor = convert(floats, stored, *self, op)
        return integers

    def dequantize(self, integers: pyth.Tensor, op: str) -> pyth.Tensor:
        floats: pyth.Tensor = convert(integers, pyth.float32, *self, op)
        return floats


def stored_type(op: str, dtype: Any) -> pyth.dtype:
    """The integers that hold a quantized type, which may be given by its code."""
    named = QUANTIZED_BY_CODE.get(dtype) if type(dtype) is int else dtype
    if type(named) is not pyth.dtype or named not in STORED_AS:
        raise TypeError(f"{op}: dtype must be qint8, quint8 or qint32, got {dtype!r:.80}")
    stored: pyth.dtype = STORED_AS[named]
    return stored


def dense(op: str, name: str, value: Any) -> pyth.Tensor:
    """A handle of our own to an argument that must be a dense tensor."""
    tensor = require_tensor(value, op, name)
    if tensor.dtype in STORED_AS or tensor.layout is not pyth.strided:
        raise TypeError(f"{op}: {name} must be a dense tensor that is not quantized")
    return tensor.detach()


def checked(op: str, stored: pyth.dtype, shape: pyth.Size, given: tuple[Any, ...]) -> Parameters:
    """Read a scale and a zero point, or vectors of them and an axis."""
    if len(given) not in (2, 3):
        raise ValueError(f"{op}: expected 2 or 3 parameters, got {len(given)}")
    if len(given) == 2:
        return _per_tensor(op, stored, *given)
    return _per_channel(op, stored, shape, *given)


def _number(op: str, name: str, value: Any) -> Any:
    if not isinstance(value, pyth.Tensor):
        return value
    if value.numel() != 1:
        raise ValueError(f"{op}: {name} must be one number, got size {tuple(value.shape)}")
    number = value.item()
    # PyTorch's observers hand over whole zero points in tensors of any type.
    return int(number) if name == "zero_point" and float(number).is_integer() else number


def _whole(op: str, name: str, value: Any) -> int:
    number = as_int(value, op, name)
    if number.bit_length() > 64:
        raise ValueError(f"{op}: {name} is out of range: an int of {number.bit_length()} bits")
    return number


def fits(stored: pyth.dtype, zero_point: float) -> bool:
    lowest, highest = _RANGES[stored]
    return lowest <= zero_point <= highest


def _check_range(op: str, stored: pyth.dtype, zero_point: int) -> None:
    if not fits(stored, zero_point):
        lowest, highest = _RANGES[stored]
        raise ValueError(
            f"{op}: a zero point of {QUANTIZED_TYPE[stored]} must be from {lowest} to {highest}, "
            f"got {zero_point}"
        )


def _per_tensor(op: str, stored: pyth.dtype, scale: Any, zero_point: Any) -> Parameters:
    scale = _number(op, "scale", scale)
    if not hasattr(scale, "__float__"):
        raise TypeError(f"{op}: scale must be a number, got {scale!r:.80}")
    zero_point = _whole(op, "zero_point", _number(op, "zero_point", zero_point))
    _check_range(op, stored, zero_point)
    return Parameters(float(scale), zero_point)


def _per_channel(
    op: str, stored: pyth.dtype, shape: pyth.Size, scales: Any, zero_points: Any, axis: Any
) -> Parameters:
    scales, zero_points = dense(op, "scales", scales), dense(op, "zero_points", zero_points)
    axis = _whole(op, "axis", axis)
    if not -len(shape) <= axis < len(shape):
        raise IndexError(f"{op}: axis {axis} is out of range for size {tuple(shape)}")
    if not scales.is_floating_point():
        raise TypeError(f"{op}: scales must have a floating-point type, got {scales.dtype}")
    if not scales.shape == zero_points.shape == (shape[axis],):
        raise ValueError(
            f"{op}: axis {axis} of size {tuple(shape)} needs {shape[axis]} scales and zero points, "
            f"got sizes {tuple(scales.shape)} and {tuple(zero_points.shape)}"
        )
    whole = not zero_points.is_floating_point()
    scales = scales.to(pyth.float64 if whole else pyth.float32, copy=True)
    zero_points = zero_points.to(pyth.int64 if whole else pyth.float32, copy=True)
    if whole and shape[axis]:
        _check_range(op, stored, zero_points.min().item())
        _check_range(op, stored, zero_points.max().item())
    return Parameters(scales, zero_points, axis % len(shape))
