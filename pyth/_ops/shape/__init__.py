"""Views, reshaping and concatenation, and a tensor's metadata."""

from pyth._ops.shape import cat, composites, flip_roll_repeat, handles, metadata, reshape, views
