"""The switches that PyTorch programs set at the top. Most permit what pyth never does."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pyth
from pyth._core.declare import operation
from pyth._core.options import require_cpu

_chosen: dict[str, Any] = {"precision": "highest", "deterministic": False}


@operation(composite=True)
def compile(model: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Return the function or module itself: pyth runs everything eagerly. It is a decorator too."""
    if model is not None and not callable(model):
        raise TypeError(f"expected a function or a module, got {type(model).__name__}")
    return compile if model is None else model


@operation(composite=True)
def autocast(
    device_type: str,
    dtype: pyth.dtype | None = None,
    enabled: bool = True,
    cache_enabled: bool | None = None,
) -> pyth.amp.autocast:
    """Return `pyth.amp.autocast`, which changes nothing."""
    return pyth.amp.autocast(device_type, dtype, enabled)


@operation(composite=True)
def is_autocast_enabled(device_type: str = "cuda") -> bool:
    """Return False: pyth has no mixed precision."""
    return False


@operation(composite=True)
def set_float32_matmul_precision(precision: str) -> None:
    """Permit "highest", "high" or "medium" precision. Products always have the highest."""
    if not isinstance(precision, str) or precision not in ("highest", "high", "medium"):
        raise ValueError(f'expected "highest", "high" or "medium", got {precision!r:.80}')
    _chosen["precision"] = precision


@operation(composite=True)
def get_float32_matmul_precision() -> str:
    """Return what `set_float32_matmul_precision` was last given."""
    return str(_chosen["precision"])


@operation(composite=True)
def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """Ask for the same results in every run, which the CPU's operations give anyway."""
    _chosen["deterministic"] = bool(mode)


@operation(composite=True)
def are_deterministic_algorithms_enabled() -> bool:
    """Return what `use_deterministic_algorithms` was last given."""
    return bool(_chosen["deterministic"])


@operation(composite=True)
def set_default_device(device: pyth.DeviceLike | None) -> None:
    """Accept the CPU, which is always the default, and refuse any other device."""
    require_cpu("cpu" if device is None else device, "set_default_device")


@operation(composite=True)
def get_default_device() -> pyth.device:
    """Return the CPU."""
    return pyth.device("cpu")


@operation(composite=True)
def set_default_tensor_type(t: type[pyth.Tensor] | str, /) -> None:
    """Set the default dtype to that of a CPU tensor class, such as `DoubleTensor`, or its name."""
    example = pyth.empty(0).type(t)
    require_cpu(example.device, "set_default_tensor_type")
    pyth.set_default_dtype(example.dtype)


@operation(composite=True)
def set_num_interop_threads(count: int, /) -> None:
    """Accept any positive count. pyth has no pool for running operations side by side."""
    if not isinstance(count, int) or count < 1:
        raise ValueError(f"expected a positive integer, got {count!r:.80}")
