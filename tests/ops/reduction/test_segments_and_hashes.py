"""`segment_reduce` and `hash_tensor`."""

import math

import numpy as np
import pytest
from support.oracle import ALL_TYPES, assert_matches, operand, ours, torch

import pyth

LENGTHS = [[2, 0, 4, 1], [0, 7, 0, 0]]


@pytest.mark.parametrize("initial", [None, 0.5])
@pytest.mark.parametrize("reduce", ["sum", "mean", "prod", "max", "min"])
def test_segments_against_pytorch(reduce, initial):
    data, lengths = operand(np.random.default_rng(0), (2, 7, 3), "float64"), torch.tensor(LENGTHS)
    offsets = torch.tensor([[1, 3, 3, 6], [0, 0, 5, 7]], dtype=torch.int32)
    for name, bounds in (("lengths", lengths), ("offsets", offsets)):
        options = {"axis": 1, "initial": initial}
        expected = torch.segment_reduce(data, reduce, **{name: bounds}, **options)
        actual = pyth.segment_reduce(ours(data), reduce, **{name: ours(bounds)}, **options)
        assert_matches(actual, expected, name)


@pytest.mark.parametrize(
    ("reduce", "initial", "expected"),
    [
        ("sum", None, [0, 1, 1, 1]),
        ("mean", 4, [0, 0.5, 0.5, 1]),
        ("prod", 2, [0, 6, 6, 2]),
        ("max", 3, [0, 0.5, 0.5, 0]),
        ("min", 1, [0, 0, 0, 1]),
    ],
)
def test_segment_gradients(reduce, initial, expected):
    data = pyth.tensor([9.0, 3, 3, 1], requires_grad=True)
    offsets = pyth.tensor([1, 3, 3, 4])
    pyth.segment_reduce(data, reduce, offsets=offsets, initial=initial).sum().backward()
    assert data.grad.tolist() == expected


@pytest.mark.parametrize("dtype", [pyth.float16, pyth.float32, pyth.float64], ids=str)
def test_segment_means_do_not_overflow(dtype):
    largest = pyth.finfo(dtype).max
    data = pyth.full((4,), largest, dtype=dtype)
    means = pyth.segment_reduce(data, "mean", lengths=pyth.tensor([4, 0]))
    assert means.dtype is dtype and means[0] == largest and math.isnan(means[1])


@pytest.mark.parametrize(
    ("bounds", "error", "message"),
    [
        ({}, TypeError, "either lengths or offsets"),
        ({"lengths": [1.0, 2.0]}, TypeError, "got pyth.float32"),
        ({"lengths": [[3]]}, ValueError, r"shape \(1, 1\)"),
        ({"lengths": [1, 1]}, ValueError, "add up to 3, got 2"),
        ({"lengths": [4, -1]}, ValueError, "must ascend"),
        ({"lengths": [2**63 - 1, 2**63 - 1, 5]}, ValueError, "must ascend"),
        ({"offsets": [0, 4]}, ValueError, "from 0 to 3"),
    ],
)
def test_bad_segments(bounds, error, message):
    tensors = {name: pyth.tensor(values) for name, values in bounds.items()}
    with pytest.raises(error, match=message):
        pyth.segment_reduce(pyth.ones(3), "sum", **tensors)


@pytest.mark.parametrize("name", ALL_TYPES)
def test_hashes_against_pytorch(name):
    x = operand(np.random.default_rng(0), (7, 11, 3), name, False)
    for dim in (None, (), 1, (0, 2)):
        assert_matches(ours(x).hash_tensor(dim).long(), x.hash_tensor(dim).long())
    options = {"axis": -1, "keepdims": True}
    assert_matches(ours(x).hash_tensor(**options).long(), x.hash_tensor(**options).long())


@pytest.mark.parametrize("name", ["uint16", "uint32", "uint64"])
def test_hashes_of_unsigned_integers(name):
    values = np.random.default_rng(0).integers(np.iinfo(name).max, size=(5, 13), dtype=name)
    out = pyth.empty(0, dtype=pyth.uint64)
    assert pyth.hash_tensor(pyth.tensor(values), 1, out=out) is out
    assert out.tolist() == np.bitwise_xor.reduce(values, 1).tolist()


def test_bad_hashes():
    with pytest.raises(TypeError, match=r"the result is pyth\.uint64"):
        pyth.hash_tensor(pyth.ones(2), out=pyth.empty(()))
    with pytest.raises(TypeError, match="complex64"):
        pyth.tensor([1j]).hash_tensor()
    with pytest.raises(IndexError, match="is empty"):
        pyth.ones(2, 0).hash_tensor(1)
    with pytest.raises(ValueError, match="mode must be 0"):
        pyth.ones(2).hash_tensor(mode=1)
