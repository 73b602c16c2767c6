"""The pointwise operations. All but adding a dense tensor preserve zeros."""

from __future__ import annotations

from typing import Any

import pyth
from pyth import Tensor
from pyth._core.arguments import broadcast_shapes
from pyth._interop.foreign_arrays import is_foreign_array
from pyth._sparse.conversions import coalesce
from pyth._sparse.indices import advanced_index, intersect, sum_duplicates
from pyth._sparse.tensor import (
    REGISTRY,
    SparseTensor,
    as_operand,
    assemble,
    implements,
    implements_mixed,
    is_integral,
    require_castable,
    require_same_shape,
    store,
    unsupported,
)

_ZERO_PRESERVING = (
    *("abs", "sign", "relu", "floor", "ceil", "trunc", "frac", "round", "sqrt", "square"),
    "sgn",
    *("expm1", "log1p", "erf", "sin", "tan", "asin", "atan", "sinh", "tanh", "asinh", "atanh"),
)


def _is_scalar(value: Any) -> bool:
    return not isinstance(value, SparseTensor) and getattr(value, "ndim", 0) == 0


def _is_complex(scalar: Any) -> bool:
    return isinstance(scalar.item() if hasattr(scalar, "item") else scalar, complex)


def _match_values_rank(scalar: Any, input: SparseTensor) -> Any:
    """A 0-dim tensor's values are 1-D, so give the scalar the same rank for type promotion."""
    return scalar.view(1) if input.ndim == 0 and isinstance(scalar, Tensor) else scalar


def _on_values(op: str, input: SparseTensor, *operands: Any, **kwargs: Any) -> SparseTensor:
    """Call the dense method `op`, which may be an in-place one, on the values."""
    values = getattr(input._data, op)(*operands, **kwargs)
    return input._update_grad_owner() if op.endswith("_") else input._with_values(values)


def _on_coalesced_values(
    op: str, input: SparseTensor, *operands: Any, **kwargs: Any
) -> SparseTensor:
    """Likewise, for a function that is not linear, so that duplicates must be summed first."""
    summed = coalesce(op, input)
    if summed is input or not op.endswith("_"):
        return _on_values(op, summed, *operands, **kwargs)
    return store(_on_values(op[:-1], summed, *operands, **kwargs), input, op)


@implements("neg", "neg_")
def neg(op: str, input: SparseTensor) -> SparseTensor:
    return _on_values(op, input)


@implements("conjugate", "conj_physical_")
def conj(op: str, input: SparseTensor) -> SparseTensor:
    return _on_values(op if op.endswith("_") else "conj", input)


@implements(*_ZERO_PRESERVING, *(f"{name}_" for name in _ZERO_PRESERVING))
@implements("angle", "isnan", "isinf")
def unary(op: str, input: SparseTensor, **kwargs: Any) -> SparseTensor:
    return _on_coalesced_values(op, input, **kwargs)


@implements("pow", "pow_")
def power(op: str, input: Any, exponent: Any) -> SparseTensor:
    if not _is_scalar(exponent) or _is_complex(exponent) or not exponent > 0:
        raise unsupported(op, "sparse tensors, unless the exponent is a positive scalar")
    return _on_coalesced_values(op, input, _match_values_rank(exponent, input))


@implements("div", "div_")
def div(op: str, input: Any, other: Any, *, rounding_mode: str | None = None) -> SparseTensor:
    if not _is_scalar(other):
        raise unsupported(op, "sparse tensors, unless the divisor is a scalar")
    linear = rounding_mode is None and not is_integral(input)
    other = _match_values_rank(other, input)
    apply = _on_values if linear else _on_coalesced_values
    return apply(op, input, other, rounding_mode=rounding_mode)


def _coalesce_if_narrow(op: str, input: SparseTensor, other: Any) -> SparseTensor:
    """Sums of duplicates wrap around in a narrow dtype, so take them before any promotion."""
    if not is_integral(input) or input.dtype in (pyth.int64, getattr(other, "dtype", None)):
        return input
    return coalesce(op, input)


def _sparse_times_sparse(op: str, a: SparseTensor, b: SparseTensor) -> SparseTensor:
    require_same_shape(a, b, op)
    a, b = coalesce(op, a), coalesce(op, b)
    if a._index.equal(b._index):
        return a._with_values(a._data * b._data)
    left, right = intersect(a._index, b._index, a.shape)
    values = a._data.index_select(0, left) * b._data.index_select(0, right)
    return assemble(a._index.index_select(1, left), values, a.shape, True)


def _multiply(op: str, a: SparseTensor, b: Any) -> SparseTensor:
    if isinstance(b, SparseTensor):
        return _sparse_times_sparse(op, a, b)
    a = _coalesce_if_narrow(op, a, b)
    if _is_scalar(b):
        return a._with_values(a._data.mul(_match_values_rank(b, a)))
    b = pyth.as_tensor(b)
    if broadcast_shapes(b.shape, a.shape) != a.shape:
        raise ValueError(
            f"{op}: shape {tuple(b.shape)} does not broadcast to the sparse shape {tuple(a.shape)}"
        )
    view, key = advanced_index(b[(None,) * (a.ndim - b.ndim)], a._checked_index(op))
    return a._with_values(a._data * view[key])


@implements_mixed("mul")
def mul(op: str, input: Any, other: Any) -> SparseTensor:
    if isinstance(input, SparseTensor):
        return _multiply(op, input, other)
    return _multiply(op, other, input)


@implements_mixed("mul_")
def mul_(op: str, input: Tensor, other: Any) -> SparseTensor:
    if not isinstance(input, SparseTensor):
        raise TypeError(f"{op}: the result is sparse, so a dense tensor cannot hold it")
    if _is_scalar(other):
        return _on_values(op, input, other)
    return store(_multiply(op, input, other), input, op)


def _scaled(op: str, values: Tensor, other: Tensor, alpha: Any) -> Tensor:
    """What to add for `values`, with the dense operation's promotion and checks."""
    zero = pyth.zeros(1, dtype=other.dtype)
    return (zero.sub if op.startswith("sub") else zero.add)(values, alpha=alpha)


def _sparse_plus_sparse(op: str, a: SparseTensor, b: SparseTensor, alpha: Any) -> SparseTensor:
    a, b = _coalesce_if_narrow(op, a, b), _coalesce_if_narrow(op, b, a)
    if a._checked_index(op).equal(b._index):
        return a._with_values(getattr(a._data, op.rstrip("_"))(b._data, alpha=alpha))
    addend = _scaled(op, b._data, a, alpha)
    index = pyth.cat([a._index, b._checked_index(op)], 1)
    values = pyth.cat([a._data.to(addend.dtype), addend])
    return assemble(*sum_duplicates(index, values, a.shape), a.shape, True)


def _add_to_dense(op: str, dense: Tensor, b: SparseTensor, alpha: Any) -> Tensor:
    """In place, in time proportional to nnz."""
    b = _coalesce_if_narrow(op, b, dense)
    addend = _scaled(op, b._data, dense, alpha)
    require_castable(addend, dense, op)
    view, key = advanced_index(dense, b._checked_index(op))
    view.index_put_(key, addend.to(dense.dtype), accumulate=True)
    return dense


@implements_mixed("add", "add_", "sub", "sub_")
def add(op: str, input: Any, other: Any, *, alpha: Any = 1) -> Tensor:
    if not isinstance(input, Tensor) or not isinstance(other, Tensor):
        kind = type(other if isinstance(input, Tensor) else input).__name__
        raise unsupported(op, f"a sparse tensor and {kind}")
    if isinstance(alpha, SparseTensor):
        raise TypeError(f"{op}: alpha must be a number, got a sparse tensor")
    require_same_shape(input, other, op)
    if isinstance(input, SparseTensor) and isinstance(other, SparseTensor):
        result = _sparse_plus_sparse(op, input, other, alpha)
        return store(result, input, op) if op.endswith("_") else result
    if isinstance(other, SparseTensor):
        if not op.endswith("_"):
            input = input.to(_scaled(op, other._values()[:0], input, alpha).dtype, copy=True)
        return _add_to_dense(op, input, other, alpha)
    assert isinstance(input, SparseTensor)
    if op.endswith("_"):
        raise TypeError(f"{op}: the result is dense, so a sparse tensor cannot hold it")
    start = _scaled(op, _match_values_rank(other, input), input, alpha).view(other.shape)
    return _add_to_dense("add", start, input, 1)


def _operator(symbol: str, name: str, reflected: bool = False) -> None:
    function, mixed, *_ = REGISTRY.implementations[name]

    @implements(f"__{symbol}__", mixed=True)
    def call(op: str, *args: Any) -> Any:
        if reflected and is_foreign_array(args[-1]):
            return NotImplemented  # or its `-=` would rebind the name
        operands = [as_operand(value, op) for value in (args[::-1] if reflected else args)]
        if not all(isinstance(x, (Tensor, complex)) or hasattr(x, "__float__") for x in operands):
            return NotImplemented
        if not mixed and not isinstance(operands[0], SparseTensor):
            raise unsupported(name, "a sparse second operand")
        return function(name, *operands)


@implements("__pos__")
def positive(op: str, input: SparseTensor) -> SparseTensor:
    return input


_operator("neg", "neg")
_operator("abs", "abs")
for _symbol in ("add", "sub", "mul", "truediv", "pow"):
    _name = _symbol.removeprefix("true")
    _operator(_symbol, _name)
    _operator(f"r{_symbol}", _name, reflected=True)
    _operator(f"i{_symbol}", f"{_name}_")
