"""`sort`, `topk`, `median`, `unique` and histograms."""

from pyth._core.declare import declare_lazily

declare_lazily("pyth._ops.sorting.sort", "argsort kthvalue median mode sort topk")
declare_lazily("pyth._ops.sorting.unique_histogram", "bincount histc unique")
