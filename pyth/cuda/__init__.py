"""NVIDIA's GPUs. A `device` is a number, a name such as "cuda:1", or None for the first."""

from __future__ import annotations

from pyth._core.options import OutOfMemoryError
from pyth.cuda import amp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pyth import DeviceLike, Tensor

__all__ = [
    "OutOfMemoryError",
    "device_count",
    "empty_cache",
    "get_device_name",
    "get_rng_state",
    "is_available",
    "is_bf16_supported",
    "manual_seed",
    "manual_seed_all",
    "memory_allocated",
    "memory_reserved",
    "set_per_process_memory_fraction",
    "set_rng_state",
    "synchronize",
]


def _compiled() -> Any:
    """The compiled half, which `import pyth` does not wait for."""
    from pyth._interop import cuda

    return cuda


def device_count() -> int:
    """Return the number of GPUs: 0 if there is no driver. Where there are some, it starts CUDA."""
    return int(_compiled().count())


def is_available() -> bool:
    """Return whether there is a GPU."""
    return device_count() > 0


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Return whether there is a GPU, since each can hold bfloat16."""
    return is_available()


def get_device_name(device: DeviceLike | None = None) -> str:
    """Return a GPU's name."""
    return str(_compiled().model(device))


def synchronize(device: DeviceLike | None = None) -> None:
    """Wait until a GPU has done all its work, and raise any error that it met."""
    _compiled().synchronize(device)


def manual_seed(seed: int, device: DeviceLike | None = None) -> None:
    """Seed one GPU's default generator with `seed`. With no GPU, it does nothing."""
    seed = _compiled().check_seed(seed)
    if is_available():
        _compiled().default_generator(device, "manual_seed").manual_seed(seed)


def manual_seed_all(seed: int) -> None:
    """Seed every GPU's default generator with `seed`."""
    _compiled().seed_all(seed)


def get_rng_state(device: DeviceLike | None = None) -> Tensor:
    """Return the state of a GPU's default generator; see `Generator.get_state`."""
    state: Tensor = _compiled().default_generator(device, "get_rng_state").get_state()
    return state


def set_rng_state(new_state: Tensor, device: DeviceLike | None = None) -> None:
    """Set the RNG state of a GPU's default generator."""
    _compiled().default_generator(device, "set_rng_state").set_state(new_state)


def memory_allocated(device: DeviceLike | None = None) -> int:
    """Return the bytes in the blocks that storages hold on a GPU."""
    return int(_compiled().memory_usage(device, "memory_allocated")["allocated"])


def memory_reserved(device: DeviceLike | None = None) -> int:
    """Return the bytes in those blocks and in the cache of freed ones."""
    return int(_compiled().memory_usage(device, "memory_reserved")["reserved"])


def empty_cache() -> None:
    """Give every cached block back to the driver, for other libraries and processes to use."""
    _compiled().empty_cache()


def set_per_process_memory_fraction(fraction: float, device: DeviceLike | None = None) -> None:
    """Cap what pyth reserves on a GPU at `fraction` of its memory. What it holds already stays."""
    op = "set_per_process_memory_fraction"
    if isinstance(fraction, bool) or not hasattr(fraction, "__float__"):
        raise TypeError(f"{op}: the fraction must be a number, got {fraction!r:.80}")
    if not 0 <= fraction <= 1:
        raise ValueError(f"{op}: the fraction must be from 0 to 1, got {fraction}")
    _compiled().limit_memory(fraction, device)
