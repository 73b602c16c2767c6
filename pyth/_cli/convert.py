"""Write the tensors of a file as .pt, .safetensors, .npz or .t7."""

from __future__ import annotations

import argparse
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pyth
from pyth._cli.exporting import Export
from pyth._cli.inspect import read_shown
from pyth._cli.terminal import byte_size, counted, printable, progress
from pyth._files import t7_writer
from pyth._files.contents import Contents
from pyth._files.flattening import Flattened, flatten
from pyth._files.layers import is_scratch_name
from pyth._files.numpy_arrays import is_numpy
from pyth._files.objects import Record
from pyth._files.rebuilding import attributes_of
from pyth._files.replacing import replacing
from pyth._files.saving import format_named_by, write_parts
from pyth._files.walking import Paths, as_array, check_expansion, children

_META = "torch._utils._rebuild_meta_tensor_no_storage"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="IN")
    parser.add_argument("target", metavar="OUT", help="its extension picks the format")
    parser.add_argument("--force", action="store_true", help="replace OUT if it exists")


def _check_vacant(options: argparse.Namespace) -> None:
    if os.path.isdir(options.target):
        raise ValueError(f"{options.target} is a folder; name the file to write")
    if os.path.lexists(options.target) and not options.force:
        raise ValueError(f"{options.target} exists; use --force to replace it")


def _write(options: argparse.Namespace, parts: Iterable[Any], total: int) -> None:
    with replacing(options.target) as draft, progress("writing") as report:

        def reported() -> Iterator[Any]:
            done = 0
            for part in parts:
                yield part
                report(done := done + len(part), total)

        write_parts(draft, reported())
        _check_vacant(options)


def _listed(names: Iterable[str]) -> str:
    counts = Counter(name[-200:] for name in names)
    return ", ".join(name + f" ({count})" * (count > 1) for name, count in counts.items())


def _is_unusual_array(value: Any) -> bool:
    return is_numpy(value) or (isinstance(value, Record) and value.name == _META)


def _left_out(root: Any, flattened: Flattened) -> Iterator[tuple[str, str]]:
    """Why each tensor is not in the state dict, and its name."""
    paths = Paths(root)
    for path, value in paths.arrays(also=_is_unusual_array):
        if id(value) in flattened.sources:
            continue
        if isinstance(value, pyth.Storage):
            yield "of bare storage", path
        elif as_array(value):
            # Every layer has these, so they are counted by their field.
            field = path.rpartition(".")[2]
            yield "that are not parameters", field if is_scratch_name(field) else path
        elif is_numpy(value):
            yield "that are masked or hold no numbers", path
        else:
            yield "of the meta device, which have no data", path


def _other_things(root: Any, flattened: Flattened, contents: Contents) -> list[str]:
    """The entries of a checkpoint that gave no tensors, and what was attached to its tensors."""
    prefixes = {
        name[:end] for name in flattened.tensors for end, c in enumerate(name[:200]) if c == "."
    }
    entries = children(root) if isinstance(root, Mapping) else ()
    names = [
        label
        for label, value in entries
        if label not in prefixes and not (as_array(value) or _is_unusual_array(value))
    ]
    for path, value in Paths(root).arrays():
        if isinstance(value, pyth.Tensor):
            names += [f"{path}.{name}" for name in attributes_of(value)]
    return names + [f"__metadata__.{key}" for key in contents.metadata if key != "format"]


def _convert_tensors(
    options: argparse.Namespace, root: Any, contents: Contents, format: str
) -> list[str]:
    """Return what there is to say about it."""
    flattened = flatten(root)
    export = Export(flattened.tensors, format)
    for why, name in _left_out(root, flattened):
        export.omitted.setdefault(why, []).append(name)
    omissions = [
        f"Left out {counted(len(names), 'tensor')} {why}: {_listed(names)}"
        for why, names in export.omitted.items()
    ]
    if not export.arrays:
        raise ValueError(
            f"{options.source} holds no tensors to write as .{format}; "
            "`pyth inspect` shows what it holds, and pyth.load returns that"
        )

    arrays = list(export.arrays.values())
    check_expansion(arrays, contents.size)
    _write(options, export.encode(), sum(array.nbytes for array in arrays))
    others = _listed(_other_things(root, flattened, contents))
    return [
        f"Wrote {counted(len(arrays), 'tensor')} to {options.target}",
        *_stored(export.changes),
        *omissions,
        f"Left out whatever is not a tensor: {others or 'classes, numbers, strings and functions'}",
    ]


def _stored(changes: Counter[str]) -> list[str]:
    return [f"Stored {counted(count, 'tensor')} {how}" for how, count in changes.items()]


def run(options: argparse.Namespace) -> None:
    format = format_named_by(options.target)
    if format is None:
        raise ValueError(f"{options.target} must end in one of .pt, .safetensors, .npz, .t7")
    _check_vacant(options)
    contents, root = read_shown(options.source)
    if format == "t7" and contents.format.startswith("t7"):
        changes = Counter[str]()
        _write(options, t7_writer.encode(contents.objects, False, changes), contents.size)
        notes = [f"Wrote everything to {options.target}", *_stored(changes)]
    else:
        notes = _convert_tensors(options, root, contents, format)
    notes[0] += f" ({byte_size(os.path.getsize(options.target))})"
    print("\n".join(map(printable, notes)))
