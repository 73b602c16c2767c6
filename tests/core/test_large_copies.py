"""Copies that take the tiled, threaded and streaming paths."""

import math

import numpy as np
import pytest
from support import THREAD_COUNTS, assert_same, convert, noise

import pyth

pytestmark = pytest.mark.kernels

# Bytes read plus bytes written. The larger is past any cache that the copy planner believes in.
CACHED, STREAMED = 3 << 20, 49 << 20
MARGIN = 67
SAME = [(name, name) for name in ("uint8", "int16", "float32", "float64", "complex128")]
CONVERTING = [("uint8", "float32"), ("int16", "int8"), ("float32", "float16"), ("int64", "float32")]
CONVERTING += [("float32", "complex64"), ("complex128", "bool")]

both_sizes = pytest.mark.parametrize("traffic", [CACHED, STREAMED], ids=["cached", "streamed"])
some_pairs = pytest.mark.parametrize(("source", "target"), SAME + CONVERTING)


def count_for(traffic, *names):
    return traffic // sum(np.dtype(name).itemsize for name in names) + 1


@pytest.fixture
def check(set_threads):
    def check(values, select, target, *, padding=0, start=MARGIN):
        """Copy `select(values)` into rows that lie `padding` apart, on each thread count."""
        converted = select(values if values.dtype == target else convert(values, target))
        *outer, columns = converted.shape
        count = math.prod(outer) * (columns + padding)

        def window(memory):
            return memory[start : start + count].reshape(*outer, -1)[..., :columns]

        expected = np.ones(start + count + MARGIN, target)
        window(expected)[...] = converted
        found = pyth.tensor(expected).numpy()  # in pyth's memory, which starts on a cache line
        for threads in THREAD_COUNTS:
            set_threads(threads)
            found.fill(1)
            pyth.from_numpy(window(found)).copy_(pyth.from_numpy(select(values)))
            assert_same(found, expected, (threads, values.shape))

    return check


@some_pairs
def test_contiguous_copy(check, source, target):
    check(noise(count_for(STREAMED, source, target), source), lambda a: a[1:], target)


@both_sizes
@some_pairs
@pytest.mark.parametrize(("pitch", "start"), [(2048, 64), (2051, 67)], ids=["power of two", "odd"])
def test_transpose(check, traffic, source, target, pitch, start):
    columns = count_for(traffic, source, target) // pitch + 1
    columns = columns | 1 if pitch % 2 else -(-columns // 512) * 512
    values = noise(pitch * columns, source).reshape(pitch, columns)
    check(values, np.transpose, target, start=start)


@pytest.mark.parametrize(("source", "target"), [*SAME[1:], CONVERTING[0]])
def test_batch_of_transposes_into_padded_rows(check, source, target):
    batch = count_for(STREAMED, source, target) // (601 * 333) + 1
    values = noise(batch * 601 * 333, source).reshape(batch, 601, 333)
    check(values, lambda a: a.swapaxes(1, 2), target, padding=5)


def to_nhwc(images):
    return images.transpose(0, 2, 3, 1)


def to_nchw(images):
    return images.transpose(0, 3, 1, 2)


def images_for(move, channels, height, name):
    shape = (2, channels, height, 37) if move is to_nhwc else (2, height, 37, channels)
    return noise(math.prod(shape), name).reshape(shape)


@some_pairs
@pytest.mark.parametrize("move", [to_nhwc, to_nchw])
def test_images_of_any_channel_count_change_layout(check, source, target, move):
    for channels in range(1, 71):
        check(images_for(move, channels, 9, source), move, target)


@pytest.mark.parametrize("move", [to_nhwc, to_nchw])
@pytest.mark.parametrize(
    ("source", "target", "channels"),
    [
        ("uint8", "uint8", 3),
        ("uint8", "float32", 3),
        ("int16", "int16", 4),
        ("float32", "float32", 2),
        ("float32", "float32", 17),
        ("float32", "float32", 64),
        ("float32", "float16", 33),
        ("float64", "float64", 70),
    ],
)
def test_large_images_change_layout(check, source, target, channels, move):
    height = count_for(STREAMED, source, target) // (2 * 37 * channels) + 1
    check(images_for(move, channels, height, source), move, target)


@pytest.mark.parametrize(
    ("source", "target", "step"),
    [
        (*pair, step)
        for pair, step in zip(SAME + CONVERTING, [2, 3, 2, 3, 2, 3, 2, 4, 9, 2, 3], strict=True)
    ],
)
def test_strided_gather(check, source, target, step):
    values = noise(count_for(STREAMED, source, target) * step, source)
    check(values, lambda a: a[1::step], target)


@pytest.mark.parametrize("columns", [3, 65, 1001])
def test_rows_with_gaps_on_both_sides(check, columns):
    rows = count_for(STREAMED, "float32", "float32") // columns + 1
    values = noise(rows * (columns + 2), "float32").reshape(rows, -1)
    check(values, lambda a: a[:, 2:], "float32", padding=1)


@pytest.mark.parametrize("shape", [(1, 2311), (2311, 1)], ids=["row", "column"])
def test_broadcast(check, shape):
    values = noise(2311, "int16").reshape(shape)
    strides = [0 if size == 1 else 1 for size in shape]

    def broadcast(array):
        steps = [stride * array.itemsize for stride in strides]
        return np.lib.stride_tricks.as_strided(array, (2311, 2311), steps)

    check(values, broadcast, "float64")


@both_sizes
@pytest.mark.parametrize("name", ["uint8", "int16", "float32", "float64"])
@pytest.mark.parametrize("key", [np.s_[1:-1], np.s_[1:-1, 3:]], ids=["dense", "rows"])
def test_fill(set_threads, traffic, name, key):
    expected = np.ones((count_for(traffic, name) // 1003 + 3, 1003), name)
    expected[key] = value = noise(1, name).item()
    for threads in THREAD_COUNTS:
        set_threads(threads)
        found = np.ones_like(expected)
        pyth.from_numpy(found)[key].fill_(value)
        assert_same(found, expected, threads)


@pytest.mark.parametrize(
    ("dst", "src"),
    [
        (lambda a: a[1:], lambda a: a[:-1]),
        (lambda a: a[:-1], lambda a: a[1:]),
        (lambda a: a[:, 1:], lambda a: a[:, :-1]),
        (lambda a: a, lambda a: a.T),
    ],
    ids=["forwards", "backwards", "sideways", "transpose"],
)
def test_overlapping_copy(set_threads, dst, src):
    values = noise(1621 * 1621, "int64").reshape(1621, 1621)
    expected = values.copy()
    dst(expected)[...] = src(values)
    for threads in THREAD_COUNTS:
        set_threads(threads)
        tensor = pyth.tensor(values)
        dst(tensor).copy_(src(tensor))
        assert_same(tensor, expected, threads)
