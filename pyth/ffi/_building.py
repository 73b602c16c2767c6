"""Runs the C compiler, and caches the libraries that it builds."""

from __future__ import annotations

import hashlib
import os
import shlex
import subprocess
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import pyth

# Old code was built with Python's own flags, by compilers that had these defaults.
FLAGS = ["-std=gnu11", "-O2", "-fPIC", "-fwrapv", "-fno-strict-aliasing", "-fcommon", "-DNDEBUG"]
# A function named like one of libc's must still be the one that is called.
LINK_FLAGS = ["-shared", "-Wl,-Bsymbolic", "-Wl,--no-undefined", "-Wl,--wrap=exit"]
# Old code often answers a bad argument with exit().
EXIT = """
__attribute__((visibility("hidden"))) void __wrap_exit(int status)
{
    THError("the C code called exit(%d)", status);
}
"""


def compiler() -> list[str]:
    return [*shlex.split(os.environ.get("CC") or "cc"), *FLAGS]


def run(command: list[str], text: str = "") -> str:
    done = subprocess.run(command, input=os.fsencode(text), capture_output=True)
    messages = done.stderr.decode(errors="replace")
    if done.returncode != 0:
        raise RuntimeError(f"ffi.load: the build failed:\n{messages}\n{shlex.join(command)}")
    if messages:
        warnings.warn(f"ffi.load: the compiler says:\n{messages}", stacklevel=4)
    return os.fsdecode(done.stdout)


def preprocess(flags: list[str], code: str, sources: Sequence[Path] = ()) -> str:
    return run([*compiler(), *flags, "-w", "-E", *map(str, sources), "-x", "c", "-"], code)


def cache_folder() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pyth", "ffi")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = folder.stat()
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise PermissionError(
            f"ffi.load: code is loaded from {folder}, but other users can write to it (owner "
            f"{status.st_uid}, mode {status.st_mode & 0o777:o}); remove it, or set XDG_CACHE_HOME"
        )
    return folder.absolute()


def build(
    flags: list[str], code: str, sources: list[Path], linked: list[Path], link_flags: list[str]
) -> Path:
    """Return a library made of `code` and `sources`. `link_flags` bring in the `linked` files."""
    code += EXIT
    command = [*compiler(), *flags, *LINK_FLAGS, "-x", "c", "-", "-x", "none"]
    command += [*map(str, sources), *link_flags, pyth.get_library(), "-lm"]

    def key() -> str:
        # The preprocessed text covers every file that is included.
        text = repr((pyth.__version__, command, preprocess(flags, code, sources)))
        contents = [text.encode(), *(path.read_bytes() for path in linked)]
        return hashlib.sha256(b"".join(contents)).hexdigest()

    library = cache_folder() / f"{key()}.so"
    if not library.exists():
        # The last step is atomic, so processes that build at once need no lock.
        with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
            run([*command, "-o", f"{scratch}/built.so"], code)
            if key() != library.stem:  # a file was edited meanwhile, so this must not be reused
                library = library.with_stem(Path(scratch).name)
            os.replace(f"{scratch}/built.so", library)
    return library
