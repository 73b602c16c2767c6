"""Write tensors as .pt, .safetensors, .npz or .t7, or a Torch7 network as .onnx or .pt2."""

from __future__ import annotations

import argparse
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import pyth
from pyth._cli import exporters, selection
from pyth._cli.inspect import read_with_progress
from pyth._cli.terminal import byte_size, counted, printable, progress
from pyth._serialization import npz, safetensors
from pyth._serialization.atomic_write import atomic_write
from pyth._serialization.dtypes import is_unquantized_dtype
from pyth._serialization.numpy_arrays import is_numpy
from pyth._serialization.objects import Record
from pyth._serialization.pytorch import writer as pytorch_writer
from pyth._serialization.pytorch.rebuild_torch import attributes_of
from pyth._serialization.saving import format_from_extension, write_chunks
from pyth._serialization.source import Contents
from pyth._serialization.state_dict import StateDict, unique_names, view_key
from pyth._serialization.t7 import writer as t7_writer
from pyth._serialization.t7.layers import is_scratch_name
from pyth._serialization.tensors import (
    Array,
    as_array,
    check_expansion,
    dense_components,
    is_sparse_or_quantized,
    overlapping,
)
from pyth._serialization.traversal import Paths, children, is_container

_META = "torch._utils._rebuild_meta_tensor_no_storage"
_CONTROLS_AND_SURROGATES = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="IN")
    parser.add_argument("target", metavar="OUT", help="its extension picks the format")
    parser.add_argument("--force", action="store_true", help="replace OUT if it exists")
    selection.add_arguments(parser)


def _all_components(tensor: Any) -> dict[str, pyth.Tensor]:
    """All that it takes to rebuild a sparse or quantized tensor, as dense tensors."""
    components = dense_components(tensor)
    if tensor.is_sparse:
        return components | {"size": pyth.tensor(tuple(tensor.shape), dtype=pyth.int64)}
    names, dtypes = ("scale", "zero_point", "axis"), (pyth.float64, pyth.int64, pyth.int64)
    for name, dtype, value in zip(names, dtypes, tensor._parameters.copied(), strict=False):
        is_tensor = isinstance(value, pyth.Tensor)
        components[name] = value if is_tensor else pyth.tensor(value, dtype=dtype)
    return components


class Export:
    """The tensors that a format holds, and what was changed or left out where `save` refuses."""

    def __init__(self, tensors: dict[str, Any], format: str) -> None:
        self.format = format
        self.changes = Counter[str]()
        self.omitted: dict[str, list[str]] = {}
        kept = []
        for name, value in tensors.items() if format == "pt" else self._dense(tensors):
            array = as_array(value)
            assert array
            if format == "npz" and array.dtype == "bfloat16":
                self.changes["of bfloat16 as float32"] += 1
                array = array._replace(dtype="float32")
            if not self._has_dtype_of(array):
                why = f"of {array.dtype}, which .{format} lacks"
                self.omitted.setdefault(why, []).append(name)
                continue
            kept.append((self._written_name(name), array))
            self.changes.update(["under an escaped name"] * (kept[-1][0] != name))
        self.arrays, self.renamed = unique_names(kept)

    def _dense(self, tensors: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        """Sparse and quantized tensors are written as their dense components."""
        for name, value in tensors.items():
            if is_sparse_or_quantized(value):
                components = _all_components(value)
                kind = "the sparse layout" if value.is_sparse else value.dtype._name
                self.changes[f"of {kind} in parts: {', '.join(components)}"] += 1
                yield from ((f"{name}.{part}", tensor) for part, tensor in components.items())
            else:
                yield name, value

    def _has_dtype_of(self, array: Array) -> bool:
        if self.format == "pt":
            return array.is_native or is_unquantized_dtype(array.dtype)
        if self.format == "t7":
            return array.is_native and array.data.dtype in t7_writer.WRITABLE_DTYPES
        return array.dtype in (npz.DTYPE_NAMES if self.format == "npz" else safetensors.CODES)

    def _written_name(self, name: str) -> str:
        if self.format not in ("npz", "safetensors"):
            return name
        name = _CONTROLS_AND_SURROGATES.sub(lambda found: printable(found[0]), name)
        if self.format == "npz":
            return name if npz.is_safe_name(name) else name.replace("/", "\\x2f")
        return f"\\x5f{name[1:]}" if name == safetensors.METADATA else name

    def encode(self) -> Iterable[Any]:
        if self.format in ("npz", "safetensors"):
            shared = overlapping({name: array.data for name, array in self.arrays.items()})
            self.changes.update("as a copy of memory that was shared" for _ in shared)
        if self.format == "npz":
            return npz.encode(self.arrays)
        if self.format == "safetensors":
            return safetensors.encode(self.arrays)
        tensors = {name: a.data if a.is_native else a for name, a in self.arrays.items()}
        if self.format == "t7":
            return t7_writer.encode([tensors], False, self.changes)
        return pytorch_writer.encode(tensors)


def _check_target(options: argparse.Namespace) -> None:
    if os.path.isdir(options.target):
        raise ValueError(f"{options.target} is a folder; name the file to write")
    if os.path.lexists(options.target) and not options.force:
        raise ValueError(f"{options.target} exists; use --force to replace it")


def _write(options: argparse.Namespace, chunks: Iterable[Any], total: int) -> None:
    with atomic_write(options.target) as temp, progress("writing") as report:

        def reported() -> Iterator[Any]:
            done = 0
            for chunk in chunks:
                yield chunk
                report(done := done + len(chunk), total)

        write_chunks(temp, reported())
        _check_target(options)


def _name_list(names: Iterable[str]) -> str:
    counts = Counter(name[-200:] for name in names)
    return ", ".join(name + f" ({count})" * (count > 1) for name, count in counts.items())


def _is_unusual_array(value: Any) -> bool:
    return is_numpy(value) or (isinstance(value, Record) and value.name == _META)


def _omitted_tensors(paths: Paths, state: StateDict) -> Iterator[tuple[str, str]]:
    """Why each tensor is not in the state dict, and its name."""
    for path, value in paths.arrays(also=_is_unusual_array):
        if id(value) in state.sources:
            continue
        if isinstance(value, pyth.Storage):
            yield "of bare storage", path
        elif as_array(value):
            # Every layer has these, so they are counted by their field.
            field = path.rpartition(".")[2]
            yield "that are not parameters", field if is_scratch_name(field) else path
        elif is_numpy(value):
            yield "of NumPy's, masked or without numbers", path
        else:
            yield "of the meta device, without data", path


def _omitted_values(paths: Paths, state: StateDict) -> Iterator[str]:
    """The entries of plain containers that gave no tensors, and the attributes of tensors."""
    prefixes = {
        name[: end + 1] for name in state.tensors for end, c in enumerate(name[:200]) if c == "."
    }
    queue = [("", paths.root)]
    for prefix, parent in queue:
        if is_container(parent) and not isinstance(parent, Record):
            for position, (label, value) in enumerate(children(parent)):
                if f"{prefix}{label}." not in prefixes or not is_container(value):
                    if not (as_array(value) or _is_unusual_array(value)):
                        yield prefix + label
                elif paths.is_first_reference(value, parent, position):
                    queue.append((f"{prefix}{label}.", value))
    for path, value in paths.arrays():
        if isinstance(value, pyth.Tensor):
            yield from (f"{path}.{name}" for name in attributes_of(value))


def _keep_sparse_sizes(paths: Paths) -> Iterator[str]:
    """A sparse layout that pyth lacks is a record, whose size must become a tensor to be kept."""
    for record in paths.records:
        is_sparse = record.name.startswith("torch.sparse_") and type(record.fields) is dict
        if is_sparse and type(record.fields.get("size")) is pyth.Size:
            record["size"] = pyth.tensor(record["size"], dtype=pyth.int64)
            yield f"of the layout {record.name[6:30]} in parts"


def _trimmed(tensors: dict[str, Any]) -> dict[str, Any]:
    """A part's weights may be views of a storage with the whole model's, which must stay behind."""
    copies: dict[Any, Any] = {}

    def trimmed(value: Any) -> Any:
        is_dense = isinstance(value, pyth.Tensor) and not is_sparse_or_quantized(value)
        if not is_dense or value.numel() >= len(value.storage()):
            return value
        if (key := view_key(value)) not in copies:
            copies[key] = value.detach().clone()
        return copies[key]

    return {name: trimmed(value) for name, value in tensors.items()}


def _convert_tensors(
    options: argparse.Namespace, root: Any, contents: Contents, format: str
) -> list[str]:
    """Return the lines of the report."""
    paths = Paths(root)
    changes = Counter(_keep_sparse_sizes(paths))
    state = StateDict(root)
    export = Export(_trimmed(state.tensors) if options.key else state.tensors, format)
    for why, name in _omitted_tensors(paths, state):
        export.omitted.setdefault(why, []).append(name)
    omissions = [
        f"Left out {counted(len(names), 'tensor')} {why}: {_name_list(names)}"
        for why, names in export.omitted.items()
    ]
    if not export.arrays:
        raise ValueError(
            f"{options.source} holds no tensors to write as .{format}; "
            + "".join(f"{line.replace('Left out', 'it has', 1)[:300]}; " for line in omissions)
            + "`pyth inspect` shows what it holds, and pyth.load returns that"
        )

    arrays = list(export.arrays.values())
    check_expansion(arrays, contents.size)
    _write(options, export.encode(), sum(array.nbytes for array in arrays))
    changes["with ~2 or the like after a name that was taken"] = state.renamed + export.renamed
    others = [*_omitted_values(paths, state)]
    others += [f"__metadata__.{key}" for key in contents.metadata if key != "format"]
    others += ["the classes and other fields of objects"] * bool(paths.records)
    return [
        f"Wrote {counted(len(arrays), 'tensor')} to {options.target}",
        *_change_notes(changes + export.changes),
        *omissions,
        *[f"Left out whatever is not a tensor: {_name_list(others)}"] * bool(others),
    ]


def _change_notes(changes: Counter[str]) -> list[str]:
    return [f"Stored {counted(count, 'tensor')} {how}" for how, count in changes.items()]


def _format(options: argparse.Namespace) -> str:
    extension: str = os.path.splitext(options.target)[1][1:].lower()
    if extension in exporters.PACKAGES:
        if not options.input_shape:
            raise ValueError(f"writing .{extension} needs an --input-shape, such as 1,3,224,224")
        exporters.check_installed(extension)
        return extension
    if (format := format_from_extension(options.target)) is None:
        endings = ".pt, .safetensors, .npz, .t7, .onnx, .pt2"
        raise ValueError(f"{options.target} must end in one of {endings}")
    if options.input_shape:
        raise ValueError(f"--input-shape is for .onnx and .pt2; .{format} gets only the weights")
    return format


def run(options: argparse.Namespace) -> None:
    format = _format(options)
    _check_target(options)
    contents, whole = read_with_progress(options.source)
    root = selection.select(whole, options.key)
    if format in exporters.PACKAGES:
        key, network = selection.only_network_in(root, options)
        data, notes = exporters.export(network, options.input_shape, format)
        _write(options, [data], len(data))
        notes.insert(0, f"Wrote the network{f' at {key}' * bool(key)} to {options.target}")
    elif format == "t7" and contents.format.startswith("t7"):
        changes, objects = Counter[str](), [root] if options.key else contents.objects
        _write(options, t7_writer.encode(objects, False, changes), contents.size)
        notes = [f"Wrote {options.key or 'everything'} to {options.target}"]
        notes += _change_notes(changes)
    else:
        notes = _convert_tensors(options, root, contents, format)
    notes[0] += f" ({byte_size(os.path.getsize(options.target))})"
    print("\n".join(map(printable, notes)))
