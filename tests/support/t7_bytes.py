"""Frames binary .t7 files field by field, from the format's description."""

import io
import struct

import pyth


def ints(*values):
    return struct.pack(f"<{len(values)}i", *values)


def longs(*values):
    return struct.pack(f"<{len(values)}q", *values)


def counted(data):
    return ints(len(data)) + data


def number(value):
    return ints(1) + struct.pack("<d", value)


def string(text):
    return ints(2) + counted(text.encode())


def table(index, *items):
    return ints(3, index, len(items) // 2) + b"".join(items)


def instance(index, name, body, version=1):
    return ints(4, index) + counted(b"V %d" % version) + counted(name.encode()) + body


def float_storage(index, values, count=None):
    body = longs(len(values) if count is None else count) + struct.pack(f"<{len(values)}f", *values)
    return instance(index, "torch.FloatStorage", body)


def float_tensor(index, sizes, strides, offset, storage):
    body = ints(len(sizes)) + longs(*sizes, *strides, offset) + storage
    return instance(index, "torch.FloatTensor", body)


def loads(data, **options):
    return pyth.load(io.BytesIO(data), **options)


def dumps(value, **options):
    file = io.BytesIO()
    pyth.save(value, file, format="t7", **options)
    return file.getvalue()
