"""`DataParallel`, which programs wrap around a network whether or not there are several GPUs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pyth
from pyth.nn.modules.module import Module

__all__ = ["DataParallel", "DistributedDataParallel"]


class DataParallel(Module):
    """Hold a network as `module`, and call it with the whole batch, wherever its parameters are."""

    def __init__(
        self,
        module: Module,
        device_ids: Sequence[int | pyth.device] | None = None,
        output_device: int | pyth.device | None = None,
        dim: int = 0,
    ) -> None:
        super().__init__()
        self.module = module
        self.device_ids: list[int] = []

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self.module(*inputs, **kwargs)


class DistributedDataParallel(Module):
    """It cannot be built. Programs import it, and use it only when they run on several machines."""

    def __init__(self, module: Module, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError("DistributedDataParallel: pyth has no distributed training")
