"""On an ordinary stack, whatever pyth 0.1 could save still loads, however deep it nests."""

import io

import numpy as np
import pytest

import pyth


def round_trip(value, format):
    pyth.save(value, file := io.BytesIO(), format=format)
    return pyth.load(io.BytesIO(file.getvalue()))


def test_a_key_of_nested_tuples():
    key = None
    for _ in range(500):
        key = (key,)
    assert round_trip({key: 1}, "pt")[key] == 1


@pytest.mark.parametrize(("format", "depth"), [("pt", 200), ("npz", 90)])
def test_a_structured_dtype(format, depth):
    dtype = np.dtype("u1")
    for _ in range(depth):
        dtype = np.dtype([("a", dtype)])
    loaded = round_trip({"x": np.frombuffer(b"\1\2", dtype)}, format)["x"]
    assert loaded.dtype == dtype and loaded.tobytes() == b"\1\2"
