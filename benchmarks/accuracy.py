"""Prints each float32 function's largest error, in units in the last place, over all its inputs.

The reference is NumPy's or PyTorch's float64 function. The whole run takes many minutes.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

import pyth

Array = NDArray[Any]
BATCH = 1 << 14
EXPONENT_BITS = 0x7FF << 52
NAMES = ["sqrt", "rsqrt", "exp", "expm1", "log", "log1p", "log2", "log10", "sigmoid", "erf"]
NAMES += ["lgamma", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh"]
NAMES += ["acosh", "atanh"]
PAIRED = ["pow", "atan2"]


def reference(name: str) -> Callable[..., Array]:
    if hasattr(np, name):
        return getattr(np, name)  # type: ignore[no-any-return]
    return lambda values: getattr(torch, name)(torch.from_numpy(values)).numpy()


def largest_error(name: str, *inputs: Array) -> float:
    """Infinite if a NaN, an infinity or the sign of a zero is wrong."""
    actual = getattr(pyth, name)(*map(pyth.from_numpy, inputs)).numpy()
    with np.errstate(all="ignore"):
        exact = reference(name)(*(values.astype(np.float64) for values in inputs))
        rounded = exact.astype(np.float32)
        differs = actual.view(np.int32) != rounded.view(np.int32)
        differs &= ~(np.isnan(actual) & np.isnan(rounded))
        if not differs.any():
            return 0.5
        if (differs & (actual == rounded)).any():
            return np.inf
        power = (exact.view(np.int64) & EXPONENT_BITS).view(np.float64)
        errors = np.abs(actual - exact) / np.maximum(power, 2.0**-126) * 2.0**23
        worst = np.where(differs, errors, 0.5).max()
        return np.inf if np.isnan(worst) else float(worst)


def over_every_float(name: str, step: int = 1) -> float:
    offsets = np.arange(BATCH, dtype=np.uint32) * np.uint32(step)
    starts = range(0, 1 << 32, BATCH * step)
    return max(largest_error(name, (offsets + np.uint32(at)).view(np.float32)) for at in starts)


def over_random_pairs(name: str, batches: int) -> float:
    rng, worst = np.random.default_rng(0), 0.0
    for batch in range(batches):
        a, b = rng.integers(0, 1 << 32, (2, BATCH), np.uint32).view(np.float32)
        with np.errstate(all="ignore"):
            if batch % 3:
                a = rng.uniform(0, 2, BATCH).astype(np.float32) if batch % 3 == 1 else np.abs(a)
                # Results spread over the whole range, and slopes on both sides of 1.
                spread = rng.uniform(-150, 129, BATCH) / np.log2(a)
                b = (spread if name == "pow" else a * rng.uniform(-3, 3, BATCH)).astype(np.float32)
        worst = max(worst, largest_error(name, a, b))
    return worst


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES + PAIRED)
    parser.add_argument("--step", type=int, default=1, help="take only every so many floats")
    options = parser.parse_args()
    pyth.set_num_threads(1)
    torch.set_num_threads(1)
    for name in options.names:
        if name in PAIRED:
            error = over_random_pairs(name, (1 << 30) // BATCH // options.step)
        else:
            error = over_every_float(name, options.step)
        print(f"{name:<8} {error:.2f}", flush=True)


if __name__ == "__main__":
    main()
