"""The public functions. Each imports what it needs on first use, to keep `import pyth` quick."""

from __future__ import annotations

import pyth
from pyth._core.namespace import public

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from os import PathLike
    from typing import IO, Any

    File = str | bytes | PathLike[Any] | IO[bytes]
    Readers = Mapping[str, Callable[[Any, int], Any]]


def _as_device(location: Any) -> Any:
    """A `torch.device` becomes its name, which pyth spells the same way."""
    return str(location) if type(location).__name__ == "device" else location


@public
def load(
    f: File,
    map_location: Any = None,
    *,
    mmap: bool | None = False,
    readers: Readers | None = None,
    weights_only: bool | None = None,
    encoding: str = "utf-8",
) -> Any:
    """Load the object in a PyTorch, Torch7, safetensors or .npz file: a path or a file object.

    Nothing that the file names is imported or called: unknown classes become `Record`s. With
    `mmap`, tensors are memory-mapped, copy-on-write, where the format allows. `readers` maps a
    Torch7 class with custom serialization to a function `(file, version)` that returns its fields.
    With `weights_only=False`, saved modules are built if all their classes are already imported,
    and so is an `argparse.Namespace`.
    Tensors load on the CPU, unless `map_location` names a GPU. `encoding` is that of the strings
    that Python 2 pickled; "bytes" leaves them as bytes.
    """
    import warnings

    from pyth._core.options import CPU, require_cpu
    from pyth._serialization.loading import read

    target = CPU
    if isinstance(map_location, dict):
        for location in map_location.values():
            require_cpu(_as_device(location), "load: in a dict of locations")
    elif map_location is not None and not callable(map_location):
        target = pyth.empty(0, device=_as_device(map_location)).device
    contents = read(f, mapped=bool(mmap), readers=readers, encoding=encoding, first_only=True)
    if contents.warning:
        warnings.warn(f"load: {contents.warning}", stacklevel=2)
    if target != CPU:
        from pyth._serialization.traversal import move_to_gpu

        move_to_gpu(contents.objects[0], target)
    if weights_only is False and contents.format.startswith("pytorch"):
        from pyth._serialization.pytorch.modules import Unbuildable, build_modules

        try:
            return build_modules(contents.objects[0])
        except Unbuildable as reason:
            warnings.warn(f"load: the modules stay records, since {reason}", stacklevel=2)
    return contents.objects[0]


@public
def load_all(
    f: File, *, mmap: bool = False, readers: Readers | None = None, encoding: str = "utf-8"
) -> list[Any]:
    """Like `load`, but return a list of every object in the file. Shared storage stays shared."""
    from pyth._serialization.loading import read

    return read(f, mapped=mmap, readers=readers, encoding=encoding).objects


@public
def save(
    obj: Any,
    f: File,
    *,
    text: bool = False,
    format: str | None = None,
    pickle_protocol: int = 2,
    _use_new_zipfile_serialization: bool = True,
) -> None:
    """Serialize `obj` to a path or a file object, by default as a PyTorch zip checkpoint.

    The extensions .t7, .net and .th, or `text`, pick Torch7's format; .safetensors and .npz pick
    theirs. `format` overrides that with "pt", "t7", "safetensors" or "npz". What the format cannot
    hold raises before anything is written, and a path is replaced atomically. The last two
    keywords are PyTorch's, and are ignored.
    """
    import warnings

    from pyth._serialization.saving import choose_format, encode, format_from_extension, write
    from pyth._serialization.source import file_name

    name = file_name(f)
    chosen = choose_format(name, format, text)
    if format is None and name.lower().endswith(".npy"):
        warnings.warn(f"save: {name} will not be a .npy file; use numpy.save", stacklevel=2)
    elif format is None and text and format_from_extension(name) in ("npz", "safetensors"):
        warnings.warn(f"save: with text=True, {name} gets Torch7's format", stacklevel=2)
    write(f, encode(obj, chosen, text))


@public
def state_dict(obj: Any) -> dict[str, Any]:
    """Return the tensors of a loaded model or checkpoint, under PyTorch's dotted names.

    Torch7's scratch buffers are left out, and its weight layouts become PyTorch's. The tensors
    are detached, and share memory with `obj` unless their values had to change.
    """
    import os
    import warnings

    from pyth._serialization.state_dict import StateDict

    if isinstance(obj, (str, os.PathLike)):
        warnings.warn("state_dict: a path holds no tensors; pass pyth.load(path)", stacklevel=2)
    return StateDict(obj).tensors
