"""Show what a PyTorch, Torch7, safetensors or .npz file holds."""

from __future__ import annotations

import argparse
import hashlib
import json
import sys
from itertools import chain
from typing import Any

import pyth
from pyth._cli.terminal import byte_size, counted, printable, progress
from pyth._cli.tree import outline
from pyth._serialization.contents import Contents
from pyth._serialization.loading import read
from pyth._serialization.numpy_arrays import is_loaded_array
from pyth._serialization.source import as_tensor
from pyth._serialization.tensors import (
    Array,
    as_array,
    check_expansion,
    contiguous_chunks,
    layout_details,
)
from pyth._serialization.traversal import Paths


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file")
    parser.add_argument("--json", action="store_true", help="list every tensor, as one JSON object")
    parser.add_argument("--sha256", action="store_true", help="add a hash of each tensor's bytes")


def read_with_progress(path: str) -> tuple[Contents, Any]:
    """A file's contents, and its one object or the list of several."""
    with progress("reading") as report:
        contents = read(path, mapped=True, progress=report)
    if contents.ambiguity:
        print(printable(f"pyth: warning: {contents.ambiguity}"), file=sys.stderr)
    return contents, contents.objects[0] if len(contents.objects) == 1 else contents.objects


def _digests(arrays: list[Array], file_size: int) -> list[str]:
    check_expansion(arrays, file_size)
    digests, done, total = [], 0, sum(array.nbytes for array in arrays)
    with progress("hashing") as report:
        for array in arrays:
            digest = hashlib.sha256()
            for chunk in chain.from_iterable(map(contiguous_chunks, array.components)):
                digest.update(chunk)
                report(done := done + len(chunk), total)
            digests.append(digest.hexdigest())
    return digests


def _listing(contents: Contents, paths: Paths, hashed: bool) -> dict[str, list[dict[str, Any]]]:
    listing: dict[str, list[dict[str, Any]]] = {"tensors": [], "storages": [], "arrays": []}
    entries, arrays = [], []
    for path, value in paths.arrays():
        is_storage = isinstance(value, pyth.Storage)
        array = as_array(as_tensor(value) if is_storage else value)
        assert array
        arrays.append(array)
        entries.append({"path": printable(path), "dtype": array.dtype, "shape": array.shape})
        entries[-1].update(layout_details(array.data))
        kind = "storages" if is_storage else "arrays" if is_loaded_array(value) else "tensors"
        listing[kind].append(entries[-1])
    if hashed:
        for entry, digest in zip(entries, _digests(arrays, contents.size), strict=True):
            entry["sha256"] = digest
    return listing


def run(options: argparse.Namespace) -> None:
    contents, root = read_with_progress(options.file)
    paths = Paths(root)
    listing = _listing(contents, paths, options.sha256)
    count = len(contents.objects)
    if options.json:
        print(json.dumps({"format": contents.format, "objects": count, **listing}))
        return
    summary = [
        contents.format,
        byte_size(contents.size),
        counted(len(listing["tensors"]), "tensor"),
    ]
    summary += [counted(len(listing["arrays"]), "array")] * bool(listing["arrays"])
    summary += [counted(count, "object")] * (count > 1)
    print(f"{printable(options.file)}: {', '.join(summary)}")
    for key, value in contents.metadata.items():
        print(printable(f"{key[:80]} = {value[:200]}"))
    for line in outline(paths):
        print(line)
    for entry in listing["tensors"] + listing["arrays"] if options.sha256 else ():
        print(f"{entry['sha256']}  {entry['path']}")
