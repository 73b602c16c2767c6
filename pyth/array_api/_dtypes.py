"""The standard's dtypes, their kinds and their promotion."""

from __future__ import annotations

from functools import reduce
from typing import TYPE_CHECKING, Any

import pyth
from pyth import Tensor

if TYPE_CHECKING:
    from pyth import DeviceLike

Kind = str | pyth.dtype | tuple[str | pyth.dtype, ...]

KINDS: dict[str, tuple[pyth.dtype, ...]] = {
    "bool": (pyth.bool,),
    "signed integer": (pyth.int8, pyth.int16, pyth.int32, pyth.int64),
    "unsigned integer": (pyth.uint8, pyth.uint16, pyth.uint32, pyth.uint64),
    "real floating": (pyth.float16, pyth.bfloat16, pyth.float32, pyth.float64),
    "complex floating": (pyth.complex64, pyth.complex128),
}
KINDS["integral"] = KINDS["signed integer"] + KINDS["unsigned integer"]
KINDS["numeric"] = KINDS["integral"] + KINDS["real floating"] + KINDS["complex floating"]


def dtype_of(value: Any) -> pyth.dtype:
    dtype = value.dtype if isinstance(value, Tensor) else value
    if not isinstance(dtype, pyth.dtype):
        raise TypeError(f"expected a tensor or a dtype, got {type(value).__name__} {value!r:.80}")
    return dtype


def promoted(*values: Any) -> list[Any]:
    """The tensors in one dtype, since PyTorch's rules give a 0-dim tensor less say."""
    dtypes = {value.dtype for value in values if isinstance(value, Tensor)}
    if len(dtypes) < 2:
        return list(values)
    dtype = result_type(*(value for value in values if isinstance(value, Tensor)))
    return [value.to(dtype) if isinstance(value, Tensor) else value for value in values]


def as_indices(integers: Tensor) -> Tensor:
    if integers.dtype is pyth.bool or not pyth.can_cast(integers.dtype, pyth.int64):
        raise TypeError(f"expected a tensor of integers, got {integers.dtype}")
    if integers.dtype is pyth.uint64:  # so that a huge one stays out of bounds
        integers = integers.clamp(max=2**63 - 1)
    return integers.long()


def astype(
    x: Tensor, dtype: pyth.dtype, /, *, copy: bool = True, device: DeviceLike | None = None
) -> Tensor:
    return x.to(dtype=dtype, device=device, copy=copy)


def can_cast(from_: pyth.dtype | Tensor, to: pyth.dtype, /) -> bool:
    """Whether promotion, which the standard defines only within a kind, leads to `to`."""
    source = dtype_of(from_)
    kinds = KINDS["bool"], KINDS["integral"], KINDS["real floating"] + KINDS["complex floating"]
    return pyth.promote_types(source, to) is to and any(source in k and to in k for k in kinds)


def finfo(type: pyth.dtype | Tensor, /) -> Any:
    info: Any = pyth.finfo(dtype_of(type))
    info.dtype = dtype_of(type).to_real()
    return info


def iinfo(type: pyth.dtype | Tensor, /) -> Any:
    info: Any = pyth.iinfo(dtype_of(type))
    info.dtype = dtype_of(type)
    return info


def isdtype(dtype: pyth.dtype, kind: Kind) -> bool:
    if not isinstance(dtype, pyth.dtype):
        raise TypeError(f"isdtype: expected a dtype, got {dtype!r:.80}")
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if isinstance(kind, pyth.dtype):
        return dtype is kind
    if kind not in KINDS:
        error = ValueError if isinstance(kind, str) else TypeError
        raise error(f"isdtype: a kind is a dtype or one of {list(KINDS)}, got {kind!r:.80}")
    return dtype in KINDS[kind]


def result_type(*arrays_and_dtypes: Tensor | pyth.dtype | complex) -> pyth.dtype:
    numbers = [value for value in arrays_and_dtypes if isinstance(value, (int, float, complex))]
    dtypes = [dtype_of(v) for v in arrays_and_dtypes if not isinstance(v, (int, float, complex))]
    if not dtypes:
        raise ValueError(f"result_type: needs a tensor or a dtype, got {arrays_and_dtypes}")
    # Floats first, so that the order does not matter where two integers would give float64.
    dtype = reduce(pyth.promote_types, sorted(dtypes, key=lambda each: each in KINDS["integral"]))
    for number in numbers:
        dtype = pyth.result_type(pyth.empty(0, dtype=dtype), number)
    return dtype
