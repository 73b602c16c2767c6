"""Linear algebra on batches of matrices. The functions load on first use."""

from pyth._core.namespace import export_lazily

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pyth._ops.linalg.decompositions import eig, eigh, eigvals, eigvalsh, qr, svd, svdvals
    from pyth._ops.linalg.householder import householder_product
    from pyth._ops.linalg.lapack_operands import LinAlgError
    from pyth._ops.linalg.least_squares import lstsq, matrix_rank, pinv
    from pyth._ops.linalg.lu import lu, lu_factor, lu_factor_ex, lu_solve
    from pyth._ops.linalg.matrix_functions import matrix_exp, matrix_power
    from pyth._ops.linalg.norms import cond, matrix_norm, norm, vector_norm
    from pyth._ops.linalg.products import cross, diagonal, matmul, multi_dot, vander, vecdot
    from pyth._ops.linalg.solve import (
        det,
        inv,
        inv_ex,
        slogdet,
        solve,
        solve_ex,
        solve_triangular,
        tensorinv,
        tensorsolve,
    )
    from pyth._ops.linalg.symmetric import (
        cholesky,
        cholesky_ex,
        ldl_factor,
        ldl_factor_ex,
        ldl_solve,
    )
del TYPE_CHECKING

__all__ = [
    "LinAlgError",
    "cholesky",
    "cholesky_ex",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "householder_product",
    "inv",
    "inv_ex",
    "ldl_factor",
    "ldl_factor_ex",
    "ldl_solve",
    "lstsq",
    "lu",
    "lu_factor",
    "lu_factor_ex",
    "lu_solve",
    "matmul",
    "matrix_exp",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "multi_dot",
    "norm",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_ex",
    "solve_triangular",
    "svd",
    "svdvals",
    "tensorinv",
    "tensorsolve",
    "vander",
    "vecdot",
    "vector_norm",
]

_SOURCES = (
    *("decompositions", "householder", "lapack_operands", "least_squares", "lu"),
    *("matrix_functions", "norms", "products", "solve", "symmetric"),
)
export_lazily(globals(), *(f"pyth._ops.linalg.{name}" for name in _SOURCES))
del export_lazily
