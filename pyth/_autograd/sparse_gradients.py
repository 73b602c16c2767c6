"""A sparse tensor has its history in its dense values, which represent it in the graph."""

from __future__ import annotations

from typing import Any

from pyth import Tensor


def values_if_sparse(tensor: Any) -> Any:
    return tensor._autograd_values() if hasattr(type(tensor), "_autograd_values") else tensor


def to_values_gradient(tensor: Any, gradient: Tensor | None) -> Any:
    if gradient is not None and tensor.is_sparse:
        return tensor._to_values_gradient(gradient)
    return gradient


def to_sparse_gradient(tensor: Any, gradient: Tensor | None) -> Any:
    if gradient is not None and tensor.is_sparse:
        return tensor._to_sparse_gradient(gradient)
    return gradient
