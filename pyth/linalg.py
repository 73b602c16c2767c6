"""Linear algebra on batches of matrices. The functions load on first use."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pyth._ops.linalg.decompositions import cholesky, eigh, eigvalsh, qr, svd, svdvals
    from pyth._ops.linalg.matrices import LinAlgError
    from pyth._ops.linalg.norms import norm, vector_norm
    from pyth._ops.linalg.ranks import lstsq, matrix_rank, pinv
    from pyth._ops.linalg.systems import det, inv, matrix_power, slogdet, solve, solve_triangular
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


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pyth._core.dispatch import Operation
    from pyth._linalg import decompositions, derivatives, matrices, norms, ranks, systems  # noqa: F401

    for module in (decompositions, matrices, norms, ranks, systems):
        for found in vars(module).keys() & __all__:
            member = vars(module)[found]
            member.__module__ = __name__
            is_class = isinstance(member, type)
            globals().setdefault(
                found, member if is_class else Operation(member, f"linalg.{found}")
            )
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
