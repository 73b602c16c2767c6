"""Trains a small classifier on the 8 x 8 handwritten digits that scikit-learn ships.

The data is E. Alpaydin and C. Kaynak's, from the UCI repository. With --pytorch, the same code runs
on PyTorch too, and the two loss curves are printed side by side.
"""

from __future__ import annotations

import argparse
from importlib import import_module
from typing import Any

import pyth

HIDDEN, CLASSES, BATCH, RATE, HELD_OUT = 32, 10, 50, 0.3, 297


def train(library: Any, epochs: int = 20, seed: int = 0) -> tuple[list[float], float]:
    """Return each epoch's mean loss, and the accuracy on digits that were held out."""
    digits = import_module("sklearn.datasets").load_digits()
    library.manual_seed(seed)
    order = library.randperm(len(digits.data))
    images = library.tensor(digits.data, dtype=library.float32)[order] / 16
    labels = library.tensor(digits.target)[order]

    w1 = (library.randn(64, HIDDEN) / 8).requires_grad_()
    w2 = (library.randn(HIDDEN, CLASSES) / HIDDEN**0.5).requires_grad_()
    b1, b2 = (library.zeros(size, requires_grad=True) for size in (HIDDEN, CLASSES))

    def scores(batch: Any) -> Any:
        return (batch @ w1 + b1).tanh() @ w2 + b2

    curve = []
    for _ in range(epochs):
        losses = []
        for rows in (library.randperm(len(images) - HELD_OUT) + HELD_OUT).split(BATCH):
            loss = -scores(images[rows]).log_softmax(1).gather(1, labels[rows, None]).mean()
            loss.backward()
            with library.no_grad():
                for weight in (w1, b1, w2, b2):
                    weight -= RATE * weight.grad
                    weight.grad = None
            losses.append(loss.item())
        curve.append(sum(losses) / len(losses))

    right = scores(images[:HELD_OUT]).argmax(1) == labels[:HELD_OUT]
    return curve, right.float().mean().item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--pytorch", action="store_true", help="train with PyTorch too")
    options = parser.parse_args()
    libraries = [pyth, import_module("torch")] if options.pytorch else [pyth]
    curves, accuracies = zip(*(train(each, seed=options.seed) for each in libraries), strict=True)

    print("epoch   ", *(f"{library.__name__:>9}" for library in libraries))
    for epoch, losses in enumerate(zip(*curves, strict=True), 1):
        print(f"{epoch:<8}", *(f"{loss:9.6f}" for loss in losses))
    print("accuracy", *(f"{accuracy:9.1%}" for accuracy in accuracies))


if __name__ == "__main__":
    main()
