"""The tensors that a module registers when they are assigned to it."""

from __future__ import annotations

import copy
from typing import Any

import pyth
from pyth import Tensor
from pyth._core.arguments import require_tensor

__all__ = ["Buffer", "Parameter"]


def _checked(data: Tensor | None, owner: str) -> Tensor:
    return pyth.empty(0) if data is None else require_tensor(data, owner, "data")


class Parameter(Tensor):
    """A leaf that shares the memory of `data`, and that a module lists among its `parameters()`."""

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Any:
        # Subclasses customize `__new__`, as PyTorch's must, so all the work is done here.
        made = super().__new__(cls)
        Tensor.__init__(made, _checked(data, "Parameter").detach())
        made.requires_grad = requires_grad
        return made

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        # Unlike a plain tensor's copy, this one has no `grad`.
        return copy._reconstruct(self, memo, *self.__reduce_ex__(4))  # type: ignore[attr-defined]

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


class _BufferType(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, Tensor) and "_is_buffer" in vars(value)


class Buffer(metaclass=_BufferType):
    """Mark a plain tensor, so that a module registers it as a buffer when it is assigned."""

    def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Any:
        data = _checked(data, "Buffer")
        made = data.detach().requires_grad_(data.requires_grad)
        vars(made).update(persistent=persistent, _is_buffer=True)
        return made
