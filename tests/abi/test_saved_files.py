"""THFile reads Torch7's saved files, and writes the same bytes again."""

import ctypes
from pathlib import Path

import pytest
from abi.library import ELEMENTS

FILES = Path(__file__).parent.parent / "data" / "files"
STRING, TABLE = 2, 3
DIALECTS = {
    "types_ascii.t7": [("THFile_ascii",)],
    "types_long4.t7": [("THFile_binary",), ("THDiskFile_longSize", 4)],
    "types_bigendian.t7": [("THFile_binary",), ("THDiskFile_bigEndianEncoding",)],
}


class Copier:
    """Moves a table of tensors between two files, field by field."""

    def __init__(self, library, source, target):
        self.library, self.source, self.target = library, source, target

    def run(self, element, count):
        values, length = (ELEMENTS[element] * count)(), ctypes.c_size_t(count)
        for verb, file in [("read", self.source), ("write", self.target)]:
            symbol = f"THFile_{verb}{element}Raw"
            assert self.library.call(symbol, file, values, length, returns=ctypes.c_long) == count
        return values

    def scalar(self, element):
        return self.run(element, 1)[0]

    def string(self):
        return bytes(self.run("Char", self.scalar("Int"))).decode()

    def value(self):
        tag = self.scalar("Int")
        if tag == STRING:
            return self.string()
        _index = self.scalar("Int")
        if tag == TABLE:
            return {self.value(): self.value() for _ in range(self.scalar("Int"))}
        _version, name = self.string(), self.string().removeprefix("torch.")
        if name.endswith("Storage"):
            return list(self.run(name.removesuffix("Storage"), self.scalar("Long")))
        rank = self.scalar("Int")
        _sizes, _strides, _offset = (self.run("Long", count) for count in (rank, rank, 1))
        return self.value()


@pytest.mark.parametrize("name", DIALECTS)
def test_a_copy_by_fields_has_the_same_bytes(library, name, tmp_path):
    files = [
        library.new("THDiskFile_new", bytes(FILES / name), b"r", 0),
        library.new("THDiskFile_new", bytes(tmp_path / name), b"w", 0),
    ]
    for file in files:
        for symbol, *arguments in DIALECTS[name]:
            library.call(symbol, file, *arguments)
    table = Copier(library, *files).value()
    for file in files:
        library.call("THFile_free", file)
    assert table["Int"] == [-(2**31), -1, 0, 1, 66051, 2**31 - 1]
    assert (tmp_path / name).read_bytes() == (FILES / name).read_bytes()
