"""Copies and fills between random layouts, checked over the whole of the memory."""

import math
import random
from typing import NamedTuple

import numpy as np
import pytest
from support import THREAD_COUNTS, TYPES, assert_same, convert, noise

import pyth

pytestmark = pytest.mark.kernels
seeded = pytest.mark.parametrize("seed", range(4))


class Layout(NamedTuple):
    shape: list
    strides: list
    offset: int

    @property
    def reach(self):
        """Enough elements for the view and a margin after it."""
        spans = (max(n - 1, 0) * step for n, step in zip(self.shape, self.strides, strict=True))
        return self.offset + sum(spans) + 40

    def array(self, memory):
        steps = [stride * memory.itemsize for stride in self.strides]
        return np.lib.stride_tricks.as_strided(memory[self.offset :], self.shape, steps)

    def tensor(self, memory):
        return pyth.from_numpy(memory).as_strided(*self)


def random_shape(rng, most=6000):
    sizes = [1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 31, 32, 33, 64, 65, 100, 129, 300, 513]
    while True:
        shape = [rng.choice(sizes) for _ in range(rng.choice([0, 1, 2, 2, 2, 3, 3, 4, 5]))]
        if most // 6000 <= math.prod(shape) <= most:
            return shape


def distinct_layout(rng, shape):
    """Any order of dimensions, with or without steps and padding."""
    strides, stride = [0] * len(shape), 1
    for dim in rng.sample(range(len(shape)), len(shape)):
        strides[dim] = stride * rng.choice([1, 1, 1, 1, 2, 3])
        stride = strides[dim] * shape[dim] + rng.choice([0, 0, 0, 1, 5])
    return Layout(shape, strides, rng.randrange(40))


def any_layout(rng, shape):
    """Its elements may also share cells."""
    layout = distinct_layout(rng, shape)
    strides = [rng.randrange(5) if rng.random() < 0.2 else stride for stride in layout.strides]
    return layout._replace(strides=strides)


def random_types(rng):
    source = rng.choice(TYPES)
    return source, rng.choice([source, rng.choice(TYPES)])


def check_copy(rng, dst, src, method):
    source, target = random_types(rng)
    values, found = noise(src.reach, source), noise(dst.reach, target, seed=1)
    expected, converted = found.copy(), convert(src.array(values), target)
    dst.array(expected)[...] = converted.reshape(dst.shape) if method == "copy" else converted
    getattr(dst.tensor(found), method)(src.tensor(values))
    assert_same(found, expected, (source, src, target, dst))


@seeded
def test_broadcasting_copy_matches_numpy(seed):
    rng = random.Random(seed)
    for _ in range(400):
        shape = random_shape(rng)
        smaller = [1 if rng.random() < 0.1 else n for n in shape[rng.random() < 0.1 :]]
        check_copy(rng, distinct_layout(rng, shape), any_layout(rng, smaller), "copy_")


@seeded
def test_torch7_copy_between_different_shapes_matches_numpy(seed):
    rng = random.Random(seed)
    for _ in range(200):
        shape = random_shape(rng)
        other = rng.sample(shape, len(shape))
        other[:2] = rng.choice([other[:2], [math.prod(other[:2])]])
        check_copy(rng, distinct_layout(rng, shape), any_layout(rng, other), "copy")


@pytest.mark.parametrize("threads", THREAD_COUNTS)
def test_copy_shared_between_threads_matches_numpy(set_threads, threads):
    set_threads(threads)
    rng = random.Random(threads)
    for _ in range(25):
        while math.prod(shape := random_shape(rng, most=900_000)) < 300_000:
            continue
        check_copy(rng, distinct_layout(rng, shape), any_layout(rng, shape), "copy_")


@seeded
def test_overlapping_source_is_read_in_full_first(seed):
    rng = random.Random(seed)
    for _ in range(400):
        shape, name, method = random_shape(rng), rng.choice(TYPES), rng.choice(["copy_", "copy"])
        dst = distinct_layout(rng, shape)
        other = any_layout(rng, shape[::-1] if method == "copy" else shape)
        src = rng.choice([other, other, dst._replace(offset=rng.randrange(40)), dst])
        found = noise(max(dst.reach, src.reach), name)
        expected = found.copy()
        dst.array(expected)[...] = src.array(found).copy().reshape(shape)
        getattr(dst.tensor(found), method)(src.tensor(found))
        assert_same(found, expected, (name, src, dst, method))


@seeded
def test_overlap_between_different_types_is_seen(seed):
    rng = random.Random(seed)
    for _ in range(150):
        shape, (source, target) = random_shape(rng), rng.sample(TYPES[:-1], 2)
        dst, src = distinct_layout(rng, shape), any_layout(rng, shape)
        # These bytes never form a NaN, whose payload could differ.
        found = noise(8 * max(dst.reach, src.reach), "uint8") % 0x50
        expected = found.copy()
        dst.array(expected.view(target))[...] = convert(src.array(found.view(source)), target)
        dst.tensor(found.view(target)).copy_(src.tensor(found.view(source)))
        assert_same(found, expected, (source, src, target, dst))


@seeded
def test_fill_reaches_exactly_the_cells_of_any_layout(seed):
    rng = random.Random(seed)
    for _ in range(300):
        dst, name = any_layout(rng, random_shape(rng)), rng.choice(TYPES)
        found, value = noise(dst.reach, name), noise(1, name, seed=2).item()
        expected = found.copy()
        dst.array(expected)[...] = value
        dst.tensor(found).fill_(value)
        assert_same(found, expected, (name, dst))


@seeded
def test_destination_is_refused_exactly_when_two_elements_share_a_cell(seed):
    rng = random.Random(seed)
    for _ in range(300):
        shape = [rng.randint(1, 4) for _ in range(rng.randint(1, 3))]
        dst = Layout(shape, [rng.randrange(12) for _ in shape], 0)
        cells, values = dst.array(np.arange(dst.reach)), noise(math.prod(shape), "int64")
        tensor, source = dst.tensor(np.zeros(dst.reach, "int64")), pyth.tensor(values).view(shape)
        if len(np.unique(cells)) == cells.size:
            assert_same(tensor.copy_(source), values.reshape(shape), dst)
        else:
            with pytest.raises(ValueError, match="share one memory location"):
                tensor.copy_(source)
