"""Quantizing and dequantizing a million entries. NumPy has neither."""

from __future__ import annotations

import warnings

import numpy as np
from harness import Work
from rows import Cases, operands, row, values

warnings.filterwarnings("ignore", ".*quantized tensor creation functions")

SIDE = 1000
TYPES = ("qint8", "quint8", "qint32")
PER_TENSOR = ["@.quantize_per_tensor($a, 0.5, 3, @.{dtype})"]
PER_CHANNEL = [
    f"@.quantize_per_channel($a, $scales, $zeros, {axis}, @.{{dtype}})" for axis in (0, 1)
]


def converting(calls: list[str], back: bool) -> Cases:
    """In `calls`, `@` is the library and `$` starts an operand's name."""
    for axis, call in enumerate(calls):
        for dtype in TYPES:
            names = operands(
                a=values((SIDE, SIDE)), scales=np.linspace(0.5, 2, SIDE), zeros=np.arange(SIDE) % 9
            )
            statements = {}
            for who in ("pyth", "torch"):
                statement = call.format(dtype=dtype).replace("@", who).replace("$", f"{who[0]}_")
                names[f"{who}_q"] = eval(statement, names)
                statements[who] = f"{who}_q.dequantize()" if back else statement
            yield dtype + f", axis {axis}" * (len(calls) > 1), Work(statements, names)


ROWS = [
    row("quantized", "quantize_per_tensor, 1M", 1, converting, PER_TENSOR, False),
    row("quantized", "quantize_per_channel, 1M", 1, converting, PER_CHANNEL, False),
    row("quantized", "dequantize per tensor, 1M", 1, converting, PER_TENSOR, True),
    row("quantized", "dequantize per channel, 1M", 1, converting, PER_CHANNEL, True),
]
