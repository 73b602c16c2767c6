"""Recurrent layers and cells. PyTorch is the only peer."""

from __future__ import annotations

from typing import Any

import torch
from harness import Work
from rows import FLOOR, Cases, row

import pyth


def job(library: Any, kind: str, shape: tuple[int, int, int], trains: bool) -> Any:
    input, width = library.randn(shape), shape[2]
    is_cell = kind.endswith("Cell")
    layer = getattr(library.nn, kind)(*((width, width) if is_cell else (width, width, 2)))

    def forward() -> Any:
        if not is_cell:
            return layer(input)[0]
        state = None
        for step in input:
            state = layer(step, state)
        return state[0]  # type: ignore[index]

    def train() -> None:
        layer.zero_grad()
        forward().sum().backward()

    return train if trains else library.no_grad()(forward)


def layers(trains: bool, *cases: tuple[str, int, int, int]) -> Cases:
    for kind, steps, batch, width in cases:
        jobs = {m.__name__: job(m, kind, (steps, batch, width), trains) for m in (pyth, torch)}
        statements = {name: f"{name}()" for name in jobs}
        yield f"{kind}, {steps} steps of {batch} x {width}", Work(statements, jobs)


ONE_SEQUENCE = ("LSTM", 200, 1, 128), ("LSTM", 77, 1, 300), ("GRU", 50, 1, 512)
BATCHES = ("LSTM", 35, 20, 200), ("LSTM", 32, 64, 128), ("GRU", 21, 16, 257)
CELLS = ("LSTMCell", 20, 7, 51), ("GRUCell", 20, 1, 256), ("RNNCell", 20, 32, 128)

ROWS = [
    row("nn", "recurrent layers, one sequence", FLOOR, layers, False, *ONE_SEQUENCE),
    row("nn", "recurrent layers, training", FLOOR, layers, True, *BATCHES),
    row("nn", "recurrent cells, training", FLOOR, layers, True, *CELLS),
]
