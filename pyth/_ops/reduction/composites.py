"""`sum_to_size`, `renorm` and `hash_tensor`."""

from __future__ import annotations

import pyth
from pyth import Tensor
from pyth._core.arguments import (
    as_int,
    dim_or_axis,
    normalize_dim,
    normalize_dims,
    read_keepdim,
    require_float_tensor,
    require_tensor,
)
from pyth._core.declare import method, operation
from pyth._core.forms import declare_inplace, write_out
from pyth._core.numerics import exponents, largest_magnitude, widened

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pyth import Shape

RENORM_EPSILON = 1e-7  # PyTorch adds it to each norm


@method(composite=True)
def sum_to_size(self: Tensor, *sizes: int | Shape, size: Shape | None = None) -> Tensor:
    """Sum over the dimensions along which `size` would broadcast to this tensor's shape."""
    shape = tuple(require_tensor(self, "sum_to_size", "self").shape)
    if (size is None) == (not sizes):
        raise TypeError(f"expected one list of ints, got {sizes} and {size}")
    given: Any = sizes if size is None else (size,)
    given = given[0] if len(given) == 1 and isinstance(given[0], (list, tuple)) else given
    wanted = tuple(as_int(n, "sum_to_size", "size") for n in given)
    added = len(shape) - len(wanted)
    if added < 0 or any(n not in (1, shape[added + d]) for d, n in enumerate(wanted)):
        raise ValueError(f"size {wanted} does not broadcast to the shape {shape}")
    dims = [d for d, n in enumerate(shape) if d < added or wanted[d - added] != n]
    return self.sum(dims).reshape(wanted) if dims or not wanted else self


@operation(method=True, composite=True)
def renorm(
    input: Tensor,
    p: float,
    dim: int | None = None,
    maxnorm: float | None = None,
    *,
    out: Tensor | None = None,
    axis: int | None = None,
) -> Tensor:
    """Scale down each slice along `dim` whose `p`-norm is above `maxnorm`, so that it has that."""
    if not require_tensor(input, "renorm", "input").is_complex():
        require_float_tensor(input, "renorm", "input")
    if input.ndim < 2:
        raise ValueError(f"expected 2 or more dimensions, got shape {tuple(input.shape)}")
    if maxnorm is None:
        raise TypeError("missing the argument 'maxnorm'")
    if not (p > 0 and maxnorm >= 0):
        raise ValueError(f"p must be positive and maxnorm not negative, got {p} and {maxnorm}")
    dim = normalize_dim(dim_or_axis(dim, axis, "renorm"), input.ndim, "renorm")
    others = [d for d in range(input.ndim) if d != dim]
    x = widened(input)
    norms = x.norm(p if x.numel() else 1, others, True)
    exceeds, limits = norms > maxnorm, pyth.finfo(norms.dtype)
    if not (norms * limits.tiny > maxnorm).any():
        factors = min(maxnorm, limits.max) / (norms.where(exceeds, 1) + RENORM_EPSILON)
        return write_out((x * factors.where(exceeds, 1)).to(input.dtype), out)
    # A norm overflowed, or its factor would underflow.
    scale = 2.0 ** exponents(largest_magnitude(x, others) / 2).clamp_(min=0)
    scaled = x / scale
    norms = scaled.norm(p, others, True) + RENORM_EPSILON / scale
    return write_out((scaled / norms * maxnorm).where(exceeds, x).to(input.dtype), out)


declare_inplace(renorm)


@operation(method=True, composite=True)
def hash_tensor(
    input: Tensor,
    dim: Shape | None = (),
    *,
    keepdim: bool = False,
    mode: int = 0,
    out: Tensor | None = None,
    axis: Shape | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Return the XOR of the elements' bits along `dim`, or of all, as uint64.

    Floats are first widened to float64, and the rest to int64. `mode` can only be 0.
    """
    op = "hash_tensor"
    if require_tensor(input, op, "input").is_complex():
        raise TypeError(f"not defined for {input.dtype}")
    if as_int(mode, op, "mode") != 0:
        raise ValueError(f"mode must be 0, got {mode}")
    dim = dim_or_axis(None if isinstance(dim, tuple) and not dim else dim, axis, op)
    keep = read_keepdim(keepdim, keepdims, op)
    dims = normalize_dims(() if dim is None else dim, input.ndim, op)
    bits = input.detach().double().view(pyth.int64) if input.is_floating_point() else input.long()
    for d in sorted(dims or range(input.ndim), reverse=True) if input.ndim else ():
        if bits.size(d) == 0:
            raise IndexError(f"dimension {d} of {tuple(input.shape)} is empty")
        while half := bits.size(d) // 2:
            folded = bits.narrow(d, 0, half) ^ bits.narrow(d, half, half)
            if bits.size(d) % 2:
                folded.narrow(d, 0, 1).bitwise_xor_(bits.narrow(d, -1, 1))
            bits = folded
        bits = bits if keep else bits.squeeze(d)
    return write_out(bits.to(pyth.uint64), out, casts=False)
