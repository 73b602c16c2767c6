"""Convolutions, `unfold` and `fold`. All load on first use."""

from pyth._core.declare import declare_lazily

declare_lazily(
    "pyth._ops.convolution.convolutions",
    functions="conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d convolution",
)
