"""The derivatives of indexing, `gather`, `scatter`, the `index_*` operations and masks."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import pyth
from pyth import Tensor, where
from pyth._autograd.formulas import placed, same, scaled, zeros
from pyth._core.declare import derivative, operation
from pyth._ops.indexing.advanced import write_advanced

Shape = tuple[int, ...]
BASIC_INDEX_TYPES = (int, slice, type(None), type(Ellipsis))


@operation(module=None)
def index_backward(input: Tensor, shape: Shape, key: Any) -> Tensor:
    """Zeros, with each element of `input` added where `key` would read it from."""
    base = zeros(shape, input)
    write_advanced(base, key, input, True)
    return base


def getitem_backward(grad: Tensor, shape: Shape, key: Any) -> Any:
    if all(map(is_basic_index, key if isinstance(key, tuple) else [key])):
        base = zeros(shape, grad)
        base[key] = grad
        return base
    return index_backward(grad, shape, key)


def is_basic_index(part: Any) -> bool:
    if isinstance(part, Tensor):
        return part.ndim == 0 and not is_mask(part)
    return type(part) in BASIC_INDEX_TYPES


def is_mask(part: Any) -> bool:
    return isinstance(part, Tensor) and part.dtype in (pyth.bool, pyth.uint8)


def take_backward(grad: Tensor, shape: Shape, index: Tensor) -> Tensor:
    base = zeros((math.prod(shape),), grad)
    return base.index_put_([index.flatten().long()], grad.flatten(), True).view(shape)


def take_along_dim_backward(grad: Tensor, shape: Shape, indices: Tensor, dim: int | None) -> Any:
    if dim is None or not shape:
        return take_backward(grad, shape, indices)
    dim %= len(shape)
    if all(d == dim or size == grad.size(d) for d, size in enumerate(shape)):
        wrapped = (indices.long() % max(shape[dim], 1)).expand(grad.shape)
        return gather_backward(grad, shape, dim, wrapped)
    # Scattering into the broadcast shape could take far more memory.
    key = [along(pyth.arange(size), d, len(shape)) for d, size in enumerate(shape)]
    return index_backward(grad, shape, (*key[:dim], indices.long(), *key[dim + 1 :]))


def along(vector: Tensor, dim: int, rank: int) -> Tensor:
    return vector.reshape([vector.numel() if d == dim else 1 for d in range(rank)])


def index_select_backward(grad: Tensor, shape: Shape, dim: int, index: Tensor) -> Tensor:
    return zeros(shape, grad).index_add_(dim, index, grad)


def gather_backward(grad: Tensor, shape: Shape, dim: int, index: Tensor) -> Tensor:
    return zeros(shape, grad).scatter_add_(dim, index, grad)


def zero_at_key(grad: Tensor, key: Any) -> Tensor:
    grad_input = grad.clone(memory_format=pyth.contiguous_format)
    grad_input[key] = 0
    return grad_input


def zero_at_index(grad: Tensor, dim: int, index: Tensor) -> Tensor:
    return grad.index_fill(dim, index, 0)


def zero_at_mask(grad: Tensor, mask: Tensor) -> Tensor:
    return grad.masked_fill(mask, 0)


def setitem_backward_value(grad: Tensor, key: Any) -> Tensor:
    parts = key if isinstance(key, tuple) else [key]
    if all(is_basic_index(part) or is_mask(part) for part in parts):
        return grad[key]

    def write_and_read(base: Tensor, ids: Tensor) -> Tensor:
        base[key] = ids
        return base[key]

    return keep_last_writes(grad[key], grad.shape, write_and_read)


def keep_last_writes(gathered: Tensor, shape: Shape, read_back: Callable[..., Tensor]) -> Tensor:
    """Zero the gradient of each value that a later one with the same index overwrote.

    `read_back` writes `ids` into a tensor of `shape` as the values were, and reads them again.
    """
    if gathered.is_cuda:  # where any of them may win
        return gathered
    dtype = pyth.int32 if gathered.numel() < 2**31 else pyth.int64
    ids = pyth.arange(gathered.numel(), dtype=dtype).view(gathered.shape)
    return where(read_back(pyth.empty(shape, dtype=dtype), ids) == ids, gathered, 0)


def as_key(indices: Any) -> tuple[Any, ...]:
    return tuple(slice(None) if index is None else index for index in indices)


def scatter_backward_input(grad: Tensor, dim: int, index: Tensor, reduce: str | None) -> Tensor:
    check_differentiable(reduce)
    return grad if reduce else grad.scatter(dim, index, 0)


def scatter_backward_src(
    grad: Tensor, dim: int, index: Tensor, src_shape: Shape, reduce: Any
) -> Tensor:
    """The source may be larger than the index, which reads only its first corner."""
    check_differentiable(reduce)
    if index.numel() == 0:
        return zeros(src_shape, grad)
    gathered = grad.gather(dim, index)
    if not reduce:
        gathered = keep_last_writes(
            gathered,
            grad.shape,
            lambda base, src: base.scatter_(dim, index, src).gather(dim, index),
        )
    return in_corner(gathered, src_shape)


def corner_of(tensor: Tensor, shape: Shape) -> Tensor:
    return tensor[tuple(map(slice, shape or (1,)))]


def in_corner(part: Tensor, shape: Shape) -> Tensor:
    if not shape or part.shape == shape:
        return part
    return placed(part, shape, lambda base: corner_of(base, part.shape))


def scatter_add_backward_src(grad: Tensor, dim: int, index: Tensor, src_shape: Shape) -> Tensor:
    return scatter_backward_src(grad, dim, index, src_shape, "add")


class ScatterReduction:
    """The gradients of `scatter_reduce`, whose operands here have at least one dimension."""

    def __init__(
        self, input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, include_self: bool
    ) -> None:
        self.input, self.index = pyth.atleast_1d(input, index)
        self.src = corner_of(pyth.atleast_1d(src), self.index.shape)
        self.dim, self.reduce, self.include_self = dim, reduce, include_self

    def own(self, values: Tensor, identity: int) -> Tensor:
        """With `identity` for the elements of the input that took no part."""
        return values if self.include_self else values.scatter(self.dim, self.index, identity)

    def total(self, own: Tensor, terms: Tensor) -> Tensor:
        return self.own(own, 0).scatter_add(self.dim, self.index, terms)

    def gathered(self, values: Tensor) -> Tensor:
        return values.gather(self.dim, self.index)

    def shares(self, grad: Tensor, result: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Which elements of the input and the source count, and what each that does receives."""
        pairs = (self.input, result), (self.src, self.gathered(result))
        if self.reduce == "mean":
            own, terms = (pyth.ones_like(values, dtype=pyth.bool) for values, _ in pairs)
        else:
            own, terms = ((values == chosen) | values.isnan() for values, chosen in pairs)
        return own, terms, grad / self.total(own.long(), terms.long())

    def products_of_other_terms(self) -> Tensor:
        """Zeros are set aside, so nothing is divided by one. A lone one keeps its derivative."""
        wide = pyth.promote_types(self.src.dtype, pyth.float64)
        own, terms = self.own(self.input, 1).to(wide), self.src.to(wide)
        own_zeros, term_zeros = own == 0, terms == 0
        factors = where(term_zeros, 1, terms)
        product = where(own_zeros, 1, own).scatter_reduce(self.dim, self.index, factors, "prod")
        other_zeros = (
            self.gathered(self.total(own_zeros.long(), term_zeros.long())) - term_zeros.long()
        )
        zero = where(term_zeros, terms, 0)
        lone = self.gathered(self.total(where(own_zeros, own, 0), zero)) - zero
        return (
            self.gathered(product) / factors * where(other_zeros == 0, 1, lone * (other_zeros == 1))
        )

    def backward_input(self, grad: Tensor, result: Tensor) -> Tensor:
        if self.reduce == "prod":
            ones = pyth.ones_like(self.input)
            grad = grad * ones.scatter_reduce(self.dim, self.index, self.src, "prod")
        elif self.reduce != "sum":
            counts, _, share = self.shares(grad, result)
            grad = where(counts, share, 0)
        return self.own(grad, 0)

    def backward_src(self, grad: Tensor, result: Tensor) -> Tensor:
        if self.reduce == "sum":
            return self.gathered(grad)
        if self.reduce == "prod":
            return self.gathered(grad) * self.products_of_other_terms()
        _, counts, share = self.shares(grad, result)
        return where(counts, self.gathered(share), 0)


def scatter_reduce_backward_input(
    grad: Tensor,
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str,
    include_self: bool,
    result: Tensor,
) -> Tensor:
    if index.numel() == 0:
        return grad
    reduction = ScatterReduction(input, dim, index, src, reduce, include_self)
    return reduction.backward_input(*pyth.atleast_1d(grad, result)).reshape(input.shape)


def scatter_reduce_backward_src(
    grad: Tensor,
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str,
    include_self: bool,
    result: Tensor,
) -> Tensor:
    if index.numel() == 0:
        return zeros(src.shape, grad)
    reduction = ScatterReduction(input, dim, index, src, reduce, include_self)
    return in_corner(reduction.backward_src(*pyth.atleast_1d(grad, result)), src.shape)


def by_slices(formula: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """`index_reduce` is `scatter_reduce` with an expanded index."""

    def expanded(index: Tensor, dim: int, source: Tensor) -> Tensor:
        rank = max(source.ndim, 1)
        return along(index, dim % rank, rank).expand(source.shape or (1,))

    return lambda grad, input, dim, index, source, reduce, include_self, result: formula(
        grad, input, dim, expanded(index, dim, source), source, reduce, include_self, result
    )


def check_differentiable(reduce: str | None) -> None:
    if reduce not in (None, "add"):
        raise NotImplementedError(f"backward: scatter has no derivative with reduce={reduce!r}")


def select_slices(grad: Tensor, dim: int, index: Tensor, source_shape: Shape) -> Tensor:
    return (grad if grad.ndim else grad[None]).index_select(dim, index).reshape(source_shape)


def index_copy_backward_source(
    grad: Tensor, dim: int, index: Tensor, source_shape: Shape
) -> Tensor:
    if grad.is_cuda:  # which has no advanced indexing, and where any slice may win
        return select_slices(grad, dim, index, source_shape)
    grad = grad if grad.ndim else grad[None]
    key = (*[slice(None)] * (dim % grad.ndim), index.flatten())
    return setitem_backward_value(grad, key).reshape(source_shape)


def index_fill_backward_value(grad: Tensor, dim: int, index: Tensor) -> Tensor:
    """A slice that is indexed twice is filled once."""
    filled = pyth.zeros_like(grad, dtype=pyth.bool).index_fill_(dim, index, True)
    return where(filled, grad, 0)


def masked_select_backward(grad: Tensor, shape: Shape, mask: Tensor) -> Tensor:
    return zeros(shape, grad).masked_scatter(mask, grad)


def masked_scatter_backward_source(grad: Tensor, mask: Tensor, source_shape: Shape) -> Tensor:
    used = grad.masked_select(mask)
    unused = zeros((math.prod(source_shape) - len(used),), grad)
    return pyth.cat([used, unused]).view(source_shape)


def diag_backward(grad: Tensor, shape: Shape, diagonal: int) -> Tensor:
    if len(shape) == 1:
        return grad.diagonal(diagonal)
    return placed(grad, shape, lambda base: base.diagonal(diagonal))


derivative("__getitem__", input=getitem_backward)
derivative("index_backward", input=lambda grad, key: grad[key])
derivative("__setitem__", input=zero_at_key, value=setitem_backward_value)
derivative(
    "index_put",
    input=lambda grad, indices, accumulate: (
        grad if accumulate else zero_at_key(grad, as_key(indices))
    ),
    values=lambda grad, indices, accumulate: (
        grad[as_key(indices)] if accumulate else setitem_backward_value(grad, as_key(indices))
    ),
)
derivative("take", input=take_backward)
derivative("take_along_dim", input=take_along_dim_backward)
derivative("index_select", input=index_select_backward)
derivative("gather", input=gather_backward)
derivative("scatter", input=scatter_backward_input, src=scatter_backward_src)
derivative("scatter_add", input=same, src=scatter_add_backward_src)
derivative("scatter_reduce", input=scatter_reduce_backward_input, src=scatter_reduce_backward_src)
derivative(
    "index_reduce",
    input=by_slices(scatter_reduce_backward_input),
    source=by_slices(scatter_reduce_backward_src),
)
derivative(
    "index_add",
    input=same,
    source=lambda grad, dim, index, source_shape, alpha: scaled(
        select_slices(grad, dim, index, source_shape), alpha
    ),
)
derivative("index_copy", input=zero_at_index, source=index_copy_backward_source)
derivative("index_fill", input=zero_at_index, value=index_fill_backward_value)
derivative("masked_select", input=masked_select_backward)
derivative("masked_fill", input=zero_at_mask, value=lambda grad, mask: where(mask, grad, 0))
derivative("masked_scatter", input=zero_at_mask, source=masked_scatter_backward_source)
derivative("tril", input=lambda grad, diagonal: grad.tril(diagonal))
derivative("triu", input=lambda grad, diagonal: grad.triu(diagonal))
derivative("diag", input=diag_backward)
derivative("diag_embed", input=lambda grad, offset, dim1, dim2: grad.diagonal(offset, dim1, dim2))
derivative("fill_diagonal_", input=lambda grad, wrap: grad.clone().fill_diagonal_(0, wrap))
derivative("trace", input=lambda grad, shape: placed(grad, shape, Tensor.diagonal))
