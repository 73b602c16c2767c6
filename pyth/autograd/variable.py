"""`Variable`, which programs from before PyTorch 0.4 wrap around every tensor."""

from __future__ import annotations

from typing import Any

from pyth import Tensor


class _VariableType(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, Tensor)


class Variable(metaclass=_VariableType):
    """Return a plain tensor that is a new leaf on the memory of `data`. `volatile` is ignored."""

    def __new__(cls, data: Tensor, requires_grad: bool = False, volatile: bool = False) -> Any:
        if not isinstance(data, Tensor):
            raise TypeError(f"Variable: expected a tensor, got {type(data).__name__}")
        return data.detach().requires_grad_(requires_grad)
