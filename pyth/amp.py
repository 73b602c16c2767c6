"""Mixed precision, which is always off: operations run in the dtypes of their operands."""

from __future__ import annotations

import warnings
from contextlib import ContextDecorator
from typing import Any

import pyth

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd"]


def _warn_if(enabled: bool, name: str) -> None:
    if enabled:
        warnings.warn(f"pyth has no mixed precision, so {name} is disabled", stacklevel=3)


class autocast(ContextDecorator):
    """A context manager or decorator that changes nothing, and warns if it is `enabled`."""

    def __init__(
        self,
        device_type: str = "cuda",
        dtype: pyth.dtype | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        if not isinstance(device_type, str):
            got = type(device_type).__name__
            raise ValueError(f'autocast: device_type must be a name such as "cpu", got {got}')
        _warn_if(enabled and dtype is not pyth.float32, "autocast")

    def __enter__(self) -> autocast:
        return self

    def __exit__(self, *error: object) -> None:
        return None


def custom_fwd(fwd: Any = None, **options: object) -> Any:
    """A decorator for the methods of a `Function`, with or without options. It changes nothing."""
    return custom_fwd if fwd is None else fwd


custom_bwd = custom_fwd


class GradScaler:
    """A disabled gradient scaler, as PyTorch's is without a GPU. It warns if it is `enabled`."""

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 65536.0,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        _warn_if(enabled, "GradScaler")

    def is_enabled(self) -> bool:
        return False

    def get_scale(self) -> float:
        return 1.0

    def scale(self, outputs: Any) -> Any:
        return outputs

    def unscale_(self, optimizer: object) -> None:
        return None

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        return optimizer.step(*args, **kwargs)

    def update(self, new_scale: float | None = None) -> None:
        return None

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        return None
