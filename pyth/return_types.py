"""The named tuples that operations with several results return."""

from __future__ import annotations

from pyth import _printed_name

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
        return f"{_printed_name.package}.return_types.{type(self).__name__}(\n{parts})"


_FIELDS = {
    "max": ("values", "indices"),
    "min": ("values", "indices"),
    "aminmax": ("min", "max"),
    "sort": ("values", "indices"),
    "topk": ("values", "indices"),
    "kthvalue": ("values", "indices"),
    "median": ("values", "indices"),
    "mode": ("values", "indices"),
    "frexp": ("mantissa", "exponent"),
    "nanmedian": ("values", "indices"),
    "cummax": ("values", "indices"),
    "cummin": ("values", "indices"),
    "histogram": ("hist", "bin_edges"),
    "histogramdd": ("hist", "bin_edges"),
    "linalg_eigh": ("eigenvalues", "eigenvectors"),
    "linalg_lstsq": ("solution", "residuals", "rank", "singular_values"),
    "linalg_qr": ("Q", "R"),
    "linalg_slogdet": ("sign", "logabsdet"),
    "linalg_svd": ("U", "S", "Vh"),
    "linalg_cholesky_ex": ("L", "info"),
    "linalg_eig": ("eigenvalues", "eigenvectors"),
    "linalg_inv_ex": ("inverse", "info"),
    "linalg_ldl_factor": ("LD", "pivots"),
    "linalg_ldl_factor_ex": ("LD", "pivots", "info"),
    "linalg_lu": ("P", "L", "U"),
    "linalg_lu_factor": ("LU", "pivots"),
    "linalg_lu_factor_ex": ("LU", "pivots", "info"),
    "linalg_solve_ex": ("result", "info"),
    "geqrf": ("a", "tau"),
    "lu_unpack": ("P", "L", "U"),
    "qr": ("Q", "R"),
    "slogdet": ("sign", "logabsdet"),
    "svd": ("U", "S", "V"),
    "triangular_solve": ("solution", "cloned_coefficient"),
}


def __getattr__(name: str) -> type[_Results]:
    """Each class is made on first use, to keep `import pyth` quick."""
    if name not in _FIELDS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    fields = _FIELDS[name]
    members: dict[str, Any] = {"__slots__": (), "_fields": fields, "__match_args__": fields}
    made: type[_Results] = globals().setdefault(name, type(name, (_Results,), members))
    return made


def __dir__() -> list[str]:
    return sorted({*globals(), *_FIELDS})
