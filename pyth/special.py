"""Special functions. They load on first use."""

from pyth import (
    digamma,
    erf,
    erfc,
    erfinv,
    exp2,
    expm1,
    i0,
    log1p,
    log_softmax,
    logit,
    logsumexp,
    polygamma,
    round,
    sinc,
    softmax,
    xlogy,
)
from pyth import digamma as psi
from pyth import igamma as gammainc
from pyth import igammac as gammaincc
from pyth import lgamma as gammaln
from pyth import mvlgamma as multigammaln
from pyth import sigmoid as expit
from pyth._core.namespace import export_lazily

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pyth._ops.pointwise.logarithms import entr, xlog1py
    from pyth._ops.pointwise.special_functions import (
        erfcx,
        i0e,
        i1,
        i1e,
        log_ndtr,
        ndtr,
        ndtri,
        zeta,
    )
del TYPE_CHECKING

__all__ = [
    "digamma",
    "entr",
    "erf",
    "erfc",
    "erfcx",
    "erfinv",
    "exp2",
    "expit",
    "expm1",
    "gammainc",
    "gammaincc",
    "gammaln",
    "i0",
    "i0e",
    "i1",
    "i1e",
    "log1p",
    "log_ndtr",
    "log_softmax",
    "logit",
    "logsumexp",
    "multigammaln",
    "ndtr",
    "ndtri",
    "polygamma",
    "psi",
    "round",
    "sinc",
    "softmax",
    "xlog1py",
    "xlogy",
    "zeta",
]

export_lazily(globals(), "pyth._ops.pointwise.logarithms", "pyth._ops.pointwise.special_functions")
del export_lazily
