"""The scales and zero points of a quantized tensor, and their validation."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import pyth
from pyth._core.arguments import as_int, require_tensor
from pyth._core.dtypes import QUANTIZED, QUANTIZED_BY_CODE
from pyth._interop.high_rank import HighRankTensor, reshaped
from pyth._quantized.quantize import convert

UNDERLYING_DTYPE = {dtype: traits.stored for dtype, traits in QUANTIZED.items()}
QUANTIZED_DTYPE = {underlying: dtype for dtype, underlying in UNDERLYING_DTYPE.items()}
_LIMITS = {underlying: pyth.iinfo(underlying) for underlying in QUANTIZED_DTYPE}


class Parameters(NamedTuple):
    """A float and an int, or along `axis` two contiguous vectors that are private and constant."""

    scale: Any
    zero_point: Any
    axis: int | None = None

    @property
    def scheme(self) -> pyth.qscheme:
        if self.axis is None:
            return pyth.per_tensor_affine
        integral = not self.zero_point.is_floating_point()
        return pyth.per_channel_affine if integral else pyth.per_channel_affine_float_qparams

    def same_as(self, other: Parameters) -> bool:
        if self.scheme is not other.scheme or self.axis != other.axis:
            return False
        equal = operator.eq if self.axis is None else pyth.equal
        return bool(equal(self.scale, other.scale) and equal(self.zero_point, other.zero_point))

    def copied(self) -> tuple[Any, ...]:
        """The arguments from which `parse_parameters` rebuilds these."""
        if self.axis is None:
            return self.scale, self.zero_point
        return self.scale.clone(), self.zero_point.clone(), self.axis

    def quantize(self, floats: pyth.Tensor, underlying: pyth.dtype, op: str) -> pyth.Tensor:
        integers: pyth.Tensor = convert(floats, underlying, *self, op)
        return integers

    def dequantize(self, integers: pyth.Tensor, op: str) -> pyth.Tensor:
        if isinstance(integers, HighRankTensor):
            shape, axis = integers.shape, self.axis or 0
            rows = integers.reshape(shape[:axis].numel(), shape[axis], shape[axis + 1 :].numel())
            by_row = self if self.axis is None else self._replace(axis=1)
            return reshaped(by_row.dequantize(rows, op), shape)
        floats: pyth.Tensor = convert(integers, pyth.float32, *self, op)
        return floats


def underlying_dtype(op: str, dtype: Any) -> pyth.dtype:
    """The integer dtype that stores a quantized one, which may be given by its type code."""
    named = QUANTIZED_BY_CODE.get(dtype) if type(dtype) is int else dtype
    if type(named) is not pyth.dtype or named not in UNDERLYING_DTYPE:
        raise TypeError(f"{op}: dtype must be qint8, quint8 or qint32, got {dtype!r:.80}")
    underlying: pyth.dtype = UNDERLYING_DTYPE[named]
    return underlying


def detached_dense(value: Any, op: str, name: str) -> pyth.Tensor:
    """Check that an argument is a dense tensor, and give an alias that nobody else holds."""
    tensor = require_tensor(value, op, name)
    if tensor.dtype in UNDERLYING_DTYPE or tensor.layout is not pyth.strided:
        raise TypeError(f"{op}: {name} must be a dense tensor that is not quantized")
    if tensor.is_complex():
        raise TypeError(f"{op}: {name} must be real, got {tensor.dtype}")
    return tensor.detach()


def parse_parameters(
    op: str, underlying: pyth.dtype, shape: pyth.Size, given: tuple[Any, ...]
) -> Parameters:
    """Read a scale and a zero point, or vectors of them and an axis."""
    if len(given) not in (2, 3):
        raise ValueError(f"{op}: expected 2 or 3 parameters, got {len(given)}")
    if len(given) == 2:
        return _per_tensor(op, underlying, *given)
    return _per_channel(op, underlying, shape, *given)


def _number(op: str, name: str, value: Any) -> Any:
    if isinstance(value, complex) or "complex" in str(getattr(value, "dtype", "")):
        raise TypeError(f"{op}: {name} must be real, got {value!r:.80}")
    if not isinstance(value, pyth.Tensor):
        return value
    if value.numel() != 1:
        raise ValueError(f"{op}: {name} must be one number, got shape {tuple(value.shape)}")
    number = value.item()
    # PyTorch's observers give integer zero points in tensors of any dtype.
    return int(number) if name == "zero_point" and float(number).is_integer() else number


def _as_int64(op: str, name: str, value: Any) -> int:
    if isinstance(value, int) and value.bit_length() > 63:
        raise ValueError(f"{op}: {name} is out of range: an int of {value.bit_length()} bits")
    return as_int(value, op, name)


def is_in_range(underlying: pyth.dtype, zero_point: float) -> bool:
    return bool(_LIMITS[underlying].min <= zero_point <= _LIMITS[underlying].max)


def _check_range(op: str, underlying: pyth.dtype, zero_point: int) -> None:
    if not is_in_range(underlying, zero_point):
        low, high = _LIMITS[underlying].min, _LIMITS[underlying].max
        raise ValueError(
            f"{op}: a zero point of {QUANTIZED_DTYPE[underlying]} must be from {low} to {high}, "
            f"got {zero_point}"
        )


def _per_tensor(op: str, underlying: pyth.dtype, scale: Any, zero_point: Any) -> Parameters:
    scale = _number(op, "scale", scale)
    if not hasattr(scale, "__float__"):
        raise TypeError(f"{op}: scale must be a number, got {scale!r:.80}")
    zero_point = _as_int64(op, "zero_point", _number(op, "zero_point", zero_point))
    _check_range(op, underlying, zero_point)
    return Parameters(float(scale), zero_point)


def _per_channel(
    op: str, underlying: pyth.dtype, shape: pyth.Size, scales: Any, zero_points: Any, axis: Any
) -> Parameters:
    scales = detached_dense(scales, op, "scales")
    zero_points = detached_dense(zero_points, op, "zero_points")
    axis = _as_int64(op, "axis", axis)
    if not -len(shape) <= axis < len(shape):
        raise IndexError(f"{op}: axis {axis} is out of bounds for shape {tuple(shape)}")
    if not scales.is_floating_point():
        raise TypeError(f"{op}: scales must have a floating-point dtype, got {scales.dtype}")
    if not scales.shape == zero_points.shape == (shape[axis],):
        raise ValueError(
            f"{op}: axis {axis} of shape {tuple(shape)} needs {shape[axis]} scales and zero "
            f"points, got shapes {tuple(scales.shape)} and {tuple(zero_points.shape)}"
        )
    integral = not zero_points.is_floating_point()
    if integral and shape[axis]:  # before the conversion to int64, which might wrap around
        _check_range(op, underlying, zero_points.min().item())
        _check_range(op, underlying, zero_points.max().item())
    scales = scales.to(pyth.float64 if integral else pyth.float32, copy=True)
    zero_points = zero_points.to(pyth.int64 if integral else pyth.float32, copy=True)
    return Parameters(scales, zero_points, axis % len(shape))
