"""`scaled_dot_product_attention`."""

from __future__ import annotations

import math

import pyth
from pyth import Tensor
from pyth._core.arguments import as_bool
from pyth._core.declare import functional
from pyth._ops.attention.kernels import Settings, attention, shape_of_scores
from pyth._ops.attention.unfused import dropped, for_each_head, weights_of

__all__ = ["scaled_dot_product_attention"]


def draw_kept(query: Tensor, shape: tuple[int, ...], dropout_p: float) -> Tensor | None:
    """The weights that `dropout` would keep."""
    if dropout_p == 0:
        return None
    kept = query.new_empty(shape, dtype=pyth.bool)
    return kept.zero_() if dropout_p == 1 or 0 in shape else kept.bernoulli_(1 - dropout_p)


@functional
def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """Return `dropout(softmax(query @ key.mT * scale + attn_mask)) @ value`.

    The shapes are `(..., L, E)`, `(..., S, E)` and `(..., S, V)`, and `scale` is `1 / sqrt(E)` by
    default. A bool mask is true where a query attends to a key, and with `is_causal` query `i`
    attends only to the keys up to `i`. A query that attends to none gives zeros. With `enable_gqa`,
    each head of the key and value, in dimension -3, serves a group of the query's heads.
    """
    is_causal = as_bool(is_causal, "scaled_dot_product_attention", "is_causal")
    enable_gqa = as_bool(enable_gqa, "scaled_dot_product_attention", "enable_gqa")
    if dropout_p is None or not 0 <= dropout_p <= 1:
        raise ValueError(f"dropout_p must be from 0 to 1, got {dropout_p}")
    shape = shape_of_scores(query, key, value, attn_mask, enable_gqa)
    width, dtype = query.size(-1), query.dtype
    if scale is None:
        scale = 1 / math.sqrt(width or 1)
    settings = Settings(scale, 1 / (1 - dropout_p) if dropout_p < 1 else 0, is_causal, enable_gqa)
    kept = draw_kept(query, shape, dropout_p)

    is_narrow = dtype.itemsize < 4
    if is_narrow:
        query, key, value = query.float(), key.float(), value.float()
    learns_mask = False
    if attn_mask is not None and attn_mask.dtype is not pyth.bool:
        attn_mask = attn_mask.to(query.dtype)
        learns_mask = attn_mask.requires_grad and pyth.is_grad_enabled()
    if learns_mask or query.is_cuda or 0 in (*shape, width, value.size(-1)):
        weights = dropped(weights_of(query, key, attn_mask, settings), kept, settings)
        result = weights.matmul(for_each_head(value, query, settings))
    else:
        result = attention((query, key, value), attn_mask, kept, settings)
    return result.to(dtype) if is_narrow else result
