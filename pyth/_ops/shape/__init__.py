"""Views, reshaping and concatenation, and a tensor's metadata."""

from pyth._core.declare import declare_lazily
from pyth._ops.shape import complex_parts, metadata, reshape, views  # type: ignore[attr-defined]

declare_lazily(
    "pyth._ops.shape.cat_flip_roll_repeat",
    "flip roll",
    functions="cat concat concatenate stack",
    methods="repeat",
)
declare_lazily(
    "pyth._ops.shape.composites",
    "adjoint broadcast_to dsplit fliplr flipud hsplit is_nonzero is_same_size is_signed moveaxis "
    "movedim ravel rot90 split_with_sizes swapdims tile unflatten unsafe_chunk unsafe_split "
    "unsafe_split_with_sizes vsplit",
    functions="broadcast_shapes",
    methods="ndimension nelement",
)
declare_lazily(
    "pyth._ops.shape.inplace_views",
    "as_strided_",
    methods="squeeze_ swapaxes_ swapdims_ t_ transpose_ unsqueeze_",
)
declare_lazily(
    "pyth._ops.shape.shuffles", functions="channel_shuffle pixel_shuffle pixel_unshuffle"
)
declare_lazily(
    "pyth._ops.shape.stacking",
    functions="atleast_1d atleast_2d atleast_3d block_diag cartesian_prod column_stack "
    "combinations dstack hstack meshgrid row_stack vstack",
)
