"""Checking and arranging the operands of LAPACK, and handing back its results.

LAPACK is column-major, so it works on contiguous tensors that hold each matrix transposed. Their
names here end in `_t`. They are never the caller's objects, which another thread could resize.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import zip_longest

import pyth
import pyth._ops.linalg.lapack as lapack
from pyth import Tensor, float32, float64
from pyth._core.arguments import require_tensor

Sizes = tuple[int, ...]

packed: Callable[[Tensor], Tensor] = lapack.packed


class LinAlgError(RuntimeError):
    """A matrix is singular, or not positive definite, or its decomposition did not converge."""


def check_tensor(value: object, op: str) -> None:
    if not isinstance(value, Tensor):
        raise TypeError(f"{op}: expected a tensor, got {type(value).__name__}")


def check_choice(value: object, choices: Sequence[object], op: str, name: str) -> None:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise ValueError(f"{op}: {name} must be one of {choices}, got {value!r:.80}")


def transposed(matrices: Tensor, op: str, square: bool = False, any_type: bool = False) -> Tensor:
    """A view of our own, once the argument has proved to be matrices."""
    if not isinstance(matrices, Tensor) or matrices.ndim < 2:
        check_tensor(matrices, op)
        raise ValueError(f"{op}: expected matrices, got size {tuple(matrices.shape)}")
    view = matrices.transpose(-2, -1)
    if square and not lapack.is_square(view):
        raise ValueError(f"{op}: expected square matrices, got size {tuple(matrices.shape)}")
    if not (view.dtype is float32 or view.dtype is float64 or any_type):
        raise TypeError(f"{op}: needs pyth.float32 or pyth.float64, got {view.dtype}")
    return view


def right_hand_sides(a_t: Tensor, b: Tensor, op: str, vectors: bool = True) -> tuple[Tensor, bool]:
    """`b` transposed, and whether it was a vector for each matrix and so gained a dimension."""
    check_tensor(b, op)
    if b.dtype is not a_t.dtype:
        raise TypeError(f"{op}: operands must have one type, got {a_t.dtype} and {b.dtype}")
    if vectors and (
        b.ndim == 1 or (b.ndim == a_t.ndim - 1 and b.shape == a_t.transpose(-2, -1).shape[:-1])
    ):
        return b.unsqueeze(-2), True
    return transposed(b, op), False


def common_batch(a_t: Tensor, b_t: Tensor, op: str, left: bool = True) -> Sizes:
    """The batch of the equation AX = B, or else XA = B."""
    a, b = tuple(a_t.shape), tuple(b_t.shape)
    fits = a[-1] == b[-1] if left else a[-2] == b[-2]
    if fits and a[:-2] == b[:-2]:
        return a[:-2]
    pairs = list(zip_longest(a[-3::-1], b[-3::-1], fillvalue=1))
    if not fits or any(1 != ours != theirs != 1 for ours, theirs in pairs):
        raise ValueError(
            f"{op}: sizes {(*a[:-2], a[-1], a[-2])} and {(*b[:-2], b[-1], b[-2])} "
            f"do not fit as A and B in {'AX' if left else 'XA'} = B"
        )
    return tuple(theirs if ours == 1 else ours for ours, theirs in reversed(pairs))


def spread(operand: Tensor, batch: Sizes, own_dims: int = 2) -> Tensor:
    shape = tuple(operand.shape)
    return operand if shape[:-own_dims] == batch else operand.expand(batch + shape[-own_dims:])


def identities(batch: Sequence[int], size: int, dtype: pyth.dtype) -> Tensor:
    matrices = pyth.zeros((*batch, size, size), dtype=dtype)
    matrices.diagonal(0, -2, -1).fill_(1)
    return matrices


def failure(found: tuple[int, int], a_t: Tensor, op: str, complaint: str) -> LinAlgError:
    """The error for what `lapack.run` found. `complaint` has a place for LAPACK's number."""
    place, reason = found
    which = "the matrix" if a_t.ndim == 2 else f"matrix {place} of the batch"
    if reason == lapack.NOT_FINITE:
        complaint = "holds NaN or infinity"
    return LinAlgError(f"{op}: {which} {complaint.format(reason)}")


def write_out(result: Tensor, out: Tensor | None, op: str, casts: bool = False) -> Tensor:
    return result if out is None else write_out_all((result,), (out,), op, casts)[0]


def write_out_all(
    results: Sequence[Tensor], out: Sequence[Tensor] | None, op: str, casts: bool = False
) -> Sequence[Tensor]:
    """The results, or else the tensors of `out`, resized and holding them.

    With `casts`, an output may have any type that does not lose fractions and is not bool.
    """
    if out is None:
        return results
    if not isinstance(out, (tuple, list)) or len(out) != len(results):
        raise TypeError(f"{op}: out must be a tuple of {len(results)} tensors, got {out!r:.80}")
    for result, target in zip(results, out, strict=True):
        require_tensor(target, op, "out")
        holds = target.is_floating_point() or not result.is_floating_point()
        converts = casts and holds and target.dtype is not pyth.bool
        if target.dtype is not result.dtype and not converts:
            raise TypeError(f"{op}: the result is {result.dtype}, but out is {target.dtype}")
    typed = tuple(result.to(target.dtype) for result, target in zip(results, out, strict=True))
    lapack.copy_results(typed, tuple(out), op)
    return out
