"""Checking and arranging the operands of LAPACK, and writing out its results.

LAPACK is column-major, so it works on contiguous tensors that hold each matrix transposed. Their
names here end in `_t`. They are never the caller's objects, which another thread could resize.

A badly scaled matrix is equilibrated by powers of two, in double precision, and its result is
scaled back.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import pyth
import pyth._ops.linalg.lapack as lapack
from pyth import Tensor, complex64, complex128, float32, float64
from pyth._core.arguments import as_bool, broadcast_shapes, require_tensor
from pyth._core.numerics import exponents, in_double, ldexp
from pyth._core.operands import copy_to_outs

OP = "linalg"  # in an error, the dispatcher replaces this with the name that was called
Shape = tuple[int, ...]
DTYPES = frozenset((float32, float64, complex64, complex128))
SINGULAR = "is singular: pivot {} is zero"

contiguous_copy: Callable[[Tensor], Tensor] = lapack.contiguous_copy


class LinAlgError(RuntimeError):
    """A matrix is singular, or not positive definite, or its decomposition did not converge."""


def transposed_view(matrices: Tensor, square: bool = False, any_dtype: bool = False) -> Tensor:
    """Check that the argument is a batch of matrices, and return a private, transposed view."""
    if not isinstance(matrices, Tensor) or matrices.ndim < 2:
        require_tensor(matrices, OP, "the input")
        raise ValueError(f"expected matrices, got shape {tuple(matrices.shape)}")
    view = matrices.transpose(-2, -1)
    if square and not lapack.is_square(view):
        raise ValueError(f"expected square matrices, got shape {tuple(matrices.shape)}")
    if not (view.dtype is float32 or view.dtype is float64 or view.dtype in DTYPES or any_dtype):
        raise TypeError(f"expected pyth.float32, pyth.float64 or a complex dtype, got {view.dtype}")
    return view


def check_same_dtype(first: Tensor, second: Tensor) -> None:
    if first.dtype is not second.dtype:
        raise TypeError(f"expected the same dtype, got {first.dtype} and {second.dtype}")


def readable(view: Tensor) -> Tensor:
    """A private view that LAPACK only reads is not copied unless it must be."""
    is_usable = view.is_contiguous() and view.data_ptr() % view.element_size() == 0
    return view if is_usable else contiguous_copy(view)


def copy_of_pivots(pivots: Tensor, factors_t: Tensor) -> Tensor:
    *batch, n, m = factors_t.shape
    if require_tensor(pivots, OP, "pivots").dtype is not pyth.int32:
        raise TypeError(f"pivots must be pyth.int32, got {pivots.dtype}")
    copy, expected = contiguous_copy(pivots), (*batch, min(m, n))
    if copy.shape != expected:
        raise ValueError(f"expected pivots of shape {expected}, got {tuple(copy.shape)}")
    return copy


def new_info(a_t: Tensor, check_errors: bool) -> tuple[Tensor, Tensor | None]:
    """The `info` of an `_ex` function, and what `lapack.run` takes for it."""
    info = pyth.zeros(tuple(a_t.shape)[:-2], dtype=pyth.int32)
    return info, None if as_bool(check_errors, OP, "check_errors") else info


def right_hand_sides(a_t: Tensor, b: Tensor, vectors: bool = True) -> tuple[Tensor, bool]:
    """`b` transposed, and whether it was a vector for each matrix and so gained a dimension."""
    require_tensor(b, OP, "B")
    if b.dtype is not a_t.dtype:
        check_same_dtype(a_t, b)
    if vectors and (
        b.ndim == 1 or (b.ndim == a_t.ndim - 1 and b.shape == a_t.transpose(-2, -1).shape[:-1])
    ):
        return b.unsqueeze(-2), True
    return transposed_view(b), False


def broadcast_batch(a_t: Tensor, b_t: Tensor, left: bool = True) -> Shape:
    """The batch shape of the equation AX = B, or else XA = B."""
    a, b = tuple(a_t.shape), tuple(b_t.shape)
    matches = a[-1] == b[-1] if left else a[-2] == b[-2]
    if matches and a[:-2] == b[:-2]:
        return a[:-2]
    batch = broadcast_shapes(a[:-2], b[:-2])
    if not matches or batch is None:
        raise ValueError(
            f"shapes {(*a[:-2], a[-1], a[-2])} and {(*b[:-2], b[-1], b[-2])} "
            f"do not match or broadcast as A and B in {'AX' if left else 'XA'} = B"
        )
    return batch


def expand_batch(operand: Tensor, batch: Shape, core_dims: int = 2) -> Tensor:
    shape = tuple(operand.shape)
    return operand if shape[:-core_dims] == batch else operand.expand(batch + shape[-core_dims:])


def batched_eye(batch: Sequence[int], size: int, dtype: pyth.dtype) -> Tensor:
    matrices = pyth.zeros((*batch, size, size), dtype=dtype)
    matrices.diagonal(0, -2, -1).fill_(1)
    return matrices


def is_badly_scaled(failure: tuple[int, int] | None) -> bool:
    """Whether `lapack.run` stopped because the factors would overflow or underflow."""
    return failure is not None and failure[1] == lapack.BADLY_SCALED


def largest_exponent(values: Tensor, offsets: Tensor | float, dim: int, sign: int = 1) -> Tensor:
    """Along `dim`, of the nonzero elements once they are divided by `2**offsets`.

    A `sign` of -1 gives the smallest.
    """
    shifted = ((exponents(values) - offsets) * sign).masked_fill_(values == 0, -pyth.inf)
    return shifted.amax(dim, True).nan_to_num(0, 0, 0) * sign


def scaled_columns(a_t: Tensor) -> tuple[Tensor, Tensor]:
    """The matrices with each column at most about 1, and the exponents taken from those."""
    a_t = in_double(a_t)
    columns = largest_exponent(a_t, 0, -1)
    return ldexp(a_t, -columns), columns


def unscaled_upper(packed: Tensor, columns: Tensor) -> Tensor:
    """Undoes `scaled_columns` for factors that share a matrix. The lower one was not affected."""
    is_upper = pyth.ones(packed.shape[-2:], dtype=pyth.bool).triu()
    return ldexp(packed, columns.mT).where(is_upper, packed)


def equilibrated(a_t: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The matrices with each row and column at most about 1, and the exponents taken from those."""
    a_t = in_double(a_t)
    rows = largest_exponent(a_t, 0, -2)
    columns = largest_exponent(a_t, rows, -1)
    return ldexp(a_t, -rows - columns), rows, columns


def equilibrated_system(a_t: Tensor, b_t: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A and B of AX = B, and the exponents that scale their solution back."""
    a_t, rows, columns = equilibrated(a_t)
    b_t = in_double(b_t)
    high, low = (largest_exponent(b_t, rows, -1, sign) for sign in (1, -1))
    rhs_exponents = ((high + low) / 2).floor().clamp(min=high - 1000)
    return a_t, ldexp(b_t, -rows - rhs_exponents), rhs_exponents - columns.mT


def lapack_error(failure: tuple[int, int], a_t: Tensor, message: str) -> LinAlgError:
    """The error for what `lapack.run` returned. `message` is formatted with LAPACK's `info`."""
    index, reason = failure
    which = "the matrix" if a_t.ndim == 2 else f"matrix {index} of the batch"
    if reason == lapack.NOT_FINITE:
        message = "contains NaN or infinity"
    return LinAlgError(f"{which} {message.format(reason)}")


def write_out(result: Tensor, out: Tensor | None, casts: bool = False) -> Tensor:
    return result if out is None else write_out_all((result,), (out,), casts)[0]


def write_out_all(
    results: Sequence[Tensor], out: Sequence[Tensor] | None, casts: bool = False
) -> Sequence[Tensor]:
    """The results, or else the tensors of `out`, resized and holding them.

    With `casts`, an output may have any dtype that `can_cast` allows.
    """
    return results if out is None else copy_to_outs(tuple(results), casts, out=out)
