"""`multi_head_attention_forward`."""

from __future__ import annotations

import math
from collections.abc import Sequence

import pyth
from pyth import Tensor
from pyth._core.arguments import require_tensor, require_tensors
from pyth._core.declare import functional
from pyth._core.numerics import widened
from pyth._ops.attention.scaled_dot_product import scaled_dot_product_attention
from pyth._ops.attention.unfused import additive

__all__ = ["multi_head_attention_forward"]


def check_shape(tensor: Tensor | None, name: str, *shapes: tuple[int, ...]) -> Tensor:
    tensor = require_tensor(tensor, "multi_head_attention_forward", name)
    if tensor.shape not in shapes:
        expected = " or ".join(map(str, shapes))
        raise ValueError(f"expected {name} of shape {expected}, got {tuple(tensor.shape)}")
    return tensor


def check_inputs(query: Tensor, key: Tensor, value: Tensor, width: int, heads: int) -> None:
    require_tensors((query, key, value), "multi_head_attention_forward")
    shape, keys = query.shape, key.shape
    if (
        len(shape) not in (2, 3)
        or len(keys) != len(shape)
        or keys[:-1] != value.shape[:-1]
        or keys[1:-1] != shape[1:-1]
    ):
        raise ValueError(
            "expected a query of shape (L, N, E) and a key and value of (S, N, *), or all without "
            f"N, got {tuple(shape)}, {tuple(keys)} and {tuple(value.shape)}"
        )
    if shape[-1] != width:
        raise ValueError(f"expected a query with {width} features, got shape {tuple(shape)}")
    if heads <= 0 or width % heads:
        raise ValueError(f"cannot split {width} features among {heads} heads")


def project(
    input: Tensor, weight: Tensor, bias: Tensor | None, heads: int, count: int = 1
) -> Sequence[Tensor]:
    """`count` projections of (L, N, E) or (L, E), each as (N, heads, L, E / heads)."""
    if input.ndim == 2:
        input = input.unsqueeze(1)
    sizes = count * heads, weight.size(0) // (count * heads)
    if input.stride(0) < input.stride(1):  # in the order of memory, the rows are one matrix
        projected = pyth.nn.functional.linear(input.transpose(0, 1), weight, bias)
    else:
        projected = pyth.nn.functional.linear(input, weight, bias).transpose(0, 1)
    parts = projected.unflatten(2, sizes).split(heads, 2)
    return [part.transpose(1, 2) for part in parts]


def project_apart(
    inputs: Sequence[Tensor], weights: Sequence[Tensor | None], bias: Tensor | None, heads: int
) -> Sequence[Tensor]:
    width = inputs[0].size(-1)
    names = "q_proj_weight", "k_proj_weight", "v_proj_weight"
    biases = [None] * 3 if bias is None else bias.chunk(3)
    return [
        project(input, check_shape(weight, name, (width, input.size(-1))), part, heads)[0]
        for input, weight, name, part in zip(inputs, weights, names, biases, strict=True)
    ]


def merge_masks(
    attn_mask: Tensor | None, padding: Tensor | None, query: Tensor, keys: int, is_batched: bool
) -> Tensor | None:
    """Terms that broadcast to the scores, (N, heads, L, S)."""
    batch, heads = query.shape[:2]
    masks = []
    if attn_mask is not None:
        masks.append(attn_mask if attn_mask.ndim == 2 else attn_mask.unflatten(0, (batch, heads)))
    if padding is not None:
        check_shape(padding, "key_padding_mask", (batch, keys) if is_batched else (keys,))
        masks.append(padding.reshape(batch, 1, 1, keys))
    terms = [additive(mask, query.dtype, False) for mask in masks]
    return terms[0] + terms[1] if len(terms) == 2 else terms[0] if terms else None


def append_position(heads: Tensor, features: Tensor) -> Tensor:
    batch, count, _, width = heads.shape
    return pyth.cat([heads, features.reshape(count, 1, width).expand(batch, -1, -1, -1)], 2)


def static_heads(static: Tensor, name: str, projected: Tensor) -> Tensor:
    batch, heads, _, width = projected.shape
    length = static.size(1) if static.ndim == 3 else projected.size(2)
    return check_shape(static, name, (batch * heads, length, width)).unflatten(0, (batch, heads))


@functional
def multi_head_attention_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Tensor | None = None,
    k_proj_weight: Tensor | None = None,
    v_proj_weight: Tensor | None = None,
    static_k: Tensor | None = None,
    static_v: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """Return what `nn.MultiheadAttention` does: the output, and the weights if they are needed.

    The query is `(L, N, E)` and the key and value `(S, N, *)`, or all lack `N`. A bool mask is true
    where a key is hidden, and a float one is added to the scores. `is_causal` promises that
    `attn_mask` is the causal one. Without `need_weights`, memory is linear in the lengths.
    """
    width, inputs = embed_dim_to_check, (query, key, value)
    check_inputs(*inputs, width, num_heads)
    if is_causal and attn_mask is None:
        raise ValueError("is_causal describes attn_mask, but that is None")
    if (bias_k is None) != (bias_v is None):
        raise ValueError("expected both bias_k and bias_v, or neither")
    if bias_k is not None and (static_k is not None or static_v is not None):
        raise ValueError("cannot append bias_k and bias_v to static_k or static_v")
    if in_proj_bias is not None:
        check_shape(in_proj_bias, "in_proj_bias", (3 * width,))

    if use_separate_proj_weight:
        separate = q_proj_weight, k_proj_weight, v_proj_weight
        q, k, v = project_apart(inputs, separate, in_proj_bias, num_heads)
    else:
        packed = check_shape(in_proj_weight, "in_proj_weight", (3 * width, width))
        if query is key is value:
            q, k, v = project(query, packed, in_proj_bias, num_heads, 3)
        else:
            q, k, v = project_apart(inputs, packed.chunk(3), in_proj_bias, num_heads)
    if static_k is not None:
        k = static_heads(static_k, "static_k", k)
    if static_v is not None:
        v = static_heads(static_v, "static_v", v)

    is_batched, keys = query.ndim == 3, k.size(2)
    if bias_k is not None and bias_v is not None:
        k, v = append_position(k, bias_k), append_position(v, bias_v)
    if add_zero_attn:
        k, v = (append_position(heads, heads.new_zeros(width)) for heads in (k, v))
    appended = k.size(2) - keys
    is_causal = bool(is_causal) and not (need_weights or appended or key_padding_mask is not None)
    if attn_mask is not None:
        scores_size = q.size(2), keys
        check_shape(attn_mask, "attn_mask", scores_size, (q.size(0) * num_heads, *scores_size))
    mask = merge_masks(None if is_causal else attn_mask, key_padding_mask, q, keys, is_batched)
    if mask is not None and appended:
        mask = pyth.nn.functional.pad(mask, (0, appended))

    dropout_p, weights = dropout_p if training else 0.0, None
    if need_weights:
        scores = widened(q * math.sqrt(num_heads / width)).matmul(widened(k).mT)
        scores = (scores if mask is None else scores + mask).to(q.dtype)
        weights = pyth.nn.functional.dropout(scores.softmax(-1), dropout_p)
        attended = weights.matmul(v)
        weights = weights.mean(1) if average_attn_weights else weights
        weights = weights if is_batched else weights.squeeze(0)
    else:
        attended = scaled_dot_product_attention(q, k, v, mask, dropout_p, is_causal)
    # The output is dense in PyTorch's order, on which the masks of a later dropout depend.
    merged = attended.permute(2, 0, 1, 3).contiguous().view(query.shape)
    return pyth.nn.functional.linear(merged, out_proj_weight, out_proj_bias), weights
