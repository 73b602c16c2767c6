"""Elementwise arithmetic, functions and comparisons."""

from pyth._ops.pointwise import arithmetic, comparison, composites, table  # type: ignore[attr-defined]
