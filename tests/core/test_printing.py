"""The repr of tensors and storages."""

import math
import re

import numpy as np
import pytest
from support import counting, every_type, noise

import pyth

SHAPES = [(), (0,), (2, 0, 3), (1,), (7,), (45,), (3, 4), (2, 30), (2, 3, 2), (2, 1, 2, 2)]
SUMMARISED = [(1001,), (40, 40), (3, 500), (500, 3), (11, 10, 12)]


def printed(module, array):
    """Without the package's name, whose length decides whether the type needs a new line."""
    return re.sub(rf"\s+dtype={module.__name__}", " dtype=", repr(module.from_numpy(array)))


@every_type
def test_layout_is_pytorchs(torch, name):
    for shape in SHAPES + SUMMARISED:
        array = noise(math.prod(shape), name).reshape(shape)
        assert printed(pyth, array) == printed(torch, array)


@pytest.mark.parametrize("name", ["float32", "float64"])
@pytest.mark.parametrize(
    "values",
    [
        [1, -20, 300],
        [0, 0],
        [-0.0, 0.5],
        [1, 1000],
        [1, 1001],
        [0.5, 1000],
        [1e-5, 2e-5],
        [1e8],
        [1e9, 2e9],
        [math.nan, math.inf, -math.inf],
        [1, math.nan, 20],
        [0.25, -math.inf],
        [1e-30, 1e30, 0],
    ],
    ids=str,
)
def test_notation_is_pytorchs(torch, name, values):
    array = np.array(values, name)
    assert printed(pyth, array) == printed(torch, array)


@pytest.mark.parametrize(("count", "gap"), [(17, " "), (19, "\n       ")])
def test_type_moves_to_its_own_line_rather_than_pass_80_columns(count, gap):
    assert repr(pyth.ByteTensor([1] * count)) == f"tensor({[1] * count},{gap}dtype=pyth.uint8)"


def test_matrix_is_aligned_and_names_an_unusual_type():
    text = "tensor([[  1, -20],\n        [300,   4]], dtype=pyth.int16)"
    assert str(pyth.ShortTensor([[1, -20], [300, 4]])) == text


def test_huge_tensor_shows_only_its_edges():
    assert repr(pyth.tensor([7]).expand(2**60)) == "tensor([7, 7, 7,  ..., 7, 7, 7])"


def test_many_dimensions_print_as_a_size():
    shape = (2,) * 60
    assert repr(pyth.tensor(7).expand(shape)) == f"tensor(<size {shape}>)"


def test_scalar_formats_as_its_number():
    assert f"{pyth.tensor(0.5):.2f} {pyth.tensor(3)}" == "0.50 3"
    assert f"{counting(2)}" == "tensor([0., 1.])"


def test_storage_shows_its_class_and_values():
    assert repr(pyth.IntStorage([1, 2])) == "IntStorage([1, 2])"
    assert repr(pyth.HalfStorage()) == "HalfStorage([])"
    long = pyth.ByteStorage(2000).fill_(1)
    assert repr(long) == "ByteStorage([1, 1, 1,  ..., 1, 1, 1], size=2000)"


@pytest.mark.parametrize(
    "options",
    [
        {"precision": 2},
        {"precision": 0},
        {"sci_mode": False},
        {"sci_mode": True, "precision": 1},
        {"threshold": 5, "edgeitems": 1},
        {"threshold": math.inf, "linewidth": 200},
        {"profile": "short"},
        {"profile": "full", "precision": 7},
    ],
    ids=str,
)
def test_print_options_are_pytorchs(torch, options):
    lists = [0, 0], [1, -20], [1e-6, 0.5, 4000], [1, 1e9], [math.nan, 2.5]
    arrays = [np.array(values, "float32") for values in lists]
    arrays += [np.linspace(-3, 5, 1200, dtype="float32").reshape(3, -1), np.arange(9)]
    shown = []
    for module in (pyth, torch):
        try:
            module.set_printoptions(**options)
            shown.append([printed(module, array) for array in arrays])
        finally:
            module.set_printoptions(profile="default")
    assert shown[0] == shown[1]


@pytest.mark.parametrize(
    "bad", [{"profile": "long"}, {"edgeitems": 0}, {"threshold": "all"}, {"sci_mode": 1}], ids=str
)
def test_a_bad_print_option_changes_nothing(bad):
    with pytest.raises((TypeError, ValueError), match=f"{next(iter(bad))} must be"):
        pyth.set_printoptions(precision=1, **bad)
    assert repr(pyth.tensor(0.5)) == "tensor(0.5000)"
