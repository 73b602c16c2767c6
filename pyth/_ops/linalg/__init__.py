"""`matmul`, other products and `einsum`, and `pyth.linalg`, which loads on first use."""

from pyth._core.declare import declare_lazily
from pyth._ops.linalg import matmul  # type: ignore[attr-defined]

declare_lazily("pyth._ops.linalg.composites", "det inverse", functions="einsum")
