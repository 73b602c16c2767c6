"""Keeps intermediate values in range. Powers of two round nothing."""

from __future__ import annotations

import pyth

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from pyth import Tensor


def largest_magnitude(values: Tensor, dim: int | Sequence[int] | None) -> Tensor:
    """Keeps `dim`, has no gradient, and is 0 for no elements."""
    return values.detach().norm(pyth.inf if values.numel() else 1, dim, True)


def exponents(values: Tensor) -> Tensor:
    """The binary exponents, to within 1, as floats. What is 0 or not finite gives 0."""
    return values.detach().abs().log2().floor().nan_to_num(0, 0, 0)


def ldexp(values: Tensor, exponent: Tensor) -> Tensor:
    """`values * 2**exponent`, in three steps, since the power itself may not fit."""
    reach = 1022 if exponent.dtype is pyth.float64 else 126
    exponent = exponent.clamp(-3 * reach, 3 * reach)
    third = (exponent / 3).round()
    factor = 2.0**third
    return values * factor * factor * 2.0 ** (exponent - 2 * third)


def widened(tensor: Tensor) -> Tensor:
    """The 16-bit floats compute in float32."""
    return tensor if tensor.dtype is pyth.float64 or tensor.is_complex() else tensor.float()


def in_double(tensor: Tensor) -> Tensor:
    """As float64, or as complex128."""
    return tensor.to(pyth.complex128) if tensor.is_complex() else tensor.double()


def as_operand(value: Any, dtype: pyth.dtype) -> Tensor:
    """As `as_tensor`, but a number that overflows `dtype` is infinite, as it is in arithmetic."""
    if isinstance(value, (int, float, complex)):
        return pyth.tensor(value, dtype=pyth.promote_types(dtype, pyth.float64)).to(dtype)
    return pyth.as_tensor(value, dtype)


def is_normal(values: Tensor) -> Tensor:
    """Neither 0, subnormal, infinite nor NaN."""
    return values.isfinite() & (values.detach().abs() >= pyth.finfo(values.dtype.to_real()).tiny)
