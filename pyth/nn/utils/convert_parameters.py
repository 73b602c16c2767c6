"""A network's parameters as one vector, and back."""

from __future__ import annotations

from collections.abc import Iterable

import pyth
from pyth import Tensor

__all__ = ["parameters_to_vector", "vector_to_parameters"]


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """Return the elements of all the parameters, one after another."""
    return pyth.cat([parameter.reshape(-1) for parameter in parameters])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Make the parameters views of successive parts of a vector."""
    if not isinstance(vec, Tensor):
        raise TypeError(f"vector_to_parameters: expected a tensor, got {type(vec).__name__}")
    parameters = list(parameters)
    sizes = [parameter.numel() for parameter in parameters]
    if vec.ndim != 1 or len(vec) < sum(sizes):
        raise ValueError(
            f"vector_to_parameters: expected {sum(sizes)} elements, got shape {tuple(vec.shape)}"
        )
    for parameter, part in zip(parameters, vec.detach()[: sum(sizes)].split(sizes), strict=True):
        parameter.data = part.view(parameter.shape)
