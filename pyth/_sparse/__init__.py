"""Sparse tensors. Each is a pair of dense ones, and most operations are dense ones on the pair."""

# Importing a family adds its operations to the table.
from pyth._sparse import accessors, arithmetic, conversions, products, shaping, sums  # noqa: F401
