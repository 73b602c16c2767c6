"""Forward and backward passes. NumPy has none, so PyTorch is the only peer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from harness import Work
from rows import Cases, row

import pyth

Model = Callable[[Any], Callable[[], None]]


def perceptron(sizes: tuple[int, int, int], batch: int, classifies: bool) -> Model:
    """Either ReLU, stored-by-rows weights and cross-entropy, or tanh and squared error."""

    def model(library: Any) -> Callable[[], None]:
        rng = np.random.default_rng(0)

        def drawn(*shape: int) -> Any:
            return library.tensor(rng.normal(0, 0.1, shape).astype(np.float32))

        inputs, hidden, outputs = sizes
        x, wanted = drawn(batch, inputs), drawn(batch, outputs)
        labels = library.tensor(rng.integers(outputs, size=(batch, 1)))
        shapes = [(inputs, hidden), (hidden,), (hidden, outputs), (outputs,)]
        weights = [drawn(*shape[:: -1 if classifies else 1]).requires_grad_() for shape in shapes]
        w1, b1, w2, b2 = weights

        def step() -> None:
            for weight in weights:
                weight.grad = None
            if classifies:
                scores = (x @ w1.t() + b1).relu() @ w2.t() + b2
                loss = -scores.log_softmax(1).gather(1, labels).mean()
            else:
                loss = (((x @ w1 + b1).tanh() @ w2 + b2 - wanted) ** 2).mean()
            loss.backward()

        return step

    return model


def chain(library: Any) -> Callable[[], None]:
    x = library.ones(4, requires_grad=True)

    def step() -> None:
        y = x
        for _ in range(500):
            y = y * 0.999 + x
        y.sum().backward()

    return step


def stepping(models: dict[str, Model]) -> Cases:
    for name, model in models.items():
        steps = {"ours": model(pyth), "theirs": model(torch)}
        yield name, Work({"pyth": "ours()", "torch": "theirs()"}, steps)


def perceptrons(sizes: tuple[int, int, int], batch: int) -> dict[str, Model]:
    return {
        "ReLU, cross-entropy": perceptron(sizes, batch, True),
        "tanh, squared error": perceptron(sizes, batch, False),
    }


ROWS = [
    row("autograd", "MLP 8-16-2, batch 16", 3, stepping, perceptrons((8, 16, 2), 16)),
    row("autograd", "MLP 784-128-10, batch 64", 1.3, stepping, perceptrons((784, 128, 10), 64)),
    row("autograd", "chain of 1,000 small steps", 1, stepping, {"": chain}),
]
