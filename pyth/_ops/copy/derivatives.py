"""The derivatives of copies, casts and fills."""

from pyth._autograd.formulas import flat, same
from pyth._core.declare import derivative

derivative("clone", "contiguous", "cpu", "cuda", "pin_memory", "to", input=same)
derivative("type_as", input=same, other=None)
derivative("copy_", input=flat, src=same)
derivative("fill_", input=flat, value=same)
derivative("copy", input=flat, src=lambda grad, src_shape: grad.reshape(src_shape))
derivative("zero_", input=flat)
