"""`embedding_bag`. Large sums are the product of a sparse matrix with the table, copying no row."""

from __future__ import annotations

import pyth
from pyth import Tensor
from pyth._core.arguments import check_choice, require_float_tensor, require_tensor
from pyth._core.declare import functional
from pyth._core.numerics import widened
from pyth._ops.embedding.lookup import (
    look_up_rows,
    read_padding_idx,
    renormalize,
    require_indices,
    require_table,
)

__all__ = ["embedding_bag"]

OP = "embedding_bag"
CHUNK_ELEMENTS = 1 << 17  # of the rows that are copied at a time


def bag_sizes(input: Tensor, offsets: Tensor | None, include_last_offset: bool) -> Tensor:
    if input.ndim == 2 and offsets is None:
        return pyth.full((len(input),), input.size(1), dtype=pyth.int64)
    shape = None if offsets is None else tuple(require_indices(offsets, OP, "offsets").shape)
    if input.ndim != 1 or offsets is None or offsets.ndim != 1:
        raise ValueError(
            "expected a matrix of indices, or a vector with a vector of offsets, got shapes "
            f"{tuple(input.shape)} and {shape}"
        )
    bounds = offsets.long()
    if not include_last_offset:
        bounds = pyth.cat([bounds, bounds.new_full((1,), len(input) if len(bounds) else 0)])
    sizes = bounds[1:] - bounds[:-1]
    if not len(bounds) or bounds[0] != 0 or bounds[-1] > len(input) or (sizes < 0).any():
        raise ValueError(
            f"offsets must ascend from 0 to at most {len(input)}, got {offsets.tolist()!r:.80}"
        )
    return sizes


def bag_maxima(weight: Tensor, indices: Tensor, sizes: Tensor) -> Tensor:
    """Bags of one size are compared together. The first of equal elements gets the gradient."""
    table, starts = weight.detach(), sizes.cumsum(0) - sizes
    winners = sizes.new_zeros(len(sizes), weight.size(1))
    if not (len(indices) and winners.numel()):
        return weight[:0].sum(0).expand(winners.shape).clone()
    ordered, order = sizes.sort()
    distinct, counts = ordered.unique_consecutive(return_counts=True)
    for size, group in zip(distinct.tolist(), order.split(counts.tolist()), strict=True):
        step = max(CHUNK_ELEMENTS // max(size * weight.size(1), 1), 1)
        for bags in group.split(step) if size else ():
            members = indices.take(starts.take(bags).unsqueeze(1) + pyth.arange(size))
            rows = table.index_select(0, members.view(-1)).view(len(bags), size, -1)
            winners.index_copy_(0, bags, members.gather(1, rows.argmax(1)))
    return weight.gather(0, winners).masked_fill_((sizes == 0).unsqueeze(1), 0)


def read_sample_weights(given: Tensor | None, input: Tensor, weight: Tensor, mode: str) -> Tensor:
    if given is None:
        return pyth.ones(input.numel(), dtype=weight.dtype)
    if mode != "sum":
        raise ValueError(f"per_sample_weights need mode 'sum', got {mode!r}")
    if require_tensor(given, OP, "per_sample_weights").dtype is not weight.dtype:
        raise TypeError(f"per_sample_weights must be {weight.dtype}, got {given.dtype}")
    if given.shape != input.shape:
        raise ValueError(
            f"per_sample_weights must have shape {tuple(input.shape)}, got {tuple(given.shape)}"
        )
    return given.reshape(-1)


@functional
def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """Return the "sum", "mean" or "max" of the embeddings in each bag, or zeros for an empty one.

    The bags are the rows of `input`, or the parts of a vector that start at `offsets`. With
    `include_last_offset`, one more offset ends the last. `padding_idx` is left out of every bag,
    and `per_sample_weights` multiply the terms of a sum. The rest is as for `embedding`.
    """
    check_choice(mode, ("sum", "mean", "max"), OP, "mode")
    if mode == "max" and (sparse or scale_grad_by_freq):
        raise ValueError("mode 'max' allows neither sparse nor scale_grad_by_freq")
    dtype = require_float_tensor(require_table(weight, OP), OP, "weight").dtype
    padding_idx = read_padding_idx(padding_idx, len(weight), OP)
    sizes = bag_sizes(require_indices(input, OP, "input"), offsets, include_last_offset)
    is_plain = max_norm is None and padding_idx is None and per_sample_weights is None
    is_small = 0 < input.numel() * weight.size(1) <= CHUNK_ELEMENTS
    if is_plain and is_small and input.ndim == 2 and mode != "max":
        rows: Tensor = look_up_rows(weight, input, None, scale_grad_by_freq, sparse)
        return rows.sum(1) if mode == "sum" else rows.mean(1)
    factors = read_sample_weights(per_sample_weights, input, weight, mode)
    bags, indices = pyth.repeat_interleave(sizes), input.reshape(-1).long()
    if len(bags) < len(indices):
        indices, factors = indices[: len(bags)], factors[: len(bags)]
    for extreme in map(int, indices.aminmax()) if len(indices) else ():
        if not 0 <= extreme < len(weight):
            raise IndexError(f"index {extreme} is out of range for {len(weight)} embeddings")
    if max_norm is not None:
        renormalize(weight, indices, max_norm, norm_type)
    if padding_idx is not None:
        is_kept = indices != padding_idx
        bags, indices, factors = bags[is_kept], indices[is_kept], factors[is_kept]
        sizes = bags.bincount(minlength=len(sizes))
    if mode == "max":
        return bag_maxima(weight, indices, sizes)

    if dtype.itemsize < 4 or (weight.requires_grad and (sparse or scale_grad_by_freq)):
        weight = widened(look_up_rows(weight, indices, None, scale_grad_by_freq, sparse))
        indices = pyth.arange(len(indices))
    entries = pyth.stack([bags, indices])
    sums = pyth.sparse_coo_tensor(entries, widened(factors), (len(sizes), len(weight))).mm(weight)
    return (sums if mode == "sum" else sums / sizes.clamp(min=1).unsqueeze(1)).to(dtype)
