"""Loads the operations that take sparse tensors."""

# Importing a family adds its operations to the table.
from pyth._sparse import accessors, arithmetic, conversions, products, shaping, sums  # noqa: F401
