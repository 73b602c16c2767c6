"""Copies and fills between any layouts, checked over the whole of the memory."""

import itertools
import math
import random
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import strategies as st
from support import NUMPY_TYPES, THREAD_COUNTS, assert_same, convert, noise
from support.strategies import broadcastable, for_all, one_of, seeds, shapes

import pyth

pytestmark = [pytest.mark.kernels, pytest.mark.filterwarnings("ignore:Casting complex")]


class Layout(NamedTuple):
    shape: list
    strides: list
    offset: int

    @property
    def extent(self):
        """Enough elements for the view and a margin after it."""
        spans = (max(n - 1, 0) * step for n, step in zip(self.shape, self.strides, strict=True))
        return self.offset + sum(spans) + 40

    def array(self, memory):
        steps = [stride * memory.itemsize for stride in self.strides]
        return np.lib.stride_tricks.as_strided(memory[self.offset :], self.shape, steps)

    def tensor(self, memory):
        return pyth.from_numpy(memory).as_strided(*self)


SIZES = (1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 31, 32, 33, 64, 65, 100, 129, 300, 513)
NAMES = one_of(*NUMPY_TYPES)
TYPE_PAIRS = NAMES.map(lambda name: (name, name)) | st.tuples(NAMES, NAMES)


@st.composite
def bounded_shapes(draw, limit=6000, ranks=(0, 1, 2, 2, 2, 3, 3, 4, 5)):
    shape = []
    for _ in range(draw(one_of(*ranks))):
        shape.append(draw(one_of(*(n for n in SIZES if n * math.prod(shape) <= limit))))
    return shape


def layout(rng, shape, may_overlap=False):
    """Any order of dimensions, with or without steps and padding."""
    strides, stride = [0] * len(shape), 1
    for dim in rng.sample(range(len(shape)), len(shape)):
        strides[dim] = stride * rng.choice([1, 1, 1, 1, 2, 3])
        stride = strides[dim] * shape[dim] + rng.choice([0, 0, 0, 1, 5])
        if may_overlap and rng.random() < 0.2:
            strides[dim] = rng.randrange(5)
    return Layout(shape, strides, rng.randrange(40))


def for_all_shapes(count, *limits, **more):
    rng = st.builds(random.Random, seeds.map(bytes))
    return for_all(count, shape=bounded_shapes(*limits), rng=rng, **more)


def check_copy(rng, types, shape, source_shape, method):
    dst, src, (source, target) = layout(rng, shape), layout(rng, source_shape, True), types
    values, found = noise(src.extent, source), noise(dst.extent, target, seed=1)
    expected, converted = found.copy(), convert(src.array(values), target)
    dst.array(expected)[...] = converted.reshape(dst.shape) if method == "copy" else converted
    getattr(dst.tensor(found), method)(src.tensor(values))
    assert_same(found, expected, (src, dst))


@for_all_shapes(800, types=TYPE_PAIRS, data=st.data())
def test_broadcasting_copy_matches_numpy(shape, rng, types, data):
    source_shape = data.draw(st.just(shape) | broadcastable(tuple(shape)))
    check_copy(rng, types, shape, source_shape, "copy_")


@for_all_shapes(400, types=TYPE_PAIRS)
def test_torch7_copy_between_different_shapes_matches_numpy(shape, rng, types):
    other = rng.sample(shape, len(shape))
    other[:2] = rng.choice([other[:2], [math.prod(other[:2])]])
    check_copy(rng, types, shape, other, "copy")


@pytest.mark.parametrize("threads", THREAD_COUNTS)
@for_all_shapes(25, 150_000, (1, 2, 3, 4), types=TYPE_PAIRS)
def test_copy_shared_between_threads_matches_numpy(set_threads, threads, shape, rng, types):
    set_threads(threads)
    shape = [*shape, 300_000 // math.prod(shape) + 1]
    check_copy(rng, types, shape, shape, "copy_")


@for_all_shapes(800, name=NAMES, method=one_of("copy_", "copy"))
def test_overlapping_source_is_read_in_full_first(shape, rng, name, method):
    dst, other = layout(rng, shape), layout(rng, shape[::-1] if method == "copy" else shape, True)
    src = rng.choice([other, other, dst._replace(offset=rng.randrange(40)), dst])
    found = noise(max(dst.extent, src.extent), name)
    expected = found.copy()
    dst.array(expected)[...] = src.array(found).copy().reshape(shape)
    getattr(dst.tensor(found), method)(src.tensor(found))
    assert_same(found, expected, (src, dst))


@for_all_shapes(300, types=one_of(*itertools.permutations(NUMPY_TYPES[:-1], 2)))
def test_overlap_between_different_types_is_seen(shape, rng, types):
    dst, src, (source, target) = layout(rng, shape), layout(rng, shape, True), types
    # These bytes never form a NaN, whose payload could differ.
    found = noise(8 * max(dst.extent, src.extent), "uint8") % 0x50
    expected = found.copy()
    dst.array(expected.view(target))[...] = convert(src.array(found.view(source)), target)
    dst.tensor(found.view(target)).copy_(src.tensor(found.view(source)))
    assert_same(found, expected, (src, dst))


@for_all_shapes(600, name=NAMES)
def test_fill_writes_exactly_the_elements_of_any_layout(shape, rng, name):
    dst = layout(rng, shape, True)
    found, value = noise(dst.extent, name), noise(1, name, seed=2).item()
    expected = found.copy()
    dst.array(expected)[...] = value
    dst.tensor(found).fill_(value)
    assert_same(found, expected, dst)


@for_all(600, shape=shapes(3, (1, 2, 3, 4), 1), strides=st.tuples(*[st.integers(0, 11)] * 3))
def test_destination_is_refused_exactly_when_it_overlaps_itself(shape, strides):
    dst = Layout(shape, strides[: len(shape)], 0)
    offsets, values = dst.array(np.arange(dst.extent)), noise(math.prod(shape), "int64")
    tensor, source = dst.tensor(np.zeros(dst.extent, "int64")), pyth.tensor(values).view(shape)
    if len(np.unique(offsets)) == offsets.size:
        assert_same(tensor.copy_(source), values.reshape(shape), dst)
    else:
        with pytest.raises(ValueError, match="share one memory location"):
            tensor.copy_(source)
