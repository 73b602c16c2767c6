"""Stored tensors with more dimensions than a TH struct can have. Only loading makes them.

pyth 0.1 allowed 1,024. At most 63 are larger than 1, so an ordinary tensor holds the elements.
"""

from __future__ import annotations

import copyreg
import math
import operator
from collections.abc import Callable, Sequence
from functools import cache
from numbers import Integral
from typing import Any, NoReturn

import pyth
from pyth._core.arguments import as_int, normalize_dim, normalize_dims
from pyth._core.registry import WrapperTensor, forwarded
from pyth._interop.compact import as_tensor

MAX_RANK = 128  # TH_MAX_RANK
MAX_STORED_RANK = 1024

# Operations whose result does not depend on the dimensions of size 1, unless they are given one.
_AS_SQUEEZED = {
    *("numel", "element_size", "is_floating_point", "is_contiguous", "is_pinned", "is_shared"),
    *("storage", "storage_offset", "data_ptr", "defined", "get_device", "scalar_type", "options"),
    *("untyped_storage", "is_complex"),
    *("item", "type", "sum", "mean", "prod", "min", "max", "amin", "amax", "aminmax", "any", "all"),
    *("argmin", "argmax", "std", "var", "std_mean", "var_mean", "median", "norm", "count_nonzero"),
}
_OPTIONS = {"dtype", "correction", "unbiased", "p"}
_SAME_SHAPE = {
    *("detach", "clone", "contiguous", "as_tensor", "to", "cpu", "cuda", "requires_grad_"),
    *("bool", "byte", "char", "short", "int", "long", "half", "bfloat16", "float", "double"),
    *("cfloat", "cdouble", "conjugate", "neg"),
}


def _kept_dims(shape: Sequence[int]) -> list[int]:
    """The dimensions larger than 1, and the first of size 0."""
    first_empty = shape.index(0) if 0 in shape else None
    return [dim for dim, size in enumerate(shape) if size > 1 or dim == first_empty]


class HighRankTensor(WrapperTensor):
    """An ordinary tensor of the kept dimensions, the full shape and strides, and no TH struct."""

    __slots__ = ()
    _squeezed: pyth.Tensor
    _full_shape: pyth.Size
    _full_strides: tuple[int, ...]
    _stored_class: type

    shape = forwarded("_full_shape")
    dtype = forwarded("_squeezed.dtype")
    device = forwarded("_squeezed.device")
    is_cuda = forwarded("_squeezed.is_cuda")
    is_leaf = forwarded("_squeezed.is_leaf")
    grad_fn = forwarded("_squeezed.grad_fn")
    requires_grad = forwarded("_squeezed.requires_grad").setter(
        lambda self, wanted: setattr(self._squeezed, "requires_grad", wanted)
    )

    @classmethod
    def _dispatch(cls, name: str, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        self, *rest = args or [kwargs.pop("input", None)]
        if isinstance(self, HighRankTensor):
            if name in _METHODS:
                return _METHODS[name](self, *rest, **kwargs)
            if name in _SAME_SHAPE:
                return self._like(function(self._squeezed, *rest, **kwargs))
            if name == "view" and rest and isinstance(rest[0], tuple) and rest[0] == self.shape:
                return self._like(self._squeezed[...])
            has_shape = not any(isinstance(arg, pyth.dtype) for arg in (*rest, *kwargs.values()))
            if name in ("reshape", "view") and has_shape:
                return function(self._squeezed, *rest, **kwargs)
            if name == "norm" and len(rest) == 1 and "p" not in kwargs:
                kwargs["p"] = rest.pop()
            options = {key for key, v in kwargs.items() if v is not None and v is not False}
            if name in _AS_SQUEEZED and not rest and options <= _OPTIONS:
                return function(self._squeezed, **kwargs)
        raise _too_many_dims(name)

    def _like(self, squeezed: pyth.Tensor) -> pyth.Tensor:
        if squeezed is self._squeezed:
            return self
        strides = list(self._full_strides)
        for dim, stride in zip(_kept_dims(self.shape), squeezed.stride(), strict=True):
            strides[dim] = stride
        return _assemble(squeezed, self.shape, strides)

    def _dense_for_item(self) -> pyth.Tensor:
        return self._squeezed

    @property
    def grad(self) -> pyth.Tensor | None:
        return None if self._squeezed.grad is None else self._like(self._squeezed.grad)

    @grad.setter
    def grad(self, gradient: pyth.Tensor | None) -> None:
        if gradient is not None and gradient.shape != self.shape:
            raise ValueError(
                f"grad: expected shape {tuple(self.shape)}, got {tuple(gradient.shape)}"
            )
        self._squeezed.grad = getattr(gradient, "_squeezed", None)

    def __getitem__(self, key: Any) -> pyth.Tensor:
        keys = key if isinstance(key, tuple) else (key,)
        if not all(type(index) is not bool and isinstance(index, Integral) for index in keys):
            raise _too_many_dims("index")
        if len(keys) > self.ndim:
            raise IndexError(f"index: too many indices, {len(keys)} for {self.ndim} dimensions")
        for dim, (index, size) in enumerate(zip(keys, self.shape, strict=False)):
            if not -size <= index < size:
                raise IndexError(
                    f"index: {index} is out of bounds for dimension {dim} of size {size}"
                )
        squeezed = self._squeezed[tuple(keys[d] for d in _kept_dims(self.shape) if d < len(keys))]
        return _assemble(squeezed, self.shape[len(keys) :], self._full_strides[len(keys) :])

    def __setitem__(self, key: Any, value: Any) -> None:
        self[key][...] = value

    def __index__(self) -> NoReturn:
        raise _too_many_dims("index")

    def __sizeof__(self) -> int:
        return self._squeezed.__sizeof__()

    def __dask_tokenize__(self) -> tuple[object, ...]:
        return *self._squeezed.__dask_tokenize__(), tuple(self.shape)


def _too_many_dims(name: str) -> ValueError:
    return ValueError(
        f"{name}: the limit is {MAX_RANK} dimensions; squeeze() or reshape() the tensor first"
    )


def _size(self: HighRankTensor, dim: int | None = None) -> Any:
    return self.shape if dim is None else self.shape[normalize_dim(dim, self.ndim, "size")]


def _stride(self: HighRankTensor, dim: int | None = None) -> Any:
    strides = self._full_strides
    return strides if dim is None else strides[normalize_dim(dim, self.ndim, "stride")]


def _squeeze(self: HighRankTensor, *dims: Any, dim: Any = None) -> pyth.Tensor:
    dim = dims[0] if len(dims) == 1 else dims or dim
    chosen = range(self.ndim) if dim is None else set(normalize_dims(dim, self.ndim, "squeeze"))
    left = [d for d, size in enumerate(self.shape) if size != 1 or d not in chosen]
    shape, strides = ([values[d] for d in left] for values in (self.shape, self._full_strides))
    return _assemble(self._squeezed[...], shape, strides)


def _flatten(self: HighRankTensor, start_dim: int = 0, end_dim: int = -1) -> pyth.Tensor:
    start, end = (normalize_dim(dim, self.ndim, "flatten") for dim in (start_dim, end_dim))
    if start > end:
        raise ValueError(f"flatten: start_dim {start_dim} comes after end_dim {end_dim}")
    shape = tuple(self.shape)
    return reshaped(self, (*shape[:start], math.prod(shape[start : end + 1]), *shape[end + 1 :]))


def _tolist(self: HighRankTensor) -> Any:
    """From the inside out, since recursion would pass Python's limit."""
    shape, items = tuple(self.shape), self._squeezed.reshape(-1).tolist()
    if 0 in shape:
        shape = shape[: shape.index(0)]
        items = [[] for _ in range(math.prod(shape))]
    for size in reversed(shape):
        items = [items[start : start + size] for start in range(0, len(items), size)]
    return items[0]


_METHODS: dict[str, Callable[..., Any]] = {
    **{"size": _size, "stride": _stride, "dim": operator.attrgetter("ndim"), "tolist": _tolist},
    **{"squeeze": _squeeze, "flatten": _flatten},
}


@cache
def _class_for(stored: type) -> Any:
    """A subclass of the class that was stored, whose state does not include these slots."""
    members = {
        "__slots__": ("_squeezed", "_full_shape", "_full_strides"),
        "__slotnames__": copyreg._slotnames(stored),  # type: ignore[attr-defined]
        "_stored_class": stored,
    }
    return type(stored.__name__, (HighRankTensor, stored), members)


def _assemble(
    squeezed: pyth.Tensor, shape: Sequence[int], strides: Sequence[int], cls: type | None = None
) -> pyth.Tensor:
    """The result takes over `squeezed`. It is an ordinary tensor if its rank allows."""
    if len(shape) <= MAX_RANK:
        return squeezed.view(shape)
    made: HighRankTensor = pyth.Tensor.__new__(_class_for(cls or type(squeezed)))
    made._squeezed, made._full_shape, made._full_strides = squeezed, pyth.Size(shape), (*strides,)
    return made


def stored_class(tensor: pyth.Tensor) -> type:
    return tensor._stored_class if isinstance(tensor, HighRankTensor) else type(tensor)


def reshaped(tensor: pyth.Tensor, shape: Sequence[int]) -> pyth.Tensor:
    """As `reshape`, to any rank."""
    kept = _kept_dims(shape)
    squeezed = tensor.reshape([shape[dim] for dim in kept])
    strides = dict(zip(kept, squeezed.stride(), strict=True))
    return _assemble(squeezed, shape, [strides.get(dim, 1) for dim in range(len(shape))])


def sparse_to_dense(indices: pyth.Tensor, values: pyth.Tensor, shape: pyth.Size) -> pyth.Tensor:
    """For a sparse tensor of a high rank, whose indices have been checked."""
    kept = _kept_dims(shape)
    sizes, rows = [shape[dim] for dim in kept], [dim for dim in kept if dim < len(indices)]
    values = values.reshape(len(values), *sizes[len(rows) :])
    return reshaped(pyth.sparse_coo_tensor(indices[rows], values, sizes).to_dense(), shape)


def strided_view(
    storage: Any, offset: int, shape: Sequence[int], strides: Sequence[int], cls: type | None = None
) -> pyth.Tensor:
    """As `as_strided` on a whole storage, to any rank that a file may have."""
    flat = as_tensor(storage)
    if len(shape) <= MAX_RANK:
        return flat.as_strided(shape, strides, offset)
    if len(shape) > MAX_STORED_RANK:
        raise ValueError(f"a stored tensor has 0 to {MAX_STORED_RANK} dimensions, got {len(shape)}")
    if len(strides) != len(shape):
        raise ValueError(f"a tensor of {len(shape)} dimensions has {len(strides)} strides")
    if min(as_int(value, "load", "a size or a stride") for value in (*shape, *strides)) < 0:
        raise ValueError("a tensor's sizes and strides cannot be negative")
    kept = _kept_dims(shape)
    squeezed = flat.as_strided([shape[d] for d in kept], [strides[d] for d in kept], offset)
    return _assemble(squeezed, shape, strides, cls)
