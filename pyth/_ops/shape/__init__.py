"""Views, reshaping and concatenation, and a tensor's metadata."""

from pyth._ops.shape import cat_flip_roll_repeat, composites, metadata, reshape, views  # type: ignore[attr-defined]
