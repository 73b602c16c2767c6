"""`rsub`, `diff` and `nan_to_num`, composed of other operations."""

from __future__ import annotations

import pyth
from pyth._core.arguments import as_int, dim_or_axis, normalize_dim, require_tensor
from pyth._core.declare import operation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pyth import Number, Operand, Tensor


@operation(composite=True)
def rsub(input: Tensor, other: Operand, *, alpha: Number = 1) -> Tensor:
    """Return `other - alpha * input`."""
    return pyth.sub(other, require_tensor(input, "rsub", "input"), alpha=alpha)


@operation(method=True, composite=True)
def diff(
    input: Tensor,
    n: int = 1,
    dim: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
    *,
    axis: int | None = None,
) -> Tensor:
    """Return each element minus the one before it along `dim`, `n` times over."""
    shape = tuple(require_tensor(input, "diff", "input").shape)
    if as_int(n, "diff", "n") < 0 or not shape:
        raise ValueError(f"diff: expected a dimension and n >= 0, got shape {shape} and n={n}")
    dim = normalize_dim(dim_or_axis(dim, axis, "diff", -1), len(shape), "diff")
    parts = [part for part in (prepend, input, append) if part is not None]
    result = pyth.cat(parts, dim) if len(parts) > 1 else input
    if n == 0 or result.size(dim) == 0:
        return input.clone()
    for length in range(result.size(dim) - 1, -1, -1)[:n]:
        after, before = result.narrow(dim, 1, length), result.narrow(dim, 0, length)
        result = after != before if result.dtype is pyth.bool else after - before
    return result


@operation(method=True, composite=True)
def nan_to_num(
    input: Tensor, nan: float | None = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """Return a copy with NaN and infinities replaced, by default by 0 and the dtype's limits."""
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
