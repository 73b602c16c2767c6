"""The repr of a sparse tensor, laid out as PyTorch does."""

from __future__ import annotations

import pyth
from pyth._printing.formatting import OPTIONS, _values, gradient_notes
from pyth._sparse.tensor import SparseTensor

_MARGIN = " " * len("tensor(")


def _part(name: str, part: pyth.Tensor) -> str:
    opening = f"{name}=tensor("
    size = "" if part.numel() else f", size={tuple(part.shape)}"
    return f"{opening}{_values(part, len(_MARGIN + opening))}{size})"


def sparse_repr(tensor: SparseTensor) -> str:
    notes = [f"nnz={tensor._nnz()}"]
    if tensor.dtype not in (pyth.get_default_dtype(), pyth.int64, pyth.bool):
        notes.append(f"dtype={tensor.dtype}")
    notes += [f"layout={tensor.layout}", *gradient_notes(tensor)]
    lines = [_part("indices", tensor._indices()), _part("values", tensor._values())]
    lines.append(f"size={tuple(tensor.shape)}")
    for note in notes:
        if len(f"{_MARGIN}{lines[-1]}, {note}") <= OPTIONS.linewidth:
            lines[-1] += f", {note}"
        else:
            lines.append(note)
    return "tensor(" + f",\n{_MARGIN}".join(lines) + ")"
