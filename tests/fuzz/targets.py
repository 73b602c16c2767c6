"""What the Python fuzzers do with an input. Each gives whether it loaded; to raise is a finding."""

import tempfile
import warnings
from contextlib import suppress

import archives
from t7_bytes import dumps, loads

import pyth

READERS = {"own": lambda file, _: [file.read_tensor(pyth.int64, 2), file.read_object()]}


def load(data, **options):
    """The file's first object in a list, or an empty list. Its length picks the way to read it."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "load: ")
            if len(data) % 4:
                return [loads(data, **options)]
            with tempfile.TemporaryFile(buffering=0) as file:
                file.write(data)
                file.seek(0)
                return pyth.load_all(file, mmap=True, **options)
    except pyth.FormatError:
        return []


def flatten(objects):
    """The first element and the last of each tensor must be there to read."""
    with suppress(pyth.FormatError):
        for tensor in pyth.state_dict(objects).values():
            if isinstance(tensor, pyth.Tensor) and not tensor.is_sparse and tensor.numel():
                for end in (0, -1):
                    tensor[(end,) * tensor.ndim].item()


def t7(data):
    objects = load(data, readers=READERS)
    flatten(objects)
    # `save` takes whatever `load` gives, but it cannot write a body that needs a reader.
    if objects and b"own" not in data and not data.startswith((b"\x80", b"L", b"PK")):
        loads(dumps(objects[0], text=len(data) % 3 == 0))
    return bool(objects)


def checkpoints(data):
    objects = load(archives.packed(data))
    flatten(objects)
    return bool(objects)
