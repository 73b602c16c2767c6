"""Gradient clipping. `foreach` is accepted and has no effect."""

from __future__ import annotations

from collections.abc import Iterable

import pyth
from pyth import Tensor

__all__ = [
    "clip_grad_norm",
    "clip_grad_norm_",
    "clip_grad_value_",
    "clip_grads_with_norm_",
    "get_total_norm",
]

Tensors = Tensor | Iterable[Tensor]


def _listed(tensors: Tensors) -> list[Tensor]:
    return [tensors] if isinstance(tensors, Tensor) else list(tensors)


def _gradients(parameters: Tensors) -> list[Tensor]:
    return [grad for parameter in _listed(parameters) if (grad := parameter.grad) is not None]


def get_total_norm(
    tensors: Tensors,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Return the norm of all the tensors' elements, as if they were one vector."""
    order, norm = float(norm_type), pyth.linalg.vector_norm
    norms = [norm(tensor.detach(), order) for tensor in _listed(tensors) if tensor.numel()]
    if not norms:
        return pyth.tensor(0.0)
    total: Tensor = norm(pyth.stack([part.to(norms[0].device) for part in norms]), order or 1)
    if error_if_nonfinite and not total.isfinite():
        raise RuntimeError(
            f"the total norm of order {order} is {total.item()}, which is non-finite"
        )
    return total


def clip_grads_with_norm_(
    parameters: Tensors, max_norm: float, total_norm: Tensor, foreach: bool | None = None
) -> None:
    """Scale the gradients, whose norm is `total_norm`, so that it is at most `max_norm`."""
    scale = (total_norm.detach() + 1e-6).reciprocal() * float(max_norm)
    if not scale >= 1:  # a NaN spreads, as in PyTorch
        with pyth.no_grad():
            for grad in _gradients(parameters):
                grad.mul_(scale.to(grad.device))


def clip_grad_norm_(
    parameters: Tensors,
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scale the gradients so that their joint norm is at most `max_norm`. Return what it was."""
    parameters = _listed(parameters)
    total_norm = get_total_norm(_gradients(parameters), norm_type, error_if_nonfinite)
    clip_grads_with_norm_(parameters, max_norm, total_norm)
    return total_norm


clip_grad_norm = clip_grad_norm_  # its name before PyTorch 0.4


def clip_grad_value_(parameters: Tensors, clip_value: float, foreach: bool | None = None) -> None:
    """Clamp each element of the gradients between `-clip_value` and `clip_value`."""
    with pyth.no_grad():
        for grad in _gradients(parameters):
            grad.clamp_(-float(clip_value), float(clip_value))
