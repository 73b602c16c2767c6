"""The `new_*` methods, which inherit a tensor's dtype and device."""

from __future__ import annotations

import pyth
from pyth._core.arguments import require_tensor
from pyth._core.declare import method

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
