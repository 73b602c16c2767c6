"""The Python array API standard, version 2024.12, on pyth's tensors. It loads on first use."""

import sys as _sys

from pyth._core.declare import declare_lazily as _declare_lazily

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any
del TYPE_CHECKING

__array_api_version__ = "2024.12"

_SOURCES = {
    "pyth": """bool complex64 complex128 e float32 float64 inf int8 int16 int32 int64 nan newaxis pi
        uint8 uint16 uint32 uint64""",
    "pyth.array_api._creation": """arange asarray empty empty_like eye from_dlpack full full_like
        linspace meshgrid ones ones_like tril triu zeros zeros_like""",
    "pyth.array_api._dtypes": "astype can_cast finfo iinfo isdtype result_type",
    "pyth.array_api._elementwise": """abs acos acosh add asin asinh atan atan2 atanh bitwise_and
        bitwise_invert bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor ceil clip conj
        copysign cos cosh divide equal exp expm1 floor floor_divide greater greater_equal hypot imag
        isfinite isinf isnan less less_equal log log10 log1p log2 logaddexp logical_and logical_not
        logical_or logical_xor maximum minimum multiply negative nextafter not_equal positive pow
        real reciprocal remainder round sign signbit sin sinh sqrt square subtract tan tanh trunc
        where""",
    "pyth.array_api._inspection": "__array_namespace_info__",
    "pyth.array_api._manipulation": """broadcast_arrays broadcast_to concat expand_dims flip
        moveaxis permute_dims repeat reshape roll squeeze stack take take_along_axis tile
        unstack""",
    "pyth.array_api._reductions": """all any argmax argmin count_nonzero cumulative_prod
        cumulative_sum diff max mean min prod std sum var""",
    "pyth.array_api._sorting": """argsort nonzero searchsorted sort unique_all unique_counts
        unique_inverse unique_values""",
    "pyth.array_api.linalg": "linalg matmul matrix_transpose tensordot vecdot",
    "pyth.array_api.fft": "fft",
}
_SOURCE_OF = {name: source for source, names in _SOURCES.items() for name in names.split()}
__all__ = [*_SOURCE_OF]


def __getattr__(name: str) -> "Any":
    if name not in _SOURCE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    __import__(_SOURCE_OF[name])  # which itself puts `linalg` or `fft` here
    if name not in globals():
        globals()[name] = getattr(_sys.modules[_SOURCE_OF[name]], name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


_declare_lazily("pyth.array_api._protocol", methods="__array_namespace__ to_device")
