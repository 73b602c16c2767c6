"""Randomized low-rank decompositions, by the subspace iteration of Halko, Martinsson and Tropp."""

from __future__ import annotations

import pyth
from pyth import linalg
from pyth._core.arguments import as_bool, as_int, require_tensor
from pyth._core.declare import operation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from pyth import Tensor

    Product = Callable[[Tensor], Tensor]

OP = "linalg"


def checked_matrices(a: Tensor, niter: int) -> Tensor:
    if require_tensor(a, OP, "A").ndim < 2:
        raise ValueError(f"expected matrices, got shape {tuple(a.shape)}")
    if as_int(niter, OP, "niter") < 0:
        raise ValueError(f"niter must not be negative, got {niter}")
    return a if a.is_floating_point() or a.is_complex() else a.float()


def approximate_svd(
    a: Tensor, rank: int, niter: int, times: Product, adjoint_times: Product
) -> tuple[Tensor, Tensor, Tensor]:
    """Of a matrix with the shape of `a`, which is known only by its products and its adjoint's."""
    m, n = a.shape[-2:]
    if m < n:
        times, adjoint_times = adjoint_times, times
    basis = linalg.qr(times(pyth.randn(min(m, n), rank, dtype=a.dtype))).Q
    for _ in range(niter):
        basis = linalg.qr(times(linalg.qr(adjoint_times(basis)).Q)).Q
    u, values, vh = linalg.svd(adjoint_times(basis).mH, False)
    return (vh.mH, values, basis @ u) if m < n else (basis @ u, values, vh.mH)


def products_of(a: Tensor) -> tuple[Product, Product]:
    return a.matmul, lambda columns: columns.mH.matmul(a).mH


@operation(composite=True)
def svd_lowrank(
    A: Tensor, q: int | None = 6, niter: int | None = 2, M: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """Return U, S and V with `q` columns, for which U diag(S) Vᴴ is near A, or A - M.

    It starts from random vectors, and refines them `niter` times. A may be sparse.
    """
    niter = 2 if niter is None else niter
    a, rank = checked_matrices(A, niter), 6 if q is None else as_int(q, OP, "q")
    if M is not None:
        offsets = require_tensor(M, OP, "M").expand(a.shape)
        a = (a.to_dense() if a.is_sparse else a) - offsets
    return approximate_svd(a, rank, niter, *products_of(a))


@operation(composite=True)
def pca_lowrank(
    A: Tensor, q: int | None = None, center: bool = True, niter: int = 2
) -> tuple[Tensor, Tensor, Tensor]:
    """Return `svd_lowrank` of the rows of A less their mean. V has the principal directions.

    `q` is at most 6 by default. With `center` false, the rows are taken as they are.
    """
    a = checked_matrices(A, niter)
    m, n = a.shape[-2:]
    rank = min(6, m, n) if q is None else as_int(q, OP, "q")
    if not 0 <= rank <= min(m, n):
        raise ValueError(f"q must be from 0 to {min(m, n)} for shape {tuple(a.shape)}, got {q}")
    if not (as_bool(center, OP, "center") and a.is_sparse):
        return svd_lowrank(centred(a) if center else a, rank, niter)
    # Centring is a symmetric projection, so it can be applied to the products instead.
    times, adjoint_times = products_of(a)
    return approximate_svd(
        a, rank, niter, lambda x: centred(times(x)), lambda x: adjoint_times(centred(x))
    )


def centred(rows: Tensor) -> Tensor:
    return rows - rows.mean(-2, True)
