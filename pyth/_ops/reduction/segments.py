"""`segment_reduce`."""

from __future__ import annotations

import pyth
from pyth._core.arguments import (
    as_bool,
    check_choice,
    normalize_dim,
    require_float_tensor,
    require_tensor,
)
from pyth._core.declare import operation
from pyth._core.numerics import widened

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pyth import Number, Tensor

IDENTITIES = {"sum": 0, "mean": 0, "prod": 1, "amax": -pyth.inf, "amin": pyth.inf}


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
    starts = bounds.new_zeros(*batch, data.size(axis) + 1, dtype=pyth.int64)
    starts.scatter_add_(-1, bounds.long(), starts.new_ones(()).expand(bounds.shape))
    segments = starts.cumsum_(-1)[..., :-1][trailing].expand(data.shape)
    values = widened(data)
    accumulates = reduce in ("sum", "prod")
    start = values.new_full((), IDENTITIES[reduce] if initial is None else initial)
    result = start.expand(*batch, count + 2, *inner)
    result = result.scatter_reduce(axis, segments, values, reduce, include_self=accumulates)
    result = result.narrow(axis, 1, count)
    if reduce == "mean":
        sizes = bounds.diff()[trailing]
        if initial is None:
            result = result.masked_fill(sizes == 0, pyth.nan)
        else:  # an empty segment holds it already
            result = result.where(sizes == 0, result + start / sizes)
    elif initial is not None and not accumulates:  # so that it takes no share of a tie's gradient
        result = result.clamp(min=start) if reduce == "amax" else result.clamp(max=start)
    return result.to(data.dtype, copy=True)
