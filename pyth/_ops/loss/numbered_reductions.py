"""The losses that PyTorch also has at its top level, where `reduction` is a number."""

from __future__ import annotations

from collections.abc import Sequence

from pyth import Tensor
from pyth._core.declare import operation
from pyth._ops.loss import binary, ctc, margins, multiclass, regression
from pyth._ops.loss.operands import REDUCTIONS


def named(reduction: int) -> str:
    if reduction not in range(len(REDUCTIONS)):
        raise ValueError(f"reduction must be 0, 1 or 2, for {REDUCTIONS}, got {reduction!r:.80}")
    return REDUCTIONS[reduction]


@operation(composite=True)
def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    pos_weight: Tensor | None = None,
    reduction: int = 0,
) -> Tensor:
    """As in `nn.functional`. A `reduction` of 0, 1 or 2 is "none", "mean" or "sum"."""
    return binary.binary_cross_entropy_with_logits(
        input, target, weight, reduction=named(reduction), pos_weight=pos_weight
    )


@operation(composite=True)
def cosine_embedding_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0.0, reduction: int = 0
) -> Tensor:
    """As in `nn.functional`. A `reduction` of 0, 1 or 2 is "none", "mean" or "sum"."""
    return margins.cosine_embedding_loss(input1, input2, target, margin, reduction=named(reduction))


@operation(composite=True)
def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor | Sequence[int],
    target_lengths: Tensor | Sequence[int],
    blank: int = 0,
    reduction: int = 0,
    zero_infinity: bool = False,
) -> Tensor:
    """As in `nn.functional`. A `reduction` of 0, 1 or 2 is "none", "mean" or "sum"."""
    return ctc.ctc_loss(
        log_probs, targets, input_lengths, target_lengths, blank, named(reduction), zero_infinity
    )


@operation(composite=True)
def hinge_embedding_loss(
    input: Tensor, target: Tensor, margin: float = 1.0, reduction: int = 0
) -> Tensor:
    """As in `nn.functional`. A `reduction` of 0, 1 or 2 is "none", "mean" or "sum"."""
    return margins.hinge_embedding_loss(input, target, margin, reduction=named(reduction))


@operation(composite=True)
def kl_div(
    input: Tensor, target: Tensor, reduction: int = 0, *, log_target: bool = False
) -> Tensor:
    """As in `nn.functional`. A `reduction` of 0, 1 or 2 is "none", "mean" or "sum"."""
    return multiclass.kl_div(input, target, reduction=named(reduction), log_target=log_target)


@operation(composite=True)
def margin_ranking_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0.0, reduction: int = 0
) -> Tensor:
    """As in `nn.functional`. A `reduction` of 0, 1 or 2 is "none", "mean" or "sum"."""
    return margins.margin_ranking_loss(input1, input2, target, margin, reduction=named(reduction))


@operation(composite=True)
def poisson_nll_loss(
    input: Tensor, target: Tensor, log_input: bool, full: bool, eps: float, reduction: int
) -> Tensor:
    """As in `nn.functional`. A `reduction` of 0, 1 or 2 is "none", "mean" or "sum"."""
    return regression.poisson_nll_loss(
        input, target, log_input, full, eps=eps, reduction=named(reduction)
    )


@operation(composite=True)
def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2.0,
    eps: float = 1e-6,
    swap: bool = False,
    reduction: int = 0,
) -> Tensor:
    """As in `nn.functional`. A `reduction` of 0, 1 or 2 is "none", "mean" or "sum"."""
    return margins.triplet_margin_loss(
        anchor, positive, negative, margin, p, eps, swap, reduction=named(reduction)
    )
