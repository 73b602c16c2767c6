"""Random chains of views, against NumPy for values and PyTorch for layouts and refusals."""

import math
import random

import numpy as np
import pytest
from support import assert_same, counting, geometry

import pyth

CHAINS, STEPS = 150, 8


def random_shape(rng):
    return [rng.choice([0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 6]) for _ in range(rng.randint(0, 4))]


def regrouped(rng, count):
    """A random shape of `count` elements."""
    shape = []
    for _ in range(rng.randint(0, 3)):
        shape.append(rng.choice([n for n in range(1, 13) if count % n == 0]))
        count //= shape[-1]
    shape.append(count)
    rng.shuffle(shape)
    return shape


def random_key(rng, shape):
    def bound():
        return rng.choice([None, None, rng.randint(-7, 7)])

    key = [
        rng.randrange(-size, size)
        if size and rng.random() < 0.25
        else slice(bound(), bound(), rng.choice([None, 1, 2, 3]))
        for size in shape
    ]
    start = rng.randint(0, len(key))
    key[start : rng.randint(start, len(key))] = [...]
    if rng.random() < 0.3:
        key.insert(rng.randint(0, len(key)), None)
    return tuple(key)


def legal_step(rng, array):
    """A method, its arguments, and NumPy's result."""
    shape, rank = array.shape, array.ndim
    key, new_shape = random_key(rng, shape), regrouped(rng, array.size)
    place, order = rng.randint(-rank - 1, rank), rng.sample(range(rank), rank)
    stretched = [2] * rng.randint(0, 1) + [rng.randint(1, 3) if n == 1 else n for n in shape]
    steps = [
        ("__getitem__", (key,), array[key]),
        ("reshape", (new_shape,), array.reshape(new_shape)),
        ("unsqueeze", (place,), np.expand_dims(array, place)),
        ("squeeze", (), array.squeeze()),
        ("permute", (order,), array.transpose(order)),
        ("expand", (stretched,), np.broadcast_to(array, stretched)),
        ("contiguous", (), array),
    ]
    if rank and shape[dim := rng.randrange(rank)]:
        start, step = rng.randrange(shape[dim]), rng.randint(1, 3)
        length, before = rng.randint(1, shape[dim] - start), (slice(None),) * dim
        windows = np.lib.stride_tricks.sliding_window_view(array, length, dim)
        steps += [
            ("narrow", (dim, start, length), array[(*before, slice(start, start + length))]),
            ("select", (dim - rank, start), array[(*before, start, ...)]),
            ("unfold", (dim, length, step), windows[(*before, slice(None, None, step))]),
        ]
    if rank > 1:
        (a, b), offset = order[:2], rng.randint(-2, 2)
        steps += [
            ("transpose", (a, b), array.swapaxes(a, b)),
            ("diagonal", (offset, a, b), array.diagonal(offset, a, b)),
        ]
    return rng.choice(steps)


@pytest.mark.parametrize("seed", range(4))
def test_chains_pick_the_values_that_numpy_does(seed):
    rng = random.Random(seed)
    for _ in range(CHAINS):
        shape = random_shape(rng)
        tensor, history = counting(*shape), [shape]
        array = np.arange(math.prod(shape), dtype="float32").reshape(shape)
        for _ in range(STEPS):
            method, arguments, array = legal_step(rng, array)
            history.append((method, arguments))
            tensor = getattr(tensor, method)(*arguments)
            assert_same(tensor, array, history)
            assert tensor.tolist() == array.tolist(), history


def wild_step(rng, shape):
    """A method and its arguments, which are often a little out of range."""
    rank = len(shape)

    def dim():
        return rng.randint(-rank - 1, rank)

    def small(least=-1):
        return rng.randint(least, 4)

    new_shape = regrouped(rng, math.prod(shape))
    if rng.random() < 0.4:
        new_shape[rng.randrange(len(new_shape))] = rng.choice([-1, -1, -1, -2, 2])
    stretched = [small(0)] * rng.randint(0, 1) + [rng.choice([n, n, -1, small(0)]) for n in shape]
    sizes = [small(0) for _ in range(rng.randint(0, 3))]
    return rng.choice(
        [
            ("__getitem__", random_key(rng, shape)),
            ("__getitem__", tuple(small(-5) for _ in range(rng.randint(0, 3)))),
            ("narrow", dim(), small(-5), small()),
            ("select", dim(), small(-5)),
            ("transpose", dim(), dim()),
            ("t",),
            ("permute", rng.sample(range(rank), rank)),
            ("permute", [dim() for _ in range(rank)]),
            ("unfold", dim(), small(1), small()),
            ("view", new_shape),
            ("reshape", new_shape),
            ("flatten", dim(), dim()),
            ("expand", stretched),
            ("squeeze",),
            ("squeeze", dim()),
            ("squeeze", (dim(), dim())),
            ("unsqueeze", dim()),
            ("as_strided", sizes, [small() for _ in sizes], rng.choice([None, small()])),
            ("diagonal", small(-4), dim(), dim()),
            ("split", small(), dim()),
            ("split", [small(0), small(0)], dim()),
            ("chunk", small(), dim()),
            ("unbind", dim()),
            ("contiguous",),
            ("clone",),
            ("double",),
        ]
    )


def outcome(tensor, method, arguments, refusals):
    """The resulting tensors, or None if the call is refused."""
    try:
        result = getattr(tensor, method)(*arguments)
    except refusals:
        return None
    return result if isinstance(result, tuple) else (result,)


def layouts(tensors):
    return tensors and [(*geometry(tensor), tensor.is_contiguous()) for tensor in tensors]


@pytest.mark.parametrize("seed", range(3))
def test_chains_have_pytorchs_layouts_and_refusals(torch, seed):
    rng = random.Random(seed)
    for _ in range(CHAINS):
        shape = random_shape(rng)
        theirs = torch.arange(math.prod(shape), dtype=torch.float32).view(shape)
        ours = pyth.tensor(theirs.numpy().ravel()).view(shape)
        for _ in range(2 * STEPS):
            method, *arguments = wild_step(rng, theirs.shape)
            call = geometry(theirs), method, arguments
            expected = outcome(theirs, method, arguments, (IndexError, ValueError, RuntimeError))
            found = outcome(ours, method, arguments, (IndexError, ValueError))
            assert layouts(found) == layouts(expected), call
            if expected:
                piece = rng.randrange(len(expected))
                ours, theirs = found[piece], expected[piece]
                assert ours.tolist() == theirs.tolist(), call
