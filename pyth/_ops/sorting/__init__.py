"""`sort`, `topk`, `median`, `unique` and histograms."""

from pyth._ops.sorting import sort, unique_histogram  # type: ignore[attr-defined]
