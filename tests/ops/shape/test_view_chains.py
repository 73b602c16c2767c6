"""Chains of views, against NumPy for values and PyTorch for layouts and errors."""

import functools
import math

import numpy as np
from hypothesis import strategies as st
from support import assert_same, counting, geometry
from support.strategies import (
    SMALL_SIZES,
    basic_keys,
    for_all,
    one_of,
    reshapes,
    shapes,
    view_steps,
)

import pyth


@for_all(300, shape=shapes(4, SMALL_SIZES), data=st.data())
def test_chains_have_numpys_values(shape, data):
    tensor, array = counting(*shape), np.arange(math.prod(shape), dtype="float32").reshape(shape)
    for _ in range(8):
        method, arguments, array = data.draw(view_steps(array))
        tensor = getattr(tensor, method)(*arguments)
        assert_same(tensor, array)
        assert tensor.tolist() == array.tolist()


@functools.cache
@st.composite
def unchecked_steps(draw, shape):
    """A method and its arguments, which are often a little out of range."""
    rank = len(shape)
    dim, index, small = st.integers(-rank - 1, rank), st.integers(-5, 4), st.integers(-1, 4)
    size = st.integers(0, 4)

    def new_shape():
        sizes = draw(reshapes(math.prod(shape)))
        at = draw(st.integers(0, len(sizes) - 1))
        sizes[at] = draw(one_of(*[sizes[at]] * 7, -1, -1, -1, -2, 2))
        return [st.just(sizes)]

    def expanded():
        sizes = [draw(one_of(*[n] * 8, *[-1] * 4, *range(5))) for n in shape]
        return [st.just(draw(st.lists(size, max_size=1)) + sizes)]

    def strided():
        count = draw(st.integers(0, 3))
        return st.tuples(*[size] * count), st.tuples(*[small] * count), st.none() | small

    steps = [
        ("__getitem__", lambda: [basic_keys(shape)]),
        ("__getitem__", lambda: [st.lists(index, max_size=3).map(tuple)]),
        ("narrow", lambda: [dim, index, small]),
        ("select", lambda: [dim, index]),
        ("permute", lambda: [st.permutations(range(rank))]),
        ("permute", lambda: [st.tuples(*[dim] * rank)]),
        ("unfold", lambda: [dim, st.integers(1, 4), small]),
        ("squeeze", lambda: [st.tuples(dim, dim)]),
        ("diagonal", lambda: [st.integers(-4, 4), dim, dim]),
        ("split", lambda: [st.lists(size, min_size=2, max_size=2), dim]),
        *[
            ("view", new_shape),
            ("reshape", new_shape),
            ("expand", expanded),
            ("as_strided", strided),
        ],
        *((name, lambda: [small, dim]) for name in ("split", "chunk")),
        *((name, lambda: [dim, dim]) for name in ("transpose", "flatten")),
        *((name, lambda: [dim]) for name in ("squeeze", "unsqueeze", "unbind")),
        *((name, list) for name in ("t", "squeeze", "contiguous", "clone", "double")),
    ]
    method, arguments = steps[draw(st.integers(0, len(steps) - 1))]
    return method, [draw(argument) for argument in arguments()]


def outcome(tensor, method, arguments, errors):
    """The resulting tensors, or None if the call raises."""
    try:
        result = getattr(tensor, method)(*arguments)
    except errors:
        return None
    return result if isinstance(result, tuple) else (result,)


def layouts(tensors):
    return tensors and [(*geometry(tensor), tensor.is_contiguous()) for tensor in tensors]


@for_all(300, shape=shapes(4, SMALL_SIZES), data=st.data())
def test_chains_have_pytorchs_layouts_and_errors(torch, shape, data):
    theirs = torch.arange(math.prod(shape), dtype=torch.float32).view(shape)
    ours = pyth.tensor(theirs.numpy().ravel()).view(shape)
    for _ in range(16):
        step = data.draw(unchecked_steps(theirs.shape))
        expected = outcome(theirs, *step, (IndexError, ValueError, RuntimeError))
        found = outcome(ours, *step, (IndexError, ValueError))
        assert layouts(found) == layouts(expected)
        if expected:
            which = data.draw(st.integers(0, len(expected) - 1)) if len(expected) > 1 else 0
            ours, theirs = found[which], expected[which]
            assert ours.tolist() == theirs.tolist()
