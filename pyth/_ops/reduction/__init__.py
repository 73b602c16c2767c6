"""Reductions, scans, statistics and distances."""

from pyth._core.declare import declare_lazily

declare_lazily(
    "pyth._ops.reduction.reduce", "dist logsumexp mean nanmean nansum norm prod std sum var"
)
declare_lazily("pyth._ops.reduction.min_max", "all amax amin any argmax argmin max min")
declare_lazily(
    "pyth._ops.reduction.distances", functions="cdist cosine_similarity pairwise_distance pdist"
)
declare_lazily(
    "pyth._ops.reduction.composites", "hash_tensor renorm", methods="renorm_ sum_to_size"
)
declare_lazily("pyth._ops.reduction.segments", functions="segment_reduce")
declare_lazily("pyth._ops.reduction.integration", functions="cumulative_trapezoid trapezoid trapz")
declare_lazily("pyth._ops.reduction.quantiles", "nanquantile quantile")
declare_lazily(
    "pyth._ops.reduction.statistics",
    "aminmax corrcoef count_nonzero cov",
    functions="std_mean var_mean",
)
declare_lazily(
    "pyth._ops.reduction.scans",
    "cummax cummin cumprod cumsum log_softmax logcumsumexp softmax",
    methods="cumprod_ cumsum_",
)
