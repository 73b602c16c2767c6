"""Seeded operands for pyth and PyTorch alike, and the comparison of their results."""

import math

import numpy as np

import pyth
from support import TYPES
from support.pytorch import import_torch

torch = import_torch()

ALL_TYPES = [*TYPES, "bfloat16"]
ALL_FLOATS = [name for name in ALL_TYPES if "float" in name]
EXACT = {"rtol": 0, "atol": 0}
SPECIALS = [0.0, -0.0, 1.0, -1.0, 0.5, math.inf, -math.inf, math.nan]


def random_values(rng, shape, name, specials=True):
    """A PyTorch tensor. Floats lie in -4..4, with some zeros, NaN and infinities if asked."""
    if name == "bool":
        values = rng.random(shape) < 0.5
    elif name in ALL_FLOATS:
        values = rng.uniform(-4, 4, shape)
        if specials:
            values = np.where(rng.random(shape) < 0.15, rng.choice(SPECIALS, shape), values)
    else:
        limits = np.iinfo(name)
        values = rng.integers(max(limits.min, -9), 10, shape)
        if specials:
            extremes = rng.choice([limits.min, limits.max, limits.max // 3], shape)
            values = np.where(rng.random(shape) < 0.15, extremes, values)
    return torch.tensor(np.asarray(values)).to(getattr(torch, name))


def scattered(rng, tensor):
    """The same values, with the dimensions in any order in memory, some with gaps."""
    rank = tensor.ndim
    order = rng.permutation(rank) if rng.random() < 0.5 else np.arange(rank)
    strides, room = [0] * rank, 1
    for dim in reversed(order):
        strides[dim] = room * int(rng.choice([1, 1, 1, 2]))
        room = strides[dim] * max(tensor.shape[dim], 1) + int(rng.choice([0, 0, 0, 3]))
    offset = int(rng.integers(3))
    memory = torch.zeros(room + offset, dtype=tensor.dtype)
    return memory.as_strided(tensor.shape, strides, offset).copy_(tensor)


def ours(value, device="cpu"):
    """For a PyTorch tensor, a pyth one with the same layout in memory of its own."""
    if isinstance(value, torch.dtype):
        return getattr(pyth, str(value).removeprefix("torch."))
    if isinstance(value, (tuple, list)):
        return type(value)(ours(item, device) for item in value)
    if not isinstance(value, torch.Tensor):
        return value
    base = torch.empty(0, dtype=value.dtype).set_(value.untyped_storage())
    memory = pyth.from_dlpack(base).to(device, copy=True)
    return memory.as_strided(value.shape, value.stride(), value.storage_offset())


def operand(rng, shape, name, specials=True):
    return scattered(rng, random_values(rng, shape, name, specials))


def assert_matches(actual, expected, note="", **tolerances):
    """The same structure, types and shapes, with values within PyTorch's usual tolerances."""
    if isinstance(expected, tuple):
        assert len(actual) == len(expected), note
        for one, other in zip(actual, expected, strict=True):
            assert_matches(one, other, note, **tolerances)
    elif isinstance(expected, torch.Tensor):
        found = torch.from_dlpack(actual.to("cpu", copy=True))
        if found.dtype != expected.dtype or not found.equal(expected):  # assert_close is slow
            torch.testing.assert_close(
                found, expected, equal_nan=True, msg=lambda text: f"{text}\n{note}", **tolerances
            )
    else:
        assert (type(actual), actual) == (type(expected), expected), note


def compare(name, *arguments, tolerances=None, on="cpu", **keywords):
    """Call a function of both libraries. Where PyTorch has a result, pyth's must match it."""
    own = ours(arguments, on), {key: ours(value, on) for key, value in keywords.items()}
    function, peer = pyth, torch
    for part in name.split("."):
        function, peer = getattr(function, part), getattr(peer, part)
    expected = peer(*arguments, **keywords)
    actual = function(*own[0], **own[1])
    assert_matches(actual, expected, (name, arguments, keywords), **(tolerances or {}))
    for result in actual if isinstance(actual, tuple) else [actual]:
        assert not pyth.is_tensor(result) or result.device.type == on
    return actual
