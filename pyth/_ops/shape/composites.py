"""New tensors like another, and the same elements in another arrangement."""

from __future__ import annotations

import pyth
from pyth._core.arguments import (
    as_int,
    normalize_dim,
    normalize_dims,
    dim_or_axis,
    require_tensor,
    require_tensors,
)
from pyth._core.namespace import NAMES, public

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from pyth import Number, Shape, Tensor

    method = public
else:
    from pyth._core.tensor import method


def _alike(op: str, model: Tensor, options: dict[str, Any], *more: str) -> dict[str, Any]:
    require_tensor(model, op, "self").dim()  # which refuses one that was never constructed
    inherited = (name for name in ("dtype", "device", *more) if options.get(name) is None)
    return {**options, **{name: getattr(model, name) for name in inherited}}


@method
def new_empty(self: Tensor, *size: Shape, **options: Any) -> Tensor:
    """`empty`, by default with this tensor's type, device and layout."""
    return pyth.empty(*size, **_alike("new_empty", self, options, "layout"))


@method
def new_zeros(self: Tensor, *size: Shape, **options: Any) -> Tensor:
    """`zeros`, by default with this tensor's type, device and layout."""
    return pyth.zeros(*size, **_alike("new_zeros", self, options, "layout"))


@method
def new_ones(self: Tensor, *size: Shape, **options: Any) -> Tensor:
    """`ones`, by default with this tensor's type and device."""
    return pyth.ones(*size, **_alike("new_ones", self, options))


@method
def new_full(self: Tensor, size: Sequence[int], fill_value: Number, **options: Any) -> Tensor:
    """`full`, by default with this tensor's type and device."""
    return pyth.full(size, fill_value, **_alike("new_full", self, options))


@method
def new_tensor(self: Tensor, data: Any, **options: Any) -> Tensor:
    """`tensor`, by default with this tensor's type and device."""
    return pyth.tensor(data, **_alike("new_tensor", self, options))


@method
def ndimension(self: Tensor) -> int:
    """The same as `dim`."""
    return require_tensor(self, "ndimension", "self").dim()


@method
def nelement(self: Tensor) -> int:
    """The same as `numel`."""
    return require_tensor(self, "nelement", "self").numel()


@method
@public
def ravel(input: Tensor) -> Tensor:
    """Return the elements as a contiguous vector, which is a view where it can be."""
    return require_tensor(input, "ravel", "input").contiguous().view(-1)


@method
@public
def unflatten(
    input: Tensor,
    dim: int | None = None,
    sizes: Sequence[int] | None = None,
    *,
    axis: int | None = None,
) -> Tensor:
    """Return a view with `dim` split into `sizes`, one of which may be -1."""
    shape = require_tensor(input, "unflatten", "input").shape
    if not isinstance(sizes, (list, tuple)):
        raise TypeError(f"unflatten: sizes must be a list or a tuple, got {sizes!r:.80}")
    dim = normalize_dim(dim_or_axis(dim, axis, "unflatten"), len(shape), "unflatten")
    parts = [as_int(size, "unflatten", "each size") for size in sizes]
    if shape and parts.count(-1) == 1:
        known = -pyth.Size(parts).numel()
        parts[parts.index(-1)] = shape[dim] // known if known else -1
    if not (shape and parts) or min(parts) < 0 or pyth.Size(parts).numel() != shape[dim]:
        raise ValueError(f"unflatten: cannot split dimension {dim} of {tuple(shape)} into {sizes}")
    return input.view(*shape[:dim], *parts, *shape[dim + 1 :])


@method
@public
def swapaxes(input: Tensor, axis0: int, axis1: int) -> Tensor:
    """`transpose`, under NumPy's name."""
    return pyth.transpose(input, axis0, axis1)


@method
@public
def movedim(input: Tensor, source: int | Sequence[int], destination: int | Sequence[int]) -> Tensor:
    """Return a view with the dimensions `source` at `destination`, and the rest in their order."""
    rank = require_tensor(input, "movedim", "input").ndim
    old, new = (normalize_dims(dims, rank, "movedim") for dims in (source, destination))
    if len(old) != len(new):
        raise ValueError(f"movedim: source {source} and destination {destination} differ in length")
    moved, rest = dict(zip(new, old, strict=True)), (d for d in range(rank) if d not in old)
    return input.permute([moved[d] if d in moved else next(rest) for d in range(rank)])


@method
@public
def broadcast_to(input: Tensor, size: Sequence[int]) -> Tensor:
    """`expand`, under NumPy's name."""
    return require_tensor(input, "broadcast_to", "input").expand(size)


@method
@public
def tile(input: Tensor, *counts: Shape, dims: Sequence[int] | None = None) -> Tensor:
    """`repeat`, where counts that are missing at the front are 1."""
    rank = require_tensor(input, "tile", "input").ndim
    given: list[Any] = [*counts] if dims is None else [*counts, dims]
    if len(given) == 1 and isinstance(given[0], (list, tuple)):
        given = [*given[0]]
    return input.repeat([1] * (rank - len(given)) + given)


@method
@public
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
            raise ValueError(f"{op}: repeats alone must be a vector, got size {tuple(input.shape)}")
        return _repeated_indices(input, output_size).to(input.dtype)
    if dim is None:
        input, dim = input.flatten(), 0
    length = input.size(dim)
    dim = normalize_dim(dim, input.ndim, op)
    if not isinstance(repeats, pyth.Tensor) or (repeats.ndim < 2 and repeats.numel() == 1):
        count = as_int(repeats, op, "repeats")
        if count < 0:
            raise ValueError(f"{op}: repeats must not be negative, got {count}")
        _check_output_size(output_size, count * length)
        tiles = [count if d == dim + 1 else 1 for d in range(input.ndim + 1)]
        return input.unsqueeze(dim + 1).repeat(tiles).flatten(dim, dim + 1)
    if repeats.shape != (length,):
        raise ValueError(f"{op}: repeats has size {tuple(repeats.shape)}, for {length} slices")
    return input.index_select(dim, _repeated_indices(repeats, output_size))


def _check_output_size(output_size: int | None, length: int) -> None:
    op = "repeat_interleave"
    if output_size is not None and as_int(output_size, op, "output_size") != length:
        raise ValueError(f"{op}: output_size is {output_size}, but the repeats add up to {length}")


def _repeated_indices(repeats: Tensor, output_size: int | None) -> Tensor:
    op = "repeat_interleave"
    if repeats.dtype not in (pyth.int32, pyth.int64):
        raise TypeError(f"{op}: repeats must be int32 or int64, got {repeats.dtype}")
    if (repeats < 0).any():
        raise ValueError(f"{op}: repeats must not be negative, got {repeats.min().item()}")
    ends, length = repeats.cumsum(0), int(repeats.sum())
    if (ends < 0).any():
        raise OverflowError(f"{op}: the repeats add up to more than int64 holds")
    _check_output_size(output_size, length)
    # A position takes the slice that is numbered by how many runs have ended by then.
    steps = ends.new_zeros(length + 1).index_add_(0, ends, pyth.ones_like(ends))
    return steps[:-1].cumsum_(0)


@public
def meshgrid(*tensors: Tensor | Sequence[Tensor], indexing: str = "ij") -> tuple[Tensor, ...]:
    """Return a view of each vector, spread over the grid of them all.

    With `indexing="xy"`, the first two dimensions of the grid change places.
    """
    listed = len(tensors) == 1 and isinstance(tensors[0], (list, tuple))
    vectors = require_tensors(tensors[0] if listed else tensors, "meshgrid")
    if indexing not in ("ij", "xy"):
        raise ValueError(f'meshgrid: indexing must be "ij" or "xy", got {indexing!r:.80}')
    if any(vector.ndim > 1 for vector in vectors):
        raise ValueError(f"meshgrid: expected vectors, got {[tuple(v.shape) for v in vectors]}")
    if len(devices := {str(vector.device) for vector in vectors}) > 1:
        raise RuntimeError(f"meshgrid: expected tensors on the same device, got {sorted(devices)}")
    size = [vector.numel() for vector in vectors]
    grids = [
        vector.view([n if d == own else 1 for d, n in enumerate(size)]).expand(size)
        for own, vector in enumerate(vectors)
    ]
    swaps = indexing == "xy" and len(size) > 1
    return tuple(grid.transpose(0, 1) if swaps else grid for grid in grids)


@public
def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along dimension 1, or vectors and single numbers end to end."""
    parts = [t if t.ndim else t.view(1) for t in require_tensors(tensors, "hstack")]
    return pyth.cat(parts, min(parts[0].ndim - 1, 1))


@public
def vstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along dimension 0, where a vector is a row."""
    parts = require_tensors(tensors, "vstack")
    return pyth.cat([t if t.ndim > 1 else t.reshape(1, t.numel()) for t in parts])


NAMES["concatenate"] = NAMES["cat"]


@method
@public
def argwhere(input: Tensor) -> Tensor:
    """The same as `nonzero`."""
    found: Tensor = pyth.nonzero(input)
    return found


@method
@public
def rot90(input: Tensor, k: int = 1, dims: Sequence[int] = (0, 1)) -> Tensor:
    """Return a copy after `k` quarter turns, from the first of `dims` towards the second."""
    plane = normalize_dims(dims, require_tensor(input, "rot90", "input").ndim, "rot90")
    if len(plane) != 2:
        raise ValueError(f"rot90: expected two dimensions, got {dims}")
    turns = as_int(k, "rot90", "k") % 4
    flipped = input.flip(([], plane[1:], plane, plane[:1])[turns])
    return flipped.transpose(*plane) if turns % 2 else flipped
