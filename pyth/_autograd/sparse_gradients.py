"""A sparse tensor has its history in its dense values, which represent it in the graph."""

from __future__ import annotations

from typing import Any

from pyth import Tensor


def carrier(tensor: Any) -> Any:
    return tensor._autograd_values() if hasattr(type(tensor), "_autograd_values") else tensor


def gradient_for_carrier(tensor: Any, gradient: Tensor | None) -> Any:
    if gradient is not None and tensor.is_sparse:
        return tensor._to_values_gradient(gradient)
    return gradient


def gradient_from_carrier(tensor: Any, gradient: Tensor | None) -> Any:
    if gradient is not None and tensor.is_sparse:
        return tensor._to_sparse_gradient(gradient)
    return gradient
