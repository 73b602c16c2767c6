"""The inputs that each fuzzer starts from."""

import struct
from pathlib import Path

import archives
from t7_bytes import instance, ints, longs, number, table

DATA = Path(__file__).resolve().parents[1] / "data" / "files"
LONGEST = 16384
CHECKPOINTS = (".pt", ".pth", ".pkl", ".tar", ".bin")


def t7(files):
    own_body = instance(1, "own", longs(5, 6) + table(2, number(1), ints(4, 1)))
    return [own_body, *(data for path, data in files.items() if path.suffix not in CHECKPOINTS)]


def checkpoints(files):
    found = [data for path, data in files.items() if path.suffix in CHECKPOINTS]
    return [seed for data in found for seed in archives.unpacked(data)]


def thfile(files):
    """Steps that read an Int, a Long, a Double and a line, as text or in binary."""
    reads = bytes([3, 1, 4, 2, 7, 3, 25, 0])
    return [bytes([5, 16 + data[:1].isdigit(), 0]) + reads + data[:2000] for data in t7(files)]


def generator(files):
    """The recorded state, as each stream's, in the order that generator.c reads."""
    state = files[DATA / "generator.t7"].partition(b"torch.Generator")[2][:5048]
    turned = state[5016:].ljust(48, b"\0") + state[:5016]
    return [struct.pack("<HHBB", size, 700, 1, 0) + turned for size in (5048, 5056)]


MAKERS = {make.__name__: make for make in (t7, checkpoints, thfile, generator)}


def seeds_of(name, folders=()):
    """From the small files in tests/data/files and in `folders`."""
    paths = [path for folder in (DATA, *folders) for path in sorted(folder.rglob("*"))]
    small = [path for path in paths if path.is_file() and path.stat().st_size <= LONGEST]
    return MAKERS[name]({path: path.read_bytes() for path in small})
