"""Connectionist temporal classification."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import pyth
from pyth import Tensor
from pyth._core.arguments import as_int, require_float_tensor, require_tensor
from pyth._core.declare import functional
from pyth._core.numerics import widened
from pyth._ops.loss.kernels import ctc_losses
from pyth._ops.loss.operands import read_reduction, reduced

__all__ = ["ctc_loss"]


def read_lengths(lengths: Tensor | Sequence[int] | int, batch: int, name: str) -> list[int]:
    if isinstance(lengths, Tensor):
        lengths = lengths.reshape(-1).tolist()
    given = lengths if isinstance(lengths, Sequence) else [lengths]
    found = [as_int(length, "ctc_loss", name) for length in given]
    if len(found) != batch or min(found, default=0) < 0:
        raise ValueError(f"{name} must be {batch} numbers that are not negative, got {found!r:.80}")
    return found


def first_labels(targets: Tensor, lengths: list[int], is_batched: bool) -> Sequence[int]:
    """Where each sequence starts among the flattened targets."""
    shape = tuple(targets.shape)
    if len(shape) == 1 and (sum(lengths) == shape[0] or not is_batched):
        return list(itertools.accumulate(lengths, initial=0))[:-1]
    if len(shape) == 2 and shape[0] == len(lengths) and shape[1] >= max(lengths, default=0):
        return [sample * shape[1] for sample in range(shape[0])]
    raise ValueError(f"targets of shape {shape} do not fit target_lengths {lengths!r:.80}")


@functional
def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor | Sequence[int],
    target_lengths: Tensor | Sequence[int],
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Tensor:
    """Return the negative log-likelihood of all the alignments of each sequence with its targets.

    `log_probs` is (T, N, C) or (T, C), and `targets` is padded to (N, S) or concatenated. "mean"
    first divides each loss by its target length. With `zero_infinity`, a sequence that has no
    alignment has no loss. As in PyTorch, the gradient assumes that `log_probs` is normalized: it is
    that for the logits under a `log_softmax`. There is no second derivative.
    """
    op, reduction = "ctc_loss", read_reduction(reduction)
    shape = tuple(require_float_tensor(log_probs, op, "log_probs").shape)
    if len(shape) not in (2, 3):
        raise ValueError(f"log_probs must be (T, N, C) or (T, C), got shape {shape}")
    if require_tensor(targets, op, "targets").is_complex():
        raise TypeError(f"targets must hold class indices, got {targets.dtype}")
    is_batched = len(shape) == 3
    frames = widened(log_probs if is_batched else log_probs.unsqueeze(1))
    steps = read_lengths(input_lengths, frames.size(1), "input_lengths")
    lengths = read_lengths(target_lengths, frames.size(1), "target_lengths")
    firsts = first_labels(targets, lengths, is_batched)
    sequences = pyth.tensor([firsts, lengths, steps], dtype=pyth.int64).t()
    losses = ctc_losses(frames, targets.long().reshape(-1), sequences, as_int(blank, op, "blank"))
    if zero_infinity:
        losses = losses.masked_fill(losses == pyth.inf, 0)
    if reduction == "mean":
        losses = losses / sequences[:, 1].clamp(min=1)
    return reduced(losses if is_batched else losses[0], reduction, log_probs.dtype)
