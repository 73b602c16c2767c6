"""Random sampling."""

from pyth._ops.random import distributions, sampling  # type: ignore[attr-defined]
