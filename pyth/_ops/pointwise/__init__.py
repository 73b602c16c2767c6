"""Elementwise arithmetic, functions and comparisons."""

from pyth._core.declare import declare_lazily
from pyth._ops.pointwise import arithmetic, comparison, table  # type: ignore[attr-defined]

declare_lazily("pyth._ops.pointwise.composites", "diff nan_to_num", functions="rsub")
