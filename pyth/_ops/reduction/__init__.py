"""Reductions, scans, statistics and distances."""

from pyth._core.declare import declare_lazily
from pyth._ops.reduction import min_max, reduce  # type: ignore[attr-defined]

declare_lazily("pyth._ops.reduction.distances", functions="cdist cosine_similarity")
declare_lazily(
    "pyth._ops.reduction.statistics",
    "aminmax corrcoef count_nonzero cov quantile",
    functions="std_mean var_mean",
)
declare_lazily(
    "pyth._ops.reduction.scans",
    "cummax cummin cumprod cumsum log_softmax logcumsumexp softmax",
    methods="cumprod_ cumsum_",
)
