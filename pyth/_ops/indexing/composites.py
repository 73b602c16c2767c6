"""`argwhere`, `put`, `repeat_interleave` and so on, composed of other operations."""

from __future__ import annotations

import pyth
from pyth import Tensor
from pyth._core.arguments import as_bool, as_int, dim_or_axis, normalize_dim, require_tensor
from pyth._core.declare import method, operation
from pyth._core.forms import write_out

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pyth import Shape


@operation(method=True, composite=True)
def argwhere(input: Tensor) -> Tensor:
    """The same as `nonzero`."""
    indices: Tensor = pyth.nonzero(input)
    return indices


@operation(method=True, composite=True)
def nonzero_static(
    input: Tensor, *, size: int, fill_value: int = -1, out: Tensor | None = None
) -> Tensor:
    """`nonzero` with exactly `size` rows: the first ones, and then rows of `fill_value`."""
    op = "nonzero_static"
    if as_int(size, op, "size") < 0:
        raise ValueError(f"size cannot be negative, got {size}")
    rank = require_tensor(input, op, "input").ndim
    result = rest = pyth.full((size, rank), as_int(fill_value, op, "fill_value"))
    # Only a part is searched at a time, since its indices may take far more memory than it does.
    count, start = input.numel() >> 16, 0
    for part in input.chunk(min(count, 32)) if count > 1 else [input]:
        found = pyth.nonzero(part)[: len(rest)]
        if start:
            found[:, 0] += start
        rest[: len(found)] = found
        if count <= 1 or len(found) == len(rest):
            break
        rest, start = rest[len(found) :], start + len(part)
    return write_out(result, out, casts=False)


def _require_integers(index: Tensor, name: str) -> Tensor:
    dtype = require_tensor(index, "index", name).dtype
    if dtype.is_floating_point or dtype.is_complex or dtype is pyth.bool:
        raise TypeError(f"{name} must hold integers, got {dtype}")
    return index


@operation(composite=True)
def unravel_index(indices: Tensor, shape: Shape) -> tuple[Tensor, ...]:
    """Return the coordinates of flat indices into `shape`: an int64 tensor for each dimension.

    A negative index counts from the end.
    """
    given = shape if isinstance(shape, (tuple, list)) else [shape]
    sizes = pyth.Size(as_int(size, "unravel_index", "each size") for size in given)
    if min(sizes, default=0) < 0:
        raise ValueError(f"sizes cannot be negative, got {tuple(sizes)}")
    if _require_integers(indices, "indices").numel():
        for index in int(indices.min()), int(indices.max()):
            if not -sizes.numel() <= index < min(sizes.numel(), 2**63):
                raise IndexError(f"index {index} is out of bounds for shape {tuple(sizes)}")
    rest, coordinates = indices.long(), []
    for size in reversed(sizes):
        coordinates.append(rest % max(size, 1))
        rest = rest // max(size, 1)
    return tuple(reversed(coordinates))


@operation(method=True, composite=True)
def put(input: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    """Out-of-place version of `Tensor.put_`."""
    copy = require_tensor(input, "put", "input").clone(memory_format=pyth.contiguous_format)
    return put_(copy, index, source, accumulate)


@method(composite=True)
def put_(self: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    """Write the elements of `source` where `take(index)` reads, or with `accumulate` add them."""
    op = "put_"
    flat = _require_integers(index, "index").flatten()
    values = require_tensor(source, op, "source").flatten()
    adds = as_bool(accumulate, op, "accumulate")
    if len(flat) != len(values):
        raise IndexError(f"got {len(flat)} indices, but {len(values)} elements in source")
    if require_tensor(self, op, "self").is_contiguous():
        flat = flat.long() if flat.dtype is pyth.uint8 else flat  # which would be a mask
        self.view(-1).index_put_([flat], values, adds)
    elif 8 * (self.ndim + 2) * len(flat) > self.nbytes:  # a copy is smaller than the coordinates
        self.copy_(put(self, flat, values, adds))
    else:
        self.index_put_(unravel_index(flat, self.shape), values, adds)
    return self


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
