"""What the functions that register hooks return."""

from pyth._autograd.hooks import RemovableHandle

__all__ = ["RemovableHandle"]
