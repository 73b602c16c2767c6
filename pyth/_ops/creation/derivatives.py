"""The derivatives of factories. A new tensor has no history."""

from pyth._autograd.formulas import same
from pyth._core.declare import derivative

derivative("as_tensor", data=same)
derivative("tensor", data=None)
derivative("empty_like", "zeros_like", "ones_like", "full_like", input=None)
