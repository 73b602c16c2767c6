"""Arithmetic and products."""

from __future__ import annotations

import pyth
from pyth._core.arguments import as_int, normalize_dim, dim_or_axis, require_tensor, require_tensors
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
    *,
    axis: int | None = None,
) -> Tensor:
    """Return each element minus the one before it along `dim`, `n` times over."""
    size = tuple(require_tensor(input, "diff", "input").shape)
    if as_int(n, "diff", "n") < 0 or not size:
        raise ValueError(f"diff: needs a dimension and n >= 0, got size {size} and n={n}")
    dim = normalize_dim(dim_or_axis(dim, axis, "diff", -1), len(size), "diff")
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
    from pyth._ops.linalg.contraction import evaluate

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
