"""PyTorch's three checkpoint formats: the tar, the legacy stream of pickles, and the zip."""

from __future__ import annotations

import struct
import tarfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any, cast

import pyth
from pyth._serialization.dtypes import (
    DTypeInfo,
    make_tensor,
    storage_class_info,
    storage_view,
    unwrap_storage,
    wrap_storage,
)
from pyth._serialization.limits import Budget, as_size
from pyth._serialization.objects import FormatError, Record
from pyth._serialization.pytorch.rebuild_pyth import PythUnpickler
from pyth._serialization.pytorch.unpickler import Unpickler, as_text, equals_text, global_name
from pyth._serialization.source import PARSE_ERRORS, Source, as_format_error, swap_bytes
from pyth._serialization.zip_reader import Archive

_MAGIC = 0x1950A86A20F9469CFC6C
_STREAM_VERSION = 1001
_TAR_MEMBERS = ("storages", "tensors", "pickle")


@dataclass
class PickleLoader:
    """Loads the pickles of one file, which share a budget and an encoding."""

    budget: Budget
    encoding: str

    def load(
        self, source: Source, persistent_load: Callable[[Any], Any] | None, byteswap: bool = False
    ) -> Any:
        options = persistent_load, self.encoding, self._nested, byteswap
        return PythUnpickler(self.budget, *options).load(source)

    def _nested(self, data: bytes) -> Any:
        """Plain `pickle` keeps each storage as a whole checkpoint, inside a string."""
        return read_legacy(Source.of_bytes(data), self)


def _key(key: Any) -> str:
    if type(key) not in (str, bytes, int):
        raise TypeError(f"a storage's key is a {type(key).__name__}")
    return str(as_text(key))


def _read_storage(source: Source, info: DTypeInfo) -> pyth.Storage:
    count = int.from_bytes(source.read_exactly(8, "a storage's length"), "little", signed=True)
    return source.storage(info.storage_dtype, info.storage_numel(count))


def read_legacy(source: Source, loader: PickleLoader) -> Any:
    budget, first = loader.budget, loader.load(source, None)
    if type(first) is not int or first != _MAGIC:
        return first  # a plain pickle
    plain = Unpickler(budget)
    if plain.load(source) != _STREAM_VERSION:
        raise FormatError(f"the checkpoint's version is not {_STREAM_VERSION}")
    plain.load(source)  # the writer's system, whose type sizes are wrong

    # The data follow the object, which alone gives their dtypes, so it is read twice.
    start = source.position
    dtypes: dict[Any, Any] = {}

    def record_dtype(persistent_id: Any) -> Any:
        if equals_text(persistent_id[0], "module"):
            return persistent_id[1]
        dtypes.setdefault(_key(persistent_id[2]), storage_class_info(global_name(persistent_id[1])))
        return None

    Unpickler(budget, record_dtype).load(source)
    with as_format_error("the list of storages"):
        keys = [_key(key) for key in plain.load(source)]
        loaded = {key: _read_storage(source, dtypes[key]) for key in keys}
    end, views = source.position, {}

    def load_storage(persistent_id: Any) -> Any:
        if equals_text(persistent_id[0], "module"):
            return persistent_id[1]
        key, view = _key(persistent_id[2]), persistent_id[5] if len(persistent_id) > 5 else None
        info, storage = dtypes[key], loaded[key]
        if view is not None:
            if _key(view[0]) not in views:
                views[_key(view[0])] = info, storage_view(storage, info, view[1], view[2])
            info, storage = views[_key(view[0])]
        return wrap_storage(info, storage)

    source.seek(start)
    result = loader.load(source, load_storage)
    source.seek(end)
    return result


def read_tar(source: Source, loader: PickleLoader) -> Any:
    members, budget = {}, loader.budget
    try:
        with tarfile.open(fileobj=cast("IO[bytes]", source), mode="r:") as archive:
            for member in archive:
                # Older Pythons follow a negative size backwards, for ever.
                if archive.offset < member.offset_data:
                    raise ValueError(f"the member at byte {member.offset} has a negative size")
                members[member.name.removeprefix("./")] = member
            end = archive.offset
    except (tarfile.TarError, *PARSE_ERRORS) as error:
        if source.hit_eof:
            raise source.truncated() from None
        raise FormatError(f"the tar archive is damaged ({error!s:.200})") from None
    source.section(end, 2 * tarfile.BLOCKSIZE, "the archive's end")
    if not all(name in members for name in _TAR_MEMBERS):
        raise FormatError(f"the file is a tar of {list(members)[:5]}, not a checkpoint; unpack it")
    storages, tensors, pickle = (
        source.section(members[name].offset_data, members[name].size, name) for name in _TAR_MEMBERS
    )
    objects: dict[str, Any] = {}
    with as_format_error("the member 'storages'"):
        _read_tar_storages(storages, Unpickler(budget), objects)
    with as_format_error("the member 'tensors'", struct.error):
        _read_tar_tensors(tensors, Unpickler(budget), objects)
    source.seek(source.size)
    return loader.load(pickle, lambda key: key[0] if type(key) is tuple else objects[_key(key)])


def _read_tar_storages(source: Source, plain: Unpickler, objects: dict[str, Any]) -> None:
    for _ in range(plain.load(source)):
        key, _, cls = plain.load(source)
        info = storage_class_info(global_name(cls))
        objects[_key(key)] = wrap_storage(info, _read_storage(source, info))
    for key, root, offset, count in plain.load(source):
        info, storage = unwrap_storage(objects[_key(root)])
        objects[_key(key)] = wrap_storage(info, storage_view(storage, info, offset, count))


def _read_tar_tensors(source: Source, plain: Unpickler, objects: dict[str, Any]) -> None:
    for _ in range(plain.load(source)):
        key, storage_key, cls = plain.load(source)
        (rank,) = struct.unpack("<I4x", source.read_exactly(8, "a tensor"))
        data = source.read_exactly(16 * rank + 8, "a tensor")
        *shape, offset = struct.unpack(f"<{2 * rank + 1}q", data)
        if storage_key is None:
            info = storage_class_info((global_name(cls) or "").replace("Tensor", "Storage"))
            storage = pyth.empty(0, dtype=info.storage_dtype).storage()
        else:
            info, storage = unwrap_storage(objects[_key(storage_key)])
        # As in Torch7, no dimensions meant no elements.
        view = (offset, shape[:rank], shape[rank:]) if rank else (0, [0], [1])
        objects[_key(key)] = make_tensor(info, storage, *view)


def _read_member(archive: Archive, folder: str, name: str, loader: PickleLoader) -> Any:
    """The pickle `name`, whose storages are in the folder of that name."""
    order, loaded = folder + "byteorder", {}
    byteswap = order in archive.members and archive.head(order, 3) == b"big"

    def load_storage(persistent_id: Any) -> Any:
        _, cls, key, _, count, *_ = loader.budget.charge_len(persistent_id)
        info, key = storage_class_info(global_name(cls)), _key(key)
        if key not in loaded:
            count = info.storage_numel(as_size(count))
            loaded[key] = info, archive.storage(f"{folder}{name}/{key}", info.storage_dtype, count)
            if byteswap:
                swap_bytes(loaded[key][1], info.swap_width)
        first, storage = loaded[key]
        if first != info:
            storage = storage_view(storage, info, 0, storage.nbytes() // info.size)
        return wrap_storage(info, storage)

    source = archive.open(f"{folder}{name}.pkl")
    loader.budget.grant(max(0, source.size - archive.source.size))  # it was compressed
    return loader.load(source, load_storage, byteswap)


def read_zip(archive: Archive, folder: str, loader: PickleLoader) -> Any:
    result = _read_member(archive, folder, "data", loader)
    # A frozen TorchScript module keeps its weights in a second pickle.
    if folder + "constants.pkl" in archive.members and isinstance(result, Record):
        constants = _read_member(archive, folder, "constants", loader)
        if constants:
            result["CONSTANTS"] = constants
    return result
