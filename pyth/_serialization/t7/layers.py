"""The parameters and buffers of Torch7's nn modules, under PyTorch's names and in its layouts."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import pyth
from pyth._serialization.objects import FormatError, Record
from pyth._serialization.t7.settings import (
    STOCK_PACKAGES,
    axes,
    has_first_volumetric_layout,
    settings,
)
from pyth._serialization.tensors import is_sparse_or_quantized
from pyth._serialization.traversal import children, is_container

_STATE = ("weight", "bias", "running_mean", "running_var")
_PARAMETERS = ("weight", "bias", "weight_g", "weight_v", "g", "v", "weightO", "diagCov")
# By Torch7's conventions, these fields of any layer are scratch buffers.
_SCRATCH = re.compile(
    r"input|outputs?|finput|fgrad[Ii]nput|ones|cache|work|save_mean|save_std|"
    r"zeroTensor|typeTensor|_.*|grad[A-Z_].*|.*_slice|.*([Bb]uffer|[Ww]orkspace).*"
)
# The scratch buffers of particular classes, from Torch7's packages and the commonest of others.
_CLASS_SCRATCH = {
    r"\w*BatchNormalization": "centered normalized std",
    r"(Spatial|Volumetric|Total)?Dropout|RReLU|WhiteNoise": "noise",
    r"(Spatial|Volumetric|Temporal)\w*Pooling|Max|Min|ArgMax": "indices",
    r"C(Max|Min)Table": "mask maxIdx maxVals minIdx minVals",
    r"Spatial(CrossMap|CrossResponse|SameResponse)\w*": "scale paddedRatio accumRatio",
    r"Spatial(Subtractive|Divisive)Normalization": "coef localsums adjustedsums localstds "
    "adjustedstds thresholdedstds",
    r"SpatialNormalization": "coef inConvo inConvoVar inMean inStdDev inVar inputZeroMean "
    "inputZeroMeanSq thstd",
    r"SpatialClassifier": "inputF inputT outputF",
    r"(Seq|Fast)?(LSTMP?|GRU)|VanillaRNN|Recurren(t|ce)": "c0 h0 cell cells gates hidden "
    "userPrevCell userPrevOutput",
    r"Normalize": "norm normp cross",
    r"LinearWeightNorm": "norm scale",
    r"CosineDistance": "w w1 w22 w32",
    r"PairwiseDistance": "diff outExpand grad",
    r"Bottle": "inShape outShape",
    r"Bilinear": "buff1 buff2",
    r"LookupTable(MaskZero)?": "copiedInput",
    r"IndexLinear": "running normalizedValues keys values sizes cumSumSizes",
    r"SparseLinear": "lastInput formatted_input",
    r"PartialLinear": "allcolumns",
    r"Kmeans": "clusterSampleCount",
    r"MaskZero": "zeroMask vectorInput",
    r"TotalVariation": "x_diff y_diff",
    r"gModule": "innode outnode fg bg forwardnodes backwardnodes",
    r"\w+Criterion": "output_tensor total_weight_tensor target",
}


def is_module(value: Any) -> bool:
    if not has_fields(value) or "_parameters" in value:  # which only PyTorch's have
        return False
    return value.name.startswith(STOCK_PACKAGES) or "gradInput" in value


@lru_cache(maxsize=256)
def _class_scratch(cls: str) -> set[str]:
    package, _, name = cls[:200].rpartition(".")
    known = _CLASS_SCRATCH.items() if f"{package}." in STOCK_PACKAGES else ()
    return {
        field for kinds, fields in known if re.fullmatch(kinds, name) for field in fields.split()
    }


def is_scratch_name(name: str) -> bool:
    return bool(_SCRATCH.fullmatch(name[:200]))


def _is_batch_norm(module: Record) -> bool:
    """Only there is `running_std` known to be an inverse deviation."""
    return "BatchNorm" in module.name


def _is_scratch(module: Record, name: Any) -> bool:
    if not isinstance(name, str):
        return False
    if name == "running_std":
        return _is_batch_norm(module)
    is_gradient = name.startswith("grad") and name[4:] in module
    return is_gradient or name in _class_scratch(module.name) or is_scratch_name(name)


def _tensor(module: Record, name: str) -> pyth.Tensor | None:
    value = module.fields.get(name)
    return value if isinstance(value, pyth.Tensor) and value.numel() else None


def _check_dense(tensor: pyth.Tensor) -> pyth.Tensor:
    if is_sparse_or_quantized(tensor):
        raise FormatError("a parameter of a Torch7 layer cannot be sparse or quantized")
    if tensor.numel() > len(tensor.storage()):
        raise FormatError(
            f"a parameter of shape {tuple(tensor.shape)} expands past the limit: "
            f"its storage has {len(tensor.storage())} elements"
        )
    return tensor.detach()


def _sizes(module: Record, *names: str) -> list[int]:
    sizes: list[Any] = list(map(settings(module).get, names))
    return sizes if all(type(size) is int and size > 0 for size in sizes) else []


def _convolution_weight(module: Record, weight: pyth.Tensor) -> pyth.Tensor:
    if has_first_volumetric_layout(module):
        return weight.transpose(0, 1)
    row = weight.numel() // len(weight)
    kernel = _sizes(module, *(f"k{axis}" for axis in axes(module)))
    if not kernel or row % math.prod(kernel):
        return weight
    if module.name == "nn.SpatialDepthWiseConvolution":
        by_multiplier = _check_dense(weight).reshape(len(weight), -1, *kernel)
        return by_multiplier.transpose(0, 1).reshape(-1, 1, *kernel)
    is_frame_major = weight.ndim == 2 or module.name == "cudnn.TemporalConvolution"
    if len(kernel) == 1 and is_frame_major and not module.name.endswith("RowConvolution"):
        return _check_dense(weight).reshape(len(weight), *kernel, -1).transpose(1, 2)
    if weight.ndim == 2 or (len(kernel) == 1 and row == kernel[0]):
        return _check_dense(weight).reshape(len(weight), -1, *kernel)
    return weight


def _to_pytorch_layout(module: Record, name: str, field: pyth.Tensor) -> pyth.Tensor:
    if field.ndim < 2 or is_sparse_or_quantized(field):
        return field
    if name == "bias" and module.name == "nn.SpatialDepthWiseConvolution" and field.ndim == 2:
        return _check_dense(field).t().reshape(-1)
    if name == "weight" and module.name == "nn.SpatialSubSampling":
        # The oldest Lp pooling repeated each channel's weight over the window.
        rows = _check_dense(field).flatten(1)
        return rows[:, 0] if (rows == rows[:, :1]).all() else field
    is_kernel = name == "weight" and "Convolution" in module.name
    return _convolution_weight(module, field) if is_kernel else field


def _variance(module: Record, inverse_deviation: pyth.Tensor) -> pyth.Tensor:
    eps = module.fields.get("eps")
    values = _check_dense(inverse_deviation).double()
    variance = values**-2 - (eps if isinstance(eps, (int, float)) else 1e-5)
    return variance.to(inverse_deviation.dtype)


def _weight_norm(
    module: Record, inner: list[Record], v: pyth.Tensor, g: pyth.Tensor
) -> Iterator[tuple[str, Any, Any]]:
    """Torch7 keeps `v` as a matrix with the output dimension first."""
    shape, direction = module.fields.get("viewOut"), _check_dense(v)
    if isinstance(shape, pyth.LongStorage) and 0 < len(shape) <= 8:
        sizes = shape.tolist()
        if min(sizes) > 0 and math.prod(sizes) == v.numel():
            direction = direction.reshape(sizes)
    dim = min(_sizes(module, "outputDim") or [1], [direction.ndim])[0] - 1
    if inner and dim == 0:
        laid_out = _to_pytorch_layout(inner[0], "weight", direction)
        direction = laid_out if len(laid_out) == len(direction) else direction
    length = _check_dense(g).reshape(-1, *[1] * (direction.ndim - 1))
    yield "weight_g", length.transpose(0, dim), g
    yield "weight_v", direction.transpose(0, dim), v


def parameters_and_buffers(module: Record) -> Iterator[tuple[str, pyth.Tensor, pyth.Tensor]]:
    """Each entry's name and value, and the field that it came from."""
    v, g = _tensor(module, "v"), _tensor(module, "g")
    if is_weight_norm(module) and v is not None and g is not None:
        parts = *submodules(module), *other_children(module)
        inner = [part for _, part in parts if is_module(part)]
        yield from _weight_norm(module, inner, v, g)
        biases = (_tensor(owner, "bias") for owner in [module, *inner])
        yield from [("bias", bias, bias) for bias in biases if bias is not None][:1]
        if inner and not is_weight_norm(inner[0]):
            entries = parameters_and_buffers(inner[0])
            yield from (entry for entry in entries if entry[0] not in ("weight", "bias"))
        return
    inverse = _tensor(module, "running_std") if _is_batch_norm(module) else None
    others = sorted(name for name in module if isinstance(name, str) and name not in _STATE)
    for name in (*_STATE, *others):
        field = _tensor(module, name)
        if field is not None and not _is_scratch(module, name):
            yield name, _to_pytorch_layout(module, name, field), field
        elif name == "running_var" and inverse is not None:
            yield name, _variance(module, inverse), inverse


def is_parameter(module: Record, name: str) -> bool:
    """Whether training changes an entry by its gradient. The others are buffers."""
    if module.name == "nn.LinearWeightNorm" and name == "weight":  # computed from `g` and `v`
        return False
    return name in _PARAMETERS or f"grad{name[:1].upper()}{name[1:]}" in module


def is_weight_norm(module: Record) -> bool:
    """Its state replaces that of the layer that it wraps."""
    return module.name == "nn.WeightNorm" and "v" in module


def submodules(module: Record) -> list[tuple[str, Any]]:
    """A container's children, by position as in PyTorch's Sequential."""
    parts, nodes = module.fields.get("modules"), module.fields.get("forwardnodes")
    if not (isinstance(parts, list) and parts) and isinstance(nodes, list):
        data = (node.fields.get("data") for node in nodes if has_fields(node))
        parts = [item["module"] for item in data if isinstance(item, Mapping) and "module" in item]
    return list(children(parts)) if isinstance(parts, list) else []


def other_children(module: Record) -> Iterator[tuple[str, Any]]:
    """The modules and tables in its other fields, and the tensors whose keys are not names."""
    for label, value in children(module.fields):
        if not is_container(value):
            is_part = label not in module.fields
        elif label == "sharedClones" or (label == "modules" and isinstance(value, list)):
            is_part = False
        else:
            members = [(label, value)] if isinstance(value, Record) else children(value)
            is_part = not _is_scratch(module, label) or any(is_module(part) for _, part in members)
        if is_part:
            yield label, value


def has_fields(value: Any) -> bool:
    return isinstance(value, Record) and isinstance(value.fields, Mapping)
