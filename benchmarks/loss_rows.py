"""Losses and embeddings, each forward and backward."""

from __future__ import annotations

from typing import Any

import numpy as np
from harness import Work
from rows import FLOOR, Array, Cases, operands, row, values

Shape = tuple[int, ...]


def step(call: str, x: Array, **others: Array) -> Work:
    """`call` is a function of `nn.functional`, and the gradient is that of `$x`."""
    names: dict[str, Any] = operands(x=x, **others)
    statements = {}
    for library, prefix in ("pyth", "p_"), ("torch", "t_"):
        names[f"{prefix}x"].requires_grad_()
        text = f"{library}.nn.functional.{call}"
        names[f"{prefix}g"] = names[library].ones_like(eval(text.replace("$", prefix), names))
        statements[library] = f"$x.grad = None; {text}.backward($g)".replace("$", prefix)
    return Work(statements, names)


def labels(shape: Shape, count: int) -> Array:
    return np.random.default_rng(0).integers(count, size=shape)


def classes(call: str, *shapes: Shape) -> Cases:
    for shape in shapes:
        target = labels(shape[:1] + shape[2:], shape[1])
        yield " x ".join(map(str, shape)), step(call, values(shape) / 10, y=target)


def pairs(*names: str) -> Cases:
    for name in names:
        for shape in (64, 10), (1001, 784):
            x, y = values(shape) / 101, np.ascontiguousarray(values(shape)[::-1]) / 101
            yield f"{name}, {shape[0]} x {shape[1]}", step(f"{name}($x, $y)", x, y=y)


def lookups(call: str) -> Cases:
    for table, indices in ((65, 128), (16, 64)), ((10_001, 300), (33, 127)):
        name = f"{indices[0]} x {indices[1]} of {table[0]} x {table[1]}"
        yield name, step(call, values(table), i=labels(indices, table[0]))


def alignments() -> Cases:
    for steps, batch, count, length in (50, 16, 20, 10), (301, 7, 29, 63):
        call = f"ctc_loss($x.log_softmax(2), $y, [{steps}] * {batch}, [{length}] * {batch})"
        targets = labels((batch, length), count - 1) + 1
        yield f"{steps} steps", step(call, values((steps, batch, count)) / 30, y=targets)


LOGITS = (64, 10), (1001, 21), (1024, 65), (255, 1000), (128, 50_257), (4, 21, 97, 129)
ROWS = [
    row("loss", "cross_entropy", FLOOR, classes, "cross_entropy($x, $y)", *LOGITS),
    row("loss", "nll_loss", FLOOR, classes, "nll_loss($x, $y)", *LOGITS[:4]),
    row("loss", "mse_loss and huber_loss", FLOOR, pairs, "mse_loss", "huber_loss"),
    row(
        "loss",
        "binary_cross_entropy",
        FLOOR,
        pairs,
        "binary_cross_entropy",
        "binary_cross_entropy_with_logits",
    ),
    row("loss", "ctc_loss", FLOOR, alignments),
    row("loss", "embedding", FLOOR, lookups, "embedding($i, $x)"),
    row("loss", "embedding_bag", FLOOR, lookups, "embedding_bag($i, $x)"),
]
