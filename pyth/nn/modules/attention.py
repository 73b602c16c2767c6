"""Multi-head attention."""

from __future__ import annotations

from typing import Any

import pyth
from pyth import Tensor
from pyth.nn import functional as F
from pyth.nn import init
from pyth.nn.modules.linear import NonDynamicallyQuantizableLinear
from pyth.nn.modules.module import Module
from pyth.nn.modules.utils import empty_parameter
from pyth.nn.parameter import Parameter

__all__ = ["MultiheadAttention"]


class MultiheadAttention(Module):
    """Project a query, key and value, attend with each head, and project the result.

    A call returns the output and the attention weights. With `need_weights=False` it is quicker,
    and its memory is linear in the lengths. A bool mask is true where a key is hidden.
    """

    in_proj_weight: Parameter | None
    q_proj_weight: Parameter | None
    k_proj_weight: Parameter | None
    v_proj_weight: Parameter | None
    in_proj_bias: Parameter | None

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: Any = None,
        dtype: pyth.dtype | None = None,
    ) -> None:
        super().__init__()
        if embed_dim <= 0 or num_heads <= 0 or embed_dim % num_heads:
            raise ValueError(
                "MultiheadAttention: embed_dim must be a positive multiple of a positive "
                f"num_heads, got {embed_dim} and {num_heads}"
            )
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = (embed_dim if size is None else size for size in (kdim, vdim))
        self.dropout, self.add_zero_attn, self.batch_first = dropout, add_zero_attn, batch_first
        self._qkv_same_embed_dim = packed = self.kdim == self.vdim == embed_dim

        def optional(exists: bool, *sizes: int) -> Parameter | None:
            return empty_parameter(*sizes, device=device, dtype=dtype) if exists else None

        self.register_parameter("in_proj_weight", optional(packed, 3 * embed_dim, embed_dim))
        for name, size in ("q", embed_dim), ("k", self.kdim), ("v", self.vdim):
            self.register_parameter(f"{name}_proj_weight", optional(not packed, embed_dim, size))
        self.register_parameter("in_proj_bias", optional(bias, 3 * embed_dim))
        self.out_proj = NonDynamicallyQuantizableLinear(embed_dim, embed_dim, bias, device, dtype)
        self.bias_k, self.bias_v = (optional(add_bias_kv, 1, 1, embed_dim) for _ in range(2))
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        separate = self.q_proj_weight, self.k_proj_weight, self.v_proj_weight
        for fill, parameters in (
            (init.xavier_uniform_, (self.in_proj_weight, *separate)),
            (init.zeros_, (self.in_proj_bias, self.out_proj.bias)),
            (init.xavier_normal_, (self.bias_k, self.bias_v)),
        ):
            for parameter in parameters:
                if parameter is not None:
                    fill(parameter)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        transposes = self.batch_first and query.ndim == key.ndim == value.ndim == 3
        if transposes and query is key is value:  # which one product projects
            query = key = value = query.transpose(0, 1)
        elif transposes:
            query, key, value = (tensor.transpose(0, 1) for tensor in (query, key, value))
        output, weights = F.multi_head_attention_forward(
            query, key, value, self.embed_dim, self.num_heads,
            self.in_proj_weight, self.in_proj_bias, self.bias_k, self.bias_v, self.add_zero_attn,
            self.dropout, self.out_proj.weight, self.out_proj.bias, self.training,
            key_padding_mask, need_weights, attn_mask, not self._qkv_same_embed_dim,
            self.q_proj_weight, self.k_proj_weight, self.v_proj_weight,
            average_attn_weights=average_attn_weights, is_causal=is_causal,
        )  # fmt: skip
        if transposes:
            output = output.transpose(0, 1)
            if query is key is value and not (self.training or output.requires_grad):
                output = output.contiguous()  # as in PyTorch, so that programs can view it
        return output, weights
