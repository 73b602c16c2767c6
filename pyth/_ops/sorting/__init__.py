"""Sorting, selection, searching, unique values and histograms."""

from pyth._core.declare import declare_lazily

declare_lazily("pyth._ops.sorting.sort", "argsort kthvalue median mode msort nanmedian sort topk")
declare_lazily("pyth._ops.sorting.search", functions="bucketize isin searchsorted")
declare_lazily("pyth._ops.sorting.unique_histogram", "bincount histc unique unique_consecutive")
declare_lazily("pyth._ops.sorting.histograms", "histogram", functions="histogramdd")
