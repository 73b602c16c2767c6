"""What weight and spectral normalization share: a pre-hook computes a weight before each call."""

from __future__ import annotations

from typing import Any, TypeVar

from pyth import Tensor
from pyth.nn.modules.module import Module
from pyth.nn.parameter import Parameter

AnyModule = TypeVar("AnyModule", bound=Module)


def set_derived(module: Module, hook: Any, weight: Tensor) -> None:
    """Until the first call the weight has no history, so that the module can be copied."""
    delattr(module, hook.name)
    setattr(module, hook.name, weight.detach())
    module.register_forward_pre_hook(hook)


def restore(module: Module, kind: type[Any], name: str, parts: list[str]) -> None:
    for key, hook in module._forward_pre_hooks.items():
        if isinstance(hook, kind) and hook.name == name:
            setattr(module, name, Parameter(hook.compute_weight(module)))
            for part in parts:
                delattr(module, f"{name}_{part}")
            del module._forward_pre_hooks[key]
            return
    raise ValueError(f"{module._get_name()} has no {kind.__name__} on {name!r}")


def plain_parameter(module: Module, name: str) -> Tensor:
    if hasattr(module, name) and name not in module._parameters:
        raise RuntimeError(f"{name!r} is not a parameter; it may be normalized already")
    return module.get_parameter(name)
