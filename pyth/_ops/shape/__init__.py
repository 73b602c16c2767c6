"""Views, reshaping and concatenation, and a tensor's metadata."""

from pyth._core.declare import declare_lazily
from pyth._ops.shape import (  # type: ignore[attr-defined]
    cat_flip_roll_repeat,
    complex_parts,
    metadata,
    reshape,
    views,
)

declare_lazily(
    "pyth._ops.shape.composites",
    "broadcast_to movedim ravel rot90 tile unflatten",
    functions="hstack meshgrid vstack",
    methods="ndimension nelement",
)
