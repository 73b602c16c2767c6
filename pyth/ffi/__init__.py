"""Builds C files that were written for `torch.utils.ffi`, and calls them with tensors."""

from __future__ import annotations

import os

import pyth

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import SimpleNamespace

    _Path = str | os.PathLike[str]

__all__ = ["load"]


def load(
    headers: _Path | Sequence[_Path],
    sources: Sequence[_Path] = (),
    *,
    relative_to: _Path | None = None,
    define_macros: Sequence[tuple[str, object]] = (),
    include_dirs: Sequence[_Path] = (),
    libraries: Sequence[str] = (),
    library_dirs: Sequence[_Path] = (),
    extra_objects: Sequence[_Path] = (),
    extra_compile_args: Sequence[str] = (),
    extra_link_args: Sequence[str] = (),
    detect_writes: bool = True,
    release_gil: bool = False,
) -> SimpleNamespace:
    """Compile C `sources` against TH, and return the functions that `headers` declare.

    The build is cached. Paths start from `relative_to`, a folder or a file in it, and the other
    build options mean what they do to setuptools. With `detect_writes`, an argument that a backward
    pass may have saved is compared before and after each call. With `release_gil`, other threads
    run during a call, and must not resize its arguments.
    """
    headers = [headers] if isinstance(headers, (str, os.PathLike)) else headers
    lists = dict(locals())
    for name in ("relative_to", "detect_writes", "release_gil"):
        del lists[name]
    for name, value in lists.items():
        if not isinstance(value, (list, tuple)):
            raise TypeError(f"ffi.load: {name} must be a list, got {value!r}")

    # `import pyth` does not wait for these.
    from pathlib import Path
    from types import SimpleNamespace

    from pyth.ffi import _building, _declarations
    from pyth.ffi._calling import Function

    ffi = _declarations.new_ffi()
    start = Path(relative_to or ".").absolute()
    start = start.parent if start.is_file() else start

    def found(paths: Sequence[_Path]) -> list[Path]:
        return [(start / path).resolve(strict=True) for path in paths]

    header_files, source_files, objects = found(headers), found(sources), found(extra_objects)
    for source in source_files:
        if source.suffix != ".c":
            raise ValueError(f"ffi.load: {source} is not a .c file; build it into extra_objects")

    searched = [*(start / path for path in include_dirs), pyth.get_include()]
    compile_flags = [
        *(f"-I{folder}" for folder in [*searched, Path(pyth.get_include(), "TH")]),
        # TH_GENERIC_FILE is included from TH's folder, not from that of the file that names it.
        *dict.fromkeys(f"-iquote{path.parent}" for path in header_files + source_files),
        *(f"-D{name}={1 if value is None else value}" for name, value in define_macros),
        *extra_compile_args,
    ]
    folders = [*(start / path for path in library_dirs), *(path.parent for path in objects)]
    link_flags = [
        *map(str, objects),
        *(flag for folder in folders for flag in (f"-L{folder}", "-Xlinker", f"-rpath={folder}")),
        *(f"-l{name}" for name in libraries),
        *extra_link_args,
    ]
    archives = [path for name in libraries for at in folders for path in at.glob(f"lib{name}.a")]

    # Old headers use TH's types without including anything.
    code = "#include <TH/TH.h>\n" + "".join(f'#include "{path}"\n' for path in header_files)
    prototypes = _declarations.read(ffi, _building.preprocess(compile_flags, code))
    if not prototypes:
        raise ValueError(f"ffi.load: no function is declared in the headers {list(headers)}")
    code += "".join(prototype.entry_point for prototype in prototypes)
    path = _building.build(compile_flags, code, source_files, objects + archives, link_flags)
    # A tensor may outlive these functions, and have an allocator among them.
    library = ffi.dlopen(str(path), os.RTLD_NOW | os.RTLD_NODELETE)
    functions = [Function(ffi, library, each, detect_writes, release_gil) for each in prototypes]
    return SimpleNamespace(**{function.__name__: function for function in functions})
