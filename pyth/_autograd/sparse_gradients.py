"""A sparse tensor has its history in its dense values, which stand for it in the graph."""

from __future__ import annotations

from typing import Any

from pyth import Tensor


def carrier(tensor: Any) -> Any:
    return tensor._gradient_carrier() if hasattr(type(tensor), "_gradient_carrier") else tensor


def gradient_for_carrier(tensor: Any, gradient: Tensor | None) -> Any:
    if gradient is not None and tensor.is_sparse:
        return tensor._gradient_for_carrier(gradient)
    return gradient


def gradient_from_carrier(tensor: Any, gradient: Tensor | None) -> Any:
    if gradient is not None and tensor.is_sparse:
        return tensor._gradient_from(gradient)
    return gradient
