"""`Module`, the base of every layer and network."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import pyth
from pyth import Tensor
from pyth.nn.modules._members import TABLES, Members
from pyth.nn.parameter import Buffer, Parameter

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Module"]


class Module:
    """A layer or a network."""

    _version = 1

    def __init__(self) -> None:
        vars(self).update({table: Members(self) for table in TABLES})
        vars(self).update(training=True, _non_persistent_buffers_set=set())

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.forward(*args, **kwargs)

    def __setattr__(self, name: str, value: Any) -> None:
        own = vars(self)
        if isinstance(value, Parameter) or name in own.get("_parameters", ()):
            self._parameters[name] = value
        elif isinstance(value, Module) or name in own.get("_modules", ()):
            self._modules[name] = value
        elif isinstance(value, Buffer) or name in own.get("_buffers", ()):
            self._buffers[name] = value
        else:
            object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        for table in TABLES:
            if name in vars(self)[table]:
                del vars(self)[table][name]
                return
        object.__delattr__(self, name)

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        self._parameters[name] = param

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        self._buffers[name] = tensor
        if not persistent:
            self._non_persistent_buffers_set.add(name)

    def add_module(self, name: str, module: Module | None) -> None:
        self._modules[name] = module

    def named_modules(self, prefix: str = "") -> Iterator[tuple[str, Module]]:
        yield prefix, self
        for name, child in self._modules.items():
            if child is not None:
                yield from child.named_modules(f"{prefix}.{name}" if prefix else name)

    def modules(self) -> Iterator[Module]:
        return (module for _, module in self.named_modules())

    def children(self) -> Iterator[Module]:
        return (child for child in self._modules.values() if child is not None)

    def _named(self, *tables: str) -> Iterator[tuple[str, Any]]:
        for path, module in self.named_modules():
            for table in tables:
                for name, value in vars(module)[table].items():
                    if value is not None:
                        yield f"{path}.{name}" if path else name, value

    def named_parameters(self) -> Iterator[tuple[str, Parameter]]:
        return self._named("_parameters")

    def named_buffers(self) -> Iterator[tuple[str, Tensor]]:
        return self._named("_buffers")

    def parameters(self) -> Iterator[Parameter]:
        return (value for _, value in self.named_parameters())

    def buffers(self) -> Iterator[Tensor]:
        return (value for _, value in self.named_buffers())

    def apply(self, fn: Callable[[Module], object]) -> Self:
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def train(self, mode: bool = True) -> Self:
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        return self.train(False)

    def zero_grad(self) -> None:
        for parameter in self.parameters():
            parameter.grad = None

    def to(self, *args: Any, **kwargs: Any) -> Self:
        for module in self.modules():
            for name, value in [*module._parameters.items(), *module._buffers.items()]:
                if value is not None and value.is_floating_point():
                    made = value.detach().to(*args, **kwargs)
                    setattr(module, name, Parameter(made) if isinstance(value, Parameter) else made)
        return self

    def double(self) -> Self:
        return self.to(pyth.float64)

    def state_dict(self) -> dict[str, Any]:
        return OrderedDict((k, v.detach()) for k, v in self._named("_parameters", "_buffers"))

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for key, value in self.state_dict().items():
            value.copy_(state_dict[key])

    def extra_repr(self) -> str:
        return ""

    def _get_name(self) -> str:
        return type(self).__name__

    def _described_children(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._modules.items()]

    def __repr__(self) -> str:
        extra, children = self.extra_repr(), self._described_children()
        if not children and "\n" not in extra:
            return f"{self._get_name()}({extra})"
        body = "\n".join([extra, *children] if extra else children).replace("\n", "\n  ")
        return f"{self._get_name()}(\n  {body}\n)"
