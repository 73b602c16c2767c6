"""A sparse tensor has its history in its dense values, which represent it in the graph."""

from __future__ import annotations

from typing import Any

from pyth import Tensor


def values_if_sparse(tensor: Any) -> Any:
    kind = type(tensor)
    is_sparse = kind is not Tensor and hasattr(kind, "_autograd_values")  # a miss is slow
    return tensor._autograd_values() if is_sparse else tensor


def to_values_gradient(tensor: Any, gradient: Tensor | None) -> Any:
    if gradient is not None and tensor.is_sparse:
        return tensor._to_values_gradient(gradient)
    return gradient


def to_sparse_gradient(tensor: Any, gradient: Tensor | None) -> Any:
    if gradient is not None and tensor.is_sparse:
        return tensor._to_sparse_gradient(gradient)
    return gradient
