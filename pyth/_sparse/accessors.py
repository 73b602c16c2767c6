"""The metadata, indices and values of a sparse tensor, and its autograd methods."""

from __future__ import annotations

import math
from typing import Any

import pyth
from pyth import Tensor
from pyth._core.arguments import normalize_dim
from pyth._sparse.tensor import SparseTensor, assemble, implements, implements_mixed

# Operations without arguments.
_METADATA: dict[str, Any] = {
    "_indices": lambda s: s._index.detach(),
    "_nnz": lambda s: len(s._data),
    "_values": lambda s: s._data.detach(),
    "defined": lambda s: s._data.defined(),
    "dense_dim": lambda s: s._data.ndim - 1,
    "dim": lambda s: s.ndim,
    "is_coalesced": lambda s: s._coalesced,
    "is_contiguous": lambda s: False,
    "is_pinned": lambda s: s._index.is_pinned() and s._data.is_pinned(),
    "numel": lambda s: math.prod(s.shape),
    "options": lambda s: {"dtype": s.dtype, "device": s.device, "layout": s.layout},
    "sparse_dim": lambda s: len(s._index),
}


@implements(*_METADATA)
def metadata(op: str, input: SparseTensor) -> Any:
    return _METADATA[op](input)


@implements("element_size", "get_device", "retain_grad", "scalar_type")
@implements("is_complex", "is_floating_point")
def forward_to_values(op: str, input: SparseTensor) -> Any:
    return getattr(input._data, op)()


@implements("size")
def size(op: str, input: SparseTensor, dim: int | None = None) -> pyth.Size | int:
    if dim is None:
        return input.shape
    if input.ndim == 0:
        raise IndexError(f"{op}: a 0-dim tensor has no dimension {dim}")
    return int(input.shape[normalize_dim(dim, input.ndim, op)])


@implements("indices", "values")
def indices_or_values(op: str, input: SparseTensor) -> Tensor:
    if not input._coalesced:
        raise RuntimeError(f"{op}: the tensor is not coalesced; call coalesce(), or use _{op}()")
    part = input._index if op == "indices" else input._data
    return part.view(part.shape)


@implements("item")
def item(op: str, input: SparseTensor) -> Any:
    return input._dense_for_item().item()


@implements("detach")
def detach(op: str, input: SparseTensor) -> SparseTensor:
    return assemble(input._index.detach(), input._data.detach(), input.shape, input._coalesced)


@implements("detach_")
def detach_(op: str, input: SparseTensor) -> SparseTensor:
    input._data.detach_()
    return input


@implements("release")
def release(op: str, input: SparseTensor) -> None:
    input._index = input._data = pyth.undefined()


@implements("requires_grad_")
def requires_grad_(op: str, input: SparseTensor, requires_grad: bool = True) -> SparseTensor:
    input.requires_grad = requires_grad
    return input


@implements_mixed("backward")
def backward(
    op: str,
    input: Tensor,
    gradient: Tensor | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Any = None,
) -> None:
    pyth.autograd.backward(input, gradient, retain_graph, create_graph, inputs=inputs)
