"""`interpolate`, and its older names."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pyth._core.arguments import check_choice, require_tensor
from pyth._core.declare import functional
from pyth._ops.pooling.kernels import per_dim, resample, resizing

if TYPE_CHECKING:
    from pyth import Tensor
    from pyth._ops.pooling.sizes import Ints

__all__ = ["interpolate", "upsample", "upsample_bilinear", "upsample_nearest"]

Factors = float | Sequence[float]

# Each mode's filter, and the numbers of dimensions that it resizes.
MODES = {
    "nearest": ("nearest", (1, 2, 3)),
    "nearest-exact": ("nearest-exact", (1, 2, 3)),
    "area": ("area", (1, 2, 3)),
    "linear": ("linear", (1,)),
    "bilinear": ("linear", (2,)),
    "trilinear": ("linear", (3,)),
    "bicubic": ("cubic", (2,)),
    "lanczos": ("lanczos", (2,)),
}


def checked_filter(
    mode: str, shape: Sequence[int], align_corners: bool | None, antialias: bool
) -> str:
    check_choice(mode, MODES, "interpolate", "mode")
    kind, dims = MODES[mode]
    if len(shape) - 2 not in dims:
        ranks = " or ".join(str(count + 2) for count in dims)
        raise ValueError(f"mode {mode!r} takes {ranks} dimensions, got shape {tuple(shape)}")
    if align_corners is not None and kind not in ("linear", "cubic", "lanczos"):
        raise ValueError(f"mode {mode!r} takes no align_corners, got {align_corners}")
    if antialias and dims != (2,):
        raise ValueError(f"antialias is for 'bilinear', 'bicubic' and 'lanczos', not {mode!r}")
    if kind == "lanczos" and (align_corners or not antialias):
        raise ValueError("mode 'lanczos' needs antialias=True, and cannot align corners")
    return kind


def one_each(value: Any, shape: Sequence[int], name: str) -> Sequence[Any]:
    if not isinstance(value, (tuple, list)):
        return [value] * (len(shape) - 2)
    if len(value) != len(shape) - 2:
        raise ValueError(f"{name} {value} must match shape {tuple(shape)} after its channels")
    return value


@functional
def interpolate(
    input: Tensor,
    size: Ints | None = None,
    scale_factor: Factors | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resize the dimensions after the batch and the channels, to `size` or by `scale_factor`.

    `mode` is "nearest", "nearest-exact", "area", "linear", "bilinear", "trilinear", "bicubic" or
    "lanczos". `align_corners` matches the centres of the corner pixels, rather than their outer
    edges. `recompute_scale_factor` takes the scale from the rounded size. `antialias` widens the
    filter when shrinking, as Pillow does. Filters take floats or uint8, and "area" floats.
    """
    shape = require_tensor(input, "interpolate", "input").shape
    kind, dims = checked_filter(mode, shape, align_corners, antialias), len(shape) - 2
    if (size is None) == (scale_factor is None):
        raise ValueError(f"expected either size or scale_factor, got {size} and {scale_factor}")
    factors = None
    if size is None:
        factors = [float(factor) for factor in one_each(scale_factor, shape, "scale_factor")]
        if not all(map(math.isfinite, factors)):
            raise ValueError(f"scale_factor must be finite, got {scale_factor}")
        size = [math.floor(shape[d - dims] * factor) for d, factor in enumerate(factors)]
    elif recompute_scale_factor:
        raise ValueError(f"recompute_scale_factor needs a scale_factor, but got size {size}")
    sizes = per_dim(one_each(size, shape, "size"), dims, int(kind != "area"), "the output size")
    if recompute_scale_factor or kind == "area":
        factors = None
    elif factors and kind == "nearest" and dims == 2:
        # As in PyTorch, an image that keeps or doubles a size does so evenly.
        factors = [
            0 if sizes[d] in (shape[d + 2], 2 * shape[d + 2]) else factors[d] for d in range(dims)
        ]
    return resample(
        input, resizing(input, dims, sizes, kind, factors, align_corners, antialias), False
    )


@functional
def upsample(
    input: Tensor,
    size: Ints | None = None,
    scale_factor: Factors | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
) -> Tensor:
    """An older name for `interpolate`."""
    return interpolate(input, size, scale_factor, mode, align_corners)


@functional
def upsample_nearest(
    input: Tensor, size: Ints | None = None, scale_factor: Factors | None = None
) -> Tensor:
    """`interpolate` in mode "nearest"."""
    return interpolate(input, size, scale_factor)


@functional
def upsample_bilinear(
    input: Tensor, size: Ints | None = None, scale_factor: Factors | None = None
) -> Tensor:
    """`interpolate` in mode "bilinear", with the corners aligned."""
    return interpolate(input, size, scale_factor, "bilinear", True)
