"""Atomic writes: a file keeps its old contents until the new ones are complete and on disk."""

from __future__ import annotations

import errno
import fcntl
import io
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

_DESCRIPTORS = "/proc/self/fd"
_WRITEBACK_BYTES = 8 << 20


class _WritebackFile(io.FileIO):
    """Starts writeback every few megabytes, so that the final sync has little left to wait for."""

    _started = _written = 0

    def write(self, data: Any) -> int:
        count = super().write(data)
        self._written += count
        if (pending := self._written - self._started) >= _WRITEBACK_BYTES:
            # Dirty pages are queued for writing, and stay in the cache.
            os.posix_fadvise(self.fileno(), self._started, pending, os.POSIX_FADV_DONTNEED)
            self._started = self._written
        return count


class _TempFile:
    """A new file with no name, which a killed process cannot leave behind.

    Where the file system has no such files, it has a hidden name.
    """

    def __init__(self, folder: str, mode: int, stack: ExitStack) -> None:
        self.path = os.path.join(folder, f".pyth-{os.urandom(8).hex()}")
        self.is_named = False
        stack.callback(self._remove)
        try:
            os.stat(_DESCRIPTORS)  # by which it will get its name
            descriptor = os.open(folder, os.O_TMPFILE | os.O_RDWR, mode)
        except OSError:
            descriptor = os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_RDWR, mode)
            self.is_named = True
        self.file = stack.enter_context(_WritebackFile(descriptor, "r+"))

    def _remove(self) -> None:
        with suppress(OSError):
            os.unlink(self.path)

    def rename_to(self, target: str) -> None:
        descriptor = self.file.fileno()
        os.fsync(descriptor)
        if not self.is_named:
            # Only with a descriptor does Python call linkat, which can follow the link.
            os.link(f"{_DESCRIPTORS}/{descriptor}", self.path, src_dir_fd=descriptor)
        os.replace(self.path, target)
        with suppress(OSError):  # not every folder can be read, or synced
            folder = os.open(os.path.dirname(target), os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)


def _copy_metadata(new: int, old: int) -> None:
    """The owner, the mode and extended attributes, such as an ACL."""
    ours, theirs = os.fstat(new), os.fstat(old)
    if (ours.st_uid, ours.st_gid) != (theirs.st_uid, theirs.st_gid):
        os.fchown(new, theirs.st_uid, theirs.st_gid)
    with suppress(OSError):
        for name in os.listxattr(old):
            with suppress(OSError):
                os.setxattr(new, name, os.getxattr(old, name))
    if stat.S_IMODE(os.fstat(new).st_mode) != stat.S_IMODE(theirs.st_mode):
        os.fchmod(new, stat.S_IMODE(theirs.st_mode))


def _is_open_for_writing(old: int) -> bool:
    """Whether this process has it open to write, as a `NamedTemporaryFile` is."""
    with suppress(OSError):
        for other in set(map(int, os.listdir(_DESCRIPTORS))) - {old}:
            with suppress(OSError):
                can_write = fcntl.fcntl(other, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY
                if can_write and os.path.sameopenfile(old, other):
                    return True
    return False


def _is_memory_mapped(old: int) -> bool:
    """Memory-mapped tensors would change with the file, or crash past its new end."""
    path = os.fsencode(os.readlink(f"{_DESCRIPTORS}/{old}")).replace(b"\n", b"\\012")
    with open("/proc/self/maps", "rb") as maps:
        return any(line.endswith(b" " + path + b"\n") for line in maps)


def _overwrite(old: int, new: int, name: str) -> None:
    """For a file that must keep its inode. Space is reserved before anything changes."""
    if _is_memory_mapped(old):
        raise OSError(
            errno.EBUSY, "cannot replace the file, or rewrite it while it is mapped", name
        )
    size, old_size = os.fstat(new).st_size, os.fstat(old).st_size
    try:
        if size > old_size:
            os.posix_fallocate(old, old_size, size - old_size)
    except OSError:
        os.ftruncate(old, old_size)
        raise
    done = 0
    while done < size:
        done += os.pwrite(old, os.pread(new, 1 << 24, done), done)
    os.ftruncate(old, size)
    os.fsync(old)


@contextmanager
def _in_place(file: io.FileIO) -> Iterator[io.FileIO]:
    is_regular = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
    try:
        yield file
    except BaseException:
        if is_regular:
            file.truncate(0)
        raise
    if is_regular:
        os.fsync(file.fileno())


@contextmanager
def _replace_existing(file: io.FileIO, name: str, stack: ExitStack) -> Iterator[io.FileIO]:
    old, target = file.fileno(), os.path.realpath(name)
    temp = None
    has_a_name = os.path.exists(target) and os.path.samestat(os.stat(target), os.fstat(old))
    if has_a_name:
        with suppress(PermissionError):
            temp = _TempFile(os.path.dirname(target), 0o600, stack)
    new = (temp or _TempFile(tempfile.gettempdir(), 0o600, stack)).file
    yield new
    if temp and (not _is_open_for_writing(old) or _is_memory_mapped(old)):
        try:
            _copy_metadata(new.fileno(), old)
            temp.rename_to(target)
            return
        except OSError as error:
            # It is another user's, or a mount point.
            if error.errno not in (errno.EPERM, errno.EACCES, errno.EINVAL, errno.EBUSY):
                raise
    _overwrite(old, new.fileno(), name)


@contextmanager
def atomic_write(path: Any) -> Iterator[io.FileIO]:
    """Yield a file to write to, whose contents become those of `path` if the block succeeds."""
    name = os.fsdecode(path)
    with ExitStack() as stack:
        if os.path.basename(name) and not os.path.exists(name):
            target = os.path.realpath(name)
            try:
                temp = _TempFile(os.path.dirname(target), 0o666, stack)
            except OSError as error:
                raise OSError(error.errno, error.strerror, name) from None
            yield temp.file
            temp.rename_to(target)
            return

        file = stack.enter_context(io.FileIO(os.open(name, os.O_WRONLY | os.O_CREAT), "w"))
        status = os.fstat(file.fileno())
        is_regular = stat.S_ISREG(status.st_mode)
        # The system lets root write to a file that root itself has protected.
        if is_regular and status.st_uid == os.geteuid() and not status.st_mode & stat.S_IWUSR:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), name)
        # A pipe, a device or an empty file has nothing to lose.
        has_contents = is_regular and status.st_size
        with _replace_existing(file, name, stack) if has_contents else _in_place(file) as new:
            yield new
