"""One pass of a shuffled loader. PyTorch is the only peer."""

from __future__ import annotations

from typing import Any

import torch
from harness import Work
from rows import FLOOR, Cases, row

import pyth


def loader(library: Any, shape: tuple[int, ...], as_tensors: bool, workers: int) -> Any:
    data, inputs = library.utils.data, library.rand(shape)
    if as_tensors:
        dataset = data.TensorDataset(inputs, library.arange(len(inputs)))
    else:
        dataset = [{"input": sample, "label": label} for label, sample in enumerate(inputs)]
    options = {"num_workers": workers, "persistent_workers": workers > 0}
    return data.DataLoader(dataset, 50, shuffle=True, **options)


def passes(workers: int) -> Cases:
    for shape in (4096, 20), (1001, 3, 64, 64):
        for as_tensors in True, False:
            loaders = {m.__name__: loader(m, shape, as_tensors, workers) for m in (pyth, torch)}
            statements = {name: f"for batch in {name}: pass" for name in loaders}
            kind = "a TensorDataset" if as_tensors else "dicts"
            yield f"{' x '.join(map(str, shape))}, {kind}", Work(statements, loaders)


ROWS = [
    row("data loading", "DataLoader", FLOOR, passes, 0),
    row("data loading", "DataLoader with 2 workers", FLOOR, passes, 2),
]
