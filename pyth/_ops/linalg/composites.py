"""The products in `pyth` itself that are built from `matmul` and `mul`."""

from __future__ import annotations

import pyth
from pyth._core.arguments import as_bool, as_int, require_tensor, require_tensors
from pyth._core.declare import operation
from pyth._core.forms import write_out

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from pyth import Tensor


@operation(composite=True)
def einsum(equation: str, *operands: Tensor | Sequence[Tensor]) -> Tensor:
    """Return the sum of products that `equation` describes, as in `"bij,bjk->bik"`.

    The operands are contracted from left to right.
    """
    from pyth._ops.linalg.einsum import evaluate

    is_list = len(operands) == 1 and isinstance(operands[0], (list, tuple))
    return evaluate(equation, require_tensors(operands[0] if is_list else operands, "einsum"))


@operation(method=True, composite=True)
def inner(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Return the sums of products over the last dimension of each. A 0-dim operand multiplies."""
    require_tensor(other, "inner", "other")
    if require_tensor(input, "inner", "input").ndim == 0 or other.ndim == 0:
        return write_out(input * other, out)
    if input.size(-1) != other.size(-1):
        raise ValueError(
            f"the last sizes of shapes {tuple(input.shape)} and {tuple(other.shape)} differ"
        )
    if other.ndim > 2:
        return pyth.tensordot(input, other, ([-1], [-1]), out)
    return write_out(input.matmul(other.t()), out)


@operation(composite=True)
def vander(x: Tensor, N: int | None = None, increasing: bool = False) -> Tensor:
    """Return the first `N` powers of each element of a vector, as a row. Integers give int64."""
    if require_tensor(x, "vander", "x").ndim != 1:
        raise ValueError(f"expected a vector, got shape {tuple(x.shape)}")
    powers = increasing_powers(x, N, 0)
    return powers if as_bool(increasing, "vander", "increasing") else powers.flip(-1)


def increasing_powers(x: Tensor, count: int | None, fewest: int) -> Tensor:
    count = x.size(-1) if count is None else as_int(count, "vander", "N")
    if count < fewest:
        raise ValueError(f"N must be at least {fewest}, got {count}")
    ones = x.new_ones((*x.shape, min(count, 1)))
    return pyth.cat([ones, x.unsqueeze(-1).expand(*x.shape, max(count - 1, 0))], -1).cumprod(-1)


@operation(composite=True)
def chain_matmul(*matrices: Tensor, out: Tensor | None = None) -> Tensor:
    """The same as `linalg.multi_dot`, for one or more matrices."""
    is_list = len(matrices) == 1 and isinstance(matrices[0], (list, tuple))
    factors = require_tensors(matrices[0] if is_list else matrices, "chain_matmul")
    if any(factor.ndim != 2 for factor in factors):
        raise ValueError(f"expected matrices, got shapes {[tuple(f.shape) for f in factors]}")
    return write_out(
        factors[0].clone() if len(factors) == 1 else pyth.linalg.multi_dot(factors), out
    )
