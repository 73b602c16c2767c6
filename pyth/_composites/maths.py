"""Arithmetic, products and distances."""

from __future__ import annotations

import pyth
from pyth._arguments import as_int, dimension, require_tensor, require_tensors
from pyth._core.namespace import public

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from pyth import Number, Operand, Tensor

    method = public
else:
    from pyth._core.tensor import method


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


def require_floats(value: Any, op: str, name: str) -> Tensor:
    tensor = require_tensor(value, op, name)
    if not tensor.is_floating_point():
        raise TypeError(f"{op}: {name} must hold floats, got {tensor.dtype}; call float() first")
    return tensor


def widened(tensor: Tensor) -> Tensor:
    """The 16-bit floats compute in float32."""
    return tensor if tensor.dtype is pyth.float64 else tensor.float()


@method
@public
def logaddexp(input: Tensor, other: Tensor) -> Tensor:
    """Return `log(exp(input) + exp(other))`, without overflow on the way."""
    op = "logaddexp"
    leads = require_tensor(input, op, "input") >= require_tensor(other, op, "other")
    high = require_floats(pyth.where(leads, input, other), op, "input or other")
    gap = widened(pyth.where(leads, other, input)) - widened(high)
    gap = gap.masked_fill(high.isinf() & (input == other), 0)
    return (high + gap.exp().log1p()).to(high.dtype)


@public
def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """Return the cosines of the angles between vectors along `dim`. A length is at least `eps`."""
    op = "cosine_similarity"
    model = require_tensor(x1, op, "x1").detach() * require_tensor(x2, op, "x2").detach()
    require_floats(model, op, "x1 or x2")
    vectors = (widened(x.to(model.dtype)).expand_as(model) for x in (x1, x2))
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
    a, b = tuple(require_floats(x1, op, "x1").shape), tuple(require_floats(x2, op, "x2").shape)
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
    left, right = widened(x1), widened(x2)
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
