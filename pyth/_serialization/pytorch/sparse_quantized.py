"""Quantized and sparse tensors, which files hold as several dense ones."""

from __future__ import annotations

from typing import Any

import pyth
from pyth._serialization.pytorch.torch_tensors import whole
from pyth._serialization.pytorch.unpickling import Budget


def is_composite(value: Any) -> bool:
    return isinstance(value, pyth.Tensor) and (value.is_quantized or value.is_sparse)


def quantized(integers: pyth.Tensor, description: Any, budget: Budget) -> pyth.Tensor:
    """`description` is a scheme and then its parameters. The result shares `integers`."""
    from pyth._quantized.making import from_integers  # which most files never need

    scheme, *given = budget.copy_of(description)
    per_channel = (pyth.per_channel_affine, pyth.per_channel_affine_float_qparams)
    if not isinstance(scheme, pyth.qscheme) or scheme not in (pyth.per_tensor_affine, *per_channel):
        raise ValueError("a quantized tensor's scheme is not an affine one")
    if len(given) != 2 + (scheme in per_channel):
        raise ValueError(f"a tensor of {scheme} has {len(given)} parameters")
    if scheme in per_channel:
        given[:2] = map(_vector, given[:2], (pyth.float64, pyth.int64), (budget, budget))
    return from_integers("a quantized tensor", integers, tuple(given))


def _vector(values: Any, dtype: pyth.dtype, budget: Budget) -> Any:
    """PyTorch 1.3 wrote lists, and later versions write tensors."""
    if isinstance(values, pyth.Tensor):
        budget.spend(values.numel())
        return values
    if not all(type(value) in (int, float) for value in budget.copy_of(values)):
        raise TypeError("a quantized tensor's scales and zero points must be numbers")
    return pyth.tensor(values, dtype=dtype)


def sparse_coo(parts: Any, budget: Budget, checked: set[Any]) -> Any:
    """The tensor, or NotImplemented if pyth lacks the type of its values.

    Many tensors may share their indices, so `checked` remembers those that have passed.
    """
    indices, values, size, *rest = budget.copy_of(parts)
    if not isinstance(values, pyth.Tensor):
        return NotImplemented
    if not isinstance(indices, pyth.Tensor) or is_composite(indices) or is_composite(values):
        raise TypeError("a sparse tensor's indices and values must be dense tensors")
    sizes, is_coalesced = tuple(map(whole, budget.copy_of(size))), rest[0] if rest else None
    budget.spend(indices.ndim)
    key = indices.storage(), indices.storage_offset(), indices.shape, indices.stride(), sizes
    if (key, is_coalesced is True) in checked:
        extras = {"is_coalesced": is_coalesced is True}
        return vars(pyth)["_rebuild_sparse_coo"](1, indices, values, sizes, extras)
    # Every index is checked, and a stride of 0 can claim any number of them.
    budget.spend(max((indices.numel(), *indices.shape)))
    checked.add((key, is_coalesced is True))
    return pyth.sparse_coo_tensor(indices, values, sizes, is_coalesced=is_coalesced)


def contents_of(tensor: Any) -> dict[str, pyth.Tensor]:
    """The dense tensors that hold a composite's elements, uncopied."""
    if tensor.is_sparse:
        return {"indices": tensor._indices(), "values": tensor._values()}
    return {"int_repr": tensor._integers.detach()}


def parts_of(tensor: Any) -> dict[str, pyth.Tensor]:
    """All that it takes to make a composite again, as dense tensors."""
    facts: dict[str, Any]
    if tensor.is_sparse:
        facts = {"size": tuple(tensor.shape)}
    else:
        facts = dict(
            zip(("scale", "zero_point", "axis"), tensor._parameters.copied(), strict=False)
        )
    parts = contents_of(tensor)
    for name, fact in facts.items():
        dtype = pyth.float64 if type(fact) is float else pyth.int64
        parts[name] = fact if isinstance(fact, pyth.Tensor) else pyth.tensor(fact, dtype=dtype)
    return parts


def facts_of(tensor: pyth.Tensor) -> dict[str, Any]:
    """What a listing says about a tensor, beyond its type and shape."""
    if tensor.is_sparse:
        return {"layout": "sparse_coo", "nnz": tensor._nnz()}
    return {"qscheme": tensor.qscheme()._name} if tensor.is_quantized else {}
