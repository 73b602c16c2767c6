"""`argwhere` and `repeat_interleave`, composed of other operations."""

from __future__ import annotations

import pyth
from pyth import Tensor
from pyth._core.arguments import as_int, dim_or_axis, normalize_dim, require_tensor
from pyth._core.declare import operation


@operation(method=True, composite=True)
def argwhere(input: Tensor) -> Tensor:
    """The same as `nonzero`."""
    indices: Tensor = pyth.nonzero(input)
    return indices


@operation(method=True, composite=True)
def repeat_interleave(
    input: Tensor,
    repeats: Tensor | int | None = None,
    dim: int | None = None,
    *,
    output_size: int | None = None,
    axis: int | None = None,
) -> Tensor:
    """Return each slice along `dim` `repeats` times in a row. Without `dim`, it flattens first.

    `repeats` is one count, or a vector that has one for each slice. Such a vector alone repeats its
    own indices. `output_size` is checked against the result's length.
    """
    op = "repeat_interleave"
    require_tensor(input, op, "input")
    dim = dim_or_axis(dim, axis, op)
    if repeats is None and dim is None:
        if input.ndim != 1:
            raise ValueError(f"repeats alone must be a vector, got shape {tuple(input.shape)}")
        return _repeated_indices(input, output_size).to(input.dtype)
    if dim is None:
        input, dim = input.flatten(), 0
    length = input.size(dim)
    dim = normalize_dim(dim, input.ndim, op)
    if not isinstance(repeats, Tensor) or (repeats.ndim < 2 and repeats.numel() == 1):
        count = as_int(repeats, op, "repeats")
        if count < 0:
            raise ValueError(f"repeats must not be negative, got {count}")
        _check_output_size(output_size, count * length)
        counts = [count if d == dim + 1 else 1 for d in range(input.ndim + 1)]
        return input.unsqueeze(dim + 1).repeat(counts).flatten(dim, dim + 1)
    if repeats.shape != (length,):
        raise ValueError(f"repeats has shape {tuple(repeats.shape)}, for {length} slices")
    return input.index_select(dim, _repeated_indices(repeats, output_size))


def _check_output_size(size: int | None, length: int) -> None:
    if size is not None and as_int(size, "repeat_interleave", "output_size") != length:
        raise ValueError(f"output_size is {size}, but the repeats add up to {length}")


def _repeated_indices(repeats: Tensor, output_size: int | None) -> Tensor:
    if repeats.dtype not in (pyth.int32, pyth.int64):
        raise TypeError(f"repeats must be pyth.int32 or pyth.int64, got {repeats.dtype}")
    if (repeats < 0).any():
        raise ValueError(f"repeats must not be negative, got {repeats.min().item()}")
    ends, length = repeats.cumsum(0), int(repeats.sum())
    if (ends < 0).any():
        raise OverflowError("the repeats add up to more than int64 holds")
    _check_output_size(output_size, length)
    # Each output index is the number of groups that have ended by then.
    steps = ends.new_zeros(length + 1).index_add_(0, ends, pyth.ones_like(ends))
    return steps[:-1].cumsum_(0)
