"""The normalizations of neural networks."""

from pyth._core.declare import declare_lazily

declare_lazily(
    "pyth._ops.normalization.norms",
    functions="batch_norm group_norm instance_norm layer_norm rms_norm",
)
