"""The slow path for matrices whose factors would overflow or underflow.

Rows and columns are equilibrated by powers of two, in float64, and the result is scaled back. The
matrices are transposed, as in `pyth._ops.linalg.lapack_operands`.
"""

from __future__ import annotations

import pyth
import pyth._ops.linalg.lapack as lapack
from pyth import Tensor
from pyth._core.numerics import exponents, ldexp


def is_badly_scaled(failure: tuple[int, int] | None) -> bool:
    """For what `lapack.run` returned."""
    return failure is not None and failure[1] == lapack.BADLY_SCALED


def largest_exponent(values: Tensor, offsets: Tensor | float, dim: int, sign: int = 1) -> Tensor:
    """Along `dim`, of the nonzero elements once they are divided by `2**offsets`.

    A `sign` of -1 gives the smallest.
    """
    shifted = ((exponents(values) - offsets) * sign).masked_fill_(values == 0, -pyth.inf)
    return shifted.amax(dim, True).nan_to_num(0, 0, 0) * sign


def equilibrated(a_t: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The matrices with each row and column at most about 1, and the exponents taken from those."""
    a_t = a_t.double()
    rows = largest_exponent(a_t, 0, -2)
    columns = largest_exponent(a_t, rows, -1)
    return ldexp(a_t, -rows - columns), rows, columns


def equilibrated_system(a_t: Tensor, b_t: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A and B of AX = B, and the exponents that scale their solution back."""
    a_t, rows, columns = equilibrated(a_t)
    b_t = b_t.double()
    high, low = (largest_exponent(b_t, rows, -1, sign) for sign in (1, -1))
    rhs_exponents = ((high + low) / 2).floor().clamp(min=high - 1000)
    return a_t, ldexp(b_t, -rows - rhs_exponents), rhs_exponents - columns.mT
