"""Saving to the disk and loading from the page cache, beside PyTorch and the torchfile package."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

import torch
import torchfile
from harness import Work
from rows import Cases, row

import pyth


def loading(content: Any, ours: str, theirs: str) -> Cases:
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "data.t7"))
        pyth.save(content, path)
        del content
        names = {"pyth": pyth, "torchfile": torchfile, "path": path}
        yield "", Work({"pyth": ours, "torchfile": theirs}, names, rounds=3)


def small_tensors(count: int) -> Cases:
    tensors = [pyth.rand(3, 4) for _ in range(count)]
    # torchfile fails when it turns a table of tensors into a list.
    return loading(tensors, "pyth.load(path)", "torchfile.load(path, use_list_heuristic=False)")


def one_row(rows: int, columns: int) -> Cases:
    ours = "pyth.load(path, mmap=True)[5000].clone()"
    return loading(pyth.rand(rows, columns), ours, "torchfile.load(path)[5000].copy()")


def state_dict(action: str, count: int, elements: int) -> Cases:
    """Each library has a file of its own, which a save replaces. Only pyth's waits for the disk."""
    ours = {f"layers.{place}.weight": pyth.rand(elements) for place in range(count)}
    theirs = {name: torch.from_dlpack(tensor) for name, tensor in ours.items()}
    with tempfile.TemporaryDirectory() as folder:
        names = {"pyth": pyth, "torch": torch, "state": {"pyth": ours, "torch": theirs}}
        statements = {}
        for who in ("pyth", "torch"):
            path = str(Path(folder, f"{who}.pt"))
            exec(save := f"{who}.save(state[{who!r}], {path!r})", names)
            statements[who] = save if action == "save" else f"{who}.load({path!r})"
        # PyTorch returns with its file unwritten, which would keep the disk busy in pyth's turn.
        yield "", Work(statements, names, rounds=5, setup="import os; os.sync()")


ROWS = [
    *(
        row("checkpoint", f"{action} {what}", 1, state_dict, action, *sizes)
        for what, sizes in {
            "a 1 GB state dict": (60, 1 << 22),
            "10,000 tensors": (10_000, 12),
        }.items()
        for action in ("save", "load")
    ),
    row("files", "load 200,000 small tensors", 10, small_tensors, 200_000),
    row("files", "one row of 400 MB, mapped", 30, one_row, 10_000, 10_000),
]
