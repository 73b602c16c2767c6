"""The settings of Torch7's nn modules, as the last release has them, whichever wrote the file."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from pyth._serialization.objects import Record

STOCK_PACKAGES = ("nn.", "cudnn.", "cunn.", "inn.")

_AXES = {"Temporal": "W", "Spatial": "HW", "Volumetric": "THW"}
_WINDOW = {"d": 1, "pad": 0, "adj": 0, "dilation": 1}
# What a missing field means, for the classes that match. Any other missing flag is false.
_DEFAULTS: dict[str, dict[str, Any]] = {
    r".*(Convolution|Pooling|SubSampling).*": {
        prefix + axis: value for prefix, value in _WINDOW.items() for axis in "THW"
    },
    r"cudnn\.\w*Convolution": {"groups": 1},
    r"cudnn\.\w*AveragePooling": {"count_include_pad": True},
    r".*(Batch|Instance)Normalization": {"eps": 1e-5, "momentum": 0.1},
    r"\w+\.ReLU": {"threshold": 0, "val": 0},
    r"nn\.Threshold": {"threshold": 1e-6, "val": 0},
    r"nn\.HardTanh": {"min_val": -1, "max_val": 1},
    r"nn\.(Hard|Soft)Shrink": {"lambda": 0.5},
    r"nn\.GradientReversal": {"lambda": 1},
    r"nn\.SoftPlus": {"beta": 1, "threshold": 20},
    r"nn\.GatedLinearUnit": {"dim": -1},
    r"nn\.LookupTable\w*": {"normType": 2, "paddingValue": 0},
    r"\w+\.SpatialCrossMapLRN": {"k": 1},
    r"nn\.Normalize": {"eps": 1e-10},
    r"nn\.Replicate": {"dim": 1},
    r"nn\.(Sum|Mean|Max|Min)": {"dimension": 1, "squeeze": True},
    r"nn\.Mean": {"sizeAverage": True},
    r"nn\.Narrow(Table)?": {"length": 1},
    r"nn\.Padding": {"index": 1, "value": 0},
    r"nn\.SpatialPadding": {"val": 0, "y_dim": 2, "x_dim": 3},
}


@lru_cache(maxsize=256)
def defaults(cls: str) -> dict[str, Any]:
    matches = (found for kinds, found in _DEFAULTS.items() if re.fullmatch(kinds, cls[:200]))
    is_stock = cls.startswith(STOCK_PACKAGES)
    return {name: value for found in matches for name, value in found.items() if is_stock}


def has_first_volumetric_layout(module: Record) -> bool:
    """Then the weight has its output planes first, and the padding has other names."""
    return module.name == "nn.VolumetricFullConvolution" and "adjW" not in module


def _renamed(module: Record) -> dict[str, str]:
    """For some of today's names, the field that has the value instead."""
    if module.name == "cudnn.TemporalConvolution":
        # It is a spatial convolution inside, whose width is the features.
        return {"kW": "kH", "dW": "dH", "padW": "padH", "inputFrameSize": "kW"}
    if module.name == "nn.LeakyReLU" and "negval" not in module:  # as projects wrote it before nn
        return {"negval": "negative_scale"}
    if has_first_volumetric_layout(module):
        return {"padT": "pT", "padH": "pH", "padW": "pW"}
    if "Convolution" in module.name and module.name.startswith(STOCK_PACKAGES):
        return {"padH": "padding", "padW": "padding"}
    return {}


def settings(module: Record) -> dict[Any, Any]:
    """A new dict of the module's fields, with those that its release lacked or named otherwise."""
    fields = {name: value for name, value in module.fields.items() if isinstance(name, str)}
    moved = {new: fields[old] for new, old in _renamed(module).items() if old in fields}
    if "EXCLUDE_PADDING" in (mode if isinstance(mode := fields.get("mode"), str) else ""):
        moved["count_include_pad"] = False
    return defaults(module.name) | fields | moved


def axes(module: Record) -> str:
    """The letters that end its fields of a window, such as `kH` and `kW`, in PyTorch's order."""
    kind = re.search("|".join(_AXES), module.name)
    return _AXES[kind[0]] if kind else "THW" if "kT" in module else "HW"


def sums_windows(module: Record) -> bool:
    """The one average pooling that may not divide."""
    return module.name == "nn.SpatialAveragePooling" and not is_set(module.fields.get("divide"))


def is_set(value: Any) -> bool:
    """Lua's truth, by which 0 is true."""
    return value is not None and value is not False
