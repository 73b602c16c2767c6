"""Padding layers. `padding` is one width, or those of `nn.functional.pad`."""

from __future__ import annotations

from pyth import Tensor
from pyth.nn import functional as F
from pyth.nn.modules.module import Module
from pyth.nn.modules.utils import Ints, _ntuple

__all__ = [
    "CircularPad1d",
    "CircularPad2d",
    "CircularPad3d",
    "ConstantPad1d",
    "ConstantPad2d",
    "ConstantPad3d",
    "ReflectionPad1d",
    "ReflectionPad2d",
    "ReflectionPad3d",
    "ReplicationPad1d",
    "ReplicationPad2d",
    "ReplicationPad3d",
    "ZeroPad1d",
    "ZeroPad2d",
    "ZeroPad3d",
]


class _PadNd(Module):
    _dims: int
    _mode: str

    def __init__(self, padding: Ints) -> None:
        super().__init__()
        self.padding = _ntuple(2 * self._dims)(padding)

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, self._mode)

    def extra_repr(self) -> str:
        return str(self.padding)


class _ConstantPadNd(_PadNd):
    def __init__(self, padding: Ints, value: float) -> None:
        super().__init__(padding)
        self.value = value

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, "constant", self.value)

    def extra_repr(self) -> str:
        return f"padding={self.padding}, value={self.value}"


class _ZeroPadNd(_ConstantPadNd):
    def __init__(self, padding: Ints) -> None:
        super().__init__(padding, 0.0)

    def extra_repr(self) -> str:
        return str(self.padding)


class ConstantPad1d(_ConstantPadNd):
    """Pad sequences with `value`."""

    _dims = 1


class ConstantPad2d(_ConstantPadNd):
    """Pad images with `value`."""

    _dims = 2


class ConstantPad3d(_ConstantPadNd):
    """Pad volumes with `value`."""

    _dims = 3


class ZeroPad1d(_ZeroPadNd, ConstantPad1d):
    """Pad sequences with zeros."""


class ZeroPad2d(_ZeroPadNd, ConstantPad2d):
    """Pad images with zeros."""


class ZeroPad3d(_ZeroPadNd, ConstantPad3d):
    """Pad volumes with zeros."""


class ReflectionPad1d(_PadNd):
    """Pad sequences with their mirror images, without repeating the edges."""

    _dims, _mode = 1, "reflect"


class ReflectionPad2d(_PadNd):
    """Pad images with their mirror images, without repeating the edges."""

    _dims, _mode = 2, "reflect"


class ReflectionPad3d(_PadNd):
    """Pad volumes with their mirror images, without repeating the edges."""

    _dims, _mode = 3, "reflect"


class ReplicationPad1d(_PadNd):
    """Pad sequences with copies of their edges."""

    _dims, _mode = 1, "replicate"


class ReplicationPad2d(_PadNd):
    """Pad images with copies of their edges."""

    _dims, _mode = 2, "replicate"


class ReplicationPad3d(_PadNd):
    """Pad volumes with copies of their edges."""

    _dims, _mode = 3, "replicate"


class CircularPad1d(_PadNd):
    """Pad sequences with what lies at the opposite edges."""

    _dims, _mode = 1, "circular"


class CircularPad2d(_PadNd):
    """Pad images with what lies at the opposite edges."""

    _dims, _mode = 2, "circular"


class CircularPad3d(_PadNd):
    """Pad volumes with what lies at the opposite edges."""

    _dims, _mode = 3, "circular"
