"""The inputs that each fuzzer starts from."""

import io
import json
import pickle
import struct
from pathlib import Path

import archives
import numpy as np
from support.object_graphs import beyond_weights, sample_graphs, sparse_and_quantized
from support.pickle_bytes import called, pickled
from support.t7_bytes import instance, ints, longs, number, table

import pyth

DATA = Path(__file__).resolve().parents[1] / "data" / "files"
LONGEST = 16384
CHECKPOINTS = (".pt", ".pth", ".pkl", ".tar", ".bin")


def t7(files):
    own_body = instance(1, "own", longs(5, 6) + table(2, number(1), ints(4, 1)))
    return [own_body, *(data for path, data in files.items() if path.suffix not in CHECKPOINTS)]


def checkpoints(files):
    found = [data for path, data in files.items() if path.suffix in CHECKPOINTS]
    own = [graph[:1] for graph in sample_graphs(12)]
    own += beyond_weights([pyth.ones(2)])
    own += sparse_and_quantized(pyth)
    found += [saved(value) for value in own] + [saved(1) + saved(pyth.ones(1))]
    found += [pickle.dumps(value, 4) for value in own[-20:]]
    return [seed for data in found for seed in archives.unpacked(data) if len(seed) <= LONGEST]


def saved(value, format="pt"):
    pyth.save(value, file := io.BytesIO(), format=format)
    return file.getvalue()


def arrays():
    kinds = ("bool", "float16", "int64", "uint16", "complex64")
    return [{kind: np.ones((2, 1), kind), "none": np.ones(0), "one": np.array(1)} for kind in kinds]


def safetensors(files):
    found = [saved(each, "safetensors") for each in arrays()]
    header = {
        "__metadata__": {"a": "b"},
        "w": {"dtype": "F4", "shape": [2], "data_offsets": [0, 1]},
    }
    parts = [(json.dumps(header).encode(), b"x")]
    for data in found:
        end = 8 + int.from_bytes(data[:8], "little")
        parts.append((data[8:end], data[end:]))
    index = json.dumps({"metadata": {}, "weight_map": {"a": "a", "b": "./b"}}).encode()
    return [*found, *(b"H" + archives.BETWEEN.join(part) for part in parts), index]


def npz(files):
    others = [
        np.eye(2, dtype=">f4").T,
        np.array(["ab"]),
        np.zeros(1, [("a", "U1"), ("b", "M8[s]")]),
    ]
    np.savez(file := io.BytesIO(), *others)
    found = [file.getvalue(), *(saved(each, "npz") for each in arrays())]
    return [seed for data in found for seed in archives.unpacked(data)]


def torchscript(files):
    tensor = {"dims": ["2"], "strides": ["1"], "offset": "0", "dataType": "INT32"}
    tensor["data"] = {"key": "tensors/0"}
    child = {
        "name": "fc",
        "parameters": [{"name": "w", "tensorId": "0"}],
        "getStateAttributeId": "1",
    }
    model = {
        "mainModule": {"submodules": [child], "attributes": [{"name": "a", "id": "0"}]},
        "tensors": [tensor, {**tensor, "isQuantized": True, "scale": 0.5, "zeroPoint": "1"}],
    }
    attributes = pickled((called("torch.jit._pickle.build_tensor_from_id", 1), [1, {"a": 2}]))
    members = {"version": b"1", "model.json": json.dumps(model).encode(), "tensors/0": bytes(8)}
    members["attributes.pkl"] = attributes
    return archives.unpacked(archives.zip_of({f"m/{k}": v for k, v in members.items()}, False))


def thfile(files):
    """Steps that read an Int, a Long, a Double and a line, as text or in binary."""
    reads = bytes([3, 1, 4, 2, 7, 3, 25, 0])
    return [bytes([5, 16 + data[:1].isdigit(), 0]) + reads + data[:2000] for data in t7(files)]


def generator(files):
    """The recorded state, as each stream's, in the order that generator.c reads."""
    state = files[DATA / "generator.t7"].partition(b"torch.Generator")[2][:5048]
    turned = state[5016:].ljust(48, b"\0") + state[:5016]
    return [struct.pack("<HHBB", size, 700, 1, 0) + turned for size in (5048, 5056)]


MAKERS = {
    make.__name__: make
    for make in (t7, checkpoints, safetensors, npz, torchscript, thfile, generator)
}


def seeds_of(name, folders=()):
    """From the small files in tests/data/files and in `folders`."""
    paths = [path for folder in (DATA, *folders) for path in sorted(folder.rglob("*"))]
    small = [path for path in paths if path.is_file() and path.stat().st_size <= LONGEST]
    return MAKERS[name]({path: path.read_bytes() for path in small})
