"""Constants, and the limits of each dtype."""

from __future__ import annotations

import pyth
from pyth._core.namespace import export, public

export(e=2.718281828459045, pi=3.141592653589793, inf=float("inf"), nan=float("nan"), newaxis=None)

# The bits of the fraction, and the decimal digits that those hold.
_PRECISIONS = {"float16": (10, 3), "bfloat16": (7, 2), "float32": (23, 6), "float64": (52, 15)}


def _name_of(type: object) -> str:
    return str(type).partition(".")[2] if isinstance(type, pyth.dtype) else ""


class _Limits:
    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"


@public
class finfo(_Limits):
    """The `bits`, `eps`, `min`, `max`, `tiny` and `resolution` of a float type, or the default."""

    def __init__(self, type: pyth.dtype | None = None) -> None:
        type = pyth.get_default_dtype() if type is None else type
        type = type.to_real() if isinstance(type, pyth.dtype) else type
        self.dtype = _name_of(type)
        if self.dtype not in _PRECISIONS:
            raise TypeError(f"finfo: expected a floating-point type, got {type!r:.80}; see iinfo")
        fraction, digits = _PRECISIONS[self.dtype]
        self.bits = 8 * type.itemsize
        top = (1 << self.bits - fraction - 2) - 1
        self.eps = 2.0**-fraction
        self.max = (2 - self.eps) * 2.0**top
        self.min = -self.max
        self.tiny = self.smallest_normal = 2.0 ** (1 - top)
        self.resolution = 10.0**-digits


@public
class iinfo(_Limits):
    """The `bits`, `min` and `max` of an integer type."""

    def __init__(self, type: pyth.dtype) -> None:
        self.dtype = _name_of(type)
        if "int" not in self.dtype:
            raise TypeError(f"iinfo: expected an integer type, got {type!r:.80}; see finfo")
        self.bits = 8 * type.itemsize
        self.min = 0 if "uint" in self.dtype else -(1 << self.bits - 1)
        self.max = self.min + (1 << self.bits) - 1
