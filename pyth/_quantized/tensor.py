"""The class of quantized tensors. Its methods are registered in `operations`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pyth
from pyth._core.arguments import as_bool
from pyth._core.options import require_cpu
from pyth._core.registry import Registry, WrapperTensor
from pyth._quantized import assignment, views
from pyth._quantized.parameters import QUANTIZED_DTYPE, Parameters

PICKLE_FORMAT = 1
REGISTRY = Registry("quantized", "dequantize", NotImplementedError)


class QuantizedTensor(WrapperTensor):
    """Dense integers, and their quantization parameters."""

    __slots__ = ("_integers", "_parameters")
    _registry = REGISTRY
    _integers: pyth.Tensor  # which nobody else holds
    _parameters: Parameters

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
    def shape(self) -> pyth.Size:
        return self._integers.shape

    @property
    def ndim(self) -> int:
        return self._integers.ndim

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

    def __len__(self) -> int:
        return len(self._integers)

    def __iter__(self) -> Iterator[pyth.Tensor]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, key: Any) -> pyth.Tensor:
        return views.getitem(self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        assignment.setitem(self, key, value, "index")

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
