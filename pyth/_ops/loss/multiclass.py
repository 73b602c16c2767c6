"""The losses for which each position belongs to one of several classes."""

from __future__ import annotations

import math

import pyth
from pyth import Tensor
from pyth._core.arguments import as_int, check_fraction, require_float_tensor, require_tensor
from pyth._core.declare import functional
from pyth._core.numerics import widened
from pyth._ops.loss.kernels import fused_cross_entropy, fused_nll_loss
from pyth._ops.loss.operands import (
    KERNEL_DTYPES,
    REDUCTIONS,
    check_classes,
    class_indices,
    class_weights,
    float_pair,
    read_reduction,
    reduced,
    times_log,
)

__all__ = ["cross_entropy", "kl_div", "nll_loss"]

LEAST_ADJACENT_POSITIONS = 16  # for the kernel to fill its vectors with
BLOCK_ELEMENTS = 1 << 19


def along_classes(vector: Tensor, rank: int) -> Tensor:
    return vector.reshape(-1, *[1] * (rank - 2))


def weighted_reduction(
    losses: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int, reduction: str
) -> Tensor:
    """The losses are weighted already, and "mean" divides by the targets' total weight."""
    if reduction != "mean":
        return losses.sum() if reduction == "sum" else losses
    counted = target != ignore_index
    total = (counted if weight is None else weight.take(target * counted).where(counted, 0)).sum()
    # With every target ignored the mean is NaN, but its gradient is 0.
    return (losses.sum() / total.masked_fill(total == 0, 1)).masked_fill(total == 0, math.nan)


def half_precision_losses(
    logits: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int, smoothing: float
) -> Tensor:
    """In blocks, so that the whole gradient never exists in float32."""
    rows = max(BLOCK_ELEMENTS // max(logits[:1].numel(), 1), 1)
    blocks = zip(logits.split(rows), target.split(rows), strict=True)
    options = weight, ignore_index, "none", smoothing
    return pyth.cat([fused_cross_entropy(block.float(), part, *options) for block, part in blocks])


def gathered_losses(
    log_probs: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int, smoothing: float
) -> Tensor:
    """What the kernels leave out: a GPU, and a weight that is smoothed or has a gradient."""
    count, ignored = log_probs.size(1), target == ignore_index
    classes = target.masked_fill(ignored, 0)
    check_classes(classes, count)
    losses = -widened(log_probs.gather(1, classes.unsqueeze(1)).squeeze(1))
    if weight is not None:
        losses = losses * weight.take(classes)
    if smoothing:
        terms = log_probs if weight is None else log_probs * along_classes(weight, log_probs.ndim)
        losses = losses * (1 - smoothing) - terms.sum(1) * (smoothing / count)
    return losses.masked_fill(ignored, 0)


def indexed_loss(
    op: str,
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    ignore_index: int,
    reduction: str,
    smoothing: float = 0.0,
) -> Tensor:
    """`cross_entropy` or `nll_loss`, as `op` says, for class indices."""
    dtype, shape, from_logits = input.dtype, input.shape, op == "cross_entropy"
    target, ignore_index = class_indices(target, op), as_int(ignore_index, op, "ignore_index")
    rank, sizes = len(shape), tuple(shape)
    positions = sizes[:1] + sizes[2:] if rank > 1 else ()
    if rank == 0 or (target.shape != positions and (rank > 1 or target.shape != (1,))):
        raise ValueError(
            f"expected input (N, C, ...) with target (N, ...), or (C,) with (), got shapes {sizes} "
            f"and {tuple(target.shape)}"
        )
    classes = sizes[rank > 1]
    if rank == 1 or (
        rank > 2
        and (
            input.stride(1) == 1
            or (from_logits and math.prod(sizes[2:]) < LEAST_ADJACENT_POSITIONS)
        )
    ):
        target = target.reshape(-1)
        input = input.movedim(int(rank > 1), -1).reshape(len(target), classes)

    is_fused, is_half = not input.is_cuda, dtype not in KERNEL_DTYPES
    if weight is not None:
        weight = class_weights(weight, classes, pyth.float32 if is_half else dtype, op)
        is_fused = is_fused and not smoothing and not weight.requires_grad
    loss: Tensor
    if not is_fused or is_half:
        if is_fused and from_logits:
            losses = half_precision_losses(input, target, weight, ignore_index, smoothing)
        else:
            log_probs = widened(input).log_softmax(1) if from_logits else input
            losses = gathered_losses(log_probs, target, weight, ignore_index, smoothing)
        loss = weighted_reduction(losses, target, weight, ignore_index, reduction)
    elif from_logits:
        loss = fused_cross_entropy(input, target, weight, ignore_index, reduction, smoothing)
    else:
        loss = fused_nll_loss(input, target, weight, ignore_index, reduction)
    if reduction == "none" and rank != 2:
        loss = loss.reshape(positions)
    return loss if loss.dtype is dtype else loss.to(dtype)


def soft_cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None, reduction: str, smoothing: float
) -> Tensor:
    """For class probabilities."""
    input, target, dtype = float_pair("cross_entropy", input, target)
    if input.shape != target.shape or not input.ndim:
        raise ValueError(
            f"a target of {target.dtype} holds probabilities, and needs the input's shape "
            f"{tuple(input.shape)}, got {tuple(target.shape)}; class indices are pyth.int64"
        )
    dim = int(input.ndim > 1)
    classes = input.size(dim)
    if smoothing and classes:
        target = target * (1 - smoothing) + smoothing / classes
    if weight is not None:
        weight = class_weights(weight, classes, input.dtype, "cross_entropy")
        target = target * along_classes(weight, input.ndim)
    return -reduced(times_log(target, input.log_softmax(dim)).sum(dim), reduction, dtype)


@functional
def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """Return the cross entropy of logits (N, C, ...) or (C,) with their targets.

    `target` holds class indices (N, ...), or probabilities in the input's shape. `weight` has one
    for each class, and with indices "mean" divides by the sum of the targets' weights. A target of
    `ignore_index` has no loss and no gradient. `label_smoothing` mixes in that share of the uniform
    distribution.
    """
    op, reduction = "cross_entropy", read_reduction(reduction, size_average, reduce)
    require_float_tensor(input, op, "input")
    check_fraction(label_smoothing, op, "label_smoothing")
    if not require_tensor(target, op, "target").is_floating_point():
        return indexed_loss(op, input, target, weight, ignore_index, reduction, label_smoothing)
    if ignore_index >= 0:
        raise ValueError(f"ignore_index={ignore_index} needs class indices, got {target.dtype}")
    return soft_cross_entropy(input, target, weight, reduction, label_smoothing)


@functional
def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return the negative log-likelihood: `cross_entropy` for log-probabilities and indices."""
    op, reduction = "nll_loss", read_reduction(reduction, size_average, reduce)
    require_float_tensor(input, op, "input")
    return indexed_loss(op, input, target, weight, ignore_index, reduction)


@functional
def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    """Return `target * (log(target) - input)`, for log-probabilities `input`.

    With `log_target`, the target holds logarithms too. The Kullback-Leibler divergence is the
    reduction "batchmean", which divides the sum by the input's first size.
    """
    op = "kl_div"
    reduction = read_reduction(reduction, size_average, reduce, (*REDUCTIONS, "batchmean"))
    require_float_tensor(input, op, "input")
    input, target, dtype = float_pair(op, input, require_float_tensor(target, op, "target"))
    if log_target:
        lowest = pyth.finfo(target.dtype).min  # so that two impossible classes do not give NaN
        finite = target if target.numel() == 0 or target.min() > lowest else target.clamp(lowest)
        losses = times_log(target.exp(), finite - input)
    else:
        losses = target.xlogy(target) - times_log(target, input)
    if reduction == "batchmean":
        return (losses.sum() / (len(input) if input.ndim else 1)).to(dtype)
    return reduced(losses, reduction, dtype)
