"""The `new_*` methods, which inherit a tensor's dtype and device, and `empty_permuted`."""

from __future__ import annotations

import pyth
from pyth._core.arguments import normalize_dims, require_tensor
from pyth._core.declare import method, operation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from pyth import Number, Shape, Tensor


def _inherit_options(like: Tensor, options: dict[str, Any], *more: str) -> dict[str, Any]:
    require_tensor(like, "new", "self").dim()  # raises if the tensor is undefined
    inherited = (name for name in ("dtype", "device", *more) if options.get(name) is None)
    return {**options, **{name: getattr(like, name) for name in inherited}}


@method(composite=True)
def new_empty(self: Tensor, *size: Shape, **options: Any) -> Tensor:
    """`empty`, by default with this tensor's dtype, device and layout."""
    return pyth.empty(*size, **_inherit_options(self, options, "layout"))


@method(composite=True)
def new_empty_strided(
    self: Tensor, size: Sequence[int], stride: Sequence[int], **options: Any
) -> Tensor:
    """`empty_strided`, by default with this tensor's dtype and device."""
    return pyth.empty_strided(size, stride, **_inherit_options(self, options))


@method(composite=True)
def new_zeros(self: Tensor, *size: Shape, **options: Any) -> Tensor:
    """`zeros`, by default with this tensor's dtype, device and layout."""
    return pyth.zeros(*size, **_inherit_options(self, options, "layout"))


@method(composite=True)
def new_ones(self: Tensor, *size: Shape, **options: Any) -> Tensor:
    """`ones`, by default with this tensor's dtype and device."""
    return pyth.ones(*size, **_inherit_options(self, options))


@method(composite=True)
def new_full(self: Tensor, size: Sequence[int], fill_value: Number, **options: Any) -> Tensor:
    """`full`, by default with this tensor's dtype and device."""
    return pyth.full(size, fill_value, **_inherit_options(self, options))


@method(composite=True)
def new_tensor(self: Tensor, data: Any, **options: Any) -> Tensor:
    """`tensor`, by default with this tensor's dtype and device."""
    return pyth.tensor(data, **_inherit_options(self, options))


@operation(composite=True)
def empty_permuted(size: Sequence[int], physical_layout: Sequence[int], **options: Any) -> Tensor:
    """`empty`, whose dimensions lie in memory in the order `physical_layout`, outermost first."""
    order = normalize_dims(physical_layout, len(size), "empty_permuted")
    if len(order) != len(size) or order != list(physical_layout):
        raise ValueError(f"{physical_layout} is not a permutation of {len(size)} dimensions")
    strides, step = [0] * len(size), 1
    for dim in reversed(order):
        strides[dim], step = step, step * max(size[dim], 1)
    return pyth.empty_strided(size, strides, **options)
