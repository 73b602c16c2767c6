"""The public functions. Each imports its machinery on first use, to keep `import pyth` quick."""

from __future__ import annotations

import pyth._files.objects
from pyth._core.namespace import public

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from os import PathLike
    from typing import IO, Any

    File = str | bytes | PathLike[Any] | IO[bytes]
    Readers = Mapping[str, Callable[[Any, int], Any]]


@public
def load(
    f: File,
    map_location: Any = None,
    *,
    mmap: bool | None = False,
    readers: Readers | None = None,
    weights_only: bool | None = None,
) -> Any:
    """Return the object in a Torch7 or PyTorch file, given as a path or a binary file object.

    Nothing that the file names is imported or called: unknown classes become `Record`s. With
    `mmap`, tensors are mapped privately onto the file where its format allows. `readers` maps a
    Torch7 class with a body of its own to a function `(file, version)` that returns its fields.
    `weights_only` changes nothing. Tensors load on the CPU, unless `map_location` names a GPU.
    """
    import warnings

    from pyth._core.options import CPU, require_cpu
    from pyth._files.formats import read

    target = CPU
    if isinstance(map_location, dict):
        for place in map_location.values():
            require_cpu(place, "load: in a dict of locations")
    elif map_location is not None and not callable(map_location):
        target = pyth.empty(0, device=map_location).device
    contents = read(f, mapped=bool(mmap), readers=readers, first_only=True)
    if contents.doubt:
        warnings.warn(f"load: {contents.doubt}", stacklevel=2)
    if target != CPU:
        from pyth._files.walking import move_to_gpu

        move_to_gpu(contents.objects[0], target)
    return contents.objects[0]


@public
def load_all(f: File, *, mmap: bool = False, readers: Readers | None = None) -> list[Any]:
    """Like `load`, but return a list of every object in the file, with what they share."""
    from pyth._files.formats import read

    return read(f, mapped=mmap, readers=readers).objects


@public
def save(obj: Any, f: File, *, text: bool = False) -> None:
    """Write `obj` as a Torch7 file, binary or `text`, keeping what it shares and its cycles.

    A path is replaced only once the whole file has been written.
    """
    import os
    import warnings

    from pyth._files.replacing import opened_to_replace
    from pyth._files.t7_writer import write_t7

    name = os.fsdecode(f) if isinstance(f, (str, bytes, os.PathLike)) else ""
    if name.lower().endswith((".npy", ".npz", ".safetensors")):
        warnings.warn(
            f"save: {name} gets Torch7's format, whatever its extension; "
            "for .npz or .safetensors, save a .t7 file and run `pyth convert`",
            stacklevel=2,
        )
    with opened_to_replace(f) as file:
        write_t7(file.write, [obj], text=text)


@public
def state_dict(obj: Any) -> dict[str, Any]:
    """Return the tensors of a loaded model or checkpoint, under PyTorch's dotted names.

    Torch7's scratch buffers are left out, and its old layouts are brought up to date. The tensors
    are detached, and share memory with `obj` unless their values had to change.
    """
    import os
    import warnings

    from pyth._files.flattening import flatten

    if isinstance(obj, (str, os.PathLike)):
        warnings.warn("state_dict: a path holds no tensors; pass pyth.load(path)", stacklevel=2)
    return flatten(obj).tensors
