"""`embedding` and `one_hot`."""

from __future__ import annotations

import pyth
from pyth import Tensor
from pyth._core.arguments import as_bool, as_int, require_float_tensor, require_tensor
from pyth._core.declare import functional, operation
from pyth._core.numerics import widened

__all__ = ["embedding", "one_hot"]

INDEX_DTYPES = (pyth.int64, pyth.int32)
RENORM_EPSILON = 1e-7


def require_indices(indices: Tensor, op: str, name: str) -> Tensor:
    if require_tensor(indices, op, name).dtype not in INDEX_DTYPES:
        raise TypeError(f"{name} must be pyth.int64 or pyth.int32, got {indices.dtype}")
    return indices


def require_table(weight: Tensor, op: str) -> Tensor:
    if require_tensor(weight, op, "weight").ndim != 2:
        raise ValueError(f"weight must be a matrix, got shape {tuple(weight.shape)}")
    return weight


def read_padding_idx(padding_idx: int | None, rows: int, op: str) -> int | None:
    """The row, counted from 0."""
    if padding_idx is None:
        return None
    if not -rows <= as_int(padding_idx, op, "padding_idx") < rows:
        raise IndexError(f"{op}: padding_idx {padding_idx} is out of range for {rows} embeddings")
    return int(padding_idx) % rows


@operation(module=None)
def look_up_rows(
    weight: Tensor, indices: Tensor, padding_idx: int | None, scale_grad_by_freq: bool, sparse: bool
) -> Tensor:
    """`index_select` for indices of any shape. The other arguments are for the derivative."""
    if indices.ndim == 1:
        return weight.index_select(0, indices)
    return weight.index_select(0, indices.reshape(-1)).view(*indices.shape, weight.size(1))


def renormalize(weight: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> None:
    """Scale down each of those rows whose norm is above `max_norm`, in place and unrecorded."""
    table = require_float_tensor(weight, "embedding", "weight").detach()
    used = indices.reshape(-1).long().unique()
    rows = widened(table.index_select(0, used))
    norms = rows.norm(norm_type, 1)
    exceeding = (norms > max_norm).nonzero().view(-1)
    if len(exceeding):  # a write would spoil the earlier graphs that saved the table
        factors = max_norm / (norms[exceeding].double() + RENORM_EPSILON)
        scaled = rows[exceeding] * factors.to(rows.dtype).unsqueeze(1)
        table.index_copy_(0, used[exceeding], scaled.to(table.dtype))


@functional
def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """Return the row of `weight` for each index in `input`.

    The row `padding_idx` gets no gradient. With `max_norm`, the rows that are read are first scaled
    down to it, in place. `scale_grad_by_freq` divides a row's gradient by its count in `input`.
    With `sparse`, the gradient of `weight` is a sparse tensor.
    """
    op = "embedding"
    require_indices(input, op, "input")
    padding_idx = read_padding_idx(padding_idx, len(require_table(weight, op)), op)
    if max_norm is not None:
        renormalize(weight, input, max_norm, norm_type)
    rows: Tensor = look_up_rows(weight, input, padding_idx, scale_grad_by_freq, sparse)
    return rows


@operation(composite=True, name="embedding")
def embedding_with_weight_first(
    weight: Tensor,
    indices: Tensor,
    padding_idx: int = -1,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """As in `nn.functional`, but the weight is first, and a negative `padding_idx` means none."""
    padding = None if padding_idx < 0 else padding_idx
    scale = as_bool(scale_grad_by_freq, "embedding", "scale_grad_by_freq")
    sparse = as_bool(sparse, "embedding", "sparse")
    return embedding(indices, weight, padding, None, 2, scale, sparse)


@functional
def one_hot(input: Tensor, num_classes: int = -1) -> Tensor:
    """Return a row for each index, with a 1 there and 0 elsewhere, as int64.

    With `num_classes` of -1, there is one more class than the largest index.
    """
    indices = require_indices(input, "one_hot", "input").long()
    classes = as_int(num_classes, "one_hot", "num_classes")
    if classes == -1 and indices.numel():
        classes = max(int(indices.max()) + 1, 1)
    if classes < 1:
        raise ValueError(f"num_classes must be positive, or -1 if there are indices, got {classes}")
    return indices.new_zeros((*indices.shape, classes)).scatter_(-1, indices.unsqueeze(-1), 1)
