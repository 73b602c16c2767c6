"""Writing a file so that its old contents last until the new ones are whole."""

from __future__ import annotations

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any


@contextmanager
def replacing(path: Any) -> Iterator[str]:
    """Give a path to write to, which takes the place of `path` if the block succeeds."""
    name = os.fsdecode(path)
    if not os.path.basename(name) or (os.path.exists(name) and not os.path.isfile(name)):
        yield name  # a pipe or a device has nothing to keep, and a folder fails to open
        return
    target = os.path.realpath(name)
    draft = os.path.join(os.path.dirname(target), f".pyth-{os.urandom(8).hex()}")
    try:
        open(draft, "xb").close()
    except OSError as error:
        raise OSError(error.errno, error.strerror, name) from None
    try:
        mode = stat.S_IMODE(os.stat(target if os.path.exists(target) else draft).st_mode)
        os.chmod(draft, mode | stat.S_IRUSR | stat.S_IWUSR)
        yield draft
        with open(draft, "rb") as file:
            os.fsync(file.fileno())
        os.chmod(draft, mode)
        os.replace(draft, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


@contextmanager
def opened_to_replace(file: Any) -> Iterator[IO[bytes]]:
    if isinstance(file, (str, bytes, os.PathLike)):
        with replacing(file) as draft, open(draft, "wb") as opened:
            yield opened
    elif hasattr(file, "write") and not isinstance(file, io.TextIOBase):
        yield file
    else:
        raise TypeError(f"save: expected a path or a file opened with 'wb', got {file!r:.80}")
