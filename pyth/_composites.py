"""Operations that are a few calls of other public ones.

Those record gradients, run on GPUs and refuse what they cannot take, so these need no guard.
"""

from __future__ import annotations

import pyth
from pyth._arguments import as_int, dimension, distinct_dimensions, require_tensor, require_tensors
from pyth._core.namespace import NAMES, public

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from pyth import Number, Operand, Shape, Tensor

    method = public
else:
    from pyth._core.tensor import method


def _alike(model: Tensor, options: dict[str, Any], *more: str) -> dict[str, Any]:
    inherited = (name for name in ("dtype", "device", *more) if options.get(name) is None)
    return {**options, **{name: getattr(model, name) for name in inherited}}


@method
def new_empty(self: Tensor, *size: Shape, **options: Any) -> Tensor:
    """`empty`, by default with this tensor's type, device and layout."""
    return pyth.empty(*size, **_alike(self, options, "layout"))


@method
def new_zeros(self: Tensor, *size: Shape, **options: Any) -> Tensor:
    """`zeros`, by default with this tensor's type, device and layout."""
    return pyth.zeros(*size, **_alike(self, options, "layout"))


@method
def new_ones(self: Tensor, *size: Shape, **options: Any) -> Tensor:
    """`ones`, by default with this tensor's type and device."""
    return pyth.ones(*size, **_alike(self, options))


@method
def new_full(self: Tensor, size: Sequence[int], fill_value: Number, **options: Any) -> Tensor:
    """`full`, by default with this tensor's type and device."""
    return pyth.full(size, fill_value, **_alike(self, options))


@method
def new_tensor(self: Tensor, data: Any, **options: Any) -> Tensor:
    """`tensor`, by default with this tensor's type and device."""
    return pyth.tensor(data, **_alike(self, options))


@method
def ndimension(self: Tensor) -> int:
    """The same as `dim`."""
    return self.dim()


@method
def nelement(self: Tensor) -> int:
    """The same as `numel`."""
    return self.numel()


@method
@public
def ravel(input: Tensor) -> Tensor:
    """Return the elements as a contiguous vector, which is a view where it can be."""
    return require_tensor(input, "ravel", "input").contiguous().view(-1)


@method
@public
def unflatten(input: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    """Return a view with `dim` split into `sizes`, one of which may be -1."""
    shape = require_tensor(input, "unflatten", "input").shape
    if not isinstance(sizes, (list, tuple)):
        raise TypeError(f"unflatten: sizes must be a list or a tuple, got {sizes!r:.80}")
    dim = dimension(dim, len(shape), "unflatten")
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
    old, new = (distinct_dimensions(dims, rank, "movedim") for dims in (source, destination))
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
def repeat_interleave(input: Tensor, repeats: Tensor | int, dim: int | None = None) -> Tensor:
    """Return each slice along `dim` `repeats` times in a row. Without `dim`, it flattens first.

    `repeats` is one count, or a vector that has one for each slice.
    """
    op = "repeat_interleave"
    require_tensor(input, op, "input")
    if dim is None:
        input, dim = input.flatten(), 0
    length = input.size(dim)
    dim = dimension(dim, input.ndim, op)
    if not isinstance(repeats, pyth.Tensor) or (repeats.ndim < 2 and repeats.numel() == 1):
        count = as_int(repeats, op, "repeats")
        if count < 0:
            raise ValueError(f"{op}: repeats must not be negative, got {count}")
        counts = [count if d == dim + 1 else 1 for d in range(input.ndim + 1)]
        return input.unsqueeze(dim + 1).repeat(counts).flatten(dim, dim + 1)
    if repeats.dtype not in (pyth.int32, pyth.int64):
        raise TypeError(f"{op}: repeats must be int32 or int64, got {repeats.dtype}")
    if repeats.shape != (length,):
        raise ValueError(f"{op}: repeats has size {tuple(repeats.shape)}, for {length} slices")
    if (repeats < 0).any():
        raise ValueError(f"{op}: repeats must not be negative, got {repeats.min().item()}")
    # A position takes the slice that is numbered by how many runs have ended by then.
    ends = repeats.cumsum(0)
    steps = ends.new_zeros(int(repeats.sum()) + 1).index_add_(0, ends, pyth.ones_like(ends))
    return input.index_select(dim, steps[:-1].cumsum(0))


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
def count_nonzero(input: Tensor, dim: int | Sequence[int] | None = None) -> Tensor:
    """Return how many elements along `dim`, or in all, are not zero."""
    return (require_tensor(input, "count_nonzero", "input") != 0).sum(dim)


@public
def rsub(input: Tensor, other: Operand, *, alpha: Number = 1) -> Tensor:
    """Return `other - alpha * input`."""
    return pyth.sub(other, require_tensor(input, "rsub", "input"), alpha=alpha)


@method
@public
def diff(
    input: Tensor,
    n: int = 1,
    dim: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
) -> Tensor:
    """Return each element minus the one before it along `dim`, `n` times over."""
    size = tuple(require_tensor(input, "diff", "input").shape)
    if as_int(n, "diff", "n") < 0 or not size:
        raise ValueError(f"diff: needs a dimension and n >= 0, got size {size} and n={n}")
    dim = dimension(dim, len(size), "diff")
    parts = [part for part in (prepend, input, append) if part is not None]
    result = pyth.cat(parts, dim) if len(parts) > 1 else input
    if n == 0 or result.size(dim) == 0:
        return input.clone()
    for length in range(result.size(dim) - 1, -1, -1)[:n]:
        after, before = result.narrow(dim, 1, length), result.narrow(dim, 0, length)
        result = after != before if result.dtype is pyth.bool else after - before
    return result


@method
@public
def nan_to_num(
    input: Tensor, nan: float | None = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """Return a copy with NaN and the infinities replaced, these by default by the type's limits."""
    result = require_tensor(input, "nan_to_num", "input").clone()
    for value in (nan, posinf, neginf):
        if value is not None and (pyth.is_tensor(value) or not hasattr(value, "__float__")):
            raise TypeError(f"nan_to_num: expected a number, got {type(value).__name__}")
    if input.is_floating_point():
        limits = pyth.finfo(input.dtype)
        result.masked_fill_(input.isnan(), 0.0 if nan is None else nan)
        result.masked_fill_(input == pyth.inf, limits.max if posinf is None else posinf)
        result.masked_fill_(input == -pyth.inf, limits.min if neginf is None else neginf)
    return result


@method
@public
def det(input: Tensor) -> Tensor:
    """The same as `linalg.det`."""
    return pyth.linalg.det(input)


@method
@public
def inverse(input: Tensor) -> Tensor:
    """The same as `linalg.inv`."""
    return pyth.linalg.inv(input)


@public
def einsum(equation: str, *operands: Tensor | Sequence[Tensor]) -> Tensor:
    """Return the sum of products that `equation` describes, as in `"bij,bjk->bik"`.

    The operands are contracted from left to right.
    """
    from pyth._einsum import evaluate

    listed = len(operands) == 1 and isinstance(operands[0], (list, tuple))
    return evaluate(equation, require_tensors(operands[0] if listed else operands, "einsum"))
