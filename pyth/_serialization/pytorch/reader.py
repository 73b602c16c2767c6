"""PyTorch's three containers: a tar, a stream of pickles, and a zip."""

from __future__ import annotations

import struct
import tarfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any, cast

import pyth
from pyth._serialization.objects import FormatError, Record
from pyth._serialization.pytorch.pyth_rules import PythUnpickler
from pyth._serialization.pytorch.torch_tensors import (
    Element,
    as_loaded,
    element_of_class,
    make_tensor,
    part_of,
    unwrapped,
    whole,
)
from pyth._serialization.pytorch.unpickling import Budget, Unpickler, as_text, global_name, is_word
from pyth._serialization.source import DAMAGE, Source, blaming, swap_bytes
from pyth._serialization.zip_reader import Archive

_MAGIC = 0x1950A86A20F9469CFC6C
_STREAM_VERSION = 1001
_TAR_MEMBERS = ("storages", "tensors", "pickle")


@dataclass
class Pickles:
    """What the pickles of one file have in common."""

    budget: Budget
    encoding: str

    def load(
        self, source: Source, persistent: Callable[[Any], Any] | None, swapped: bool = False
    ) -> Any:
        return PythUnpickler(self.budget, persistent, self.encoding, self._nested, swapped).load(
            source
        )

    def _nested(self, data: bytes) -> Any:
        """Plain `pickle` keeps each storage as a whole checkpoint, inside a string."""
        return read_stream(Source.of_bytes(data), self)


def _key(key: Any) -> str:
    if type(key) not in (str, bytes, int):
        raise TypeError(f"a storage's key is a {type(key).__name__}")
    return str(as_text(key))


def _counted_storage(source: Source, element: Element) -> pyth.Storage:
    count = int.from_bytes(source.take(8, "a storage's length"), "little", signed=True)
    return source.storage(element.carrier, element.carried(count))


def read_stream(source: Source, pickles: Pickles) -> Any:
    budget, first = pickles.budget, pickles.load(source, None)
    if type(first) is not int or first != _MAGIC:
        return first  # a plain pickle
    plain = Unpickler(budget)
    if plain.load(source) != _STREAM_VERSION:
        raise FormatError(f"the checkpoint's version is not {_STREAM_VERSION}")
    plain.load(source)  # the writer's system, whose type sizes are wrong

    # The data follow the object, which alone gives their types, so it is read twice.
    start = source.position
    elements: dict[Any, Any] = {}

    def note(identity: Any) -> Any:
        if is_word(identity[0], "module"):
            return identity[1]
        elements.setdefault(_key(identity[2]), element_of_class(global_name(identity[1])))
        return None

    Unpickler(budget, note).load(source)
    with blaming("the list of storages"):
        keys = [_key(key) for key in plain.load(source)]
        loaded = {key: _counted_storage(source, elements[key]) for key in keys}
    end, views = source.position, {}

    def find(identity: Any) -> Any:
        if is_word(identity[0], "module"):
            return identity[1]
        key, view = _key(identity[2]), identity[5] if len(identity) > 5 else None
        element, storage = elements[key], loaded[key]
        if view is not None:
            if _key(view[0]) not in views:
                views[_key(view[0])] = element, part_of(storage, element, view[1], view[2])
            element, storage = views[_key(view[0])]
        return as_loaded(element, storage)

    source.seek(start)
    result = pickles.load(source, find)
    source.seek(end)
    return result


def read_tar(source: Source, pickles: Pickles) -> Any:
    members, budget = {}, pickles.budget
    try:
        with tarfile.open(fileobj=cast("IO[bytes]", source), mode="r:") as archive:
            for member in archive:
                # Older Pythons follow a negative size backwards, for ever.
                if archive.offset < member.offset_data:
                    raise ValueError(f"the member at byte {member.offset} has a negative size")
                members[member.name.removeprefix("./")] = member
            end = archive.offset
    except (tarfile.TarError, *DAMAGE) as error:
        if source.ran_out:
            raise source.truncated() from None
        raise FormatError(f"the tar archive is damaged ({error!s:.200})") from None
    source.section(end, 2 * tarfile.BLOCKSIZE, "the archive's end")
    if not all(name in members for name in _TAR_MEMBERS):
        raise FormatError(f"the file is a tar of {list(members)[:5]}, not a checkpoint; unpack it")
    storages, tensors, pickle = (
        source.section(members[name].offset_data, members[name].size, name) for name in _TAR_MEMBERS
    )
    known: dict[str, Any] = {}
    with blaming("the member 'storages'"):
        _read_tar_storages(storages, Unpickler(budget), known)
    with blaming("the member 'tensors'", struct.error):
        _read_tar_tensors(tensors, Unpickler(budget), known)
    source.seek(source.size)
    return pickles.load(pickle, lambda key: key[0] if type(key) is tuple else known[_key(key)])


def _read_tar_storages(source: Source, plain: Unpickler, known: dict[str, Any]) -> None:
    for _ in range(plain.load(source)):
        key, _, cls = plain.load(source)
        element = element_of_class(global_name(cls))
        known[_key(key)] = as_loaded(element, _counted_storage(source, element))
    for key, root, offset, count in plain.load(source):
        element, storage = unwrapped(known[_key(root)])
        known[_key(key)] = as_loaded(element, part_of(storage, element, offset, count))


def _read_tar_tensors(source: Source, plain: Unpickler, known: dict[str, Any]) -> None:
    for _ in range(plain.load(source)):
        key, storage_key, cls = plain.load(source)
        (rank,) = struct.unpack("<I4x", source.take(8, "a tensor"))
        *shape, offset = struct.unpack(f"<{2 * rank + 1}q", source.take(16 * rank + 8, "a tensor"))
        if storage_key is None:
            element = element_of_class((global_name(cls) or "").replace("Tensor", "Storage"))
            storage = pyth.empty(0, dtype=element.carrier).storage()
        else:
            element, storage = unwrapped(known[_key(storage_key)])
        # As in Torch7, no dimensions meant no elements.
        place = (offset, shape[:rank], shape[rank:]) if rank else (0, [0], [1])
        known[_key(key)] = make_tensor(element, storage, *place)


def _read_member(archive: Archive, folder: str, name: str, pickles: Pickles) -> Any:
    """The pickle `name`, whose storages are in the folder of that name."""
    order, loaded = folder + "byteorder", {}
    swapped = order in archive.members and archive.head(order, 3) == b"big"

    def find(identity: Any) -> Any:
        _, cls, key, _, count, *_ = pickles.budget.copy_of(identity)
        element, key = element_of_class(global_name(cls)), _key(key)
        if key not in loaded:
            count = element.carried(whole(count))
            loaded[key] = element, archive.storage(f"{folder}{name}/{key}", element.carrier, count)
            if swapped:
                swap_bytes(loaded[key][1], element.swap_width)
        first, storage = loaded[key]
        if first != element:
            storage = part_of(storage, element, 0, storage.nbytes() // element.size)
        return as_loaded(element, storage)

    source = archive.open(f"{folder}{name}.pkl")
    pickles.budget.grant(max(0, source.size - archive.source.size))  # it was compressed
    return pickles.load(source, find, swapped)


def read_zip(archive: Archive, folder: str, pickles: Pickles) -> Any:
    result = _read_member(archive, folder, "data", pickles)
    # A frozen TorchScript module keeps its weights apart.
    if folder + "constants.pkl" in archive.members and isinstance(result, Record):
        constants = _read_member(archive, folder, "constants", pickles)
        result.fields.update({"CONSTANTS": constants} if constants else {})
    return result
