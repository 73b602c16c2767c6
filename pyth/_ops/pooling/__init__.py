"""Pooling, interpolation, grid sampling and padding: each output comes from a window of inputs."""

from pyth._core.declare import declare_lazily

declare_lazily("pyth._ops.pooling.averages", functions="adaptive_avg_pool1d avg_pool1d")
declare_lazily(
    "pyth._ops.pooling.top_level",
    functions="adaptive_max_pool1d affine_grid_generator grid_sampler max_pool1d "
    "max_pool1d_with_indices max_pool2d max_pool3d",
)
