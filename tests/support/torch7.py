"""The forward passes recorded from Torch7, and records written as it would have saved them."""

import re
from functools import cache
from pathlib import Path

import numpy as np

import pyth

FOLDER = Path(__file__).parent.parent / "data" / "networks"


@cache
def recorded(file):
    return pyth.load(FOLDER / f"{file}.t7")


def every_case():
    return [case for path in sorted(FOLDER.glob("*.t7")) for case in recorded(path.stem)]


def named(pattern):
    return [case for case in every_case() if re.search(pattern, case["name"])]


def case(name):
    (found,) = named(f"^{re.escape(name)}$")
    return found


def layer(name, *modules, **fields):
    fields |= {"modules": list(modules)} if modules else {}
    return pyth.Record(name if "." in name else f"nn.{name}", fields)


def graph(*nodes):
    """Each node is its `data` and the positions of its arguments, where 0 is the input."""
    tables = [{}]
    for data, *arguments in nodes:
        tables.append({**data, "mapindex": [tables[at] for at in arguments]})
    order = [pyth.Record("nngraph.Node", {"data": data}) for data in tables]
    return layer("gModule", forwardnodes=order, innode=order[0], outnode=order[-1])


def moved(value, library):
    """A copy of nested tensors, as the library's."""
    if isinstance(value, dict):
        return {key: moved(item, library) for key, item in value.items()}
    if isinstance(value, list):
        return [moved(item, library) for item in value]
    return library.from_dlpack(value.detach().clone())


def flat(value):
    return [x for item in value for x in flat(item)] if isinstance(value, list) else [value]


def assert_agrees(found, expected, tolerance=2e-6):
    """The same nesting, shapes and dtypes, and values within a share of the largest."""
    if isinstance(expected, list):
        assert type(found) is list
        for ours, theirs in zip(found, expected, strict=True):
            assert_agrees(ours, theirs, tolerance)
        return
    ours, theirs = (
        x if isinstance(x, np.ndarray) else x.detach().numpy() for x in (found, expected)
    )
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    np.testing.assert_allclose(
        ours, theirs, 0, tolerance * np.abs(theirs[np.isfinite(theirs)]).max()
    )
