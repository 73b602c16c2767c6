"""The methods that the standard asks of an array, beyond those that PyTorch's tensors have."""

from __future__ import annotations

from types import ModuleType
from typing import TYPE_CHECKING

import pyth
from pyth._core.arguments import require_tensor
from pyth._core.declare import method

if TYPE_CHECKING:
    from pyth import DeviceLike, Tensor

VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12")


@method(composite=True)
def __array_namespace__(self: Tensor, /, *, api_version: str | None = None) -> ModuleType:
    """Return `pyth.array_api`, which is how SciPy and others find the functions for a tensor."""
    require_tensor(self, "__array_namespace__", "self")
    if api_version is not None and api_version not in VERSIONS:
        raise ValueError(f"the array API versions are {VERSIONS}, got {api_version!r}")
    return pyth.array_api


@method(composite=True)
def to_device(self: Tensor, device: DeviceLike, /, *, stream: None = None) -> Tensor:
    """Return `to(device=device)`, under the array API standard's name."""
    require_tensor(self, "to_device", "self")
    if stream is not None:
        raise ValueError(f"stream must be None, got {stream!r}")
    return self.to(device=device)
