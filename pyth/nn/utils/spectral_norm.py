"""Spectral normalization (Miyato et al.)."""

from __future__ import annotations

from typing import Any

import pyth
from pyth import Tensor
from pyth.nn.modules.module import Module
from pyth.nn.utils._derived_weights import AnyModule, plain_parameter, restore, set_derived

__all__ = ["remove_spectral_norm", "spectral_norm"]


class SpectralNorm:
    def __init__(self, name: str, n_power_iterations: int, dim: int, eps: float) -> None:
        self.name, self.n_power_iterations, self.dim, self.eps = name, n_power_iterations, dim, eps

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
    weight, hook = plain_parameter(module, name), SpectralNorm(name, n_power_iterations, dim, eps)
    for part, size in zip("uv", hook.as_matrix(weight).shape, strict=True):
        module.register_buffer(f"{name}_{part}", hook.unit(weight.new_empty(size).normal_()))
    module.register_parameter(f"{name}_orig", module.get_parameter(name))
    set_derived(module, hook, weight)
    module.register_state_dict_post_hook(_note_version)
    return module


def remove_spectral_norm(module: AnyModule, name: str = "weight") -> AnyModule:
    """Undo `spectral_norm`, keeping the weight's present value."""
    restore(module, SpectralNorm, name, ["orig", "u", "v"])
    hooks = module._state_dict_hooks
    del hooks[next(key for key, hook in hooks.items() if hook is _note_version)]
    return module
