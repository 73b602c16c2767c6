"""The named tuples that operations with several results return."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pyth import Tensor


class _Results(tuple["Tensor", ...]):
    """Constructed from one sequence, like PyTorch's structseq types."""

    __slots__ = ()
    _fields: tuple[str, ...] = ()

    def __getattr__(self, name: str) -> Tensor:
        if name not in self._fields:
            raise AttributeError(f"{type(self).__name__} has the fields {self._fields}, not {name}")
        return self[self._fields.index(name)]

    def __repr__(self) -> str:
        parts = ",\n".join(f"{name}={getattr(self, name)!r}" for name in self._fields)
        return f"{__name__}.{type(self).__name__}(\n{parts})"


def _define(name: str, *fields: str) -> type[_Results]:
    members: dict[str, Any] = {"__slots__": (), "_fields": fields, "__match_args__": fields}
    return type(name, (_Results,), members)


max = _define("max", "values", "indices")
min = _define("min", "values", "indices")
aminmax = _define("aminmax", "min", "max")
sort = _define("sort", "values", "indices")
topk = _define("topk", "values", "indices")
kthvalue = _define("kthvalue", "values", "indices")
median = _define("median", "values", "indices")
mode = _define("mode", "values", "indices")
frexp = _define("frexp", "mantissa", "exponent")
nanmedian = _define("nanmedian", "values", "indices")
cummax = _define("cummax", "values", "indices")
cummin = _define("cummin", "values", "indices")
histogram = _define("histogram", "hist", "bin_edges")
histogramdd = _define("histogramdd", "hist", "bin_edges")
linalg_eigh = _define("linalg_eigh", "eigenvalues", "eigenvectors")
linalg_lstsq = _define("linalg_lstsq", "solution", "residuals", "rank", "singular_values")
linalg_qr = _define("linalg_qr", "Q", "R")
linalg_slogdet = _define("linalg_slogdet", "sign", "logabsdet")
linalg_svd = _define("linalg_svd", "U", "S", "Vh")
linalg_cholesky_ex = _define("linalg_cholesky_ex", "L", "info")
linalg_eig = _define("linalg_eig", "eigenvalues", "eigenvectors")
linalg_inv_ex = _define("linalg_inv_ex", "inverse", "info")
linalg_ldl_factor = _define("linalg_ldl_factor", "LD", "pivots")
linalg_ldl_factor_ex = _define("linalg_ldl_factor_ex", "LD", "pivots", "info")
linalg_lu = _define("linalg_lu", "P", "L", "U")
linalg_lu_factor = _define("linalg_lu_factor", "LU", "pivots")
linalg_lu_factor_ex = _define("linalg_lu_factor_ex", "LU", "pivots", "info")
linalg_solve_ex = _define("linalg_solve_ex", "result", "info")
geqrf = _define("geqrf", "a", "tau")
lu_unpack = _define("lu_unpack", "P", "L", "U")
qr = _define("qr", "Q", "R")
slogdet = _define("slogdet", "sign", "logabsdet")
svd = _define("svd", "U", "S", "V")
triangular_solve = _define("triangular_solve", "solution", "cloned_coefficient")
