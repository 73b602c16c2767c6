"""The softmax functions, as `nn.functional` has them."""

from __future__ import annotations

import warnings

import pyth
from pyth import Tensor
from pyth._core.arguments import require_float_tensor, require_tensor
from pyth._core.declare import functional

__all__ = ["gumbel_softmax", "log_softmax", "softmax", "softmin"]


def implicit_dim(name: str, input: Tensor, stacklevel: int) -> int:
    """Torch7's choice, which takes 1 and 3 dimensions for a sample without a batch."""
    dim = 0 if require_tensor(input, name, "input").ndim in (0, 1, 3) else 1
    message = f"{name}: Implicit dimension choice is deprecated; pass dim={dim}"
    warnings.warn(message, stacklevel=stacklevel)
    return dim


@functional
def softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: pyth.dtype | None = None
) -> Tensor:
    """Return `exp(input)`, scaled to add up to 1 along `dim`. Leaving that out is deprecated."""
    if dim is None:
        dim = implicit_dim("softmax", input, _stacklevel)
    return pyth.softmax(input, dim, dtype)


@functional
def log_softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: pyth.dtype | None = None
) -> Tensor:
    """Return the logarithm of `softmax`, without underflow on the way."""
    if dim is None:
        dim = implicit_dim("log_softmax", input, _stacklevel)
    return pyth.log_softmax(input, dim, dtype)


@functional
def softmin(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: pyth.dtype | None = None
) -> Tensor:
    """Return the `softmax` of `-input`."""
    if dim is None:
        dim = implicit_dim("softmin", input, _stacklevel)
    return pyth.softmax(pyth.neg(input), dim, dtype)


@functional
def gumbel_softmax(
    logits: Tensor, tau: float = 1, hard: bool = False, eps: float = 1e-10, dim: int = -1
) -> Tensor:
    """Sample from the Gumbel-softmax distribution at the temperature `tau`.

    If `hard`, the sample is one-hot, but has the soft one's gradient. `eps` has no effect.
    """
    require_float_tensor(logits, "gumbel_softmax", "logits")
    if eps != 1e-10:
        warnings.warn("gumbel_softmax: eps is deprecated, and has no effect", stacklevel=2)
    soft = ((logits - logits.new_empty(logits.shape).exponential_().log_()) / tau).softmax(dim)
    if not hard:
        return soft
    one_hot = pyth.zeros_like(soft).scatter_(dim, soft.argmax(dim, True), 1)
    return one_hot + (soft - soft.detach())
