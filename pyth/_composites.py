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

    from pyth import Number, Operand, Shape, Tensor, return_types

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


def _require_floats(value: Any, op: str, name: str) -> Tensor:
    tensor = require_tensor(value, op, name)
    if not tensor.is_floating_point():
        raise TypeError(f"{op}: {name} must hold floats, got {tensor.dtype}; call float() first")
    return tensor


def _widened(tensor: Tensor) -> Tensor:
    """The 16-bit floats compute in float32."""
    return tensor if tensor.dtype is pyth.float64 else tensor.float()


@method
@public
def rot90(input: Tensor, k: int = 1, dims: Sequence[int] = (0, 1)) -> Tensor:
    """Return a copy after `k` quarter turns, from the first of `dims` towards the second."""
    plane = distinct_dimensions(dims, require_tensor(input, "rot90", "input").ndim, "rot90")
    if len(plane) != 2:
        raise ValueError(f"rot90: expected two dimensions, got {dims}")
    turns = as_int(k, "rot90", "k") % 4
    flipped = input.flip(([], plane[1:], plane, plane[:1])[turns])
    return flipped.transpose(*plane) if turns % 2 else flipped


@method
@public
def logaddexp(input: Tensor, other: Tensor) -> Tensor:
    """Return `log(exp(input) + exp(other))`, without overflow on the way."""
    op = "logaddexp"
    leads = require_tensor(input, op, "input") >= require_tensor(other, op, "other")
    high = _require_floats(pyth.where(leads, input, other), op, "input or other")
    gap = _widened(pyth.where(leads, other, input)) - _widened(high)
    gap = gap.masked_fill(high.isinf() & (input == other), 0)
    return (high + gap.exp().log1p()).to(high.dtype)


@method
@public
def aminmax(
    input: Tensor, *, dim: int | None = None, keepdim: bool = False
) -> return_types._Results:
    """Return `amin` and `amax` as the pair `min`, `max`."""
    require_tensor(input, "aminmax", "input")
    return pyth.return_types.aminmax((input.amin(dim, keepdim), input.amax(dim, keepdim)))


@public
def var_mean(
    input: Tensor,
    dim: Shape | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: Number | None = None,
) -> tuple[Tensor, Tensor]:
    """Return `var` and `mean`."""
    variance = pyth.var(input, dim, unbiased, keepdim, correction=correction)
    return variance, input.mean(None if isinstance(dim, bool) else dim, keepdim)


@public
def std_mean(
    input: Tensor,
    dim: Shape | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: Number | None = None,
) -> tuple[Tensor, Tensor]:
    """Return `std` and `mean`."""
    deviation = pyth.std(input, dim, unbiased, keepdim, correction=correction)
    return deviation, input.mean(None if isinstance(dim, bool) else dim, keepdim)


@method
@public
def quantile(
    input: Tensor,
    q: float | Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
) -> Tensor:
    """Return the value a fraction `q` of the way through the sorted `dim`, or the whole. NaN wins.

    A vector `q` adds a first dimension. Between two elements, `interpolation` is "linear",
    "lower", "higher", "midpoint" or "nearest".
    """
    op, ways = "quantile", ("linear", "lower", "higher", "midpoint", "nearest")
    size = tuple(_require_floats(input, op, "input").shape)
    if interpolation not in ways:
        raise ValueError(f"{op}: interpolation must be one of {ways}, got {interpolation!r:.80}")
    if not input.numel():
        raise ValueError(f"{op}: needs elements, got size {size}")
    fractions = q if isinstance(q, pyth.Tensor) else _widened(input.new_empty(0)).new_tensor(q)
    if fractions.device != input.device:
        raise RuntimeError(f"{op}: q must be on the same device as input, got {fractions.device}")
    if dim is None or not size:
        dimension(0 if dim is None else dim, len(size), op)
        lines, kept = input.reshape(-1), [1] * len(size)
    else:
        dim = dimension(dim, len(size), op)
        lines, kept = input.movedim(dim, 0), [*size[:dim], 1, *size[dim + 1 :]]
    lines, last = lines.sort(0).values, len(lines) - 1
    if fractions.ndim > 1 or not ((fractions >= 0) & (fractions <= 1)).all():
        raise ValueError(f"{op}: q must be a number or a vector from 0 to 1, got {q!r:.80}")
    # float32 cannot number every element of a longer line.
    ranks = (_widened(fractions) if last <= 2**24 else fractions.double()).reshape(-1) * last
    if interpolation in ("linear", "midpoint"):
        below, above = (lines.index_select(0, r.long()) for r in (ranks.floor(), ranks.ceil()))
        weights = ranks.frac().view([-1] + [1] * (lines.ndim - 1))
        found = below.lerp(above, weights.to(input.dtype) if interpolation == "linear" else 0.5)
    else:
        rounded = {"lower": ranks.floor, "higher": ranks.ceil, "nearest": ranks.round}
        found = lines.index_select(0, rounded[interpolation]().long())
    result: Tensor = pyth.where(lines[-1].isnan(), lines[-1], found)
    return result.reshape([*fractions.shape, *(kept if keepdim else lines.shape[1:])])


def _weights(weights: Tensor, name: str, rows: Tensor) -> Tensor:
    size, count = tuple(require_tensor(weights, "cov", name).shape), rows.size(1)
    if weights.is_floating_point() != (name == "aweights"):
        raise TypeError(f"cov: fweights are integers and aweights floats, got {weights.dtype}")
    if len(size) > 1 or weights.numel() != count:
        raise ValueError(f"cov: {name} has size {size}, for {count} observations")
    if (weights < 0).any():
        raise ValueError(f"cov: {name} must not be negative, got {weights.min().item()}")
    return weights.to(rows.dtype)


@method
@public
def cov(
    input: Tensor,
    *,
    correction: int = 1,
    fweights: Tensor | None = None,
    aweights: Tensor | None = None,
) -> Tensor:
    """Return the covariances of variables, one in each row, from observations in the columns.

    `fweights` says how often each observation occurred, and `aweights` how much it matters.
    """
    if require_tensor(input, "cov", "input").ndim > 2:
        raise ValueError(f"cov: expected a vector or a matrix, got size {tuple(input.shape)}")
    if input.dtype is pyth.bool:
        raise TypeError("cov: input must hold numbers, got pyth.bool; call float() first")
    dtype = input.dtype if input.is_floating_point() else pyth.get_default_dtype()
    rows = _widened((input if input.ndim == 2 else input.reshape(1, input.numel())).to(dtype))
    counts = importance = rows.new_ones(rows.size(1))
    if fweights is not None:
        counts = _weights(fweights, "fweights", rows)
    if aweights is not None:
        importance = _weights(aweights, "aweights", rows)
    weights = counts * importance
    total = weights.sum()
    if (fweights is not None or aweights is not None) and total == 0:
        raise ValueError("cov: the weights add up to 0")
    centred = rows - (rows * weights).sum(1, True) / total
    freedom = total - as_int(correction, "cov", "correction") * (weights * importance).sum() / total
    return ((centred * weights) @ centred.t() / freedom.clamp(min=0)).squeeze().to(dtype)


@method
@public
def corrcoef(input: Tensor) -> Tensor:
    """Return Pearson's correlations of variables, one in each row."""
    covariances = cov(input)
    if covariances.ndim == 0:
        return covariances / covariances
    deviations = covariances.diagonal().sqrt()
    return (covariances / deviations.unsqueeze(1) / deviations).clamp(-1, 1)


@public
def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """Return the cosines of the angles between vectors along `dim`. A length is at least `eps`."""
    op = "cosine_similarity"
    model = require_tensor(x1, op, "x1").detach() * require_tensor(x2, op, "x2").detach()
    _require_floats(model, op, "x1 or x2")
    vectors = (_widened(x.to(model.dtype)).expand_as(model) for x in (x1, x2))
    first, second = (x / x.norm(2, dim, True).clamp(min=eps) for x in vectors)
    return (first * second).sum(dim).to(model.dtype)


@public
def cdist(
    x1: Tensor,
    x2: Tensor,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
) -> Tensor:
    """Return the `p`-norm distance from each row of `x1` to each of `x2`. Batches broadcast.

    Past 25 rows, `p=2` takes a matrix product, which is quicker but loses digits for points that
    are close. The mode "use_mm_for_euclid_dist" always does, and "donot_use_mm_for_euclid_dist"
    never.
    """
    op, always = "cdist", "use_mm_for_euclid_dist"
    a, b = tuple(_require_floats(x1, op, "x1").shape), tuple(_require_floats(x2, op, "x2").shape)
    if min(len(a), len(b)) < 2 or a[-1] != b[-1]:
        raise ValueError(f"{op}: expected matrices with equally long rows, got sizes {a} and {b}")
    if x1.dtype is not x2.dtype:
        raise TypeError(f"{op}: expected one type, got {x1.dtype} and {x2.dtype}")
    if not p >= 0:
        raise ValueError(f"{op}: p must not be negative, got {p}")
    modes = {
        always: True,
        f"{always}_if_necessary": max(a[-2], b[-2]) > 25,
        f"donot_{always}": False,
    }
    if compute_mode not in modes:
        raise ValueError(f"{op}: compute_mode must be one of {[*modes]}, got {compute_mode!r:.80}")
    left, right = _widened(x1), _widened(x2)
    if a[-1] == 0 or (p == 2 and modes[compute_mode]):
        squares = left.square().sum(-1, True) + right.square().sum(-1).unsqueeze(-2)
        squares = squares.sub(left @ right.mT, alpha=2)
        coincide = squares <= 0  # where a root has no slope
        return squares.masked_fill(coincide, 1).sqrt().masked_fill(coincide, 0).to(x1.dtype)
    # A few rows at a time, since all the differences can take far more memory than the result.
    step = max(2**20 // max(right.numel() * pyth.Size(a[:-2]).numel(), 1), 1)
    parts = [
        (rows.unsqueeze(-2) - right.unsqueeze(-3)).norm(p, -1) for rows in left.split(step, -2)
    ]
    return pyth.cat(parts, -2).to(x1.dtype)


@public
def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Set how tensors print, in every thread. The other arguments override `profile`.

    Past `threshold` elements, only `edgeitems` at each end of a dimension are shown. The profiles
    are "default", "short" and "full". `sci_mode` turns exponents on or off; a call without it
    leaves the choice to the values again.
    """
    from pyth._printing import configure

    configure(
        profile,
        sci_mode,
        threshold,
        precision=precision,
        edgeitems=edgeitems,
        linewidth=linewidth,
    )
