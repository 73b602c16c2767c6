"""Reductions, scans, statistics and distances."""

from pyth._ops.reduction import distances, min_max, reduce, scans, statistics  # type: ignore[attr-defined]
