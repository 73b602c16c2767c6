"""NVIDIA's cuDNN, which is opened on first use."""

from __future__ import annotations

import pyth
from pyth._core.arguments import check_fraction
from pyth._core.declare import operation

__all__ = ["is_available"]

# PyTorch programs set these. They change nothing, since no layer runs on cuDNN.
enabled, benchmark, deterministic, allow_tf32 = True, False, False, True


def is_available() -> bool:
    """Return whether there is a GPU, and cuDNN can be opened."""
    from pyth._interop import cuda

    return bool(cuda.has_cudnn())


@operation(composite=True)
def _cudnn_init_dropout_state(
    dropout: float,
    train: bool,
    dropout_seed: int,
    *,
    dtype: pyth.DTypeLike | None = None,
    layout: pyth.layout | None = None,
    device: pyth.DeviceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> pyth.Tensor:
    """Return cuDNN's opaque random state for dropout, as uint8 on a GPU."""
    from pyth._interop import cuda

    op = "_cudnn_init_dropout_state"
    check_fraction(dropout, op, "dropout")
    if dtype not in (None, pyth.uint8) or layout not in (None, pyth.strided):
        raise TypeError(f"{op}: the state is strided pyth.uint8, not {layout or dtype}")
    if requires_grad or pin_memory:
        raise ValueError(f"{op}: the state can neither require gradients nor be pinned")
    return pyth.ByteTensor(cuda.dropout_state(dropout if train else 0, dropout_seed, device))
