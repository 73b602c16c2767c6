"""The pointwise operations. None but adding a dense tensor makes a zero into something else."""

from __future__ import annotations

from typing import Any

import pyth
from pyth import Tensor
from pyth._sparse import arguments, positions
from pyth._sparse.conversions import coalesce
from pyth._sparse.table import MIXED, OPERATIONS, handles, unsupported
from pyth._sparse.tensor import (
    SparseTensor,
    assemble,
    require_castable,
    require_same_size,
    store,
)

_KEEPING_ZERO = (
    *("abs", "sign", "relu", "floor", "ceil", "trunc", "frac", "round", "sqrt", "square"),
    *("expm1", "log1p", "erf", "sin", "tan", "asin", "atan", "sinh", "tanh", "asinh", "atanh"),
)


def _is_scalar(value: Any) -> bool:
    return not isinstance(value, SparseTensor) and getattr(value, "ndim", 0) == 0


def _beside_values(scalar: Any, input: SparseTensor) -> Any:
    """The values of a 0-dim tensor have a dimension, which must not win them the promotion."""
    return scalar.view(1) if input.ndim == 0 and isinstance(scalar, Tensor) else scalar


def _on_values(op: str, input: SparseTensor, *operands: Any, **keywords: Any) -> SparseTensor:
    """Call the dense method `op`, which may be an in-place one, on the values."""
    values = getattr(input._data, op)(*operands, **keywords)
    return input._changed() if op.endswith("_") else input._with(values)


def _on_sums(op: str, input: SparseTensor, *operands: Any, **keywords: Any) -> SparseTensor:
    """Likewise, for a function that is not linear, so that duplicates must be added up first."""
    summed = coalesce(op, input)
    if summed is input or not op.endswith("_"):
        return _on_values(op, summed, *operands, **keywords)
    return store(_on_values(op[:-1], summed, *operands, **keywords), input, op)


@handles("neg", "neg_")
def neg(op: str, input: SparseTensor) -> SparseTensor:
    return _on_values(op, input)


@handles(*_KEEPING_ZERO, *(f"{name}_" for name in _KEEPING_ZERO), "isnan", "isinf")
def unary(op: str, input: SparseTensor, **keywords: Any) -> SparseTensor:
    return _on_sums(op, input, **keywords)


@handles("pow", "pow_")
def power(op: str, input: Any, exponent: Any) -> SparseTensor:
    if not _is_scalar(exponent) or not exponent > 0:
        raise unsupported(op, "sparse tensors, unless the exponent is one positive number")
    return _on_sums(op, input, _beside_values(exponent, input))


@handles("div", "div_")
def div(op: str, input: Any, other: Any, *, rounding_mode: str | None = None) -> SparseTensor:
    if not _is_scalar(other):
        raise unsupported(op, "sparse tensors, unless the divisor is one number")
    linear = rounding_mode is None and input.is_floating_point()
    other = _beside_values(other, input)
    return (_on_values if linear else _on_sums)(op, input, other, rounding_mode=rounding_mode)


def _promotable(op: str, input: SparseTensor, other: Any) -> SparseTensor:
    """Duplicates of a narrow type wrap around, which they would not once widened."""
    if input.is_floating_point() or input.dtype in (pyth.int64, getattr(other, "dtype", None)):
        return input
    return coalesce(op, input)


def _sparse_times_sparse(op: str, a: SparseTensor, b: SparseTensor) -> SparseTensor:
    require_same_size(a, b, op)
    a, b = coalesce(op, a), coalesce(op, b)
    if a._index.equal(b._index):
        return a._with(a._data * b._data)
    left, right = positions.matches(a._index, b._index, a.shape)
    values = a._data.index_select(0, left) * b._data.index_select(0, right)
    return assemble(a._index.index_select(1, left), values, a.shape, True)


def _product(op: str, a: SparseTensor, b: Any) -> SparseTensor:
    if isinstance(b, SparseTensor):
        return _sparse_times_sparse(op, a, b)
    a = _promotable(op, a, b)
    if _is_scalar(b):
        return a._with(a._data.mul(_beside_values(b, a)))
    b = pyth.as_tensor(b)
    if not arguments.broadcasts_to(b.shape, a.shape):
        raise ValueError(
            f"{op}: size {tuple(b.shape)} does not broadcast to the sparse size {tuple(a.shape)}"
        )
    view, key = positions.subscripts(b[(None,) * (a.ndim - b.ndim)], a._checked_index(op))
    return a._with(a._data * view[key])


@handles("mul", mixed=True)
def mul(op: str, input: Any, other: Any) -> SparseTensor:
    if isinstance(input, SparseTensor):
        return _product(op, input, other)
    return _product(op, other, input)


@handles("mul_", mixed=True)
def mul_(op: str, input: Tensor, other: Any) -> SparseTensor:
    if not isinstance(input, SparseTensor):
        raise TypeError(f"{op}: the result is sparse, so a dense tensor cannot hold it")
    if _is_scalar(other):
        return _on_values(op, input, other)
    return store(_product(op, input, other), input, op)


def _scaled(op: str, values: Tensor, other: Tensor, alpha: Any) -> Tensor:
    """What to add for `values`, with the dense operation's promotion and checks."""
    zero = pyth.zeros(1, dtype=other.dtype)
    return (zero.sub if op.startswith("sub") else zero.add)(values, alpha=alpha)


def _sparse_plus_sparse(op: str, a: SparseTensor, b: SparseTensor, alpha: Any) -> SparseTensor:
    a, b = _promotable(op, a, b), _promotable(op, b, a)
    if a._checked_index(op).equal(b._index):
        return a._with(getattr(a._data, op.rstrip("_"))(b._data, alpha=alpha))
    addend = _scaled(op, b._data, a, alpha)
    index = pyth.cat([a._index, b._checked_index(op)], 1)
    values = pyth.cat([a._data.to(addend.dtype), addend])
    return assemble(*positions.merged(index, values, a.shape), a.shape, True)


def _add_to_dense(op: str, dense: Tensor, b: SparseTensor, alpha: Any) -> Tensor:
    """In place, at a cost that follows the entries."""
    b = _promotable(op, b, dense)
    addend = _scaled(op, b._data, dense, alpha)
    require_castable(addend, dense, op)
    view, key = positions.subscripts(dense, b._checked_index(op))
    view.index_put_(key, addend.to(dense.dtype), accumulate=True)
    return dense


@handles("add", "add_", "sub", "sub_", mixed=True)
def add(op: str, input: Any, other: Any, *, alpha: Any = 1) -> Tensor:
    if not isinstance(input, Tensor) or not isinstance(other, Tensor):
        kind = type(other if isinstance(input, Tensor) else input).__name__
        raise unsupported(op, f"a sparse tensor and {kind}")
    if isinstance(alpha, SparseTensor):
        raise TypeError(f"{op}: alpha must be a number, got a sparse tensor")
    require_same_size(input, other, op)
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
    start = _scaled(op, _beside_values(other, input), input, alpha).view(other.shape)
    return _add_to_dense("add", start, input, 1)


def _operator(symbol: str, name: str, reflected: bool = False) -> None:
    @handles(f"__{symbol}__", mixed=True)
    def call(_: str, *operands: Any) -> Any:
        if not all(isinstance(x, Tensor) or hasattr(x, "__float__") for x in operands):
            return NotImplemented
        ordered = operands[::-1] if reflected else operands
        if name not in MIXED and not isinstance(ordered[0], SparseTensor):
            raise unsupported(name, "a sparse second operand")
        return OPERATIONS[name](name, *ordered)


@handles("__pos__")
def positive(op: str, input: SparseTensor) -> SparseTensor:
    return input


for _name in ("neg", "abs", "matmul"):
    _operator(_name, _name)
_operator("rmatmul", "matmul", reflected=True)
for _symbol in ("add", "sub", "mul", "truediv", "pow"):
    _name = _symbol.removeprefix("true")
    _operator(_symbol, _name)
    _operator(f"r{_symbol}", _name, reflected=True)
    _operator(f"i{_symbol}", f"{_name}_")
