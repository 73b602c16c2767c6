"""Distances and similarities between vectors."""

from __future__ import annotations

import pyth
from pyth import Tensor
from pyth._core.arguments import (
    broadcast_shapes,
    check_choice,
    dim_or_axis,
    normalize_dim,
    require_float_tensor,
    require_tensor,
)
from pyth._core.declare import operation
from pyth._core.numerics import largest_magnitude, widened

__all__ = ["cosine_similarity", "pairwise_distance", "pdist"]  # those of `nn.functional`

PDIST_BLOCK_ROWS = 128


def broadcast_batch(x1: Tensor, x2: Tensor, core_dims: int) -> tuple[int, ...]:
    """The broadcast shape of all but the last `core_dims` dimensions."""
    a, b = tuple(x1.shape), tuple(x2.shape)
    shape = broadcast_shapes(a[: len(a) - core_dims], b[: len(b) - core_dims])
    if shape is None:
        raise ValueError(f"shapes {a} and {b} do not broadcast")
    return shape


@operation(composite=True)
def cosine_similarity(
    x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8, *, axis: int | None = None
) -> Tensor:
    """Return the cosine similarity of vectors along `dim`. Each norm is at least `eps`."""
    op = "cosine_similarity"
    pair = require_tensor(x1, op, "x1"), require_tensor(x2, op, "x2")
    shape = broadcast_batch(x1, x2, 0)
    first, second = (x.detach()[(slice(1),) * x.ndim] for x in pair)
    dtype = require_float_tensor(first * second, op, "x1 or x2").dtype
    dim = normalize_dim(dim_or_axis(dim, axis, op, 1), len(shape), op)

    def scaled(x: Tensor) -> tuple[Tensor, Tensor]:
        """The vectors with no element above 1, and their squared norms."""
        x = widened(x.to(dtype))[(None,) * (len(shape) - x.ndim)]
        x = x.expand([size if d == dim else -1 for d, size in enumerate(shape)])
        scale = largest_magnitude(x, dim).clamp(min=eps)
        x = x / scale
        return x, (x * x).sum(dim, True).clamp(min=(max(eps, 0) / scale).square())

    (first, squares1), (second, squares2) = map(scaled, pair)
    # One root of both gives exactly 1 for equal vectors.
    cosines = ((first * second).sum(dim, True) / (squares1 * squares2).sqrt()).squeeze(dim)
    excess = cosines.detach() - cosines.detach().clamp(-1, 1)  # rounding, which has no gradient
    return (cosines - excess).to(dtype)


def rows_per_chunk(elements_per_row: int, like: Tensor) -> int:
    """All the differences at once could take far more memory than the result."""
    return max((1 << 24 if like.is_cuda else 1 << 17) // max(elements_per_row, 1), 1)


def chunk_shape(x2: Tensor) -> tuple[int, int]:
    """How many rows of `x1`, and of `x2`, to take the differences of together."""
    batches, rows, length = x2.shape
    width = min(rows_per_chunk(batches * length, x2), max(rows, 1))
    return rows_per_chunk(batches * width * length, x2), width


def rows_per_mm(x1: Tensor, x2: Tensor) -> int:
    """Each product reads all the other points, so there must not be many."""
    batches, rows, length = x1.shape
    return max(rows_per_chunk(batches * max(x2.size(1), length), x1), int(rows) // 16)


def centred_doubles(x: Tensor, others: Tensor) -> Tensor:
    """Products of points cancel less the nearer those lie to the origin."""
    return x - others.detach().mean(-2, True).double()


def distances_by_mm(x1: Tensor, x2: Tensor, result: Tensor) -> None:
    """Expands the squares in float64, and measures directly the pairs for which that cancels."""
    left, right = centred_doubles(x1, x2), centred_doubles(x2, x2)
    tolerance = 2.0**-10 if x1.dtype is pyth.float64 else 2.0**-26
    squares1, squares2 = left.square().sum(-1, True), right.square().sum(-1).unsqueeze(-2)
    min(left, right, key=pyth.numel).mul_(-2)  # a product without `alpha` is quicker
    batches, rows, columns = result.shape
    step = rows_per_mm(x1, x2)
    for first in range(0, rows, step):
        chunk = slice(first, first + step)
        scale = squares1[:, chunk] + squares2
        squares = scale.baddbmm(left[:, chunk], right.mT)
        # This also fails for whatever overflowed or underflowed.
        accurate = (squares > scale.mul_(tolerance).add_(1e-290)) & (squares < pyth.inf)
        distances = squares.sqrt_().to(result.dtype)
        close = accurate.logical_not_().view(-1).cpu().nonzero().view(-1).to(result.device)
        for pairs in close.split(rows_per_chunk(x1.size(-1), result)) if len(close) else ():
            batch, row = pairs // distances[0].numel(), pairs // columns % distances.size(1)
            differences = x1.view(batches * rows, -1).index_select(0, batch * rows + first + row)
            others = batch * columns + pairs % columns
            differences -= x2.view(batches * columns, -1).index_select(0, others)
            distances.view(-1).index_copy_(0, pairs, differences.norm(2, 1))
        result[:, chunk] = distances


# It has a derivative of its own, since recording each step would keep every difference.
@operation(module=None)
def pairwise_distances(x1: Tensor, x2: Tensor, p: float, use_mm: bool) -> Tensor:
    """For two contiguous batches of equal length."""
    result = x1.new_zeros(*x1.shape[:2], x2.size(1))
    if not (x1.numel() and x2.numel()):
        return result
    if use_mm:
        distances_by_mm(x1, x2, result)
        return result
    height, width = chunk_shape(x2)
    for others, strip in zip(x2.split(width, 1), result.split(width, 2), strict=True):
        for rows, part in zip(x1.split(height, 1), strip.split(height, 1), strict=True):
            part.copy_((rows.unsqueeze(2) - others.unsqueeze(1)).norm(p, -1))
    return result


@operation(composite=True)
def cdist(
    x1: Tensor,
    x2: Tensor,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
) -> Tensor:
    """Return the `p`-norm distance from each row of `x1` to each of `x2`. Batches broadcast.

    Past 25 rows, `p=2` takes a matrix product for all but the points that are close, which is
    quicker. The mode "use_mm_for_euclid_dist" always does, and "donot_use_mm_for_euclid_dist"
    never.
    """
    op, always = "cdist", "use_mm_for_euclid_dist"
    a, b = (tuple(require_float_tensor(x, op, n).shape) for x, n in ((x1, "x1"), (x2, "x2")))
    if min(len(a), len(b)) < 2 or a[-1] != b[-1]:
        raise ValueError(f"expected matrices with equally many columns, got shapes {a} and {b}")
    if x1.dtype is not x2.dtype:
        raise TypeError(f"expected the same dtype, got {x1.dtype} and {x2.dtype}")
    if not p >= 0:
        raise ValueError(f"p must not be negative, got {p}")
    modes = {
        always: True,
        f"{always}_if_necessary": max(a[-2], b[-2]) > 25,
        f"donot_{always}": False,
    }
    check_choice(compute_mode, modes, op, "compute_mode")
    batch = broadcast_batch(x1, x2, 2)
    left, right = (
        widened(x).expand(*batch, -1, -1).contiguous().view(pyth.Size(batch).numel(), *x.shape[-2:])
        for x in (x1, x2)
    )
    distances: Tensor = pairwise_distances(left, right, float(p), p == 2 and modes[compute_mode])
    # The derivative keeps the distances, and the caller may well write to the diagonal.
    return distances.view(*batch, a[-2], b[-2]).to(x1.dtype, copy=distances.requires_grad)


@operation(composite=True)
def pdist(input: Tensor, p: float = 2) -> Tensor:
    """Return the `p`-norm distance between each two rows: the upper triangle of `cdist`, flat."""
    if require_float_tensor(input, "pdist", "input").ndim != 2:
        raise ValueError(f"expected a matrix, got shape {tuple(input.shape)}")
    if not p >= 0:
        raise ValueError(f"p must not be negative, got {p}")
    count, length = input.shape
    if length and count * (count - 1) // 2 <= rows_per_chunk(length, input) // 4:
        pairs = pyth.triu_indices(count, count, 1).to(input.device)
        left, right = (widened(input).index_select(0, rows) for rows in pairs)
        return (left - right).norm(p, 1).to(input.dtype)
    parts = []
    for first in range(0, max(count, 1), PDIST_BLOCK_ROWS):
        block = cdist(input[first : first + PDIST_BLOCK_ROWS], input[first + 1 :], p)
        parts.append(block[pyth.ones_like(block, dtype=pyth.bool).triu_()])
    return parts[0] if len(parts) == 1 else pyth.cat(parts)


@operation(composite=True)
def pairwise_distance(
    x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Tensor:
    """Return the `p`-norm of `x1 - x2 + eps` along the last dimension."""
    op = "pairwise_distance"
    dtype = pyth.result_type(require_tensor(x1, op, "x1"), require_tensor(x2, op, "x2"))
    if not (dtype.is_floating_point or dtype.is_complex):
        x1 = x1.to(pyth.get_default_dtype())  # so that the differences do not wrap
    return (x1 - x2).add_(eps).norm(p, -1, keepdim)
