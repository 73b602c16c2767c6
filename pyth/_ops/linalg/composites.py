"""The products in `pyth` itself that are built from `matmul` and `mul`."""

from __future__ import annotations

from math import prod

import pyth
from pyth._core.arguments import (
    as_bool,
    as_int,
    normalize_dims,
    require_tensor,
    require_tensors,
)
from pyth._core.declare import operation
from pyth._core.forms import write_out

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from pyth import Tensor

    Dims = int | Sequence[Sequence[int]] | Tensor


@operation(composite=True)
def einsum(equation: str, *operands: Tensor | Sequence[Tensor]) -> Tensor:
    """Return the sum of products that `equation` describes, as in `"bij,bjk->bik"`.

    The operands are contracted from left to right.
    """
    from pyth._ops.linalg.einsum import evaluate

    is_list = len(operands) == 1 and isinstance(operands[0], (list, tuple))
    return evaluate(equation, require_tensors(operands[0] if is_list else operands, "einsum"))


def contracted_dims(dims: Dims, a_rank: int, b_rank: int) -> tuple[list[int], list[int]]:
    if isinstance(dims, pyth.Tensor):
        dims = as_int(dims, "tensordot", "dims") if dims.numel() == 1 else dims.tolist()
    if not isinstance(dims, (tuple, list)):
        count, most = as_int(dims, "tensordot", "dims"), min(a_rank, b_rank)
        if not 0 <= count <= most:
            raise ValueError(f"dims must be from 0 to {most} for these operands, got {count}")
        return list(range(a_rank - count, a_rank)), list(range(count))
    if len(dims) == 2:
        left = normalize_dims(dims[0], a_rank, "tensordot")
        right = normalize_dims(dims[1], b_rank, "tensordot")
        if len(left) == len(right) <= min(a_rank, b_rank):
            return left, right
    raise ValueError(f"dims must be two lists of as many dimensions, got {dims!r:.80}")


def as_matrix(tensor: Tensor, order: list[int], rows: int, columns: int) -> Tensor:
    return (tensor if order == sorted(order) else tensor.permute(order)).reshape(rows, columns)


@operation(composite=True)
def tensordot(
    a: Tensor,
    b: Tensor,
    dims: int | Sequence[Sequence[int]] | Tensor = 2,
    out: Tensor | None = None,
) -> Tensor:
    """Return the sums of products over the last `dims` dimensions of `a` and the first of `b`.

    `dims` may also list the dimensions of each. One of size 1 broadcasts against its partner.
    """
    a_sizes = list(require_tensor(a, "tensordot", "a").shape)
    b_sizes = list(require_tensor(b, "tensordot", "b").shape)
    a_dims, b_dims = contracted_dims(dims, len(a_sizes), len(b_sizes))
    depth = 1
    for i, j in zip(a_dims, b_dims, strict=True):
        if a_sizes[i] != b_sizes[j]:
            if 1 not in (a_sizes[i], b_sizes[j]):
                raise ValueError(
                    f"dimension {i} of shape {tuple(a.shape)} does not match "
                    f"dimension {j} of shape {tuple(b.shape)}"
                )
            a_sizes[i] = b_sizes[j] = a_sizes[i] * b_sizes[j]
            a, b = a.expand(a_sizes), b.expand(b_sizes)
        depth *= a_sizes[i]
    a_kept = [d for d in range(len(a_sizes)) if d not in a_dims]
    b_kept = [d for d in range(len(b_sizes)) if d not in b_dims]
    rows, columns = [a_sizes[d] for d in a_kept], [b_sizes[d] for d in b_kept]
    left = as_matrix(a, a_kept + a_dims, prod(rows), depth)
    right = as_matrix(b, b_dims + b_kept, depth, prod(columns))
    return write_out(left.mm(right).view(rows + columns), out)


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
        return tensordot(input, other, ([-1], [-1]), out)
    return write_out(input.matmul(other.t()), out)


@operation(method=True, composite=True)
def kron(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Return the Kronecker product: each element of `input` times `other`, as a block."""
    a_sizes = list(require_tensor(input, "kron", "input").shape)
    b_sizes = list(require_tensor(other, "kron", "other").shape)
    rank = max(len(a_sizes), len(b_sizes))
    blocks, within = [1] * 2 * rank, [1] * 2 * rank
    blocks[2 * (rank - len(a_sizes)) :: 2] = a_sizes
    within[2 * (rank - len(b_sizes)) + 1 :: 2] = b_sizes
    product = input.contiguous().view(blocks) * other.contiguous().view(within)
    sizes = [blocks[d] * within[d + 1] for d in range(0, 2 * rank, 2)]
    return write_out(product.reshape(sizes), out)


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
