"""Copies, casts and fills (`copy_`, `clone`, `to`, `fill_`), and the dtypes' limits."""

from pyth._ops.copy import copy, type_info  # type: ignore[attr-defined]
