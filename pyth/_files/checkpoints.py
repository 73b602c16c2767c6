"""PyTorch's three containers: a tar, a stream of pickles, and a zip."""

from __future__ import annotations

import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any, cast

import pyth
from pyth._files.contents import Contents
from pyth._files.objects import FormatError, Record
from pyth._files.rebuilding import CheckpointUnpickler
from pyth._files.source import Source, fill_storage, swap_bytes
from pyth._files.torch_tensors import (
    Element,
    as_loaded,
    element_of_class,
    make_tensor,
    part_of,
    unwrapped,
    whole,
)
from pyth._files.unpickling import DAMAGE, Budget, Unpickler, global_name, is_word

_MAGIC = 0x1950A86A20F9469CFC6C
_STREAM_VERSION = 1001
_TAR_MEMBERS = ("storages", "tensors", "pickle")
_ZIP_HEADER = struct.Struct("<4s22xHH")
_MOST_DEFLATED = 1032  # the best ratio that the format allows


@contextmanager
def _blaming(part: str) -> Iterator[None]:
    try:
        yield
    except FormatError:
        raise
    except (*DAMAGE, EOFError, struct.error, zlib.error, zipfile.BadZipFile) as error:
        raise FormatError(f"{part} is damaged ({type(error).__name__}: {error!s:.200})") from None


def _unpickle(
    source: Source, budget: Budget, persistent: Callable[[Any], Any], swapped: bool = False
) -> Any:
    return CheckpointUnpickler(budget, persistent, _nested, swapped).load(source)


def _nested(data: bytes, budget: Budget) -> Any:
    """Plain `pickle` keeps each storage as a whole checkpoint, inside a string."""
    return _read_stream(Source.of_bytes(data), budget)


def _key(key: Any) -> str:
    if type(key) not in (str, int):
        raise TypeError(f"a storage's key is a {type(key).__name__}")
    return str(key)


def _counted_storage(source: Source, element: Element) -> pyth.Storage:
    count = int.from_bytes(source.take(8, "a storage's length"), "little", signed=True)
    return source.storage(element.carrier, element.carried(count))


def read_streams(source: Source, first_only: bool) -> Contents:
    budget = Budget(source.size)
    objects = [_read_stream(source, budget)]
    while source.left and not first_only:
        objects.append(_read_stream(source, budget))
    return Contents("pytorch-pickle", objects, source.size)


def _read_stream(source: Source, budget: Budget) -> Any:
    first = CheckpointUnpickler(budget, None, _nested).load(source)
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
    with _blaming("the list of storages"):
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
    result = _unpickle(source, budget, find)
    source.seek(end)
    return result


def read_tar(source: Source) -> Contents:
    members, budget = {}, Budget(source.size)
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
    with _blaming("the member 'storages'"):
        _read_tar_storages(storages, Unpickler(budget), known)
    with _blaming("the member 'tensors'"):
        _read_tar_tensors(tensors, Unpickler(budget), known)
    result = _unpickle(
        pickle, budget, lambda key: key[0] if type(key) is tuple else known[_key(key)]
    )
    source.seek(source.size)
    return Contents("pytorch-tar", [result], source.size)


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


class _Archive:
    """A zip's members, under the folder that holds data.pkl."""

    def __init__(self, source: Source) -> None:
        self.source = source
        try:
            self.zip = zipfile.ZipFile(cast("IO[bytes]", source))
        except zipfile.BadZipFile:
            raise source.truncated(": the zip's directory is missing or damaged") from None
        self.members = {member.filename: member for member in self.zip.infolist()}
        pickles = [name for name in self.members if name.rpartition("/")[2] == "data.pkl"]
        if not pickles:
            if self.members and all(name.endswith(".npy") for name in self.members):
                raise FormatError("the file is a NumPy .npz archive; use numpy.load")
            names = list(self.members)[:5]
            raise FormatError(f"the file is a zip of {names}, not a checkpoint; unpack it")
        self.folder = min(pickles, key=len).removesuffix("data.pkl")
        # Members that overlap could expand without bound.
        if sum(member.compress_size for member in self.members.values()) > source.size:
            raise FormatError(f"the zip's members claim more than its {source.size} bytes")
        order = self.folder + "byteorder" in self.members and self.open("byteorder").read(3)
        self.swapped = order == b"big"
        self.budget = Budget(max(source.size, self.members[self.folder + "data.pkl"].file_size))

    def member(self, name: str) -> zipfile.ZipInfo:
        member = self.members.get(self.folder + name)
        if member is None:
            raise FormatError(f"the zip has no member {name!r:.80}")
        if member.flag_bits & 1 or member.compress_type not in (0, zipfile.ZIP_DEFLATED):
            raise FormatError(f"the member {name!r:.80} is encrypted or oddly compressed")
        if member.file_size > _MOST_DEFLATED * member.compress_size:
            raise FormatError(f"the member {name!r:.80} claims {member.file_size} bytes")
        return member

    def open(self, name: str) -> Source:
        member = self.member(name)
        if member.compress_type == zipfile.ZIP_DEFLATED:
            with self.zip.open(member) as file:
                return Source.of_bytes(file.read(member.file_size))
        header = self.source.section(member.header_offset, _ZIP_HEADER.size, name)
        signature, *lengths = _ZIP_HEADER.unpack(header.read())
        if signature != b"PK\x03\x04":
            raise FormatError(f"the member {name!r:.80} is not at byte {member.header_offset}")
        start = member.header_offset + _ZIP_HEADER.size + sum(lengths)
        return self.source.section(start, member.compress_size, name)

    def storage(self, name: str, element: Element, count: int) -> pyth.Storage:
        member = self.member(name)
        if count * element.size > member.file_size:
            raise FormatError(
                f"the member {name!r:.80} has {member.file_size} bytes, "
                f"too few for {count} elements of {element.name}"
            )
        if member.compress_type == zipfile.ZIP_DEFLATED:
            with self.zip.open(member) as file:
                storage = fill_storage(file, element.carrier, element.carried(count))
        else:
            storage = self.open(name).storage(element.carrier, element.carried(count))
        if self.swapped:
            swap_bytes(storage, element.swap_width)
        return storage

    def unpickle(self, name: str) -> Any:
        loaded: dict[str, tuple[Element, pyth.Storage]] = {}

        def find(identity: Any) -> Any:
            _, cls, key, _, count, *_ = self.budget.copy_of(identity)
            element, key = element_of_class(global_name(cls)), _key(key)
            if key not in loaded:
                loaded[key] = element, self.storage(f"{name}/{key}", element, whole(count))
            first, storage = loaded[key]
            if first != element:
                storage = part_of(storage, element, 0, storage.nbytes() // element.size)
            return as_loaded(element, storage)

        return _unpickle(self.open(f"{name}.pkl"), self.budget, find, self.swapped)


def read_zip(source: Source) -> Contents:
    with _blaming("the zip archive"):
        archive = _Archive(source)
        result = archive.unpickle("data")
        # A frozen TorchScript module keeps its weights apart.
        if archive.folder + "constants.pkl" in archive.members and isinstance(result, Record):
            constants = archive.unpickle("constants")
            result.fields.update({"CONSTANTS": constants} if constants else {})
    source.seek(source.size)
    return Contents("pytorch-zip", [result], source.size)
