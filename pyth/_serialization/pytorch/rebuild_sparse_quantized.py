"""Rebuilds quantized and sparse tensors, which checkpoints hold as several dense ones."""

from __future__ import annotations

from typing import Any

import pyth
from pyth._interop.high_rank import MAX_RANK
from pyth._serialization.budget import Budget
from pyth._serialization.dtypes import as_size
from pyth._serialization.tensors import is_sparse_or_quantized


def rebuild_quantized(integers: pyth.Tensor, quantizer: Any, budget: Budget) -> pyth.Tensor:
    """`quantizer` is a scheme and then its parameters. The result shares `integers`."""
    from pyth._quantized.construction import from_integers  # which most files never need

    scheme, *qparams = budget.charge_len(quantizer)
    per_channel = (pyth.per_channel_affine, pyth.per_channel_affine_float_qparams)
    if not isinstance(scheme, pyth.qscheme) or scheme not in (pyth.per_tensor_affine, *per_channel):
        raise ValueError("a quantized tensor's scheme is not an affine one")
    if len(qparams) != 2 + (scheme in per_channel):
        raise ValueError(f"a tensor of {scheme} has {len(qparams)} parameters")
    if scheme in per_channel:
        qparams[:2] = map(_vector, qparams[:2], (pyth.float64, pyth.int64), (budget, budget))
    return from_integers("a quantized tensor", integers, tuple(qparams))


def _vector(values: Any, dtype: pyth.dtype, budget: Budget) -> Any:
    """PyTorch 1.3 wrote lists, and later versions write tensors."""
    if isinstance(values, pyth.Tensor):
        budget.charge(values.numel())
        return values
    if not all(type(value) in (int, float) for value in budget.charge_len(values)):
        raise TypeError("a quantized tensor's scales and zero points must be numbers")
    return pyth.tensor(values, dtype=dtype)


def rebuild_sparse_coo(parts: Any, budget: Budget, checked: set[Any]) -> Any:
    """The tensor, or NotImplemented if pyth lacks the type of its values.

    Many tensors may share their indices, so `checked` remembers those that have passed.
    """
    indices, values, size, *rest = budget.charge_len(parts)
    if not isinstance(values, pyth.Tensor):
        return NotImplemented
    if (
        not isinstance(indices, pyth.Tensor)
        or is_sparse_or_quantized(indices)
        or is_sparse_or_quantized(values)
    ):
        raise TypeError("a sparse tensor's indices and values must be dense tensors")
    sizes, is_coalesced = tuple(map(as_size, budget.charge_len(size))), rest[0] if rest else None
    budget.charge(indices.ndim)
    key = indices.storage(), indices.storage_offset(), indices.shape, indices.stride(), sizes
    if (key, is_coalesced is True) not in checked:
        # Every index is checked, and a stride of 0 can claim any number of them.
        budget.charge(max((indices.numel(), *indices.shape)))
        checked.add((key, is_coalesced is True))
        if values.ndim <= MAX_RANK:
            return pyth.sparse_coo_tensor(indices, values, sizes, is_coalesced=is_coalesced)
        check_indices(indices, sizes, is_coalesced)
    extras = {"is_coalesced": is_coalesced is True}
    return vars(pyth)["_rebuild_sparse_coo"](1, indices, values, sizes, extras)


def check_indices(indices: pyth.Tensor, shape: tuple[int, ...], is_coalesced: Any) -> None:
    """Raise if a sparse tensor could not have them."""
    values = pyth.empty(()).expand(indices.size(-1))
    pyth.sparse_coo_tensor(indices, values, shape[: len(indices)], is_coalesced=is_coalesced)
