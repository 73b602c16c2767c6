"""`sum_to_size`, `renorm`, `hash_tensor` and `segment_reduce`."""

from __future__ import annotations

import pyth
from pyth import Tensor
from pyth._core.arguments import (
    as_bool,
    as_int,
    check_choice,
    normalize_dim,
    normalize_dims,
    require_float_tensor,
    require_tensor,
)
from pyth._core.declare import method, operation
from pyth._core.forms import declare_inplace, write_out
from pyth._core.numerics import exponents, largest_magnitude, widened

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pyth import Number, Shape

RENORM_EPSILON = 1e-7  # PyTorch adds it to each norm
IDENTITIES = {"sum": 0, "mean": 0, "prod": 1, "amax": -pyth.inf, "amin": pyth.inf}


@method(composite=True)
def sum_to_size(self: Tensor, *sizes: int | Shape, size: Shape | None = None) -> Tensor:
    """Sum over the dimensions along which `size` would broadcast to this tensor's shape."""
    if (size is None) == (not sizes):
        raise TypeError(f"expected one list of ints, got {sizes} and {size}")
    given: Any = sizes if size is None else (size,)
    given = given[0] if len(given) == 1 and isinstance(given[0], (list, tuple)) else given
    wanted, shape = tuple(as_int(n, "sum_to_size", "size") for n in given), tuple(self.shape)
    added = len(shape) - len(wanted)
    if added < 0 or any(n not in (1, shape[added + d]) for d, n in enumerate(wanted)):
        raise ValueError(f"size {wanted} does not broadcast to the shape {shape}")
    dims = [d for d, n in enumerate(shape) if d < added or wanted[d - added] != n]
    return self.sum(dims).reshape(wanted) if dims or not wanted else self


@operation(method=True, composite=True)
def renorm(
    input: Tensor, p: float, dim: int, maxnorm: float, *, out: Tensor | None = None
) -> Tensor:
    """Scale down each slice along `dim` whose `p`-norm is above `maxnorm`, so that it has that."""
    if not require_tensor(input, "renorm", "input").is_complex():
        require_float_tensor(input, "renorm", "input")
    if input.ndim < 2:
        raise ValueError(f"expected 2 or more dimensions, got shape {tuple(input.shape)}")
    if not (p > 0 and maxnorm >= 0):
        raise ValueError(f"p must be positive and maxnorm not negative, got {p} and {maxnorm}")
    dim = normalize_dim(dim, input.ndim, "renorm")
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
    dim: Shape = (),
    *,
    keepdim: bool = False,
    mode: int = 0,
    out: Tensor | None = None,
) -> Tensor:
    """Return the XOR of the elements' bits along `dim`, or of all, as uint64.

    Floats are first widened to float64, and the rest to int64. `mode` can only be 0.
    """
    op = "hash_tensor"
    if require_tensor(input, op, "input").is_complex():
        raise TypeError(f"not defined for {input.dtype}")
    if as_int(mode, op, "mode") != 0:
        raise ValueError(f"mode must be 0, got {mode}")
    dims, keep = normalize_dims(dim, input.ndim, op), as_bool(keepdim, op, "keepdim")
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
    return write_out(bits.to(pyth.uint64), out)


def segment_offsets(
    data: Tensor, lengths: Tensor | None, offsets: Tensor | None, axis: int, unsafe: bool
) -> Tensor:
    if (lengths is None) == (offsets is None):
        raise TypeError("expected either lengths or offsets")
    name = "offsets" if lengths is None else "lengths"
    given: Tensor = require_tensor(offsets if lengths is None else lengths, "segment_reduce", name)
    if given.dtype not in (pyth.int32, pyth.int64):
        raise TypeError(f"{name} must be pyth.int32 or pyth.int64, got {given.dtype}")
    shape, size = tuple(given.shape), data.size(axis)
    if (
        len(shape) != axis + 1
        or shape[:-1] != data.shape[:axis]
        or (lengths is None and not shape[-1])
    ):
        raise ValueError(f"{name} of shape {shape} do not fit axis {axis} of {tuple(data.shape)}")
    if lengths is not None:
        given = pyth.cat([given.new_zeros(*shape[:-1], 1).long(), given.cumsum(-1)], -1)
        if not unsafe and (given[..., -1] != size).any():
            raise ValueError(f"lengths must add up to {size}, got {given[..., -1].tolist()!r:.80}")
    if ((given < 0) | (given > size)).any() or (given.diff() < 0).any():
        raise ValueError(f"segments must ascend from 0 to {size}, got {given.tolist()!r:.80}")
    return given


@operation(composite=True)
def segment_reduce(
    data: Tensor,
    reduce: str,
    *,
    lengths: Tensor | None = None,
    offsets: Tensor | None = None,
    axis: int = 0,
    unsafe: bool = False,
    initial: Number | None = None,
) -> Tensor:
    """Return the "sum", "mean", "prod", "max" or "min" of consecutive segments along `axis`.

    Their `lengths` or `offsets` lie along that axis too. Each result starts from `initial`.
    """
    op = "segment_reduce"
    check_choice(reduce, (*IDENTITIES, "max", "min"), op, "reduce")
    reduce = f"a{reduce}" if reduce in ("max", "min") else reduce
    axis = normalize_dim(axis, require_float_tensor(data, op, "data").ndim, op)
    bounds = segment_offsets(data, lengths, offsets, axis, as_bool(unsafe, op, "unsafe"))
    batch, count, inner = data.shape[:axis], bounds.size(-1) - 1, data.shape[axis + 1 :]
    trailing = (..., *[None] * len(inner))
    # Elements outside every segment go to an extra one at either end.
    positions = pyth.arange(data.size(axis)).expand(*batch, -1)
    segments = pyth.searchsorted(bounds, positions, right=True)[trailing].expand(data.shape)
    values = widened(data)
    start = values.new_full(
        (*batch, count + 2, *inner), IDENTITIES[reduce] if initial is None else initial
    )
    result = start.scatter_reduce(axis, segments, values, "sum" if reduce == "mean" else reduce)
    result = result.narrow(axis, 1, count)
    if reduce == "mean":
        sizes = bounds.diff()[trailing]
        result = result / (sizes if initial is None else sizes.clamp(min=1))
    return result.to(data.dtype, copy=True)
