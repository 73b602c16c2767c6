"""Loading .t7 files from the page cache, beside the torchfile package."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

import torchfile
from harness import Work
from rows import Cells, row

import pyth


def loading(content: Any, ours: str, theirs: str) -> Cells:
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "data.t7"))
        pyth.save(content, path)
        del content
        names = {"pyth": pyth, "torchfile": torchfile, "path": path}
        yield "", Work({"pyth": ours, "torchfile": theirs}, names, rounds=3)


def small_tensors(count: int) -> Cells:
    tensors = [pyth.rand(3, 4) for _ in range(count)]
    # torchfile fails when it turns a table of tensors into a list.
    return loading(tensors, "pyth.load(path)", "torchfile.load(path, use_list_heuristic=False)")


def one_row(rows: int, columns: int) -> Cells:
    ours = "pyth.load(path, mmap=True)[5000].clone()"
    return loading(pyth.rand(rows, columns), ours, "torchfile.load(path)[5000].copy()")


ROWS = [
    row("files", "load 200,000 small tensors", 10, small_tensors, 200_000),
    row("files", "one row of 400 MB, mapped", 30, one_row, 10_000, 10_000),
]
