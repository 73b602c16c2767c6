"""Checks of arguments, for the families that are plain Python."""

from __future__ import annotations

from _operator import index  # `operator` would add to the time that `import pyth` takes

import pyth

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pyth import Tensor


def as_int(value: Any, op: str, name: str) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{op}: {name} must be an int, got {value!r:.80}")
    return index(value)


def whole(value: Any, op: str, name: str) -> int:
    number = as_int(value, op, name)
    if number.bit_length() > 63:
        raise OverflowError(f"{op}: {name} must fit in int64, but has {number.bit_length()} bits")
    return number


def dimension(dim: Any, rank: int, op: str) -> int:
    """As for dense tensors, a 0-dim one counts as having one."""
    given, rank = whole(dim, op, "dim"), max(rank, 1)
    if not -rank <= given < rank:
        raise IndexError(f"{op}: expected a dimension from {-rank} to {rank - 1}, got {given}")
    return given % rank


def distinct_dimensions(dims: Any, rank: int, op: str) -> list[int]:
    """From one dimension, or a list or a tuple of them."""
    given = dims if isinstance(dims, (list, tuple)) else [dims]
    found = [dimension(dim, rank, op) for dim in given]
    if len(set(found)) < len(found):
        raise ValueError(f"{op}: a dimension appears twice in {tuple(given)}")
    return found


def either(dim: Any, axis: Any, op: str, default: int | None = None) -> Any:
    """`axis` is NumPy's name for `dim`, which PyTorch takes too."""
    if axis is not None and dim is not default:
        raise TypeError(f"{op}: got both dim={dim!r:.80} and axis={axis!r:.80}")
    return dim if axis is None else axis


def keeps_dim(keepdim: bool, keepdims: bool, op: str) -> bool:
    check_flag(keepdim, op, "keepdim")
    check_flag(keepdims, op, "keepdims")
    return keepdim or keepdims


def require_tensor(value: Any, op: str, name: str) -> Tensor:
    if not isinstance(value, pyth.Tensor):
        raise TypeError(f"{op}: {name} must be a tensor, got {type(value).__name__}")
    return value


def require_tensors(values: Any, op: str) -> list[Tensor]:
    if not isinstance(values, (list, tuple)):
        raise TypeError(f"{op}: expected a list or a tuple of tensors, got {type(values).__name__}")
    if not values:
        raise ValueError(f"{op}: expected at least one tensor")
    return [require_tensor(value, op, "each operand") for value in values]


def check_flag(value: object, op: str, name: str) -> None:
    if type(value) is not bool:
        raise TypeError(f"{op}: {name} must be a bool, got {value!r:.80}")
