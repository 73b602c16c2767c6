"""Hypothesis strategies for shapes, dimensions, index keys and views."""

import functools
import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from support import SCALE

SMALL_SIZES = (1, 2, 3, 4, 5, 6, 0)

# Hypothesis mixes the larger constants of loaded modules into its integers. These avoid that, so
# a test gets the same examples alone as in the whole suite.
seeds = st.tuples(st.integers(0, 99), st.integers(0, 99))
# For the values and strides of operands, which are too many to draw one by one.
rngs = st.builds(np.random.default_rng, seeds)


def for_all(count, /, **strategies):
    """`given`, with `count` examples."""
    return lambda test: settings(max_examples=count * SCALE)(given(**strategies)(test))


@functools.lru_cache(None, typed=True)
def one_of(*values):
    """`sampled_from`, which shrinks towards the first value."""
    return st.sampled_from(values)


@functools.cache
def shapes(max_dims=4, sizes=(1, 2, 3, 5, 8, 17, 0, 1, 3), min_dims=0):
    return st.one_of(st.tuples(*[one_of(*sizes)] * n) for n in range(min_dims, max_dims + 1))


@functools.cache
def dims(rank):
    """A dimension, counted from either end. A scalar takes 0 and -1."""
    return st.integers(-max(rank, 1), max(rank, 1) - 1)


@st.composite
def shapes_with_dim(draw, *limits, **more):
    shape = draw(shapes(*limits, **more))
    return shape, draw(dims(len(shape)))


@functools.cache
@st.composite
def broadcastable(draw, shape):
    """A shape that broadcasts to `shape`."""
    start = draw(one_of(*[0] * len(shape), *range(len(shape) + 1)))
    return tuple(draw(one_of(size, size, size, 1)) for size in shape[start:])


@functools.cache
@st.composite
def reshapes(draw, count):
    """A shape of `count` elements."""
    shape = []
    for _ in range(draw(st.integers(0, 3))):
        shape.append(draw(one_of(*(n for n in range(1, 13) if count % n == 0))))
        count //= shape[-1]
    shape.insert(draw(st.integers(0, len(shape))), count)
    return shape


BOUNDS = one_of(*[None] * 15, *range(-7, 8))
SLICES = st.builds(slice, BOUNDS, BOUNDS, one_of(None, 1, 2, 3))


@functools.cache
@st.composite
def basic_keys(draw, shape):
    """Integers, slices, an ellipsis and perhaps None."""
    key = [
        draw(st.integers(-size, size - 1) if size and draw(st.integers(0, 3)) == 3 else SLICES)
        for size in shape
    ]
    start = draw(st.integers(0, len(key)))
    key[start : draw(st.integers(start, len(key)))] = [...]
    if draw(st.booleans()):
        key.insert(draw(st.integers(0, len(key))), None)
    return tuple(key)


@functools.cache
@st.composite
def advanced_keys(draw, shape):
    """Basic items mixed with bools, index arrays and masks, which mostly broadcast together."""
    common, rng = draw(shapes(2, (2, 1, 3, 9, 0, 2, 3), 1)), draw(rngs)
    kinds = one_of("index", "mask", "slice", "int", "None", "bool", "...", *["index", "slice"] * 2)
    key, rest = [], list(shape)
    while rest and draw(st.integers(0, 9)) < 9:
        kind, size, width = draw(kinds), rest[0], 1
        if kind in ("None", "bool"):
            item, width = None if kind == "None" else draw(one_of(*[True] * 7, False)), 0
        elif kind == "..." and not any(each is ... for each in key):
            item, width = ..., draw(st.integers(0, len(rest)))
        elif kind in ("slice", "...") or size == 0:
            item = slice(draw(one_of(0, 1)), None, draw(one_of(1, 2)))
        elif kind == "int":
            item = draw(st.integers(-size, size - 1))
        elif kind == "mask":
            width = draw(st.integers(1, min(len(rest), 3)))
            flags = rng.permutation(math.prod(rest[:width])) < common[-1]
            item = flags.reshape(rest[:width]).astype(draw(one_of("bool", "uint8")))
        else:
            values = rng.integers(-size, size, draw(broadcastable(common)))
            item = np.asarray(values, draw(one_of("int64", "int32")))
        key.append(item)
        del rest[:width]
    return key + [slice(None)] * len(rest) * any(each is ... for each in key)


@st.composite
def view_steps(draw, array):
    """A method that `array`'s shape allows, its arguments, and NumPy's result."""
    shape, rank = array.shape, array.ndim
    methods = ["__getitem__", "reshape", "unsqueeze", "squeeze", "permute", "expand", "contiguous"]
    methods += ["narrow", "select", "unfold"] * any(shape) + ["transpose", "diagonal"] * (rank > 1)
    method = draw(one_of(*methods))
    if method in ("narrow", "select", "unfold"):
        dim = draw(one_of(*(dim for dim in range(rank) if shape[dim])))
        start, before = draw(st.integers(0, shape[dim] - 1)), (slice(None),) * dim
        length = draw(st.integers(1, shape[dim] - start))
    elif method in ("permute", "transpose", "diagonal"):
        order = draw(st.permutations(range(rank)))
    match method:
        case "__getitem__":
            return method, (key := draw(basic_keys(shape)),), array[key]
        case "reshape":
            return method, (size := draw(reshapes(array.size)),), array.reshape(size)
        case "unsqueeze":
            return method, (dim := draw(dims(rank + 1)),), np.expand_dims(array, dim)
        case "squeeze":
            return method, (), array.squeeze()
        case "permute":
            return method, (order,), array.transpose(order)
        case "expand":
            size = [
                *draw(one_of((), (2,))),
                *(draw(one_of(1, 2, 3)) if n == 1 else n for n in shape),
            ]
            return method, (size,), np.broadcast_to(array, size)
        case "narrow":
            return method, (dim, start, length), array[(*before, slice(start, start + length))]
        case "select":
            return method, (dim - rank, start), array[(*before, start, ...)]
        case "unfold":
            step = draw(one_of(1, 2, 3))
            windows = np.lib.stride_tricks.sliding_window_view(array, length, dim)
            return method, (dim, length, step), windows[(*before, slice(None, None, step))]
        case "transpose":
            return method, order[:2], array.swapaxes(*order[:2])
        case "diagonal":
            arguments = draw(st.integers(-2, 2)), *order[:2]
            return method, arguments, array.diagonal(*arguments)
    return method, (), array
