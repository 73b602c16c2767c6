"""What the Python fuzzers do with an input. Each gives whether it loaded; to raise is a finding."""

import io
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import archives
from support.sweeps import suppress_format_error
from support.t7_bytes import loads

import pyth
from pyth._serialization.t7 import writer as t7_writer

ENCODINGS = ("utf-8", "utf-8", "utf-8", "latin1", "bytes")
READERS = {"own": lambda file, _: [file.read_tensor(pyth.int64, 2), file.read_object()]}


def load(data, **options):
    """The file's first object in a list, or an empty list. Its length picks the way to read it."""
    with suppress_format_error(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "load: ")
        if len(data) % 4:
            return [loads(data, **options)]
        with tempfile.TemporaryFile(buffering=0) as file:
            file.write(data)
            file.seek(0)
            return pyth.load_all(file, mmap=True, **options)
    return []


def flatten(objects):
    """The first element and the last of each tensor must be there to read."""
    with suppress_format_error():
        for tensor in pyth.state_dict(objects).values():
            if isinstance(tensor, pyth.Tensor) and not tensor.is_sparse and tensor.numel():
                dense = tensor._integers if tensor.is_quantized else tensor
                for end in (0, -1):
                    dense[(end,) * tensor.ndim].item()


def t7(data):
    objects = load(data, readers=READERS)
    flatten(objects)
    # `save` takes whatever `load` gives, but it cannot write a body that needs a reader.
    if objects and b"own" not in data and not data.startswith((b"\x80", b"L", b"PK")):
        loads(b"".join(t7_writer.encode(objects[:1], len(data) % 3 == 0, Counter())))
    return bool(objects)


def checkpoints(data):
    """`save` may refuse what was loaded, but what it writes must load."""
    objects = load(archives.packed(data), encoding=ENCODINGS[len(data) % 5])
    flatten(objects)
    try:
        pyth.save(objects, file := io.BytesIO())
    except (TypeError, ValueError):
        return True
    return bool(loads(file.getvalue()))


def any_file(data):
    objects = load(archives.packed(data))
    flatten(objects)
    return bool(objects)


npz = torchscript = any_file


def safetensors(data):
    """After an "H", the header's length is put right. A "{" starts an index of two shards."""
    if not data.startswith(b"{"):
        return any_file(archives.with_length(data))
    with tempfile.TemporaryDirectory() as folder:
        for name in "ab":
            pyth.save({name: pyth.ones(1)}, f"{folder}/{name}", format="safetensors")
        Path(folder, "index").write_bytes(data)
        with suppress_format_error():
            flatten(pyth.load_all(f"{folder}/index"))
            return True
    return False
