"""A sharded checkpoint: several files, which an index.json lists."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from typing import Any

from pyth._serialization.contents import Contents
from pyth._serialization.json_text import as_dict, parse_json
from pyth._serialization.objects import FormatError
from pyth._serialization.source import Source, as_format_error

_MAX_INDEX_BYTES = 100_000_000
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"[^\0]*')


def index_in(source: Source, start: bytes) -> dict[str, str] | None:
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


def read_shards(index: dict[str, str], name: str, read: Callable[[str], Contents]) -> Contents:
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
