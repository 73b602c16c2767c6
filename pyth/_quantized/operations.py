"""The functions and methods that take quantized tensors. Any that is not here refuses them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import pyth
from pyth._core.arguments import require_tensor
from pyth._core.dtypes import QUANTIZED
from pyth._quantized import tensor as quantized
from pyth._quantized import views, writing
from pyth._quantized.parameters import checked, stored_type
from pyth._quantized.quantize import suggested_format

Rule = Callable[..., Any]


class Call(NamedTuple):
    name: str
    function: Rule  # what a dense tensor would be given to


# A rule gets the call, and then its arguments. The first is quantized, except in `_ANYWHERE`.
_RULES: dict[str, Rule] = {}
_ANYWHERE: dict[str, Rule] = {}


def _rule(names: str, table: dict[str, Rule] = _RULES) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        table.update(dict.fromkeys(names.split(), rule))
        return rule

    return register


def _is_quantized(value: Any) -> bool:
    return isinstance(value, quantized.QuantizedTensor)


def _refusal(name: str) -> NotImplementedError:
    return NotImplementedError(
        f"{name}: not supported for quantized tensors; use dequantize() first"
    )


def run(name: str, function: Rule, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    for first in ("input", "self", "tensor", "tensors"):
        if not args and first in kwargs:
            args = (kwargs.pop(first),)
    rule = _ANYWHERE.get(name) or (_RULES.get(name) if args and _is_quantized(args[0]) else None)
    if rule is None or not args or _is_quantized(kwargs.get("out")):
        raise _refusal(name)
    return rule(Call(name, function), *args, **kwargs)


def _bound(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> views.View:
    """The dense function with all but its first argument, which is to stand for the integers."""
    if kwargs.get("out") is not None or any(map(_is_quantized, (*args, *kwargs.values()))):
        raise _refusal(call.name)
    return lambda integers: call.function(integers, *args, **kwargs)


# What a tensor is.


@_rule("size stride dim numel element_size is_contiguous is_floating_point")
@_rule("storage storage_offset data_ptr get_device is_pinned is_shared defined release use_count")
def _of_integers(call: Call, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _bound(call, args, kwargs)(tensor._integers)


@_rule("scalar_type")
def _scalar_type(call: Call, tensor: Any) -> Any:
    return QUANTIZED[tensor.dtype].code


@_rule("options")
def _options(call: Call, tensor: Any) -> Any:
    return {**tensor._integers.options(), "dtype": tensor.dtype}


@_rule("type")
def _type(call: Call, tensor: Any, dtype: Any = None, non_blocking: bool = False) -> Any:
    if dtype is None:
        return f"pyth.quantized.{tensor.dtype._legacy_name}Tensor"
    return tensor.to(dtype)


@_rule("requires_grad_")
def _requires_grad(call: Call, tensor: Any, requires_grad: bool = True) -> Any:
    tensor.requires_grad = requires_grad
    return tensor


@_rule("qscheme")
def _qscheme(call: Call, tensor: Any) -> Any:
    return tensor._parameters.scheme


_PER_TENSOR = ("q_scale", "q_zero_point")
_PER_CHANNEL = ("q_per_channel_scales", "q_per_channel_zero_points", "q_per_channel_axis")


@_rule(" ".join(_PER_TENSOR + _PER_CHANNEL))
def _parameter(call: Call, tensor: Any) -> Any:
    parameters = tensor._parameters
    names = _PER_TENSOR if parameters.axis is None else _PER_CHANNEL
    if call.name not in names:
        raise TypeError(f"{call.name}: a tensor of {parameters.scheme} has {', '.join(names)}")
    value = parameters[names.index(call.name)]
    return value.clone() if isinstance(value, pyth.Tensor) else value


# Its values.


@_rule("int_repr")
def _int_repr(call: Call, tensor: Any) -> Any:
    return tensor._integers.clone(memory_format=suggested_format(tensor._integers))


@_rule("dequantize", _ANYWHERE)
def _dequantize(call: Call, input: Any) -> Any:
    return input.dequantize() if _is_quantized(input) else call.function(input)


_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")


@_rule("item __contains__", _ANYWHERE)
@_rule(" ".join(f"{name} __{name}__" for name in _COMPARISONS), _ANYWHERE)
def _of_values(call: Call, /, *args: Any, **kwargs: Any) -> Any:
    def value(argument: Any) -> Any:
        return argument.dequantize() if _is_quantized(argument) else argument

    return call.function(*map(value, args), **{key: value(item) for key, item in kwargs.items()})


@_rule("equal", _ANYWHERE)
def _equal(call: Call, input: Any, other: Any) -> bool:
    if not (isinstance(input, pyth.Tensor) and isinstance(other, pyth.Tensor)):
        raise TypeError(
            f"equal: expected two tensors, got {type(input).__name__} and {type(other).__name__}"
        )
    one: Any = input
    two: Any = other
    return bool(
        one.dtype is two.dtype
        and one._parameters.same_as(two._parameters)
        and one._integers.equal(two._integers)
    )


# Views.


@_rule("narrow select transpose t permute unfold expand squeeze unsqueeze diagonal")
@_rule("split chunk unbind")
def _view(call: Call, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
    return views.viewed(call.name, tensor, _bound(call, args, kwargs))


@_rule("view reshape flatten")
def _reshape(call: Call, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
    if kwargs.get("dtype") is not None or any(isinstance(arg, pyth.dtype) for arg in args):
        raise NotImplementedError(
            f"{call.name}: a quantized tensor cannot change type; use int_repr() or dequantize()"
        )
    return views.reshaped(call.name, tensor, _bound(call, args, kwargs))


@_rule("view_as reshape_as expand_as", _ANYWHERE)
def _shaped_as(call: Call, tensor: Any, other: Any) -> Any:
    require_tensor(other, call.name, "other")
    return getattr(tensor, call.name.removesuffix("_as"))(other.shape)


def _require_per_tensor(name: str, tensor: Any) -> None:
    if tensor._parameters.axis is not None:
        raise NotImplementedError(
            f"{name}: not supported for tensors that are quantized per channel; "
            "use dequantize() first"
        )


@_rule("as_strided flip roll repeat index_select gather masked_select")
def _rearrange(call: Call, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
    _require_per_tensor(call.name, tensor)
    return views.viewed(call.name, tensor, _bound(call, args, kwargs))


# Copies, in which every element keeps its place.


@_rule("detach clone")
def _duplicate(call: Call, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
    if call.name == "clone":
        kwargs.setdefault("memory_format", pyth.contiguous_format)
    made = _bound(call, args, kwargs)(tensor._integers)
    return quantized.assemble(made, tensor._parameters)


@_rule("contiguous cpu cuda pin_memory share_memory_")
def _move(call: Call, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
    made = _bound(call, args, kwargs)(tensor._integers)
    return tensor if made is tensor._integers else quantized.assemble(made, tensor._parameters)


@_rule("to type_as")
def _to(call: Call, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
    def target(value: Any) -> Any:
        """The integers stand in for the tensor's own type, which is the only one allowed."""
        is_tensor = isinstance(value, pyth.Tensor)
        dtype = value.dtype if is_tensor else value
        if isinstance(dtype, (pyth.dtype, type)) or type(dtype) is int:
            if dtype is not tensor.dtype and dtype != tensor.scalar_type():
                raise NotImplementedError(
                    f"{call.name}: cannot convert {tensor.dtype} to {dtype}; use dequantize() first"
                )
            return tensor._integers if is_tensor else tensor._integers.dtype
        return value

    return _move(call, tensor, *map(target, args), **{k: target(v) for k, v in kwargs.items()})


@_rule("empty_like")
def _empty_like(call: Call, tensor: Any, /, dtype: Any = None, **kwargs: Any) -> Any:
    stored = stored_type(call.name, tensor.dtype if dtype is None else dtype)
    made = _bound(call, (), {**kwargs, "dtype": stored})(tensor._integers)
    parameters = checked(call.name, stored, made.shape, tensor._parameters.copied())
    return quantized.assemble(made, parameters)


@_rule("cat stack", _ANYWHERE)
def _join(call: Call, tensors: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The result has the first tensor's type and parameters."""
    if not isinstance(tensors, (list, tuple)) or not tensors:
        raise _refusal(call.name)
    if not all(_is_quantized(tensor) and tensor.dtype is tensors[0].dtype for tensor in tensors):
        found = [getattr(tensor, "dtype", type(tensor).__name__) for tensor in tensors]
        raise TypeError(
            f"{call.name}: expected one quantized type, got {found!s:.200}; use dequantize() first"
        )
    for tensor in tensors:
        _require_per_tensor(call.name, tensor)
    parts: Any = [writing.integers_for(call.name, tensors[0], tensor) for tensor in tensors]
    return quantized.assemble(_bound(call, args, kwargs)(parts), tensors[0]._parameters)


# Writing.


@_rule("copy_")
def _copy(call: Call, tensor: Any, src: Any, non_blocking: bool = False) -> Any:
    if _is_quantized(src):
        writing.take_over(tensor, src)
    elif isinstance(src, pyth.Tensor) or not hasattr(src, "__len__"):
        writing.write(call.name, tensor, src)
    else:
        raise TypeError(f"copy_: expected a tensor or a number, got {type(src).__name__}")
    return tensor


@_rule("fill_")
def _fill(call: Call, tensor: Any, value: Any) -> Any:
    if getattr(value, "ndim", hasattr(value, "__len__")):
        raise ValueError(f"fill_: expected a number or a 0-dim tensor, got {value!r:.80}")
    writing.write(call.name, tensor, value)
    return tensor
