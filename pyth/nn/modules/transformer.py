"""The transformer of "Attention Is All You Need", and its parts."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from typing import Any

import pyth
from pyth import Tensor
from pyth._ops.attention.unfused import additive
from pyth.nn import functional as F
from pyth.nn import init
from pyth.nn.modules.activation import GELU, ReLU
from pyth.nn.modules.attention import MultiheadAttention
from pyth.nn.modules.container import ModuleList
from pyth.nn.modules.dropout import Dropout
from pyth.nn.modules.linear import Linear
from pyth.nn.modules.module import Module
from pyth.nn.modules.normalization import LayerNorm

__all__ = [
    "Transformer",
    "TransformerDecoder",
    "TransformerDecoderLayer",
    "TransformerEncoder",
    "TransformerEncoderLayer",
]

Activation = Callable[[Tensor], Tensor]


def _get_activation_fn(activation: str | Activation) -> Activation:
    if not isinstance(activation, str):
        return activation
    if activation not in ("relu", "gelu"):
        raise ValueError(f"activation must be 'relu', 'gelu' or a callable, got {activation!r}")
    return F.relu if activation == "relu" else F.gelu


def _get_clones(module: Module, N: int) -> ModuleList:
    return ModuleList(copy.deepcopy(module) for _ in range(N))


def _is_causal(mask: Tensor | None, promise: bool | None) -> bool:
    """What the caller says, or else whether the mask hides just the future."""
    if promise is not None or mask is None or mask.ndim != 2 or mask.requires_grad:
        return bool(promise)
    hidden = True if mask.dtype is pyth.bool else -math.inf
    return mask.size(0) == mask.size(1) and mask.equal(pyth.full_like(mask, hidden).triu_(1))


class _TransformerLayer(Module):
    """Attention and then a feed-forward network, each with a residual connection and a norm."""

    _attends_to_memory = False

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Activation = F.relu,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: Any = None,
        dtype: pyth.dtype | None = None,
    ) -> None:
        super().__init__()
        common: dict[str, Any] = {"bias": bias, "device": device, "dtype": dtype}

        def attention() -> MultiheadAttention:
            return MultiheadAttention(d_model, nhead, dropout, batch_first=batch_first, **common)

        self.self_attn = attention()
        if self._attends_to_memory:
            self.multihead_attn = attention()
        self.linear1 = Linear(d_model, dim_feedforward, **common)
        self.dropout = Dropout(dropout)
        self.linear2 = Linear(dim_feedforward, d_model, **common)
        self.norm1, self.norm2 = (LayerNorm(d_model, layer_norm_eps, **common) for _ in range(2))
        if self._attends_to_memory:
            self.norm3 = LayerNorm(d_model, layer_norm_eps, **common)
        self.dropout1, self.dropout2 = Dropout(dropout), Dropout(dropout)
        if self._attends_to_memory:
            self.dropout3 = Dropout(dropout)
        self.norm_first, self.activation = norm_first, _get_activation_fn(activation)

    def _residual(
        self, block: Callable[..., Tensor], norm: Module, x: Tensor, *others: Any
    ) -> Tensor:
        return x + block(norm(x), *others) if self.norm_first else norm(x + block(x, *others))

    # The blocks have PyTorch's names, since subclasses call and replace them.
    def _sa_block(
        self,
        x: Tensor,
        attn_mask: Tensor | None,
        key_padding_mask: Tensor | None,
        is_causal: bool = False,
    ) -> Tensor:
        masks = {"attn_mask": attn_mask, "key_padding_mask": key_padding_mask}
        attended, _ = self.self_attn(x, x, x, **masks, need_weights=False, is_causal=is_causal)
        output: Tensor = self.dropout1(attended)
        return output

    def _ff_block(self, x: Tensor) -> Tensor:
        hidden = self.dropout(self.activation(self.linear1(x)))
        last_dropout = self.dropout3 if self._attends_to_memory else self.dropout2
        output: Tensor = last_dropout(self.linear2(hidden))
        return output


class TransformerEncoderLayer(_TransformerLayer):
    """Self-attention and a feed-forward network. `norm_first` puts each norm before its block."""

    @property
    def activation_relu_or_gelu(self) -> int:
        """1 for ReLU, 2 for GELU, and 0 for any other activation."""
        if self.activation is F.relu or isinstance(self.activation, ReLU):
            return 1
        return 2 if self.activation is F.gelu or isinstance(self.activation, GELU) else 0

    def __getstate__(self) -> dict[str, Any]:
        """With what PyTorch needs to run a saved layer."""
        return super().__getstate__() | {"activation_relu_or_gelu": self.activation_relu_or_gelu}

    def forward(
        self,
        src: Tensor,
        src_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool = False,
    ) -> Tensor:
        masks = src_mask, src_key_padding_mask, is_causal
        x = self._residual(self._sa_block, self.norm1, src, *masks)
        return self._residual(self._ff_block, self.norm2, x)


class TransformerDecoderLayer(_TransformerLayer):
    """Self-attention, attention to an encoder's `memory`, and a feed-forward network."""

    _attends_to_memory = True

    def _mha_block(
        self,
        x: Tensor,
        mem: Tensor,
        attn_mask: Tensor | None,
        key_padding_mask: Tensor | None,
        is_causal: bool = False,
    ) -> Tensor:
        masks = {"attn_mask": attn_mask, "key_padding_mask": key_padding_mask}
        attended, _ = self.multihead_attn(
            x, mem, mem, **masks, need_weights=False, is_causal=is_causal
        )
        output: Tensor = self.dropout2(attended)
        return output

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool = False,
        memory_is_causal: bool = False,
    ) -> Tensor:
        own_masks = tgt_mask, tgt_key_padding_mask, tgt_is_causal
        memory_masks = memory_mask, memory_key_padding_mask, memory_is_causal
        x = self._residual(self._sa_block, self.norm1, tgt, *own_masks)
        x = self._residual(self._mha_block, self.norm2, x, memory, *memory_masks)
        return self._residual(self._ff_block, self.norm3, x)


def _suits_nested_tensors(layer: Module) -> bool:
    """Whether PyTorch has a path for this layer that leaves padding out."""
    if not isinstance(layer, TransformerEncoderLayer):
        return False
    attention = layer.self_attn
    return (
        isinstance(attention, MultiheadAttention)
        and attention.batch_first
        and attention.in_proj_bias is not None
        and attention.num_heads % 2 == 0
        and not layer.norm_first
        and layer.activation_relu_or_gelu > 0
    )


class TransformerEncoder(Module):
    """A stack of copies of `encoder_layer`, and then `norm`.

    With `enable_nested_tensor`, inference gives zeros before `norm` for padding at the ends of the
    sequences, for the layers where PyTorch does. `mask_check` has no effect.
    """

    def __init__(
        self,
        encoder_layer: Module,
        num_layers: int,
        norm: Module | None = None,
        enable_nested_tensor: bool = True,
        mask_check: bool = True,
    ) -> None:
        super().__init__()
        self.layers, self.num_layers = _get_clones(encoder_layer, num_layers), num_layers
        self.norm = norm
        self.enable_nested_tensor, self.mask_check = enable_nested_tensor, mask_check
        self.use_nested_tensor = enable_nested_tensor and _suits_nested_tensors(encoder_layer)

    def forward(
        self,
        src: Tensor,
        mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool | None = None,
    ) -> Tensor:
        x, is_causal = src, _is_causal(mask, is_causal)
        mask, padding = (
            None if given is None else additive(given, src.dtype, False)
            for given in (mask, src_key_padding_mask)
        )
        for layer in self.layers:
            x = layer(x, src_mask=mask, src_key_padding_mask=padding, is_causal=is_causal)
        is_inference = not (self.training or x.requires_grad)
        if (
            self.use_nested_tensor
            and is_inference
            and x.ndim == 3
            and mask is None
            and padding is not None
        ):
            hidden = padding.exp() == 0
            if (hidden[:, :-1] <= hidden[:, 1:]).all():
                x = x.masked_fill(hidden.unsqueeze(-1), 0)
        return x if self.norm is None else self.norm(x)


class TransformerDecoder(Module):
    """A stack of copies of `decoder_layer`, and then `norm`."""

    def __init__(self, decoder_layer: Module, num_layers: int, norm: Module | None = None) -> None:
        super().__init__()
        self.layers, self.num_layers = _get_clones(decoder_layer, num_layers), num_layers
        self.norm = norm

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Tensor:
        x, tgt_is_causal = tgt, _is_causal(tgt_mask, tgt_is_causal)
        for layer in self.layers:
            x = layer(
                x,
                memory,
                tgt_mask=tgt_mask,
                memory_mask=memory_mask,
                tgt_key_padding_mask=tgt_key_padding_mask,
                memory_key_padding_mask=memory_key_padding_mask,
                tgt_is_causal=tgt_is_causal,
                memory_is_causal=memory_is_causal,
            )
        return x if self.norm is None else self.norm(x)


class Transformer(Module):
    """An encoder of `src`, and a decoder of `tgt` that attends to its output."""

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Activation = F.relu,
        custom_encoder: Module | None = None,
        custom_decoder: Module | None = None,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: Any = None,
        dtype: pyth.dtype | None = None,
    ) -> None:
        super().__init__()
        sizes = d_model, nhead, dim_feedforward
        options = *sizes, dropout, activation, layer_norm_eps, batch_first, norm_first, bias

        def norm() -> LayerNorm:
            return LayerNorm(d_model, layer_norm_eps, bias=bias, device=device, dtype=dtype)

        encoder, decoder = custom_encoder, custom_decoder
        if encoder is None:
            encoder = TransformerEncoder(
                TransformerEncoderLayer(*options, device, dtype), num_encoder_layers, norm()
            )
        if decoder is None:
            decoder = TransformerDecoder(
                TransformerDecoderLayer(*options, device, dtype), num_decoder_layers, norm()
            )
        self.encoder, self.decoder = encoder, decoder
        self.d_model, self.nhead, self.batch_first = d_model, nhead, batch_first
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        for matrix in (parameter for parameter in self.parameters() if parameter.ndim > 1):
            init.xavier_uniform_(matrix)

    @staticmethod
    def generate_square_subsequent_mask(
        sz: int, device: Any = None, dtype: pyth.dtype | None = None
    ) -> Tensor:
        """Return the causal mask for `sz` positions: `-inf` above the diagonal, and zeros."""
        return pyth.full((sz, sz), -math.inf, device=device, dtype=dtype).triu_(1)

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Tensor | None = None,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        src_is_causal: bool | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Tensor:
        memory = self.encoder(
            src, mask=src_mask, src_key_padding_mask=src_key_padding_mask, is_causal=src_is_causal
        )
        output: Tensor = self.decoder(
            tgt,
            memory,
            tgt_mask=tgt_mask,
            memory_mask=memory_mask,
            tgt_key_padding_mask=tgt_key_padding_mask,
            memory_key_padding_mask=memory_key_padding_mask,
            tgt_is_causal=tgt_is_causal,
            memory_is_causal=memory_is_causal,
        )
        return output
