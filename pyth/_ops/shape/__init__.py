"""Views, reshaping and concatenation, and what a tensor says of itself."""

from pyth._ops.shape import cat, composites, flip_roll_repeat, handles, metadata, reshape, views
