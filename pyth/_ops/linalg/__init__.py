"""`matmul` and its kin, and what `pyth.linalg` loads on first use."""

from pyth._ops.linalg import composites, matmul
