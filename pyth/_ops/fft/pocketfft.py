"""Finds the transforms in NumPy: its ufuncs if they are as expected, and else `numpy.fft`."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
import numpy.fft

# In the order of th_fft_kind: each ufunc's name, its public function, and its dtypes.
KINDS = (
    ("fft", "fft", "F", "F"),
    ("ifft", "ifft", "F", "F"),
    ("rfft_n_even", "rfft", "f", "F"),
    ("rfft_n_odd", "rfft", "f", "F"),
    ("irfft", "irfft", "F", "f"),
)
SIGNATURES = "(n),()->(m)", "(m),()->(n)"


def in_precision(codes: str, double: bool) -> str:
    return codes.replace("f", "d").replace("F", "D") if double else codes


def find_loop(kind: int, double: bool) -> tuple[np.ufunc, int] | None:
    """A ufunc and the index of its inner loop. They are private, so nothing is taken on trust."""
    name, _, source, target = KINDS[kind]
    ufunc = getattr(sys.modules.get("numpy.fft._pocketfft_umath"), name, None)
    if not np.__version__.startswith("2.") or not isinstance(ufunc, np.ufunc):
        return None
    types = in_precision(f"{source}f->{target}", double)
    if ufunc.signature not in SIGNATURES or types not in ufunc.types:
        return None
    return ufunc, ufunc.types.index(types)


class Memory:
    """Shows NumPy a matrix at an address."""

    def __init__(self, code: str, address: int, shape: tuple[int, int], steps: Any) -> None:
        self.__array_interface__ = {
            "version": 3,
            "typestr": np.dtype(code).str,
            "data": (address, False),
            "shape": shape,
            "strides": steps,
        }


def emulate_loop(kind: int, double: bool, input: Any, scale: float, output: Any) -> None:
    """Do what an inner loop does, with the public functions. Operands are as for `Memory`."""
    ufunc, name, source, target = KINDS[kind]
    signals = np.asarray(Memory(in_precision(source, double), *input))
    results = np.asarray(Memory(in_precision(target, double), *output))
    size = results.shape[1]
    if name == "rfft":
        size = 2 * size - (1 if ufunc == "rfft_n_odd" else 2)
    unscaled = "forward" if name.startswith("i") else "backward"
    rows = max((1 << 16) // size, 1)  # at a time, since NumPy 1 makes them all complex128
    with np.errstate(all="ignore"):
        for start in range(0, len(signals), rows):
            block = getattr(np.fft, name)(signals[start : start + rows], size, norm=unscaled)
            if scale != 1:
                # A complex product would turn an infinite part into NaN.
                for part in (block.real, block.imag) if target == "F" else (block,):
                    part *= scale
            results[start : start + rows] = block
