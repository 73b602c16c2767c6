"""Weight and spectral normalization: a pre-hook computes a weight from other parameters."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeVar

import pyth
from pyth import Tensor
from pyth._autograd.hooks import add_hook
from pyth.nn.modules.module import Module
from pyth.nn.parameter import Parameter

__all__ = ["remove_spectral_norm", "remove_weight_norm", "spectral_norm", "weight_norm"]

AnyModule = TypeVar("AnyModule", bound=Module)


def _norms_along(weight: Tensor, dim: int) -> Any:
    """The norm of each slice along `dim`. As in PyTorch, -1 stands for the whole tensor."""
    if dim == -1:
        return pyth.linalg.vector_norm(weight)
    rows = weight.movedim(dim, 0).reshape(weight.size(dim), -1)
    shape = [-1 if d == dim % weight.ndim else 1 for d in range(weight.ndim)]
    return pyth.linalg.vector_norm(rows, dim=1).view(shape)


@dataclass
class WeightNorm:
    name: str
    dim: int

    def compute_weight(self, module: Module) -> Any:
        g, v = getattr(module, f"{self.name}_g"), getattr(module, f"{self.name}_v")
        return v * (g / _norms_along(v, self.dim))

    def __call__(self, module: Module, args: Any) -> None:
        setattr(module, self.name, self.compute_weight(module))


@dataclass
class SpectralNorm:
    name: str
    n_power_iterations: int
    dim: int
    eps: float

    def as_matrix(self, weight: Tensor) -> Tensor:
        return weight.movedim(self.dim, 0).reshape(weight.size(self.dim), -1)

    def unit(self, vector: Tensor) -> Any:
        return vector / pyth.linalg.vector_norm(vector).clamp(min=self.eps)

    def compute_weight(self, module: Module, iterates: bool = False) -> Any:
        weight, u, v = (getattr(module, f"{self.name}_{part}") for part in ("orig", "u", "v"))
        matrix = self.as_matrix(weight)
        for _ in range(self.n_power_iterations if iterates else 0):
            v.copy_(self.unit(matrix.detach().T @ u))
            u.copy_(self.unit(matrix.detach() @ v))
        # Copies, since a second call may overwrite them before the backward pass.
        return weight / (u.clone() @ (matrix @ v.clone()))

    def __call__(self, module: Module, args: Any) -> None:
        setattr(module, self.name, self.compute_weight(module, module.training))


def _set_derived(module: Module, hook: Any, weight: Tensor) -> None:
    """Until the first call the weight has no history, so that the module can be copied."""
    delattr(module, hook.name)
    setattr(module, hook.name, weight.detach())
    add_hook(module._forward_pre_hooks, hook)


def _restore(module: Module, kind: type, name: str, parts: list[str]) -> None:
    for key, hook in module._forward_pre_hooks.items():
        if isinstance(hook, (WeightNorm, SpectralNorm)) and (type(hook), hook.name) == (kind, name):
            setattr(module, name, Parameter(hook.compute_weight(module)))
            for part in parts:
                delattr(module, f"{name}_{part}")
            del module._forward_pre_hooks[key]
            return
    raise ValueError(f"{module._get_name()} has no {kind.__name__} on {name!r}")


def _plain_parameter(module: Module, name: str) -> Tensor:
    if hasattr(module, name) and name not in module._parameters:
        raise RuntimeError(f"{name!r} is not a parameter; it may be normalized already")
    return module.get_parameter(name)


def weight_norm(module: AnyModule, name: str = "weight", dim: int | None = 0) -> AnyModule:
    """Replace a parameter with its norms along `dim`, `<name>_g`, and its direction, `<name>_v`."""
    weight, hook = _plain_parameter(module, name), WeightNorm(name, -1 if dim is None else dim)
    module.register_parameter(f"{name}_g", Parameter(_norms_along(weight, hook.dim)))
    module.register_parameter(f"{name}_v", Parameter(weight))
    _set_derived(module, hook, hook.compute_weight(module))
    return module


def remove_weight_norm(module: AnyModule, name: str = "weight") -> AnyModule:
    """Undo `weight_norm`, keeping the weight's present value."""
    _restore(module, WeightNorm, name, ["g", "v"])
    return module


def _note_version(module: Module, state: Any, prefix: str, metadata: dict[str, Any]) -> None:
    """Without this, PyTorch takes a state dict for one of its older layout."""
    for hook in module._forward_pre_hooks.values():
        if isinstance(hook, SpectralNorm):
            metadata.setdefault("spectral_norm", {})[f"{hook.name}.version"] = 1


def spectral_norm(
    module: AnyModule,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> AnyModule:
    """Divide a parameter by its largest singular value, which each call in training refines.

    The parameter becomes `<name>_orig`. `dim` is that of the outputs.
    """
    if n_power_iterations < 1:
        raise ValueError(f"spectral_norm: needs at least 1 iteration, got {n_power_iterations}")
    dim = int(getattr(module, "transposed", False)) if dim is None else dim
    weight, hook = _plain_parameter(module, name), SpectralNorm(name, n_power_iterations, dim, eps)
    for part, size in zip("uv", hook.as_matrix(weight).shape, strict=True):
        module.register_buffer(f"{name}_{part}", hook.unit(weight.new_empty(size).normal_()))
    module.register_parameter(f"{name}_orig", module.get_parameter(name))
    _set_derived(module, hook, weight)
    module.register_state_dict_post_hook(_note_version)
    return module


def remove_spectral_norm(module: AnyModule, name: str = "weight") -> AnyModule:
    """Undo `spectral_norm`, keeping the weight's present value."""
    _restore(module, SpectralNorm, name, ["orig", "u", "v"])
    return module
