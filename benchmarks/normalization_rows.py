"""Normalizations, activations and dropout, forward and backward. PyTorch is the only peer."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from harness import Work
from rows import FLOOR, Cases, row

import pyth

Shape = tuple[int, ...]

ACTIVATIONS = ["relu(x)", "relu6(x)", "hardswish(x)", "gelu(x)", "silu(x)", "softplus(x)"]
MATRICES: list[Shape] = [(12, 384), (700, 384), (2047, 65)]
IMAGES: list[Shape] = [(1, 512, 7, 7), (1, 64, 56, 56), (31, 24, 13, 15), (256, 504)]


def step(library: Any, call: str, shape: Shape, dim: int, backward: bool) -> Any:
    """`w` and `b` are parameters along `dim`, and `mean` and `var` running statistics."""
    rng = np.random.default_rng(0)
    x, grad = library.tensor(rng.normal(size=(2, *shape)).astype(np.float32))
    w, b, mean, var = library.tensor(rng.random((4, shape[dim]), np.float32))
    leaves = {name: leaf.clone() for name, leaf in {"x": x, "w": w, "b": b}.items()}
    names = {"F": library.nn.functional, "mean": mean.clone(), "var": var.clone(), **leaves}
    forward = eval(f"lambda: F.{call}", names)
    if not backward:
        return forward
    inputs = [leaf.requires_grad_() for leaf in leaves.values()]
    y = forward()
    return lambda: library.autograd.grad(y, inputs, grad, retain_graph=True, allow_unused=True)


def cases(calls: list[str], shapes: list[Shape], dim: int) -> Cases:
    for call in calls:
        for shape in shapes:
            for direction in ("forward", "backward"):
                arguments = call, shape, dim, direction == "backward"
                steps = {"ours": step(pyth, *arguments), "theirs": step(torch, *arguments)}
                work = Work({"pyth": "ours()", "torch": "theirs()"}, steps)
                yield f"{call} {shape} {direction}", work


ROWS = [
    row("nn", name, FLOOR, cases, calls, shapes, dim)
    for name, calls, shapes, dim in [
        ("activations", ACTIVATIONS, [(101, 999)], -1),
        ("dropout", ["dropout(x, 0.1)"], MATRICES, -1),
        ("softmax, short rows", ["softmax(x, 1)", "log_softmax(x, 1)"], [(64, 10), (999, 65)], 1),
        ("layer_norm", ["layer_norm(x, w.shape, w, b)"], MATRICES, -1),
        ("batch_norm, evaluation", ["batch_norm(x, mean, var, w, b)"], IMAGES, 1),
        ("batch_norm, training", ["batch_norm(x, mean, var, w, b, True)"], IMAGES, 1),
        ("group_norm", ["group_norm(x, 8, w, b)"], IMAGES[:3], 1),
    ]
]
