"""The derivatives of the fused losses. A kernel serves unless the gradient is itself recorded."""

from __future__ import annotations

import pyth
from pyth import Tensor
from pyth._autograd.formulas import zeros
from pyth._core.declare import derivative
from pyth._ops.loss.kernels import (
    cross_entropy_gradient,
    ctc_loss_backward,
    nll_loss_gradient,
    pointwise_slopes,
)

# Those of `binary_cross_entropy`. PyTorch rounds the second to float32, whatever the dtype.
LEAST_LOG = -100
LEAST_VARIANCE = 9.999999960041972e-13


def nll_loss_backward(
    grad: Tensor,
    shape: tuple[int, ...],
    target: Tensor,
    weight: Tensor | None,
    ignore_index: int,
    reduction: str,
) -> Tensor:
    if not pyth.is_grad_enabled():
        gradient: Tensor = nll_loss_gradient(grad, shape, target, weight, ignore_index, reduction)
        return gradient
    # It is linear in `grad`, so the kernel gives the coefficients.
    ones = pyth.ones_like(grad)
    gradient = nll_loss_gradient(ones, shape, target, weight, ignore_index, reduction)
    return gradient * (grad.unsqueeze(1) if grad.ndim else grad)


def cross_entropy_backward(
    grad: Tensor,
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    ignore_index: int,
    reduction: str,
    smoothing: float,
) -> Tensor:
    options = target, weight, ignore_index, reduction
    if not pyth.is_grad_enabled():
        gradient: Tensor = cross_entropy_gradient(grad, input, *options, smoothing)
        return gradient
    chosen = nll_loss_backward(grad, input.shape, *options)
    ignored = (target == ignore_index).unsqueeze(1)
    excesses = input.masked_fill(ignored, 0).softmax(1) - smoothing / max(input.size(1), 1)
    return chosen * (1 - smoothing) - excesses * chosen.sum(1, True)


def slopes(
    input: Tensor, target: Tensor, kind: str, threshold: float, positive: Tensor | None
) -> Tensor:
    """The derivative of each loss for its input."""
    if kind == "bce_with_logits":
        positive = target if positive is None else positive
        return (1 - target) * input.sigmoid() - positive * (-input).sigmoid()
    errors = input - target
    if kind == "bce":
        return errors / (input * (1 - input)).clamp(min=LEAST_VARIANCE)
    if kind in ("mse", "l1"):
        return errors * 2 if kind == "mse" else errors.sign()
    bounded = errors.clamp(-threshold, threshold)
    return bounded if kind == "huber" else bounded / threshold


def spread(grad: Tensor, input: Tensor, reduction: str) -> Tensor:
    """The gradient of each element's loss."""
    return grad / input.numel() if reduction == "mean" else grad


def pointwise_backward(
    grad: Tensor,
    input: Tensor,
    target: Tensor,
    kind: str,
    reduction: str,
    threshold: float,
    positive: Tensor | None,
) -> Tensor:
    if pyth.is_grad_enabled():
        return slopes(input, target, kind, threshold, positive) * spread(grad, input, reduction)
    scale = 1 if reduction == "none" else grad.item()
    scale /= max(input.numel(), 1) if reduction == "mean" else 1
    gradient: Tensor = pointwise_slopes(input, target, kind, threshold, positive, scale)
    return gradient.mul_(grad) if reduction == "none" else gradient


def softplus(input: Tensor) -> Tensor:
    return input.logaddexp(zeros((), input))


def pointwise_backward_target(
    grad: Tensor,
    input: Tensor,
    target: Tensor,
    kind: str,
    reduction: str,
    threshold: float,
    positive: Tensor | None,
) -> Tensor:
    if kind == "bce":
        no, yes = (log.clamp(min=LEAST_LOG) for log in ((-input).log1p(), input.log()))
        return (no - yes) * spread(grad, input, reduction)
    if kind == "bce_with_logits":
        return (input if positive is None else softplus(input)) * -spread(grad, input, reduction)
    return pointwise_backward(-grad, input, target, kind, reduction, threshold, None)


derivative("fused_nll_loss", input=nll_loss_backward)
derivative("fused_cross_entropy", input=cross_entropy_backward)
derivative(
    "pointwise_loss",
    input=pointwise_backward,
    target=pointwise_backward_target,
    positive=lambda grad, input, reduction: softplus(-input) * spread(grad, input, reduction),
)
derivative(
    "ctc_losses",
    log_probs=lambda grad, log_probs, labels, sequences, blank: ctc_loss_backward(
        grad, log_probs, labels, sequences, blank
    ),
)
