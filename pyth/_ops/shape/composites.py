"""Shape operations that are composed of others: `movedim`, `tile`, `hstack` and so on."""

from __future__ import annotations

import pyth
from pyth._core.arguments import (
    as_int,
    check_choice,
    dim_or_axis,
    normalize_dim,
    normalize_dims,
    require_tensor,
    require_tensors,
)
from pyth._core.declare import method, operation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from pyth import Shape, Tensor


@method(composite=True)
def ndimension(self: Tensor) -> int:
    """The same as `dim`."""
    return require_tensor(self, "ndimension", "self").dim()


@method(composite=True)
def nelement(self: Tensor) -> int:
    """The same as `numel`."""
    return require_tensor(self, "nelement", "self").numel()


@operation(method=True, composite=True)
def ravel(input: Tensor) -> Tensor:
    """Return the elements as a contiguous vector, which is a view where it can be."""
    return require_tensor(input, "ravel", "input").contiguous().view(-1)


@operation(method=True, composite=True)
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


@operation(method=True, composite=True)
def movedim(input: Tensor, source: int | Sequence[int], destination: int | Sequence[int]) -> Tensor:
    """Return a view with the dimensions `source` at `destination`, and the rest in their order."""
    rank = require_tensor(input, "movedim", "input").ndim
    old, new = (normalize_dims(dims, rank, "movedim") for dims in (source, destination))
    if len(old) != len(new):
        raise ValueError(f"movedim: source {source} and destination {destination} differ in length")
    moved, rest = dict(zip(new, old, strict=True)), (d for d in range(rank) if d not in old)
    return input.permute([moved[d] if d in moved else next(rest) for d in range(rank)])


@operation(method=True, composite=True)
def broadcast_to(input: Tensor, size: Sequence[int]) -> Tensor:
    """`expand`, under NumPy's name."""
    return require_tensor(input, "broadcast_to", "input").expand(size)


@operation(method=True, composite=True)
def tile(input: Tensor, *counts: Shape, dims: Sequence[int] | None = None) -> Tensor:
    """`repeat`, where counts that are missing at the front are 1."""
    rank = require_tensor(input, "tile", "input").ndim
    given: list[Any] = [*counts] if dims is None else [*counts, dims]
    if len(given) == 1 and isinstance(given[0], (list, tuple)):
        given = [*given[0]]
    return input.repeat([1] * (rank - len(given)) + given)


@operation(composite=True)
def meshgrid(*tensors: Tensor | Sequence[Tensor], indexing: str = "ij") -> tuple[Tensor, ...]:
    """Return a view of each vector, broadcast to the coordinate grid of them all.

    With `indexing="xy"`, the first two dimensions of the grid are swapped.
    """
    is_list = len(tensors) == 1 and isinstance(tensors[0], (list, tuple))
    vectors = require_tensors(tensors[0] if is_list else tensors, "meshgrid")
    check_choice(indexing, ("ij", "xy"), "meshgrid", "indexing")
    if any(vector.ndim > 1 for vector in vectors):
        raise ValueError(f"meshgrid: expected vectors, got {[tuple(v.shape) for v in vectors]}")
    if len(devices := {str(vector.device) for vector in vectors}) > 1:
        raise RuntimeError(f"meshgrid: expected tensors on the same device, got {sorted(devices)}")
    shape = [vector.numel() for vector in vectors]
    grids = [
        vector.view([n if d == i else 1 for d, n in enumerate(shape)]).expand(shape)
        for i, vector in enumerate(vectors)
    ]
    swaps = indexing == "xy" and len(shape) > 1
    return tuple(grid.transpose(0, 1) if swaps else grid for grid in grids)


@operation(composite=True)
def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Concatenate tensors along dimension 1, or vectors and scalars along dimension 0."""
    parts = [t if t.ndim else t.view(1) for t in require_tensors(tensors, "hstack")]
    return pyth.cat(parts, min(parts[0].ndim - 1, 1))


@operation(composite=True)
def vstack(tensors: Sequence[Tensor]) -> Tensor:
    """Concatenate tensors along dimension 0, where a vector is a row."""
    parts = require_tensors(tensors, "vstack")
    return pyth.cat([t if t.ndim > 1 else t.reshape(1, t.numel()) for t in parts])


@operation(method=True, composite=True)
def rot90(input: Tensor, k: int = 1, dims: Sequence[int] = (0, 1)) -> Tensor:
    """Return a copy rotated `k` times by 90 degrees, from `dims[0]` towards `dims[1]`."""
    plane = normalize_dims(dims, require_tensor(input, "rot90", "input").ndim, "rot90")
    if len(plane) != 2:
        raise ValueError(f"rot90: expected two dimensions, got {dims}")
    turns = as_int(k, "rot90", "k") % 4
    flipped = input.flip(([], plane[1:], plane, plane[:1])[turns])
    return flipped.transpose(*plane) if turns % 2 else flipped
