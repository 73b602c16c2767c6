"""Tells a file's format from its bytes, and hands it to that format's reader."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from typing import Any

from pyth._files.contents import Contents
from pyth._files.objects import FormatError
from pyth._files.source import Progress, Source, opened

_BINARY_T7 = re.compile(rb"[\0-\x08]\0\0\0|\0\0\0[\x01-\x08]")
_TEXT_T7 = re.compile(rb"(\xef\xbb\xbf)?[0-8] *\r?\n")
_PICKLE = re.compile(rb"\x80[\x02-\x05]|L1195470")
_ZIP = b"PK\x03\x04"
_ZEROS = rb"\0{16,}\Z"

# What people have in place of the file that they wanted.
_MISTAKES = {
    _ZEROS: "starts with nothing but zeros, as a failed download does",
    rb"version https://git-lfs": "is a Git LFS pointer; run `git lfs pull` to fetch the real one",
    rb"(\xef\xbb\xbf)?\s*<": "is an HTML page, probably from a failed download",
    rb"\x1f\x8b": "is compressed; unpack it first, with gunzip",
    rb"BZh": "is compressed; unpack it first, with bunzip2",
    rb"\xfd7zXZ": "is compressed; unpack it first, with unxz",
    rb"\x28\xb5\x2f\xfd": "is compressed; unpack it first, with unzstd",
    rb"\xff\xfe|\xfe\xff": "is UTF-16 text; a text .t7 file must keep its original bytes",
    rb"[0-8]\r[^\n]": "has lone CR line endings, which cannot be told from the CRs in its data",
    rb"\x93NUMPY": "is a NumPy array; use numpy.load",
    rb'(?s).{8}\{"': "is a safetensors file; use the safetensors package",
}


def read(
    file: Any,
    *,
    mapped: bool = False,
    readers: Mapping[str, Callable[..., Any]] | None = None,
    first_only: bool = False,
    progress: Progress | None = None,
) -> Contents:
    with opened(file, mapped, progress) as source:
        try:
            return _read(source, dict(readers or {}), first_only)
        except FormatError as error:
            named = isinstance(file, (str, bytes, os.PathLike))
            raise FormatError(f"{os.fsdecode(file)}: {error}" if named else str(error)) from None


def _read(source: Source, readers: dict[str, Callable[..., Any]], first_only: bool) -> Contents:
    start = source.peek(512)
    if not start:
        rest = f" from byte {source.start} on, where it stands; seek(0) rewinds it"
        raise FormatError("the file is empty" + rest * (source.start > 0))
    if (_BINARY_T7.match(start) and not re.match(_ZEROS, start)) or _TEXT_T7.match(start):
        from pyth._files.t7 import read_t7

        return read_t7(source, bool(_TEXT_T7.match(start)), readers, first_only)

    from pyth._files import checkpoints

    if start.startswith(_ZIP):
        return checkpoints.read_zip(source)
    if _PICKLE.match(start):
        return checkpoints.read_streams(source, first_only)
    if start[257:262] == b"ustar":
        return checkpoints.read_tar(source)
    raise _diagnosis(source, start)


def _diagnosis(source: Source, start: bytes) -> FormatError:
    for pattern, cause in _MISTAKES.items():
        if re.match(pattern, start):
            return FormatError(f"the file {cause}")
    cut_signature = any(whole.startswith(start) for whole in (_ZIP, b"\x80", b"L1195470"))
    if cut_signature or re.fullmatch(rb"[\0-\x08]\0{0,2}|[0-8]\r?|\./\.?/?@Pax(?s:.*)", start):
        return source.truncated()
    if not re.search(rb"[\0-\x08\x0e-\x1a]", start):
        return FormatError(f"the file is plain text, not tensors: it starts {start[:30]!r}")
    return FormatError(f"the file is neither Torch7's nor PyTorch's: it starts {start[:16]!r}")
