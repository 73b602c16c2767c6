"""The losses for targets that are quantities."""

from __future__ import annotations

import math
import warnings

import pyth
from pyth import Tensor
from pyth._core.arguments import require_tensor
from pyth._core.declare import functional
from pyth._core.numerics import widened
from pyth._ops.loss.kernels import pointwise_loss
from pyth._ops.loss.operands import (
    computed_as,
    float_pair,
    floating,
    promoted,
    read_reduction,
    reduced,
    times_log,
)

__all__ = [
    "gaussian_nll_loss",
    "huber_loss",
    "l1_loss",
    "mse_loss",
    "poisson_nll_loss",
    "smooth_l1_loss",
]


def broadcast_pair(op: str, input: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """A column against a row is a common slip, which compares every pair."""
    if require_tensor(input, op, "input").shape == require_tensor(target, op, "target").shape:
        return input, target
    shapes = f"{tuple(input.shape)} and {tuple(target.shape)}"
    input, target = pyth.broadcast_tensors(input, target)
    message = f"{op}: input and target of shapes {shapes} are broadcast, which is seldom meant"
    warnings.warn(message, stacklevel=3)
    return input, target


def weighted(
    op: str, losses: Tensor, weight: Tensor | None, reduction: str, dtype: pyth.dtype
) -> Tensor:
    if weight is None:
        return reduced(losses, reduction, dtype)
    if require_tensor(weight, op, "weight").shape != losses.shape:
        raise ValueError(f"weight must have shape {tuple(losses.shape)}, got {tuple(weight.shape)}")
    losses, dtype = losses * weight, pyth.promote_types(dtype, weight.dtype)
    if reduction == "mean" and op != "huber_loss":
        return (losses.sum() / weight.sum(dtype=losses.dtype)).to(floating(dtype))
    return reduced(losses, reduction, dtype)


def distance_loss(
    op: str,
    kind: str,
    input: Tensor,
    target: Tensor,
    reduction: str,
    threshold: float = 0,
    weight: Tensor | None = None,
) -> Tensor:
    input, target, dtype = float_pair(op, input, target)
    if input.is_cuda and kind in ("mse", "l1"):
        losses = (input - target).square() if kind == "mse" else (input - target).abs()
    elif weight is None:
        loss: Tensor = pointwise_loss(input, target, kind, reduction, threshold)
        return loss if loss.dtype is dtype else loss.to(dtype)
    else:
        losses = pointwise_loss(input, target, kind, "none", threshold)
    return weighted(op, losses, weight, reduction, dtype)


@functional
def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """Return the squared error. With a `weight` for each element, "mean" divides by their sum."""
    op, reduction = "mse_loss", read_reduction(reduction, size_average, reduce)
    input, target = broadcast_pair(op, input, target)
    return distance_loss(op, "mse", input, target, reduction, 0, weight)


@functional
def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """Return the absolute error. With a `weight` for each element, "mean" divides by their sum."""
    op, reduction = "l1_loss", read_reduction(reduction, size_average, reduce)
    input, target = broadcast_pair(op, input, target)
    if pyth.result_type(input, target).is_floating_point:
        return distance_loss(op, "l1", input, target, reduction, 0, weight)
    losses = (input - target).abs()
    return weighted(op, losses, weight, reduction, losses.dtype)


@functional
def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    """Return `d ** 2 / (2 * beta)` for a distance `d` below `beta`, and else `d - beta / 2`."""
    op, reduction = "smooth_l1_loss", read_reduction(reduction, size_average, reduce)
    if not beta >= 0:
        raise ValueError(f"beta must not be negative, got {beta}")
    input, target = broadcast_pair(op, input, target)
    if beta == 0:
        return l1_loss(input, target, reduction=reduction)
    return distance_loss(op, "smooth_l1", input, target, reduction, float(beta))


@functional
def huber_loss(
    input: Tensor,
    target: Tensor,
    reduction: str = "mean",
    delta: float = 1.0,
    weight: Tensor | None = None,
) -> Tensor:
    """Return `delta` times the `smooth_l1_loss` with that `beta`, and times `weight`."""
    op, reduction = "huber_loss", read_reduction(reduction)
    if not delta > 0:
        raise ValueError(f"delta must be positive, got {delta}")
    input, target = broadcast_pair(op, input, target)
    return distance_loss(op, "huber", input, target, reduction, float(delta), weight)


@functional
def poisson_nll_loss(
    input: Tensor,
    target: Tensor,
    log_input: bool = True,
    full: bool = False,
    size_average: bool | None = None,
    eps: float = 1e-8,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return the negative log-likelihood of counts, for the rates `exp(input)`.

    Without `log_input` the rates are `input`, and their logarithm is of `input + eps`. `full` adds
    Stirling's approximation of `log(target!)`.
    """
    op, reduction = "poisson_nll_loss", read_reduction(reduction, size_average, reduce)
    dtype = floating(promoted(op, input=input, target=target))
    input, target = computed_as(dtype, input, target)
    rates, logs = (input.exp(), input) if log_input else (input, (input + eps).log())
    losses = rates - times_log(target, logs)
    if full:
        is_small = target <= 1
        counts = target.masked_fill(is_small, 1)
        stirling = (counts + 0.5) * counts.log() - counts + math.log(math.tau) / 2
        losses = losses + stirling.masked_fill(is_small, 0)
    return reduced(losses, reduction, dtype)


def read_variance(var: Tensor | float, input: Tensor) -> Tensor:
    """In a shape that broadcasts against the input."""
    if isinstance(var, (int, float)):
        var = widened(input.new_empty(())).fill_(var)
    else:
        require_tensor(var, "gaussian_nll_loss", "var")
        shape, own = tuple(input.shape), tuple(var.shape)
        if shape and own == shape[:-1]:
            var = var.unsqueeze(-1)
        elif len(own) != len(shape) or any(1 != a != b for a, b in zip(own, shape, strict=True)):
            raise ValueError(f"var of shape {own} does not fit an input of shape {shape}")
    if (var < 0).any():
        raise ValueError(f"var must not be negative, got {var.detach().nan_to_num().min().item()}")
    return var


@functional
def gaussian_nll_loss(
    input: Tensor,
    target: Tensor,
    var: Tensor | float,
    full: bool = False,
    eps: float = 1e-6,
    reduction: str = "mean",
) -> Tensor:
    """Return `(log(var) + (input - target) ** 2 / var) / 2`, and with `full` its constant too.

    `var` has the input's shape, but may have sizes of 1 or lack the last dimension. It is raised to
    `eps`, which does not stop its gradient.
    """
    op, reduction = "gaussian_nll_loss", read_reduction(reduction)
    var = read_variance(var, require_tensor(input, op, "input"))
    dtype = floating(promoted(op, input=input, target=target, var=var))
    input, target, var = computed_as(dtype, input, target, var)
    var = var.clone()
    var.detach().clamp_(min=eps)
    errors = input - target
    losses = var.log().addcmul(errors, errors / var) / 2
    return reduced(losses + math.log(math.tau) / 2 if full else losses, reduction, dtype)
