"""Shape operations that are composed of others: `movedim`, `tile`, `hsplit` and so on."""

from __future__ import annotations

import pyth
from pyth._core.arguments import (
    as_int,
    dim_or_axis,
    normalize_dim,
    normalize_dims,
    require_tensor,
)
from pyth._core.arguments import broadcast_shapes as broadcast_pair
from pyth._core.declare import alias, method, operation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from pyth import Shape, Size, Tensor


@method(composite=True)
def ndimension(self: Tensor) -> int:
    """The same as `dim`."""
    return require_tensor(self, "ndimension", "self").dim()


@method(composite=True)
def nelement(self: Tensor) -> int:
    """The same as `numel`."""
    return require_tensor(self, "nelement", "self").numel()


@operation(method=True, composite=True)
def is_nonzero(input: Tensor) -> bool:
    """Return whether the only element is not zero."""
    return bool(require_tensor(input, "is_nonzero", "input"))


@operation(method=True, composite=True)
def is_same_size(input: Tensor, other: Tensor) -> bool:
    """Return whether both tensors have the same shape."""
    shape = require_tensor(input, "is_same_size", "input").shape
    return shape == require_tensor(other, "is_same_size", "other").shape


@operation(method=True, composite=True)
def is_signed(input: Tensor) -> bool:
    """Return whether the dtype has negative numbers."""
    return require_tensor(input, "is_signed", "input").dtype.is_signed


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


alias("moveaxis", movedim)
alias("swapdims", pyth.Tensor.transpose)


@operation(method=True, composite=True)
def adjoint(input: Tensor) -> Tensor:
    """Return the conjugate with the last two dimensions swapped: a view, unless it is complex."""
    if require_tensor(input, "adjoint", "input").ndim == 1:
        raise ValueError(f"expected a matrix or a batch, got shape {tuple(input.shape)}")
    swapped = input.transpose(-2, -1) if input.ndim else input
    return swapped.conj() if input.is_complex() else swapped


@operation(composite=True)
def broadcast_shapes(*shapes: int | Sequence[int]) -> Size:
    """Return the shape that tensors of these shapes broadcast to. An int stands for a vector."""
    common: tuple[int, ...] = ()
    for shape in shapes:
        given = shape if isinstance(shape, (tuple, list)) else [shape]
        sizes = tuple(as_int(size, "broadcast_shapes", "each size") for size in given)
        if min(sizes, default=0) < 0:
            raise ValueError(f"sizes cannot be negative, got {sizes}")
        if (wider := broadcast_pair(common, sizes)) is None:
            raise ValueError(f"the shapes {shapes} do not broadcast together")
        common = wider
    return pyth.Size(common)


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


@operation(method=True, composite=True)
def rot90(input: Tensor, k: int = 1, dims: Sequence[int] = (0, 1)) -> Tensor:
    """Return a copy rotated `k` times by 90 degrees, from `dims[0]` towards `dims[1]`."""
    plane = normalize_dims(dims, require_tensor(input, "rot90", "input").ndim, "rot90")
    if len(plane) != 2:
        raise ValueError(f"rot90: expected two dimensions, got {dims}")
    turns = as_int(k, "rot90", "k") % 4
    flipped = input.flip(([], plane[1:], plane, plane[:1])[turns])
    return flipped.transpose(*plane) if turns % 2 else flipped


def _with_dim(input: Tensor, dim: int, op: str) -> Tensor:
    if require_tensor(input, op, "input").ndim <= dim:
        raise ValueError(f"expected {dim + 1} or more dimensions, got shape {tuple(input.shape)}")
    return input


@operation(method=True, composite=True)
def fliplr(input: Tensor) -> Tensor:
    """Return a copy with the columns, dimension 1, in reverse order."""
    return _with_dim(input, 1, "fliplr").flip(1)


@operation(method=True, composite=True)
def flipud(input: Tensor) -> Tensor:
    """Return a copy with the rows, dimension 0, in reverse order."""
    return _with_dim(input, 0, "flipud").flip(0)


def _split_evenly(
    input: Tensor, dim: int, sections: Any, indices: Any, op: str
) -> tuple[Tensor, ...]:
    size = _with_dim(input, dim, op).size(dim)
    if hasattr(sections, "__index__") and not getattr(sections, "ndim", 0):
        count = as_int(sections, op, "sections")
        if count > 0 and size % count:
            raise ValueError(f"cannot split size {size} into {count} equal sections")
    return input.tensor_split(sections, dim, indices=indices)


@operation(method=True, composite=True)
def hsplit(
    input: Tensor, sections: Shape | None = None, *, indices: Sequence[int] | None = None
) -> tuple[Tensor, ...]:
    """`tensor_split` along dimension 1, or 0 for a vector. Sections must be equal."""
    dim = int(require_tensor(input, "hsplit", "input").ndim > 1)
    return _split_evenly(input, dim, sections, indices, "hsplit")


@operation(method=True, composite=True)
def vsplit(
    input: Tensor, sections: Shape | None = None, *, indices: Sequence[int] | None = None
) -> tuple[Tensor, ...]:
    """`tensor_split` along dimension 0 of a matrix or more. Sections must be equal."""
    return _split_evenly(_with_dim(input, 1, "vsplit"), 0, sections, indices, "vsplit")


@operation(method=True, composite=True)
def dsplit(
    input: Tensor, sections: Shape | None = None, *, indices: Sequence[int] | None = None
) -> tuple[Tensor, ...]:
    """`tensor_split` along dimension 2. Sections must be equal."""
    return _split_evenly(input, 2, sections, indices, "dsplit")


@operation(method=True, composite=True)
def split_with_sizes(
    input: Tensor, split_sizes: Sequence[int], dim: int = 0, *, axis: int | None = None
) -> tuple[Tensor, ...]:
    """`split`, given the length of each view."""
    if not isinstance(split_sizes, (list, tuple)):
        raise TypeError(f"split_sizes must be a list or a tuple, got {split_sizes!r:.80}")
    return pyth.split(input, split_sizes, dim_or_axis(dim, axis, "split_with_sizes", 0))


@operation(method=True, composite=True)
def unsafe_split(
    input: Tensor, split_size: int, dim: int = 0, *, axis: int | None = None
) -> tuple[Tensor, ...]:
    """The same as `split`, whose views can always be changed in place."""
    return pyth.split(input, split_size, dim_or_axis(dim, axis, "unsafe_split", 0))


alias("unsafe_chunk", pyth.Tensor.chunk)
alias("unsafe_split_with_sizes", split_with_sizes)
