"""An optimizer's step, with the gradients at hand. PyTorch is the only peer."""

from __future__ import annotations

from typing import Any

import torch
from harness import Work
from rows import FLOOR, Cases, row, values

import pyth

MODELS: dict[str, list[tuple[int, ...]]] = {
    "100 small tensors": [(33, 17), (33,)] * 50,
    "24 of 150,000": [(387, 389)] * 24,
    "2 large": [(2048, 1024), (1001, 3001)],
}


def optimizer(library: Any, name: str, options: dict[str, Any], model: str) -> Any:
    params = [library.tensor(values(shape), requires_grad=True) for shape in MODELS[model]]
    for param in params:
        param.grad = param.detach() / 100 - 0.5
    return getattr(library.optim, name)(params, **options)


def steps(name: str, options: dict[str, Any]) -> Cases:
    for model in MODELS:
        ours, theirs = (optimizer(library, name, options, model) for library in (pyth, torch))
        statements = {"pyth": "ours.step()", "torch": "theirs.step()"}
        yield model, Work(statements, {"ours": ours, "theirs": theirs})


ROWS = [
    row("optim", "SGD", FLOOR, steps, "SGD", {}),
    row("optim", "SGD with momentum", 1.5, steps, "SGD", {"momentum": 0.9, "weight_decay": 1e-4}),
    row("optim", "AdamW", 1.5, steps, "AdamW", {}),
    row("optim", "Adadelta", 1.5, steps, "Adadelta", {}),
]
