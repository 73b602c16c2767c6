"""Frames pickles opcode by opcode, to say what PyTorch would never write."""

import pickle
import pickletools

from support.t7_bytes import longs


def pushed(value):
    """The opcodes for plain data. Bytes are taken to be opcodes already."""
    if type(value) is bytes:
        return value
    if type(value) is tuple:
        return b"(" + b"".join(map(pushed, value)) + b"t"
    return pickletools.optimize(pickle.dumps(value, 3))[2:-1]  # which leaves the memo alone


def named(name):
    return b"c%s\n%s\n" % tuple(name.encode().rsplit(b".", 1))


def called(name, *args):
    return named(name) + pushed(args) + b"R"


def with_state(target, state):
    return target + pushed(state) + b"b"


def pickled(*values):
    return b"".join(b"\x80\x02" + pushed(value) + b"." for value in values)


def stream(value, keys=()):
    """A checkpoint of the second format, up to the contents of its storages."""
    return pickled(0x1950A86A20F9469CFC6C, 1001, {}, value, keys)


def storage(kind):
    """One element of zero, as plain `pickle` nests it."""
    identity = ("storage", named(f"torch.{kind}Storage"), "0", "cpu", 1)
    file = stream(pushed(identity) + b"Q", ("0",)) + longs(1, 0, 0)
    return called("torch.storage._load_from_bytes", b"C%c" % len(file) + file)


def expanded(kind, *sizes):
    """A tensor whose strides are all 0. Those of complex types load as NumPy arrays."""
    return called("torch._utils._rebuild_tensor", storage(kind), 0, sizes, (0,) * len(sizes))
