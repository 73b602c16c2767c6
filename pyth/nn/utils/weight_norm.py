"""Weight normalization (Salimans and Kingma)."""

from __future__ import annotations

from typing import Any

import pyth
from pyth import Tensor
from pyth.nn.modules.module import Module
from pyth.nn.parameter import Parameter
from pyth.nn.utils._derived_weights import AnyModule, plain_parameter, restore, set_derived

__all__ = ["remove_weight_norm", "weight_norm"]


def _norms_along(weight: Tensor, dim: int) -> Any:
    """The norm of each slice along `dim`. As in PyTorch, -1 stands for the whole tensor."""
    if dim == -1:
        return pyth.linalg.vector_norm(weight)
    rows = weight.movedim(dim, 0).reshape(weight.size(dim), -1)
    shape = [-1 if d == dim % weight.ndim else 1 for d in range(weight.ndim)]
    return pyth.linalg.vector_norm(rows, dim=1).view(shape)


class WeightNorm:
    def __init__(self, name: str, dim: int) -> None:
        self.name, self.dim = name, dim

    def compute_weight(self, module: Module) -> Any:
        g, v = getattr(module, f"{self.name}_g"), getattr(module, f"{self.name}_v")
        return v * (g / _norms_along(v, self.dim))

    def __call__(self, module: Module, args: Any) -> None:
        setattr(module, self.name, self.compute_weight(module))


def weight_norm(module: AnyModule, name: str = "weight", dim: int | None = 0) -> AnyModule:
    """Replace a parameter with its norms along `dim`, `<name>_g`, and its direction, `<name>_v`."""
    weight, hook = plain_parameter(module, name), WeightNorm(name, -1 if dim is None else dim)
    module.register_parameter(f"{name}_g", Parameter(_norms_along(weight, hook.dim)))
    module.register_parameter(f"{name}_v", Parameter(weight))
    set_derived(module, hook, hook.compute_weight(module))
    return module


def remove_weight_norm(module: AnyModule, name: str = "weight") -> AnyModule:
    """Undo `weight_norm`, keeping the weight's present value."""
    restore(module, WeightNorm, name, ["g", "v"])
    return module
