"""The operations that take quantized tensors. Most redispatch to the dense one on the integers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import pyth
from pyth._core.arguments import require_tensor
from pyth._core.dtypes import QUANTIZED
from pyth._quantized import views
from pyth._quantized.parameters import parse_parameters, underlying_dtype
from pyth._quantized.quantize import shares_storage, suggest_memory_format
from pyth._quantized.tensor import REGISTRY, QuantizedTensor

Dense = Callable[..., Any]

implements, unsupported = REGISTRY.implements, REGISTRY.unsupported
redispatches = partial(implements, redispatch=True)


def _is_quantized(value: Any) -> bool:
    return isinstance(value, QuantizedTensor)


def _bind(op: str, dense: Dense, args: tuple[Any, ...], kwargs: dict[str, Any]) -> views.View:
    """The dense operation with all its arguments but the first, which will be the integers."""
    if kwargs.get("out") is not None or any(map(_is_quantized, (*args, *kwargs.values()))):
        raise unsupported(op)
    return lambda integers: dense(integers, *args, **kwargs)


# Accessors.


@redispatches("size", "stride", "dim", "numel", "element_size", "is_contiguous", "is_pinned")
@redispatches("storage", "storage_offset", "data_ptr", "get_device", "is_shared", "defined")
@redispatches("untyped_storage", "is_floating_point", "is_complex", "release", "use_count")
def _forward_to_integers(op: str, dense: Dense, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _bind(op, dense, args, kwargs)(tensor._integers)


_WITHOUT_ARGUMENTS: dict[str, Callable[[Any], Any]] = {
    "dequantize": lambda q: q.dequantize(),
    "int_repr": lambda q: q._integers.clone(memory_format=suggest_memory_format(q._integers)),
    "options": lambda q: {**q._integers.options(), "dtype": q.dtype},
    "qscheme": lambda q: q._parameters.scheme,
    "scalar_type": lambda q: QUANTIZED[q.dtype].code,
}


@implements(*_WITHOUT_ARGUMENTS)
def _accessor(op: str, tensor: Any) -> Any:
    return _WITHOUT_ARGUMENTS[op](tensor)


@implements("type")
def _type(op: str, tensor: Any, dtype: Any = None, non_blocking: bool = False) -> Any:
    if dtype is None:
        return f"pyth.quantized.{tensor.dtype._legacy_name}Tensor"
    return tensor.to(dtype)


@implements("requires_grad_")
def _requires_grad(op: str, tensor: Any, requires_grad: bool = True) -> Any:
    tensor.requires_grad = requires_grad
    return tensor


_PER_TENSOR = ("q_scale", "q_zero_point")
_PER_CHANNEL = ("q_per_channel_scales", "q_per_channel_zero_points", "q_per_channel_axis")


@implements(*_PER_TENSOR, *_PER_CHANNEL)
def _parameter(op: str, tensor: Any) -> Any:
    parameters = tensor._parameters
    names = _PER_TENSOR if parameters.axis is None else _PER_CHANNEL
    if op not in names:
        raise TypeError(f"{op}: a tensor of {parameters.scheme} has {', '.join(names)}")
    value = parameters[names.index(op)]
    return value.clone() if isinstance(value, pyth.Tensor) else value


# Comparisons.


_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")


@redispatches("item", "__contains__", mixed=True)
@redispatches(*_COMPARISONS, *(f"__{name}__" for name in _COMPARISONS), mixed=True)
def _on_dequantized(op: str, dense: Dense, /, *args: Any, **kwargs: Any) -> Any:
    if _is_quantized(kwargs.get("out")):
        raise unsupported(op)

    def value(argument: Any) -> Any:
        return argument.dequantize() if _is_quantized(argument) else argument

    return dense(*map(value, args), **{key: value(item) for key, item in kwargs.items()})


@implements("equal", mixed=True)
def _equal(op: str, input: Any, other: Any) -> bool:
    require_tensor(input, op, "input")
    require_tensor(other, op, "other")
    return bool(
        input.dtype is other.dtype
        and input._parameters.same_as(other._parameters)
        and input._integers.equal(other._integers)
    )


# Views.


@redispatches("narrow", "select", "transpose", "t", "permute", "unfold", "expand")
@redispatches("squeeze", "unsqueeze", "diagonal", "split", "chunk", "unbind")
def _view(op: str, dense: Dense, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
    return views.apply_view(op, tensor, _bind(op, dense, args, kwargs))


@redispatches("view", "reshape", "flatten")
def _reshape(op: str, dense: Dense, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
    if kwargs.get("dtype") is not None or any(isinstance(arg, pyth.dtype) for arg in args):
        raise NotImplementedError(
            f"{op}: a quantized tensor cannot change dtype; use int_repr() or dequantize()"
        )
    return views.apply_reshape(op, tensor, _bind(op, dense, args, kwargs))


@implements("view_as", "reshape_as", "expand_as", mixed=True)
def _reshape_as(op: str, tensor: Any, other: Any) -> Any:
    shape = require_tensor(other, op, "other").shape
    return getattr(require_tensor(tensor, op, "self"), op.removesuffix("_as"))(shape)


def _require_per_tensor(op: str, tensor: Any) -> None:
    if tensor._parameters.axis is not None:
        raise unsupported(op, "tensors that are quantized per channel")


@redispatches("as_strided", "flip", "roll", "repeat", "index_select", "gather", "masked_select")
def _rearrange(op: str, dense: Dense, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
    _require_per_tensor(op, tensor)
    return views.apply_view(op, tensor, _bind(op, dense, args, kwargs))


# Copies, which keep each element's index and so its channel.


@redispatches("detach", "clone", "contiguous", "cpu", "cuda", "pin_memory", "share_memory_")
def _same_shape(op: str, dense: Dense, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
    if op == "clone":
        kwargs.setdefault("memory_format", pyth.contiguous_format)
    result = _bind(op, dense, args, kwargs)(tensor._integers)
    return tensor if result is tensor._integers else tensor._wrap(result, tensor._parameters)


@redispatches("to", "type_as")
def _to(op: str, dense: Dense, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
    def target(value: Any) -> Any:
        """The integers stand in for the tensor's own dtype, which is the only one allowed."""
        is_tensor = isinstance(value, pyth.Tensor)
        dtype = value.dtype if is_tensor else value
        if isinstance(dtype, (pyth.dtype, type)) or type(dtype) is int:
            if dtype is not tensor.dtype and dtype != tensor.scalar_type():
                raise unsupported(op, f"casting {tensor.dtype} to {dtype}")
            return tensor._integers if is_tensor else tensor._integers.dtype
        return value

    kwargs = {key: target(value) for key, value in kwargs.items()}
    return _same_shape(op, dense, tensor, *map(target, args), **kwargs)


@redispatches("empty_like")
def _empty_like(op: str, dense: Dense, tensor: Any, /, dtype: Any = None, **kwargs: Any) -> Any:
    underlying = underlying_dtype(op, tensor.dtype if dtype is None else dtype)
    result = _bind(op, dense, (), {**kwargs, "dtype": underlying})(tensor._integers)
    parameters = parse_parameters(op, underlying, result.shape, tensor._parameters.copied())
    return tensor._wrap(result, parameters)


@redispatches("cat", "stack", mixed=True)
def _cat(op: str, dense: Dense, tensors: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The result has the first tensor's dtype and parameters."""
    if not isinstance(tensors, (list, tuple)) or not tensors:
        raise unsupported(op)
    if not all(_is_quantized(tensor) and tensor.dtype is tensors[0].dtype for tensor in tensors):
        found = [getattr(tensor, "dtype", type(tensor).__name__) for tensor in tensors]
        raise TypeError(f"{op}: expected the same dtype, got {found!s:.200}; {REGISTRY.advice}")
    for tensor in tensors:
        _require_per_tensor(op, tensor)
    parts: Any = [tensors[0]._integers_for(tensor, op) for tensor in tensors]
    return QuantizedTensor._wrap(_bind(op, dense, args, kwargs)(parts), tensors[0]._parameters)


# In place.


def _copy_quantized(tensor: QuantizedTensor, src: QuantizedTensor) -> None:
    """As in PyTorch, `copy_` between quantized tensors copies the integers and the parameters."""
    old, new = tensor._parameters, src._parameters
    if tensor.dtype is not src.dtype or old.scheme is not new.scheme:
        raise TypeError(
            f"copy_: cannot copy {src.dtype}, {new.scheme} into {tensor.dtype}, {old.scheme}; "
            "convert with dequantize() first"
        )
    if new.axis is not None and tensor.shape != src.shape:
        raise ValueError(
            "copy_: tensors that are quantized per channel must have the same shape, "
            f"got {tuple(tensor.shape)} and {tuple(src.shape)}"
        )
    if shares_storage(tensor._integers) and not old.same_as(new):
        tensor._assign(src, "copy_")  # the other views would misread integers of another scale
    else:
        tensor._integers.copy_(src._integers)
        tensor._parameters = new


@implements("copy_")
def _copy(op: str, tensor: Any, src: Any, non_blocking: bool = False) -> Any:
    if _is_quantized(src):
        _copy_quantized(tensor, src)
    elif isinstance(src, pyth.Tensor) or not hasattr(src, "__len__"):
        tensor._assign(src, op)
    else:
        raise TypeError(f"copy_: expected a tensor or a number, got {type(src).__name__}")
    return tensor


@implements("fill_")
def _fill(op: str, tensor: Any, value: Any) -> Any:
    if getattr(value, "ndim", hasattr(value, "__len__")):
        raise ValueError(f"fill_: expected a number or a 0-dim tensor, got {value!r:.80}")
    tensor._assign(value, op)
    return tensor
