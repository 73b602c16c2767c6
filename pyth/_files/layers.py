"""What a Torch7 module holds that PyTorch would call its state, in PyTorch's layouts."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

import pyth
from pyth._files.composites import is_composite
from pyth._files.objects import FormatError, Record

_STATE = ("weight", "bias", "running_mean", "running_var")
_STOCK_PACKAGES = ("nn.", "cudnn.", "cunn.", "inn.")
_SCRATCH = {
    *("input", "output", "finput", "fgradinput", "ones", "noise", "indices", "mask"),
    *("save_mean", "save_std", "running_std", "centered", "normalized"),
}


def is_module(value: Any) -> bool:
    return _has_fields(value) and (value.name.startswith(_STOCK_PACKAGES) or "gradInput" in value)


def _is_scratch(name: str) -> bool:
    lower = name.lower()
    return lower in _SCRATCH or lower.startswith(("grad", "_")) or "buffer" in lower


def _is_state(module: Record, name: str) -> bool:
    """Stock layers keep many unnamed work areas, so there only what has a gradient is state."""
    if name in _STATE or _is_scratch(name):
        return name in _STATE
    twins = (f"grad{name[:1].upper()}{name[1:]}", f"grad_{name}", f"grad{name}")
    return not module.name.startswith(_STOCK_PACKAGES) or any(twin in module for twin in twins)


def _tensor(module: Record, name: str) -> pyth.Tensor | None:
    value = module.fields.get(name)
    return value if isinstance(value, pyth.Tensor) and value.numel() else None


def _check_dense(tensor: pyth.Tensor) -> pyth.Tensor:
    if is_composite(tensor):
        raise FormatError("a parameter of a Torch7 layer cannot be sparse or quantized")
    if tensor.numel() > len(tensor.storage()):
        raise FormatError(
            f"a parameter of size {tuple(tensor.shape)} expands past the limit: "
            f"its storage has {len(tensor.storage())} elements"
        )
    return tensor.detach()


def _sizes(module: Record, *names: str) -> list[int]:
    sizes: list[Any] = [module.fields.get(name) for name in names]
    return sizes if all(type(size) is int and size > 0 for size in sizes) else []


def _convolution_weight(module: Record, weight: pyth.Tensor) -> pyth.Tensor:
    if weight.ndim != 2 or is_composite(weight) or "Convolution" not in module.name:
        return weight
    kernel = _sizes(module, "kT", "kH", "kW") or _sizes(module, "kH", "kW")
    if kernel and weight.size(1) % math.prod(kernel) == 0:
        return _check_dense(weight).reshape(len(weight), -1, *kernel)
    frames = _sizes(module, "kW", "inputFrameSize")
    if frames and weight.size(1) == math.prod(frames):
        return _check_dense(weight).reshape(len(weight), *frames).transpose(1, 2)
    return weight


def _variance(module: Record, inverse_deviation: pyth.Tensor) -> pyth.Tensor:
    eps = module.fields.get("eps")
    values = _check_dense(inverse_deviation).double()
    variance = values**-2 - (eps if isinstance(eps, (int, float)) else 1e-5)
    return variance.to(inverse_deviation.dtype)


def _weight_norm(module: Record, v: pyth.Tensor, g: pyth.Tensor) -> Iterator[tuple[str, Any, Any]]:
    """Torch7 keeps `v` as a matrix with the output dimension first."""
    shape, direction = module.fields.get("viewOut"), _check_dense(v)
    if isinstance(shape, pyth.LongStorage) and 0 < len(shape) <= 8:
        sizes = shape.tolist()
        if min(sizes) > 0 and math.prod(sizes) == v.numel():
            direction = direction.reshape(sizes)
    length = _check_dense(g).reshape(-1, *[1] * (direction.ndim - 1))
    dim = min(_sizes(module, "outputDim") or [1], [direction.ndim])[0] - 1
    yield "weight_g", length.transpose(0, dim), g
    yield "weight_v", direction.transpose(0, dim), v


def own_state(module: Record) -> Iterator[tuple[str, pyth.Tensor, pyth.Tensor]]:
    """Each entry's name and value, and the field that it came from."""
    v, g = _tensor(module, "v"), _tensor(module, "g")
    if module.name == "nn.WeightNorm" and v is not None and g is not None:
        yield from _weight_norm(module, v, g)
        inner = [part for _, part in submodules(module, unwrap=True) if is_module(part)]
        biases = (_tensor(holder, "bias") for holder in [module, *inner])
        yield from [("bias", bias, bias) for bias in biases if bias is not None][:1]
        return
    others = sorted(name for name in module if isinstance(name, str) and name not in _STATE)
    for name in (*_STATE, *others):
        field = _tensor(module, name)
        if field is not None and _is_state(module, name):
            yield name, _convolution_weight(module, field) if name == "weight" else field, field
        elif name == "running_var" and (field := _tensor(module, "running_std")) is not None:
            yield name, _variance(module, field), field


def submodules(module: Record, unwrap: bool = False) -> Iterator[tuple[str, Any]]:
    """Children by position, as in PyTorch's Sequential, or else by the field that holds them."""
    if module.name == "nn.WeightNorm" and "v" in module and not unwrap:
        return
    parts, nodes = module.fields.get("modules"), module.fields.get("forwardnodes")
    if not (isinstance(parts, list) and parts) and isinstance(nodes, list):
        data = (node.fields.get("data") for node in nodes if _has_fields(node))
        parts = [item["module"] for item in data if isinstance(item, Mapping) and "module" in item]
    if isinstance(parts, list) and parts:
        yield from ((str(place), part) for place, part in enumerate(parts))
        return
    for name, value in module.fields.items():
        held = value if isinstance(value, list) else [value]
        if isinstance(name, str) and held and all(map(is_module, held)):
            yield name, value


def _has_fields(value: Any) -> bool:
    return isinstance(value, Record) and isinstance(value.fields, Mapping)
