"""Linear algebra on batches of matrices. The functions load on first use."""

from pyth._core.namespace import export_lazily

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pyth._ops.linalg.decompositions import cholesky, eigh, eigvalsh, qr, svd, svdvals
    from pyth._ops.linalg.lapack_operands import LinAlgError
    from pyth._ops.linalg.least_squares import lstsq, matrix_rank, pinv
    from pyth._ops.linalg.norms import norm, vector_norm
    from pyth._ops.linalg.solve import det, inv, matrix_power, slogdet, solve, solve_triangular
del TYPE_CHECKING

__all__ = [
    "LinAlgError",
    "cholesky",
    "det",
    "eigh",
    "eigvalsh",
    "inv",
    "lstsq",
    "matrix_power",
    "matrix_rank",
    "norm",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
    "svdvals",
    "vector_norm",
]


_SOURCES = "decompositions", "lapack_operands", "least_squares", "norms", "solve"
export_lazily(globals(), *(f"pyth._ops.linalg.{name}" for name in _SOURCES))
del export_lazily
