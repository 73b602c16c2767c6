"""`matmul`, other products and `einsum`, and `pyth.linalg`, which loads on first use."""

from pyth._ops.linalg import composites, matmul  # type: ignore[attr-defined]
