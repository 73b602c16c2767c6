"""The losses for which each element is a yes or a no."""

from __future__ import annotations

import pyth
from pyth import Tensor
from pyth._core.arguments import require_float_tensor, require_tensor
from pyth._core.declare import functional
from pyth._ops.loss.kernels import pointwise_loss
from pyth._ops.loss.operands import check_broadcasts_to, float_pair, read_reduction, reduced

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "multilabel_soft_margin_loss",
    "soft_margin_loss",
]


def binary_loss(
    op: str,
    kind: str,
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: str,
    pos_weight: Tensor | None = None,
) -> Tensor:
    input, target, dtype = float_pair(op, require_float_tensor(input, op, "input"), target)
    positive = None
    if pos_weight is not None:
        check_broadcasts_to(target.shape, pos_weight, op, "pos_weight")
        positive = target * pos_weight.to(target.dtype)
    if weight is None:
        loss: Tensor = pointwise_loss(input, target, kind, reduction, 0, positive)
        return loss if loss.dtype is dtype else loss.to(dtype)
    check_broadcasts_to(input.shape, weight, op, "weight")
    losses = pointwise_loss(input, target, kind, "none", 0, positive)
    return reduced(losses * weight.to(losses.dtype), reduction, dtype)


@functional
def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return `-target * log(input) - (1 - target) * log(1 - input)`, times `weight`.

    Both hold probabilities. No logarithm is below -100, and no slope beyond 1e12.
    """
    reduction = read_reduction(reduction, size_average, reduce)
    return binary_loss("binary_cross_entropy", "bce", input, target, weight, reduction)


@functional
def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """Return the `binary_cross_entropy` of `sigmoid(input)`, accurately for any logit.

    `pos_weight` multiplies the term of the positive class.
    """
    op, kind = "binary_cross_entropy_with_logits", "bce_with_logits"
    reduction = read_reduction(reduction, size_average, reduce)
    return binary_loss(op, kind, input, target, weight, reduction, pos_weight)


@functional
def soft_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return `log(1 + exp(-target * input))`, for targets of 1 and -1."""
    op, reduction = "soft_margin_loss", read_reduction(reduction, size_average, reduce)
    dtype = require_float_tensor(input, op, "input").dtype
    input, target, _ = float_pair(op, input, check_broadcasts_to(input.shape, target, op, "target"))
    margins = input * target
    loss: Tensor = pointwise_loss(margins, pyth.ones_like(margins), "bce_with_logits", reduction)
    return loss.to(dtype)


@functional
def multilabel_soft_margin_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return the mean of `binary_cross_entropy_with_logits` over the classes, which come last."""
    op = "multilabel_soft_margin_loss"
    reduction = read_reduction(reduction, size_average, reduce)
    input, target, dtype = float_pair(op, require_float_tensor(input, op, "input"), target)
    losses = pointwise_loss(*pyth.broadcast_tensors(input, target), "bce_with_logits", "none")
    if weight is not None:
        losses = losses * require_tensor(weight, op, "weight")
    return reduced(losses.mean(-1), reduction, dtype)
