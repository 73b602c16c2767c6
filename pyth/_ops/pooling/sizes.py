"""The sizes that pooling takes: one for each dimension, or one for all."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pyth._core.arguments import require_tensor
from pyth._ops.pooling.kernels import per_dim

if TYPE_CHECKING:
    from pyth import Tensor

Ints = int | Sequence[int]
OutputSize = int | Sequence[int | None]


def adaptive_sizes(input: Tensor, dims: int, output_size: OutputSize) -> tuple[int, ...]:
    """A size that is None stays as it is."""
    require_tensor(input, "pool", "input")
    if isinstance(output_size, (tuple, list)):
        if len(output_size) != dims:
            raise ValueError(f"output_size must be one int or {dims}, got {output_size}")
        if None in output_size:
            output_size = [
                input.size(d - dims) if n is None else n for d, n in enumerate(output_size)
            ]
    return per_dim(output_size, dims, 0, "output_size")
