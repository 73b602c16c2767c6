"""The standard's linear algebra extension."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pyth
from pyth import Tensor
from pyth.array_api import _reductions
from pyth.array_api._dtypes import promoted

LinAlgError = pyth.linalg.LinAlgError


def cholesky(x: Tensor, /, *, upper: bool = False) -> Tensor:
    return pyth.linalg.cholesky(x, upper=upper)


def _vectors_last(x1: Tensor, x2: Tensor, axis: int, op: str) -> list[Tensor]:
    """The other dimensions broadcast, but that of the vectors does not."""
    x1, x2 = (x.movedim(axis, -1) for x in promoted(x1, x2))
    if x1.size(-1) != x2.size(-1):
        raise ValueError(f"{op}: the vectors have lengths {x1.size(-1)} and {x2.size(-1)}")
    return list(pyth.broadcast_tensors(x1, x2))


def cross(x1: Tensor, x2: Tensor, /, *, axis: int = -1) -> Tensor:
    return pyth.linalg.cross(*_vectors_last(x1, x2, axis, "cross")).movedim(-1, axis)


def det(x: Tensor, /) -> Tensor:
    return pyth.linalg.det(x)


def diagonal(x: Tensor, /, *, offset: int = 0) -> Tensor:
    return pyth.diagonal(x, offset, -2, -1)


def eigh(x: Tensor, /) -> Any:
    return pyth.linalg.eigh(x)


def eigvalsh(x: Tensor, /) -> Tensor:
    return pyth.linalg.eigvalsh(x)


def inv(x: Tensor, /) -> Tensor:
    return pyth.linalg.inv(x)


def matmul(x1: Tensor, x2: Tensor, /) -> Tensor:
    return pyth.matmul(*promoted(x1, x2))


def matrix_norm(x: Tensor, /, *, keepdims: bool = False, ord: Any = "fro") -> Tensor:
    return pyth.linalg.matrix_norm(x, ord, keepdim=keepdims)


def matrix_power(x: Tensor, n: int, /) -> Tensor:
    return pyth.linalg.matrix_power(x, n)


def matrix_rank(x: Tensor, /, *, rtol: float | Tensor | None = None) -> Tensor:
    return pyth.linalg.matrix_rank(x, rtol=rtol)


def matrix_transpose(x: Tensor, /) -> Tensor:
    if x.ndim < 2:
        raise ValueError(f"matrix_transpose: expected matrices, got shape {tuple(x.shape)}")
    return x.mT


def outer(x1: Tensor, x2: Tensor, /) -> Tensor:
    return pyth.outer(*promoted(x1, x2))


def pinv(x: Tensor, /, *, rtol: float | Tensor | None = None) -> Tensor:
    return pyth.linalg.pinv(x, rtol=rtol)


def qr(x: Tensor, /, *, mode: str = "reduced") -> Any:
    return pyth.linalg.qr(x, mode)


def slogdet(x: Tensor, /) -> Any:
    return pyth.linalg.slogdet(x)


def solve(x1: Tensor, x2: Tensor, /) -> Tensor:
    """Only a 1-D `x2` is a vector, where PyTorch also guesses at batches of them."""
    x1, x2 = promoted(x1, x2)
    return pyth.linalg.solve(x1, x2[None] if 1 < x2.ndim == x1.ndim - 1 else x2)


def svd(x: Tensor, /, *, full_matrices: bool = True) -> Any:
    return pyth.linalg.svd(x, full_matrices)


def svdvals(x: Tensor, /) -> Tensor:
    return pyth.linalg.svdvals(x)


def tensordot(
    x1: Tensor, x2: Tensor, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> Tensor:
    x1, x2 = promoted(x1, x2)
    return pyth.tensordot(x1, x2, axes)


def trace(x: Tensor, /, *, offset: int = 0, dtype: pyth.dtype | None = None) -> Tensor:
    return _reductions.sum(diagonal(x, offset=offset), axis=-1, dtype=dtype)


def vecdot(x1: Tensor, x2: Tensor, /, *, axis: int = -1) -> Tensor:
    x1, x2 = _vectors_last(x1, x2, axis, "vecdot")
    return (x1.conj() * x2).sum(-1, dtype=x1.dtype)


def vector_norm(
    x: Tensor,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    keepdims: bool = False,
    ord: float = 2,
) -> Tensor:
    if axis == ():
        return pyth.linalg.vector_norm(x.unsqueeze(-1), ord, -1)
    return pyth.linalg.vector_norm(x, ord, axis, keepdims)
