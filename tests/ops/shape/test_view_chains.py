"""Random chains of views, against NumPy for values and PyTorch for layouts and refusals."""

import math
import random

import numpy as np
import pytest
from support import assert_same, counting, geometry
from support.view_steps import legal_step, random_key, random_shape, regrouped

import pyth

CHAINS, STEPS = 150, 8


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
