"""The class of quantized tensors. Its methods are rules in `operations`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pyth
from pyth._core.options import require_cpu
from pyth._quantized.parameters import QUANTIZED_TYPE, Parameters

PICKLE_FORMAT = 1


class QuantizedTensor(pyth.Tensor):
    """Dense integers and their parameters. It has no TH struct, so no dense op can misread it."""

    __slots__ = ("_integers", "_parameters")
    _integers: pyth.Tensor  # a handle that no other object holds
    _parameters: Parameters

    def __init__(self, *source: Any, **options: Any) -> None:
        raise TypeError("quantized tensors come from quantize_per_tensor or quantize_per_channel")

    @classmethod
    def _dispatch(
        cls, name: str, function: Callable[..., Any], args: tuple[Any, ...], kwargs: Any
    ) -> Any:
        return operations.run(name, function, args, dict(kwargs or {}))

    @property
    def is_quantized(self) -> bool:
        return True

    @property
    def dtype(self) -> pyth.dtype:
        dtype: pyth.dtype = QUANTIZED_TYPE[self._integers.dtype]
        return dtype

    @property
    def shape(self) -> pyth.Size:
        return self._integers.shape

    @property
    def ndim(self) -> int:
        return self._integers.ndim

    @property
    def itemsize(self) -> int:
        return self._integers.itemsize

    @property
    def T(self) -> pyth.Tensor:
        return self.permute(tuple(reversed(range(self.ndim))))

    @property
    def requires_grad(self) -> bool:
        return False

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if type(wanted) is not bool:
            raise TypeError(f"requires_grad must be a bool, got {wanted!r:.80}")
        if wanted:
            raise TypeError(
                f"requires_grad: only floating-point types can require gradients: {self.dtype}"
            )

    def dequantize(self) -> pyth.Tensor:
        """Spares the commonest call the two microseconds of `_dispatch`."""
        return self._parameters.dequantize(self._integers, "dequantize")

    def __len__(self) -> int:
        return len(self._integers)

    def __iter__(self) -> Iterator[pyth.Tensor]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, key: Any) -> pyth.Tensor:
        return views.indexed(self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        writing.assign(self, key, value, "index")

    def __bool__(self) -> bool:
        return bool(self.dequantize())

    def __float__(self) -> float:
        return float(self.dequantize())

    def __int__(self) -> int:
        return int(self.dequantize())

    def __index__(self) -> int:
        raise TypeError(f"only an integer tensor can be used as an int, got {self.dtype}")

    def __repr__(self) -> str:
        from pyth._printing.formatting import quantized_repr

        return quantized_repr(self) if self.defined() else "tensor(undefined)"

    def __format__(self, spec: str) -> str:
        if self.defined() and self.ndim == 0:
            return format(self.item(), spec)
        return object.__format__(self, spec)

    def _disassembled(self) -> tuple[Callable[..., pyth.Tensor], tuple[Any, ...]]:
        """How it is saved for a derivative, so that a change to the integers is noticed."""
        return partial(assemble, parameters=self._parameters), (self._integers,)

    def __reduce__(self) -> tuple[Any, ...]:
        parts = PICKLE_FORMAT, self._integers.detach(), *self._parameters.copied()
        return vars(pyth)["_rebuild_quantized"], parts

    def __sizeof__(self) -> int:
        return self._integers.__sizeof__() + sum(part.__sizeof__() for part in self._parameters)

    def __dask_tokenize__(self) -> tuple[object, ...]:
        from dask.base import tokenize

        return "quantized", tokenize(self._integers, *self._parameters)


def assemble(integers: pyth.Tensor, parameters: Parameters) -> QuantizedTensor:
    """The result takes over the handle `integers`."""
    if integers.is_cuda:
        require_cpu(integers.device, "quantized tensor")
    made = pyth.Tensor.__new__(QuantizedTensor)
    made._integers, made._parameters = integers, parameters
    return made


# These build on the class, and it calls them.
from pyth._quantized import operations, views, writing  # noqa: E402
