"""Elementwise arithmetic, functions and comparisons."""

from pyth._core.declare import declare_lazily
from pyth._ops.pointwise import arithmetic, comparison, table  # type: ignore[attr-defined]

declare_lazily("pyth._ops.pointwise.composites", "diff nan_to_num", functions="rsub")
declare_lazily(
    "pyth._ops.pointwise.complex_numbers",
    "angle conj conj_physical is_conj is_neg isreal resolve_conj resolve_neg sgn",
    functions="complex polar",
    methods="conj_physical_ sgn_",
)
