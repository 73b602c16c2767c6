"""The losses that ask for one score or distance to beat another by a margin."""

from __future__ import annotations

from collections.abc import Callable

import pyth
from pyth import Tensor
from pyth._core.arguments import require_float_tensor, require_tensor
from pyth._core.declare import functional
from pyth._core.numerics import widened
from pyth._ops.loss.operands import (
    check_classes,
    class_indices,
    class_weights,
    computed_as,
    floating,
    promoted,
    read_reduction,
    reduced,
)

__all__ = [
    "cosine_embedding_loss",
    "hinge_embedding_loss",
    "margin_ranking_loss",
    "multi_margin_loss",
    "multilabel_margin_loss",
    "triplet_margin_loss",
    "triplet_margin_with_distance_loss",
]

COSINE_EPSILON = 1e-12  # PyTorch adds it to each squared norm


def check_margin(margin: float) -> None:
    if not margin > 0:
        raise ValueError(f"margin must be positive, got {margin}")


def check_power(p: int) -> None:
    if p not in (1, 2):
        raise ValueError(f"p must be 1 or 2, got {p}")


def check_same_rank(op: str, **tensors: Tensor) -> None:
    if len({require_tensor(tensor, op, name).ndim for name, tensor in tensors.items()}) > 1:
        shapes = ", ".join(f"{name} {tuple(tensor.shape)}" for name, tensor in tensors.items())
        raise ValueError(f"expected the same number of dimensions, got {shapes}")


@functional
def hinge_embedding_loss(
    input: Tensor,
    target: Tensor,
    margin: float = 1.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return `input` where the target is 1, and `max(margin - input, 0)` where it is -1."""
    op, reduction = "hinge_embedding_loss", read_reduction(reduction, size_average, reduce)
    require_tensor(target, op, "target")
    dtype = promoted(op, input=input)
    dtype = floating(dtype) if margin % 1 or reduction != "none" else dtype
    (input,) = computed_as(dtype, input)
    shortfalls = (margin - input).clamp(min=0)
    losses = shortfalls.where(target != 1, 0) + input.where(target != -1, 0)
    return reduced(losses, reduction, dtype)


@functional
def margin_ranking_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return `max(margin - target * (input1 - input2), 0)`, for targets of 1 and -1."""
    op, reduction = "margin_ranking_loss", read_reduction(reduction, size_average, reduce)
    dtype = floating(promoted(op, input1=input1, input2=input2, target=target))
    check_same_rank(op, input1=input1, input2=input2, target=target)
    input1, input2, target = computed_as(dtype, input1, input2, target)
    return reduced((margin - target * (input1 - input2)).clamp(min=0), reduction, dtype)


@functional
def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return `1 - cosine` for rows whose target is 1, and `max(cosine - margin, 0)` for -1."""
    op, reduction = "cosine_embedding_loss", read_reduction(reduction, size_average, reduce)
    dtype = floating(promoted(op, input1=input1, input2=input2))
    require_tensor(target, op, "target")
    if target.ndim > 1 or not input1.ndim == input2.ndim == target.ndim + 1:
        raise ValueError(
            "expected inputs (N, D) with target (N,), or (D,) with (), got shapes "
            f"{tuple(input1.shape)}, {tuple(input2.shape)} and {tuple(target.shape)}"
        )
    input1, input2 = computed_as(dtype, input1, input2)
    norm1, norm2 = ((x.square().sum(-1) + COSINE_EPSILON).sqrt() for x in (input1, input2))
    cosines = (input1 * input2).sum(-1) / (norm1 * norm2)
    minus_one = -1 if target.dtype.is_signed else pyth.tensor(-1).to(target.dtype)
    unlike = (cosines - margin).clamp(min=0).where(target == minus_one, 0)
    return reduced((1 - cosines).where(target == 1, unlike), reduction, dtype)


@functional
def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return `triplet_margin_with_distance_loss` for the `pairwise_distance` of `p` and `eps`."""
    reduction = read_reduction(reduction, size_average, reduce)
    return triplet_margin_with_distance_loss(
        anchor,
        positive,
        negative,
        distance_function=lambda x1, x2: pyth.pairwise_distance(x1, x2, p, eps),
        margin=margin,
        swap=swap,
        reduction=reduction,
    )


@functional
def triplet_margin_with_distance_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    *,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
) -> Tensor:
    """Return `max(d(anchor, positive) - d(anchor, negative) + margin, 0)`.

    `d` is `pairwise_distance` unless given. With `swap`, the negative's distance is to the nearer
    of the anchor and the positive.
    """
    op, reduction = "triplet_margin_with_distance_loss", read_reduction(reduction)
    check_margin(margin)
    check_same_rank(op, anchor=anchor, positive=positive, negative=negative)
    distance = pyth.pairwise_distance if distance_function is None else distance_function
    near, far = distance(anchor, positive), distance(anchor, negative)
    if swap:
        far = far.minimum(distance(positive, negative))
    dtype = floating(pyth.result_type(near, far))
    near, far = computed_as(dtype, near, far)
    return reduced((margin + near - far).clamp(min=0), reduction, dtype)


def as_rows(input: Tensor, op: str) -> Tensor:
    """Scores of shape (N, C), (C,) or (), as a matrix."""
    shape = tuple(require_float_tensor(input, op, "input").shape)
    if len(shape) > 2 or shape[-1:] == (0,):
        raise ValueError(f"input must be (N, C) or (C,), with some classes, got shape {shape}")
    return widened(input if len(shape) == 2 else input.reshape(1, -1))


@functional
def multi_margin_loss(
    input: Tensor,
    target: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return the sum of `max(margin - x[target] + x[c], 0) ** p` over the other classes, over C.

    `p` is 1 or 2, and each row's loss is multiplied by its target's `weight`.
    """
    op, reduction = "multi_margin_loss", read_reduction(reduction, size_average, reduce)
    scores, target = as_rows(input, op), class_indices(target, op)
    rows, classes = scores.shape
    check_power(p)
    if target.ndim > 1 or target.numel() != rows:
        raise ValueError(f"target must have shape ({rows},), got {tuple(target.shape)}")
    check_classes(target, classes)
    column = target.reshape(rows, 1)
    excesses = (scores + (margin - scores.gather(1, column))).scatter_(1, column, 0).relu_()
    losses = (excesses if p == 1 else excesses.square()).sum(1) / classes
    if weight is not None:
        losses = losses * class_weights(weight, classes, scores.dtype, op).take(target)
    return reduced(losses.view(target.shape), reduction, input.dtype)


@functional
def multilabel_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return the sum of `max(1 - x[t] + x[c], 0)` over targets `t` and other classes `c`, over C.

    Each row of `target` lists its classes, up to the first -1.
    """
    op, reduction = "multilabel_margin_loss", read_reduction(reduction, size_average, reduce)
    scores, target = as_rows(input, op).double(), class_indices(target, op)
    rows, classes = scores.shape
    if pyth.atleast_1d(target).shape != pyth.atleast_1d(input).shape:
        raise ValueError(f"target must have shape {tuple(input.shape)}, got {tuple(target.shape)}")
    check_classes(target, classes, least=-1)
    labels = target.reshape(rows, classes)
    is_over = (labels < 0).cumsum(1) > 0
    longest = int(is_over.all(0).logical_not_().sum())
    labels, is_over = labels[:, :longest], is_over[:, :longest]
    is_target = pyth.zeros(rows, classes + 1, dtype=pyth.bool)
    is_target = is_target.scatter_(1, labels.masked_fill(is_over, classes), True)[:, :classes]

    # A class pays for each threshold below its score, so sorting them spares a term for each pair.
    thresholds = scores.gather(1, labels.clamp(min=0)) - 1
    thresholds = thresholds.masked_fill(is_over, pyth.inf).sort(1).values
    counts = pyth.searchsorted(thresholds.detach(), scores.detach()).masked_fill_(is_target, 0)
    totals = pyth.cat([scores.new_zeros(rows, 1), thresholds.cumsum(1)], 1).gather(1, counts)
    losses = (scores.masked_fill(counts == 0, 0) * counts - totals).sum(1) / classes
    losses = losses.masked_fill(thresholds.isnan().any(1), pyth.nan)
    return reduced(losses if input.ndim == 2 else losses[0], reduction, input.dtype)
