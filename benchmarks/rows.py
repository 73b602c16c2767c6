"""What the rows of every family are built from."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from harness import Work
from numpy.typing import NDArray

import pyth

TYPES = ("uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64")
K, M = 1 << 10, 1 << 20
FLOOR = 0.9  # the least ratio that any work should have

Array = NDArray[Any]
Cases = Iterator[tuple[str, Work]]


@dataclass
class Row:
    """A row of several cases reports their geometric mean, and its worst case."""

    area: str
    name: str
    target: float
    cases: Callable[[], Cases]


def values(shape: int | tuple[int, ...], dtype: str = "float32", offset: int = 0) -> Array:
    """Numbers that every type can hold, `offset` elements past a cache line's start."""
    count = int(np.prod(shape))
    memory = np.empty(count + offset + 64, dtype)
    first = -memory.ctypes.data % 64 // memory.itemsize + offset
    array = memory[first : first + count]
    array[:] = np.resize((np.random.default_rng(0).random(4099) * 100).astype(dtype), count)
    return array.reshape(shape)


def operands(**arrays: Array) -> dict[str, Any]:
    """Each array as `n_<name>`, and on the same memory as `t_<name>` and `p_<name>`."""
    names: dict[str, Any] = {"np": np, "torch": torch, "pyth": pyth}
    for name, array in arrays.items():
        names[f"n_{name}"] = array
        names[f"t_{name}"] = torch.from_numpy(array)
        names[f"p_{name}"] = pyth.from_numpy(array)
    return names


def work(ours: str, numpy: str = "", **arrays: Array) -> Work:
    """`$` starts an operand's name. `ours` serves PyTorch, and NumPy unless `numpy` is given."""
    statements = {
        "pyth": ours.replace("$", "p_"),
        "numpy": (numpy or ours).replace("$", "n_"),
        "torch": ours.replace("$", "t_").replace("pyth.", "torch."),
    }
    return Work(statements, operands(**arrays))


def call(ours: str, numpy: str, theirs: str = "") -> Cases:
    """`ours` uses `$` for a 4 x 4 tensor; it serves PyTorch too unless `theirs` is given."""
    statements = {
        "pyth": ours.replace("$", "p_a"),
        "numpy": numpy.replace("$", "n_a"),
        "torch": (theirs or ours).replace("$", "t_a").replace("pyth.", "torch."),
    }
    yield "", Work(statements, operands(a=values((4, 4))))


def row(area: str, name: str, target: float, cases: Callable[..., Cases], *args: Any) -> Row:
    return Row(area, name, target, partial(cases, *args))
