"""Detects a file's format from its first bytes, and calls that format's reader.

A sharded checkpoint is several files, which an index.json lists.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from pyth._serialization.limits import Budget, as_dict, parse_json
from pyth._serialization.objects import FormatError
from pyth._serialization.source import (
    PATH_TYPES,
    Contents,
    Progress,
    Source,
    as_format_error,
    file_name,
    open_source,
)

# It starts with a length, which can look like any of the others, and so is tried first.
_SAFETENSORS = re.compile(rb'(?s)(?![\0\1]\0\0\0).{4}\0{4}\s*\{\s*["}]')
_BINARY_T7 = re.compile(rb"[\0-\x08]\0\0\0|\0\0\0[\x01-\x08]")
_TEXT_T7 = re.compile(rb"(\xef\xbb\xbf)?[0-8] *\r?\n")
_PICKLE = re.compile(rb"\x80[\x02-\x05]|L1195470")
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_EXPORTED_PROGRAM = ("archive_format", "serialized_exported_program.json")
_PADDING = 1 << 16
_ZEROS = rb"\0{16,}\Z"

_COMPRESSED = (
    "is compressed with {}; use pyth.load({}.open(path)), or name it *.{} and unpack it with {}"
)
# Files that people load by mistake, by their magic bytes.
_WRONG_FILES = {
    _ZEROS: "starts with nothing but zeros, as a failed download does",
    rb"version https://git-lfs": "is a Git LFS pointer; run `git lfs pull` to fetch the real one",
    rb"(\xef\xbb\xbf)?\s*<": "is an HTML page, probably from a failed download",
    rb"\x1f\x8b": _COMPRESSED.format("gzip", "gzip", "gz", "gunzip"),
    rb"BZh": _COMPRESSED.format("bzip2", "bz2", "bz2", "bunzip2"),
    rb"\xfd7zXZ": _COMPRESSED.format("xz", "lzma", "xz", "unxz"),
    rb"\x28\xb5\x2f\xfd": "is compressed with zstd; name it *.zst and unpack it with unzstd",
    rb"\xff\xfe|\xfe\xff": "is UTF-16 text; a text .t7 file must keep its original bytes",
    rb"[0-8]\r[^\n]": "has lone CR line endings, which cannot be told from the CRs in its data",
    rb"\x93NUMPY": "is a NumPy array; use numpy.load",
    rb"\x89HDF": "is HDF5, as Keras and torch-hdf5 write; read it with the h5py package",
    rb"MATLAB 7\.3": "is MATLAB's form of HDF5; read it with the h5py package",
    rb"MATLAB ": "is MATLAB's; read it with scipy.io.loadmat",
    rb"GGUF": "is a GGUF model; read it with the gguf package",
    rb"(?s)\x08.\x12.(pytorch|tf2onnx|onnx)": "is an ONNX model; read it with the onnx package",
    rb"7z\xbc\xaf|Rar!\x1a": "is a 7-Zip or RAR archive; unpack it",
}
_MAX_INDEX_BYTES = 100_000_000
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"[^\0]*')


def read(
    file: Any,
    *,
    mapped: bool = False,
    readers: Mapping[str, Callable[..., Any]] | None = None,
    encoding: str = "utf-8",
    first_only: bool = False,
    progress: Progress | None = None,
    is_shard: bool = False,
) -> Contents:
    if encoding not in ("utf-8", "bytes"):
        b" ".decode(encoding, "ignore")  # raises unless it is a text encoding
    with open_source(file, mapped, progress) as source:
        try:
            start = source.peek(512)
            if not is_shard and (index := _shard_index(source, start)):
                read_shard = partial(read, mapped=mapped, encoding=encoding, is_shard=True)
                return _read_shards(index, file_name(file), read_shard)
            return _read(source, start, dict(readers or {}), encoding, first_only)
        except FormatError as error:
            named = isinstance(file, PATH_TYPES)
            raise FormatError(f"{os.fsdecode(file)}: {error}" if named else str(error)) from None


def _read(
    source: Source, start: bytes, readers: dict[str, Any], encoding: str, first_only: bool
) -> Contents:
    if not start:
        position = f" from byte {source.start} on, where it stands; seek(0) rewinds it"
        raise FormatError("the file is empty" + position * (source.start > 0))
    is_t7 = (_BINARY_T7.match(start) and not re.match(_ZEROS, start)) or _TEXT_T7.match(start)
    if is_t7 and not _SAFETENSORS.match(start):
        from pyth._serialization.t7.reader import read_t7

        return read_t7(source, bool(_TEXT_T7.match(start)), readers, first_only)

    from pyth._serialization.pytorch.reader import PickleLoader

    loader = PickleLoader(Budget(source.size), encoding)
    contents = Contents("", [], source.size)
    while not contents.objects or _has_more(source):
        if contents.objects and first_only:
            contents.warning = (
                f"{source.remaining} bytes follow the first object; load_all gives every object"
            )
            break
        rest = source.rest()
        try:
            name, found = _read_object(rest, loader, contents.metadata)
        except FormatError as error:
            after = f"after object {len(contents.objects)}, from byte {rest.start}: "
            raise FormatError(f"{after * bool(contents.objects)}{error}") from None
        contents.format = contents.format or name
        contents.objects.append(found)
        source.seek(rest.position, os.SEEK_CUR)
    return contents


def _has_more(source: Source) -> bool:
    """Some tools pad a file's last block, or end it with a newline."""
    if source.remaining <= _PADDING and not source.peek(source.remaining).strip(b"\0\r\n "):
        source.seek(source.size)
    return source.remaining > 0


def _read_object(source: Source, loader: Any, metadata: dict[str, str]) -> tuple[str, Any]:
    """The name of the format and one object. The position moves past it."""
    from pyth._serialization import safetensors
    from pyth._serialization.pytorch import reader

    start = source.peek(512)
    if _SAFETENSORS.match(start):
        return "safetensors", safetensors.read(source, metadata)
    if start.startswith(_ZIP):
        return _read_zip(source, loader)
    if _PICKLE.match(start):
        return "pytorch-pickle", reader.read_legacy(source, loader)
    if start[257:262] == b"ustar":
        return "pytorch-tar", reader.read_tar(source, loader)
    raise _unknown_format(source, start)


def _read_zip(source: Source, loader: Any) -> tuple[str, Any]:
    from pyth._serialization import npz
    from pyth._serialization.pytorch import reader, torchscript
    from pyth._serialization.zip_reader import ZIP_ERRORS, Archive

    def folder_of(file: str) -> str | None:
        found = [name for name in archive.members if f"/{name}".endswith(f"/{file}")]
        return min(found, key=len).removesuffix(file) if found else None

    with as_format_error("the zip archive", *ZIP_ERRORS):
        archive = Archive(source)
        if (folder := folder_of("data.pkl")) is not None:
            return "pytorch-zip", reader.read_zip(archive, folder, loader)
        if all(name.endswith(".npy") for name in archive.members):
            return "npz", npz.read(archive)
        if any(folder_of(file) is not None for file in _EXPORTED_PROGRAM):
            raise FormatError(
                "the file is a .pt2 program from torch.export; in PyTorch, "
                "torch.save(torch.export.load(path).state_dict, new_path) gives its tensors"
            )
        folder = folder_of("model.json")
        if folder is not None and folder + "version" in archive.members:
            return "torchscript-json", torchscript.read(archive, folder, loader)
    if folder_of("model.weights.h5") is not None:
        raise FormatError("the file is a Keras model; read it with the keras package")
    names = list(archive.members)[:5]
    raise FormatError(f"the file is a zip of {names}, not a checkpoint; unpack it")


def _unknown_format(source: Source, start: bytes) -> FormatError:
    for pattern, cause in _WRONG_FILES.items():
        if re.match(pattern, start):
            return FormatError(f"the file {cause}")
    is_truncated = any(magic.startswith(start) for magic in (*_ZIP, b"\x80", b"L1195470"))
    is_truncated |= bool(re.fullmatch(rb"(?s).{4}\0{1,4}|.{4}\0{4}\{\s*", start))
    if is_truncated or re.fullmatch(rb"[\0-\x08]\0{0,2}|[0-8]\r?|\./\.?/?@Pax(?s:.*)", start):
        return source.truncated()
    if not re.search(rb"[\0-\x08\x0e-\x1a]", start):
        return FormatError(f"the file is plain text, not tensors: it starts {start[:30]!r}")
    return FormatError(f"the file is neither Torch7's nor PyTorch's: it starts {start[:16]!r}")


def _shard_index(source: Source, start: bytes) -> dict[str, str] | None:
    """The file of each tensor, if this is an index."""
    if not _JSON.fullmatch(start) or source.size > _MAX_INDEX_BYTES:
        return None
    text = source.read()
    if b'"weight_map"' not in text:
        source.seek(0)
        return None
    with as_format_error("the index"):
        files = as_dict(parse_json(text)["weight_map"])
        if not files or not all(type(file) is str for file in files.values()):
            raise ValueError("its weight_map names no files")
    return dict(files)


def _shard_path(folder: str, file: str) -> str:
    if os.path.isabs(file) or ".." in file.split("/") or not file.isprintable():
        raise FormatError(f"the index names the shard {file!r:.80}, which is not in its folder")
    path = os.path.join(folder, file)
    if not os.path.isfile(path):
        raise FormatError(f"the shard {file!r:.80} is missing; it must be beside the index")
    return path


def _read_shards(index: dict[str, str], name: str, read: Callable[[str], Contents]) -> Contents:
    if not name:
        raise FormatError("the file is the index of a sharded model, which loads only by its path")
    paths = {file: _shard_path(os.path.dirname(name), file) for file in index.values()}
    contents = Contents("", [], 0)
    # By real path, so that a shard with several names is read once.
    loaded: dict[str, Mapping[Any, Any]] = {}
    for file, path in paths.items():
        paths[file] = real = os.path.realpath(path)
        if real not in loaded:
            shard = read(path)
            if len(shard.objects) > 1 or not isinstance(shard.objects[0], Mapping):
                raise FormatError(f"the shard {file!r:.80} is not one dict of tensors")
            loaded[real] = shard.objects[0]
            contents.format, contents.size = f"{shard.format} shards", contents.size + shard.size
            contents.metadata |= shard.metadata

    tensors = {}
    for key, file in index.items():
        if key not in loaded[paths[file]]:
            raise FormatError(f"the shard {file!r:.80} lacks {key!r:.80}, which the index lists")
        tensors[key] = loaded[paths[file]][key]
    for found in loaded.values():
        tensors.update({key: value for key, value in found.items() if key not in tensors})
    contents.objects.append(tensors)
    return contents
