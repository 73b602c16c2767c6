"""Quantized tensors: dense integers, with scales and zero points that give them their values."""

from pyth._core.declare import declare_lazily
from pyth._quantized import api

declare_lazily(
    "pyth._quantized.quantize",
    "dequantize int_repr q_per_channel_axis q_per_channel_scales "
    "q_per_channel_zero_points q_scale q_zero_point",
    methods="qscheme",
)
