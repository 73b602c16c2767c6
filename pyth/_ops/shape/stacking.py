"""Tensors assembled from several others: `hstack`, `block_diag`, `meshgrid` and so on."""

from __future__ import annotations

import math

import pyth
from pyth._core.arguments import as_bool, as_int, check_choice, require_tensor, require_tensors
from pyth._core.declare import alias, operation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from pyth import Tensor


def _with_rank(tensor: Tensor, rank: int) -> Tensor:
    """A vector becomes a row, and then a matrix gains a last dimension."""
    while tensor.ndim < rank:
        tensor = tensor.unsqueeze(2 if tensor.ndim == 2 else 0)
    return tensor


def _at_least(tensors: tuple[Any, ...], rank: int, op: str) -> Any:
    if len(tensors) == 1 and not isinstance(tensors[0], (list, tuple)):
        return _with_rank(require_tensor(tensors[0], op, "input"), rank)
    given = tensors[0] if len(tensors) == 1 else tensors
    return tuple(_with_rank(require_tensor(t, op, "each input"), rank) for t in given)


@operation(composite=True)
def atleast_1d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """Return each tensor, a scalar as a view of shape `(1,)`. Several give a tuple."""
    return _at_least(tensors, 1, "atleast_1d")


@operation(composite=True)
def atleast_2d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """Return each tensor, a scalar or a vector as a view of one row. Several give a tuple."""
    return _at_least(tensors, 2, "atleast_2d")


@operation(composite=True)
def atleast_3d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """`atleast_2d`, and then a matrix gains a last dimension of size 1."""
    return _at_least(tensors, 3, "atleast_3d")


@operation(composite=True)
def hstack(tensors: Sequence[Tensor], *, out: Tensor | None = None) -> Tensor:
    """Concatenate tensors along dimension 1, or vectors and scalars along dimension 0."""
    parts = [_with_rank(t, 1) for t in require_tensors(tensors, "hstack")]
    return pyth.cat(parts, min(parts[0].ndim - 1, 1), out=out)


@operation(composite=True)
def vstack(tensors: Sequence[Tensor], *, out: Tensor | None = None) -> Tensor:
    """Concatenate tensors along dimension 0, where a vector is a row."""
    return pyth.cat([_with_rank(t, 2) for t in require_tensors(tensors, "vstack")], out=out)


alias("row_stack", vstack)


@operation(composite=True)
def dstack(tensors: Sequence[Tensor], *, out: Tensor | None = None) -> Tensor:
    """Concatenate tensors along dimension 2, after `atleast_3d`."""
    return pyth.cat([_with_rank(t, 3) for t in require_tensors(tensors, "dstack")], 2, out=out)


@operation(composite=True)
def column_stack(tensors: Sequence[Tensor], *, out: Tensor | None = None) -> Tensor:
    """Concatenate tensors along dimension 1, where a vector is a column."""
    parts = require_tensors(tensors, "column_stack")
    return pyth.cat([t if t.ndim > 1 else t.reshape(t.numel(), 1) for t in parts], 1, out=out)


def _check_same_device(tensors: Sequence[Tensor]) -> None:
    if len(devices := {str(tensor.device) for tensor in tensors}) > 1:
        raise RuntimeError(f"expected tensors on the same device, got {sorted(devices)}")


@operation(composite=True)
def block_diag(*tensors: Tensor) -> Tensor:
    """Return zeros with the tensors along the diagonal. A vector is a row."""
    if not tensors:
        return pyth.empty(1, 0)
    blocks = [_with_rank(t, 2) for t in require_tensors(tensors, "block_diag")]
    _check_same_device(blocks)
    dtype = blocks[0].dtype
    for block in blocks:
        if block.ndim > 2:
            raise ValueError(f"expected at most 2 dimensions, got shape {tuple(block.shape)}")
        dtype = pyth.promote_types(dtype, block.dtype)
    shape = [sum(block.size(dim) for block in blocks) for dim in (0, 1)]
    result, top, left = pyth.zeros(shape, dtype=dtype, device=blocks[0].device), 0, 0
    for block in blocks:
        rows, columns = block.shape
        result[top : top + rows, left : left + columns] = block
        top, left = top + rows, left + columns
    return result


@operation(composite=True)
def meshgrid(
    *tensors: Tensor | Sequence[Tensor], indexing: str | None = "ij"
) -> tuple[Tensor, ...]:
    """Return a view of each vector, broadcast to the coordinate grid of them all.

    With `indexing="xy"`, the first two dimensions of the grid are swapped.
    """
    is_list = len(tensors) == 1 and isinstance(tensors[0], (list, tuple))
    vectors = require_tensors(tensors[0] if is_list else tensors, "meshgrid")
    if indexing is not None:
        check_choice(indexing, ("ij", "xy"), "meshgrid", "indexing")
    if any(vector.ndim > 1 for vector in vectors):
        raise ValueError(f"meshgrid: expected vectors, got {[tuple(v.shape) for v in vectors]}")
    _check_same_device(vectors)
    shape = [vector.numel() for vector in vectors]
    grids = [
        vector.view([n if d == i else 1 for d, n in enumerate(shape)]).expand(shape)
        for i, vector in enumerate(vectors)
    ]
    swaps = indexing == "xy" and len(shape) > 1
    return tuple(grid.transpose(0, 1) if swaps else grid for grid in grids)


@operation(composite=True)
def cartesian_prod(*tensors: Tensor) -> Tensor:
    """Return a row for each choice of one element from every vector. One vector gives itself."""
    if any(vector.ndim != 1 for vector in require_tensors(tensors, "cartesian_prod")):
        raise ValueError(f"expected vectors, got {[tuple(t.shape) for t in tensors]}")
    if len({vector.dtype for vector in tensors}) > 1:
        raise TypeError(f"expected one dtype, got {[vector.dtype for vector in tensors]}")
    if len(tensors) == 1:
        return tensors[0]
    return pyth.stack(meshgrid(tensors), -1).flatten(0, -2)


@operation(composite=True)
def combinations(input: Tensor, r: int = 2, with_replacement: bool = False) -> Tensor:
    """Return a row for each choice of `r` elements of a vector, in the order of `itertools`."""
    op = "combinations"
    r, repeats = as_int(r, op, "r"), as_bool(with_replacement, op, "with_replacement")
    if require_tensor(input, op, "input").ndim != 1 or r < 0:
        raise ValueError(f"expected a vector and r >= 0, got shape {tuple(input.shape)} and {r}")
    if r == 0:
        return input.new_empty(0)
    # Without replacement, column j is j more than in a choice with replacement from fewer.
    choices = max(len(input) if repeats else len(input) - r + 1, 0)
    if min(r, choices - 1) > 63:  # then there are over 2**63, which even take long to count
        raise OverflowError(f"{len(input)} elements have too many combinations of {r}")
    indices = pyth.empty(math.comb(choices + r - 1, r), r, dtype=pyth.int64)
    # Each start of a row is repeated once for each way to finish it.
    last, endings = pyth.zeros(1, dtype=pyth.int64), [pyth.ones(choices, dtype=pyth.int64)]
    for _ in range(r - 1 if choices else 0):
        endings.append(endings[-1].flip(0).cumsum(0).flip(0))
    for column, counts in enumerate(reversed(endings) if choices else ()):
        widths = choices - last
        last = (choices - widths.cumsum(0)).repeat_interleave(widths)
        last += pyth.arange(len(last))
        indices[:, column] = last if column == r - 1 else last.repeat_interleave(counts[last])
    return input[indices if repeats or not choices else indices.add_(pyth.arange(r))]
