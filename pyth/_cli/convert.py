"""Write the tensors of a Torch7 or PyTorch file as .safetensors, .npz or .t7."""

from __future__ import annotations

import argparse
import os
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import pyth
from pyth._cli.exporting import EXPORTERS, write_objects
from pyth._cli.inspect import read_shown
from pyth._cli.terminal import byte_size, counted, printable, progress
from pyth._files.composites import is_composite, parts_of
from pyth._files.flattening import flatten, unique_names
from pyth._files.replacing import replacing
from pyth._files.walking import Paths, as_array, check_expansion

_MOST_NAMED = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="IN")
    parser.add_argument("target", metavar="OUT", help="its extension picks the format")
    parser.add_argument("--force", action="store_true", help="replace OUT if it exists")


def _check_vacant(options: argparse.Namespace) -> None:
    if os.path.isdir(options.target):
        raise ValueError(f"{options.target} is a folder; name the file to write")
    if os.path.lexists(options.target) and not options.force:
        raise ValueError(f"{options.target} exists; use --force to replace it")


def _write(options: argparse.Namespace, write: Callable[..., None]) -> None:
    with replacing(options.target) as draft, progress("writing") as report:
        write(draft, report)
        _check_vacant(options)


def _some(names: list[str]) -> str:
    """The commonest last parts of some paths."""
    ends = Counter(printable(name.rpartition(".")[2][:40]) for name in names)
    shown = [end + f" ({n})" * (n > 1) for end, n in ends.most_common(_MOST_NAMED)]
    return ", ".join(shown + ["..."] * (len(ends) > _MOST_NAMED))


def _dense(tensors: dict[str, Any], changes: Counter[str]) -> Iterator[tuple[str, Any]]:
    """No target format has sparse or quantized tensors, so each goes as its parts."""
    for name, value in tensors.items():
        if is_composite(value):
            parts = parts_of(value)
            kind = "the sparse layout" if value.is_sparse else value.dtype._name
            changes[f"of {kind} in parts: {', '.join(parts)}"] += 1
            yield from ((f"{name}.{part}", tensor) for part, tensor in parts.items())
        else:
            yield name, value


def _convert_tensors(options: argparse.Namespace, root: Any, size: int, suffix: str) -> list[str]:
    """Return what there is to say about it."""
    exporter, flattened = EXPORTERS[suffix](), flatten(root)
    kept, changes = [], Counter[str]()
    omitted: dict[str, list[str]] = {}
    for name, value in _dense(flattened.tensors, changes):
        array = as_array(value)
        assert array
        written = exporter.written_type(array)
        if written is None:
            omitted.setdefault(f"of {array.dtype}, which {suffix} lacks", []).append(name)
            continue
        kept.append((exporter.written_name(name), array))
        changes.update([f"of {array.dtype} as {written}"] * (written != array.dtype))
        changes.update(["under an escaped name"] * (kept[-1][0] != name))
        changes.update(["with Torch7's shape, [1] or []"] * exporter.reshapes(array))
    for path, value in Paths(root).arrays():
        if id(value) not in flattened.sources:
            why = (
                "of bare storage" if isinstance(value, pyth.Storage) else "that are not parameters"
            )
            omitted.setdefault(why, []).append(path)
    if not kept:
        raise ValueError(
            f"{options.source} holds no tensors to write as {suffix}; "
            "`pyth inspect` shows what it holds, and pyth.load returns that"
        )

    arrays = unique_names(kept)
    check_expansion(list(arrays.values()), size)
    _write(options, lambda draft, report: exporter.write(draft, arrays, report))
    return [
        f"Wrote {counted(len(arrays), 'tensor')} to {options.target}",
        *(f"Stored {counted(count, 'tensor')} {how}" for how, count in changes.items()),
        *(f"Left out {counted(len(p), 'tensor')} {why}: {_some(p)}" for why, p in omitted.items()),
        "Left out whatever is not a tensor: classes, numbers, strings and functions",
    ]


def run(options: argparse.Namespace) -> None:
    suffix = os.path.splitext(options.target)[1].lower()
    if suffix not in EXPORTERS:
        advice = "; PyTorch reads .safetensors with safetensors.torch.load_file"
        advice *= suffix in (".pt", ".pth")
        raise ValueError(f"{options.target} must end in one of {', '.join(EXPORTERS)}{advice}")
    _check_vacant(options)
    contents, root = read_shown(options.source)
    if suffix == ".t7" and contents.format.startswith("t7"):
        _write(options, lambda draft, report: write_objects(draft, contents.objects, report))
        notes = [f"Wrote everything to {options.target}"]
    else:
        notes = _convert_tensors(options, root, contents.size, suffix)
    notes[0] += f" ({byte_size(os.path.getsize(options.target))})"
    print("\n".join(map(printable, notes)))
