"""The repr of a sparse tensor, laid out as PyTorch does."""

from __future__ import annotations

import pyth
from pyth._printing.formatting import OPTIONS, _values, gradient_notes

_MARGIN = " " * len("tensor(")


def _field(name: str, part: pyth.Tensor) -> str:
    opening = f"{name}=tensor("
    size = "" if part.numel() else f", size={tuple(part.shape)}"
    return f"{opening}{_values(part, len(_MARGIN + opening))}{size})"


def sparse_repr(tensor: pyth.Tensor) -> str:
    suffixes = [f"nnz={tensor._nnz()}"]
    if tensor.dtype not in (pyth.get_default_dtype(), pyth.int64, pyth.bool):
        suffixes.append(f"dtype={tensor.dtype}")
    suffixes += [f"layout={tensor.layout}", *gradient_notes(tensor)]
    lines = [_field("indices", tensor._indices()), _field("values", tensor._values())]
    lines.append(f"size={tuple(tensor.shape)}")
    for suffix in suffixes:
        if len(f"{_MARGIN}{lines[-1]}, {suffix}") <= OPTIONS.linewidth:
            lines[-1] += f", {suffix}"
        else:
            lines.append(suffix)
    return "tensor(" + f",\n{_MARGIN}".join(lines) + ")"
