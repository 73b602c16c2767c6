"""The steps of attention as public operations, for what the kernel does not do."""

from __future__ import annotations

import math

import pyth
from pyth import Tensor
from pyth._ops.attention.kernels import Settings


def additive(mask: Tensor, dtype: pyth.dtype, attends: bool) -> Tensor:
    """A mask as terms for the scores. A bool one equals `attends` where a query sees a key."""
    if mask.is_floating_point():
        return mask
    if mask.dtype is not pyth.bool:
        raise TypeError(f"expected a mask of bools or floats, got {mask.dtype}")
    if attends:
        return mask.new_full(mask.shape, -math.inf, dtype=dtype).masked_fill_(mask, 0)
    return mask.new_zeros(mask.shape, dtype=dtype).masked_fill_(mask, -math.inf)


def group_size(shared: Tensor, query: Tensor, settings: Settings) -> int:
    """How many of the query's heads share each of these, unless broadcasting sees to that."""
    if settings.enable_gqa and min(shared.ndim, query.ndim) > 2 and shared.size(-3) > 1:
        return int(query.size(-3) // shared.size(-3))
    return 1


def for_each_head(shared: Tensor, query: Tensor, settings: Settings) -> Tensor:
    repeats = group_size(shared, query, settings)
    return shared if repeats == 1 else shared.repeat_interleave(repeats, -3)


def weights_of(query: Tensor, key: Tensor, mask: Tensor | None, settings: Settings) -> Tensor:
    """The softmax of the scores, with zeros for a query that sees no key."""
    scores = (query * settings.scale).matmul(for_each_head(key, query, settings).mT)
    if mask is not None:
        scores = scores + additive(mask, scores.dtype, True)
    if settings.is_causal:
        future = scores.new_ones(scores.shape[-2:], dtype=pyth.bool).triu(1)
        scores = scores.masked_fill(future, -math.inf)
    sees_nothing = scores.isneginf().all(-1, True)
    return scores.masked_fill(sees_nothing, 0).softmax(-1).masked_fill(sees_nothing, 0)


def dropped(weights: Tensor, kept: Tensor | None, settings: Settings) -> Tensor:
    return weights if kept is None else weights * kept * settings.kept_scale
