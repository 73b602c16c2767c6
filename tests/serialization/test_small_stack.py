"""Deeply nested files and objects, on a thread with a stack of 128 KB. None may crash."""

import io
import json
import zipfile

import pytest
from support import run_python
from support.pickle_bytes import called, named, pickled, pushed
from support.t7_bytes import float_storage, float_tensor, instance, ints, longs, number, string

DEPTH = 3000
TENSOR = float_tensor(DEPTH + 1, [1] * 128, [1] * 128, 1, float_storage(DEPTH + 2, [1]))


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name.replace("_", "."), data)
    return file.getvalue()


def npz(header):
    return zipped(a_npy=b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header + b"\0")


def structured(depth):
    return b"{'descr':%s'|u1'%s,'fortran_order':False,'shape':()}" % (
        b"[('a'," * depth,
        b")]" * depth,
    )


def safetensors(depth):
    header = b'{"__metadata__":{"a":' + b"[" * depth + b"]" * depth + b"}}"
    return longs(len(header)) + header


def torchscript(module, attribute=b"N"):
    model = b'{"mainModule":%s}' % module
    return zipped(version="1", model_json=model, attributes_pkl=pickled((attribute,)))


def nested(wrap, inner, depth):
    for _ in range(depth):
        inner = wrap(inner)
    return inner


def as_bytes(data):
    return b"B" + ints(len(data)) + data


def tuples(depth):
    return b"N" + b"\x85" * depth


def in_subclass(args):
    return pushed((named("torch._tensor._rebuild_from_type_v2"), None, args, None))


def array(depth):
    descr = nested(lambda inner: b"]" + pushed(("a", inner)) + b"a", pushed("|u1"), depth)
    memory = called("builtins.bytearray", as_bytes(b"\0"))
    return pickled(called("numpy.ndarray", (), descr, memory, 0, None, "C"))


ATTRIBUTE = json.dumps({"attributes": [{"name": "a", "id": 0}]}).encode()
# Each file, and whether it is within the limits.
FILES = {
    "tables": (b"".join(ints(3, i + 1, 1) + string("a") for i in range(DEPTH)) + TENSOR, True),
    "records": (b"".join(instance(i + 1, "b", b"") for i in range(DEPTH)) + TENSOR, True),
    "readers": (b"".join(instance(i + 1, "a", b"") for i in range(32)) + TENSOR, True),
    "more readers": (b"".join(instance(i + 1, "a", b"") for i in range(DEPTH)) + number(0), False),
    "lists": (pickled(b"]" * DEPTH + b"a" * (DEPTH - 1)), True),
    "tuples": (pickled(tuples(DEPTH)), True),
    "equal keys": (pickled(b"}" + (tuples(100) + b"Ns") * 2), True),
    "deeper keys": (pickled(b"}" + (tuples(990) + b"Ns") * 2), False),
    "checkpoints": (
        nested(
            lambda inner: pickled(called("torch.storage._load_from_bytes", as_bytes(inner))),
            pickled(None),
            17,
        ),
        False,
    ),
    "subclasses": (
        pickled(
            named("torch._tensor._rebuild_from_type_v2") + nested(in_subclass, b")", DEPTH) + b"R"
        ),
        False,
    ),
    "dtype": (array(10), True),
    "deeper dtype": (array(DEPTH), False),
    "json": (safetensors(198), True),
    "deeper json": (safetensors(DEPTH), False),
    "shard index": (b'{"weight_map":' + b"[" * DEPTH, False),
    "modules": (
        torchscript(b'{"name":"a","submodules":[' * 99 + b'{"name":"a"}' + b"]}" * 99),
        True,
    ),
    "attributes": (torchscript(ATTRIBUTE, tuples(DEPTH)), False),
    "npy header": (npz(structured(11)), True),
    "deeper npy header": (npz(structured(90)), False),
    "npy operators": (npz(b"-" * DEPTH + b"1"), False),
}

ON_A_SMALL_STACK = """
    import contextlib, copy, io, pathlib, pickle, signal, sys, threading, warnings
    import numpy, pyth
    from pyth.__main__ import main

    def command(*arguments):
        sys.argv = ["pyth", *map(str, arguments)]
        with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(SystemExit):
            main()

    def use(path):
        command("inspect", path, "--sha256")
        for extension in ("pt", "t7", "safetensors", "npz"):
            command("convert", path, f"{{path}}.{{extension}}")
        try:
            loaded = pyth.load(path, readers={{"a": lambda file, _: file.read_object()}})
        except pyth.FormatError:
            return print(False)
        tensors = pyth.state_dict(loaded)
        assert tensors.keys() == copy.deepcopy(pickle.loads(pickle.dumps(tensors))).keys()
        for format in ("pt", "t7"):
            with contextlib.suppress(TypeError, ValueError):
                pyth.save(loaded, io.BytesIO(), format=format)
        print(True)

    signal.signal = lambda *_: None
    warnings.simplefilter("ignore")
    threading.stack_size(128 * 1024)
    thread = threading.Thread(target=use, args=[pathlib.Path({path!r})])
    thread.start()
    thread.join()
"""


@pytest.mark.parametrize("name", FILES)
def test_a_nested_file_loads_or_is_refused(name, tmp_path):
    data, is_valid = FILES[name]
    (tmp_path / "f").write_bytes(data)
    assert run_python(ON_A_SMALL_STACK.format(path=str(tmp_path / "f"))).strip() == str(is_valid)
