"""Padding and the shuffles of pixels and channels, which only move elements."""

from pyth._core.declare import declare_lazily

declare_lazily(
    "pyth._ops.rearrange.shuffles", functions="channel_shuffle pixel_shuffle pixel_unshuffle"
)
