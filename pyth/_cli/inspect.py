"""Show what a PyTorch, Torch7, safetensors or .npz file holds."""

from __future__ import annotations

import argparse
import hashlib
import json
import sys
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Any

import pyth
from pyth._cli import selection
from pyth._cli.layer_table import LayerTable
from pyth._cli.terminal import byte_size, counted, printable, progress
from pyth._cli.trial import Failure, Trial, spelled
from pyth._interop.compact import as_tensor
from pyth._serialization.loading import read
from pyth._serialization.numpy_arrays import is_numpy
from pyth._serialization.objects import FormatError, Record
from pyth._serialization.pytorch.unpickler import global_name
from pyth._serialization.source import Contents
from pyth._serialization.tensors import Array, as_array, check_expansion, contiguous_chunks
from pyth._serialization.traversal import Paths, is_container
from pyth.torch7._structure import MAX_LAYERS, find_networks

_MAX_DEPTH = 16
_MAX_INDENT = 100
_MAX_FIELDS = 500
_MAX_ITEMS = 10
_MAX_WIDTH = 80


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file")
    parser.add_argument("--json", action="store_true", help="list every tensor, as one JSON object")
    parser.add_argument("--sha256", action="store_true", help="add a hash of each tensor's bytes")
    parser.add_argument("--fields", action="store_true", help="show every field of each layer")
    selection.add_arguments(parser)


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


def _layout_details(tensor: pyth.Tensor) -> dict[str, Any]:
    """What is shown about a tensor, beyond its dtype and shape."""
    if tensor.is_sparse:
        return {"layout": "sparse_coo", "nnz": tensor._nnz()}
    return {"qscheme": tensor.qscheme()._name} if tensor.is_quantized else {}


def _listing(contents: Contents, paths: Paths, hashed: bool) -> dict[str, list[dict[str, Any]]]:
    listing: dict[str, list[dict[str, Any]]] = {"tensors": [], "storages": [], "arrays": []}
    entries, arrays = [], []
    for path, value in paths.arrays():
        is_storage = isinstance(value, pyth.Storage)
        array = as_array(as_tensor(value) if is_storage else value)
        assert array
        arrays.append(array)
        entries.append({"path": printable(path), "dtype": array.dtype, "shape": array.shape})
        entries[-1].update(_layout_details(array.data))
        kind = "storages" if is_storage else "arrays" if is_numpy(value) else "tensors"
        listing[kind].append(entries[-1])
    if hashed:
        for entry, digest in zip(entries, _digests(arrays, contents.size), strict=True):
            entry["sha256"] = digest
    return listing


def _truncate(text: str) -> str:
    return printable(text if len(text) <= _MAX_WIDTH else f"{text[: _MAX_WIDTH - 3]}...")


def _leaf(value: Any) -> str | None:
    """The description of something that needs no lines below it."""
    if is_numpy(value):
        return f"{_truncate(str(value.dtype))} array {list(value.shape)}, {byte_size(value.nbytes)}"
    if array := as_array(value):
        details = "".join(f", {key} {item}" for key, item in _layout_details(array.data).items())
        size = byte_size(array.nbytes)
        return f"{_truncate(array.dtype)} tensor {list(array.shape)}{details}, {size}"
    if isinstance(value, pyth.Storage):
        return f"{value.dtype._name} storage [{len(value)}], {byte_size(value.nbytes())}"
    if isinstance(value, str):
        return f'"{_truncate(value)}"'
    if isinstance(value, (bytes, bytearray)):
        return counted(len(value), "byte")
    if isinstance(value, int) and value.bit_length() > 256:
        return f"an integer of {value.bit_length()} bits"
    if name := global_name(value):
        return _truncate(name)
    return None if is_container(value) else _truncate(repr(value))


def _heading(value: Any) -> str:
    if isinstance(value, Record):
        versioned = value.version != 1 and value.name != "function"
        return _truncate(value.name) + f" (version {value.version})" * versioned
    kind = "mapping" if isinstance(value, Mapping) else type(value).__name__
    return f"{kind} of {len(value):,}"


def _leading_to_records(paths: Paths) -> set[int]:
    """The ids of the records, such as layers, and of what holds them. These are never elided."""
    found: set[int] = set()
    for value in paths.records:
        while value is not None and id(value) not in found and not global_name(value):
            found.add(id(value))
            value = paths.parent(value)
    return found


def _shown_children(
    value: Any, paths: Paths, expanded: set[int]
) -> Iterator[tuple[str, Any, bool]]:
    """Each with its label, and whether this is its first reference."""
    body = value.fields if isinstance(value, Record) else value
    is_named = isinstance(body, Mapping) and len(body) <= _MAX_FIELDS
    is_truncated = False
    for position, (label, child) in enumerate(paths.children(value)):
        is_first = paths.is_first_reference(child, value, position)
        if is_named or position < _MAX_ITEMS or id(child) in expanded:
            yield label, child, is_first
        else:
            is_truncated = True
    if is_truncated:
        yield f"... {position + 1:,} in all", ..., False


def _one_line(value: Any, is_first: bool, paths: Paths, expanded: set[int]) -> str | None:
    """The description of something that gets no lines below it here."""
    if leaf := _leaf(value):
        return leaf
    if not isinstance(value, (Record, Mapping)) and id(value) not in expanded:
        first = list(islice(value, _MAX_ITEMS))
        if all(isinstance(item, (int, float, str, type(None))) for item in first):
            more = [f"... {len(value):,} in all"] * (len(value) > len(first))
            return f"[{', '.join([*(str(_leaf(item)) for item in first), *more])}]"
    if not is_first:
        return f"{_heading(value)}, the same as {_truncate(paths.path(value) or '') or 'the top'}"
    return None


def _outline(paths: Paths, tables: dict[int, list[str]]) -> Iterator[str]:
    """The lines that show a loaded object as an indented tree."""
    expanded = _leading_to_records(paths)
    # With each level, how many levels it lies below the last that leads to a record.
    stack = [(iter([("", paths.root, True)]), 0)]
    while stack:
        items, below = stack[-1]
        depth = len(stack) - 1
        indent = "  " * min(depth, _MAX_INDENT) + f"({depth} deep) " * (depth > _MAX_INDENT)
        for label, value, is_first in items:
            start = indent + f"{_truncate(label)}: " * (depth > 0)
            if value is ...:
                yield indent + label
            elif line := _one_line(value, is_first, paths, expanded):
                yield start + line
            elif id(value) in tables:
                yield from [start.rstrip()] * (depth > 0)
                yield from (indent + "  " * (depth > 0) + row for row in tables[id(value)])
            elif below >= _MAX_DEPTH and id(value) not in expanded:
                yield f"{start}{_heading(value)} ..."
            else:
                yield start + _heading(value)
                inner = _shown_children(value, paths, expanded)
                stack.append((inner, 0 if id(value) in expanded else below + 1))
                break
        else:
            stack.pop()


def _tables(root: Any) -> dict[int, list[str]]:
    """By the id of each network. One that is malformed or past a limit is shown by its fields."""
    tables, layers = {}, 0
    for key, network in find_networks(root):
        try:
            structure = selection.structure_of(network)
            if (layers := layers + structure.size) > MAX_LAYERS:
                break
            tables[id(network)] = LayerTable(structure, None).lines()
        except FormatError as error:
            place = f" at {key[-200:]}" * bool(key)
            warning = f"pyth: warning: no table of the network{place}, since {error}"
            print(printable(warning), file=sys.stderr)
            layers += MAX_LAYERS // 10  # finding that out may have taken long
    return tables


def _print_shapes(root: Any, options: argparse.Namespace) -> None:
    """If a layer fails, the table still has the shapes up to it."""
    _, network = selection.only_network_in(root, options)
    trial = Trial(network, options.input_shape)
    try:
        (example,) = trial.examples(1)
    except Failure as failure:
        print("\n".join(LayerTable(trial.conversion.structure, failure.outputs).lines()))
        raise
    print(f"Input: {spelled(x.shape for x in example.inputs)}")
    print("\n".join(LayerTable(trial.conversion.structure, example.outputs).lines()))


def run(options: argparse.Namespace) -> None:
    if options.input_shape and (options.json or options.sha256 or options.fields):
        raise ValueError("--input-shape cannot be combined with --json, --sha256 or --fields")
    contents, whole = read_with_progress(options.file)
    root = selection.select(whole, options.key)
    if options.input_shape:
        _print_shapes(root, options)
        return
    paths = Paths(root)
    listing = _listing(contents, paths, options.sha256)
    count = len(contents.objects)
    if options.json:
        print(json.dumps({"format": contents.format, "objects": count, **listing}))
        return
    tensors, arrays = listing["tensors"], listing["arrays"]
    summary = [contents.format, byte_size(contents.size), counted(len(tensors), "tensor")]
    summary += [counted(len(arrays), "array")] * bool(arrays)
    summary += [counted(count, "object")] * (count > 1)
    print(f"{printable(options.file)}: {', '.join(summary)}")
    for key, value in contents.metadata.items():
        print(printable(f"{key[:80]} = {value[:200]}"))
    for line in _outline(paths, {} if options.fields else _tables(root)):
        print(line)
    for entry in tensors + arrays if options.sha256 else ():
        print(f"{entry['sha256']}  {entry['path']}")
