"""Copies, casts and fills: `copy_`, `clone`, `to`, `fill_`, `pin_memory`."""

from pyth._ops.copy import copy  # type: ignore[attr-defined]
