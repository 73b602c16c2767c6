"""The class of quantized tensors. Its methods are registered in `operations`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import pyth
from pyth._core.arguments import as_bool
from pyth._core.options import require_cpu
from pyth._core.registry import Registry, WrapperTensor, forwarded
from pyth._quantized import views
from pyth._quantized.parameters import QUANTIZED_DTYPE, Parameters, detached_dense

PICKLE_FORMAT = 1
REGISTRY = Registry("quantized", "dequantize", NotImplementedError)


def _floats(op: str, value: Any) -> pyth.Tensor:
    if not isinstance(value, pyth.Tensor):
        # Through float64, a number too large for float32 becomes infinite and then saturates.
        return pyth.tensor(value, dtype=pyth.float64).float()
    return detached_dense(value.dequantize() if value.is_quantized else value, op, "value").float()


class QuantizedTensor(WrapperTensor):
    """Dense integers, and their quantization parameters."""

    __slots__ = ("_integers", "_parameters")
    _registry = REGISTRY
    _integers: pyth.Tensor  # which nobody else holds
    _parameters: Parameters

    shape = forwarded("_integers.shape")
    ndim = forwarded("_integers.ndim")

    def __init__(self, *source: Any, **options: Any) -> None:
        raise TypeError("quantized tensors come from quantize_per_tensor or quantize_per_channel")

    @staticmethod
    def _wrap(integers: pyth.Tensor, parameters: Parameters) -> QuantizedTensor:
        """The result takes ownership of `integers`."""
        if integers.is_cuda:
            require_cpu(integers.device, "quantized tensor")
        result = pyth.Tensor.__new__(QuantizedTensor)
        result._integers, result._parameters = integers, parameters
        return result

    @property
    def is_quantized(self) -> bool:
        return True

    @property
    def dtype(self) -> pyth.dtype:
        dtype: pyth.dtype = QUANTIZED_DTYPE[self._integers.dtype]
        return dtype

    @property
    def requires_grad(self) -> bool:
        return False

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if as_bool(wanted, "requires_grad", "requires_grad"):
            raise TypeError(
                f"requires_grad: only floating-point types can require gradients: {self.dtype}"
            )

    def dequantize(self) -> pyth.Tensor:
        """A fast path: the commonest call skips `_dispatch`."""
        return self._parameters.dequantize(self._integers, "dequantize")

    _dense_for_item = dequantize

    def _integers_for(self, value: Any, op: str) -> pyth.Tensor:
        """The integers for `value` under the parameters of this tensor, which are per tensor."""
        same_dtype = isinstance(value, pyth.Tensor) and value.dtype is self.dtype
        if same_dtype and value._parameters.same_as(self._parameters):
            integers: pyth.Tensor = value._integers
            return integers
        return self._parameters.quantize(_floats(op, value), self._integers.dtype, op)

    def _assign(self, value: Any, op: str) -> None:
        """Set every element, broadcasting `value` and quantizing it by this tensor's parameters."""
        if self._parameters.axis is None:
            self._integers.copy_(self._integers_for(value, op))
        else:
            floats = pyth.empty(self.shape, dtype=pyth.float32).copy_(_floats(op, value))
            self._integers.copy_(self._parameters.quantize(floats, self._integers.dtype, op))

    def __len__(self) -> int:
        return len(self._integers)

    def __getitem__(self, key: Any) -> pyth.Tensor:
        return views.getitem(self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        if self._parameters.axis is None:
            self._integers[key] = self._integers_for(value, "index")
        else:
            target = views.getitem(self, key)
            floats = pyth.empty(target.shape, dtype=pyth.float32)
            floats[...] = _floats("index", value)
            target._assign(floats, "index")

    def __repr__(self) -> str:
        from pyth._printing.formatting import quantized_repr

        return quantized_repr(self) if self.defined() else "tensor(undefined)"

    def __format__(self, spec: str) -> str:
        if self.defined() and self.ndim == 0:
            return format(self.item(), spec)
        return object.__format__(self, spec)

    def _tensor_flatten(self) -> tuple[Callable[..., pyth.Tensor], tuple[Any, ...]]:
        """Autograd saves the integers, so that their version counter is checked."""
        return partial(self._wrap, parameters=self._parameters), (self._integers,)

    def __reduce__(self) -> tuple[Any, ...]:
        parts = PICKLE_FORMAT, self._integers.detach(), *self._parameters.copied()
        return vars(pyth)["_rebuild_quantized"], parts

    def __sizeof__(self) -> int:
        return self._integers.__sizeof__() + sum(part.__sizeof__() for part in self._parameters)

    def __dask_tokenize__(self) -> tuple[object, ...]:
        from dask.base import tokenize

        return "quantized", tokenize(self._integers, *self._parameters)
