"""Torch7's index tensors, masks, fills and rearrangements, against NumPy."""

import numpy as np
import pytest
from abi.calls import DTYPES, FLOATS, Out

every_type = pytest.mark.parametrize("element", DTYPES)
LINES = [((9,), 0), ((4, 6), 0), ((4, 6), 1), ((3, 5, 4), 1)]


def with_size(shape, dim, size):
    return (*shape[:dim], size, *shape[dim + 1 :])


@every_type
@pytest.mark.parametrize(("shape", "dim"), LINES)
def test_slices_count_from_one(th, shape, dim):
    x, src = th.values(*shape), th.values(*with_size(shape, dim, 7))
    index = th.rng.integers(0, shape[dim], 7)
    key = (slice(None),) * dim + (index,)
    th.check("indexSelect", Out(x[key]), x, dim, index + 1)
    copied, added, filled = x.copy(), x.copy(), x.copy()
    copied[key], filled[key] = src, 5
    np.add.at(added, key, src)
    th.check_update("indexCopy", copied, x, dim, index + 1, src)
    th.check_update("indexAdd", added, x, dim, index + 1, src)
    th.check_update("indexFill", filled, x, dim, index + 1, 5)


@every_type
def test_slices_pair_by_count(th):
    x, src = th.values(2, 5, 6), th.values(4, 2, 3)
    expected = x.copy()
    expected[:, 4], expected[:, 0] = src[:, 0].reshape(2, 6), src[:, 1].reshape(2, 6)
    th.check_update("indexCopy", expected, x, 1, np.array([5, 1]), src)


@every_type
@pytest.mark.parametrize(("shape", "dim"), LINES)
def test_gather_and_scatter(th, shape, dim):
    x, src = th.values(*shape), th.values(*with_size(shape, dim, 7))
    index = th.rng.integers(0, shape[dim], src.shape)
    key = list(np.indices(index.shape))
    key[dim] = index
    key = tuple(key)
    th.check_update("gather", x[key], src, x, dim, index + 1)
    scattered, added, filled = x.copy(), x.copy(), x.copy()
    scattered[key], filled[key] = src, 5
    np.add.at(added, key, src)
    th.check_update("scatter", scattered, x, dim, index + 1, src)
    th.check_update("scatterAdd", added, x, dim, index + 1, src)
    th.check_update("scatterFill", filled, x, dim, index + 1, 5)


@every_type
def test_a_constant_may_be_scattered_into_an_expanded_tensor(th):
    for index in ([[1], [3]], [[1, 3]]):
        expanded, entries = th.tensor(), np.array(index)
        th.call("expand", expanded, np.zeros((1, 4), th.dtype), th.sizes(2, 4))
        th.call("scatterFill", expanded, 1, np.resize(entries, (2, entries.shape[1])), 5)
        assert expanded.array.tolist() == [[5, 0, 5, 0]] * 2


@every_type
def test_gather_may_write_over_its_source(th):
    x = th.values(50)
    held = th.tensor(x)
    th.call("gather", held, held, 0, np.arange(50, 0, -1))
    th.assert_equal(held.array, x[::-1], 0)


@every_type
@pytest.mark.parametrize("share", [0, 0.4, 1])
def test_masks_pair_by_count(th, share):
    x, src, marks = th.values(6, 25), th.values(10, 16), th.rng.random((6, 25)) < share
    mask = marks.astype(np.uint8).reshape(15, 10)
    th.check("maskedSelect", Out(x[marks]), x, mask)
    th.check_update("maskedFill", np.where(marks, 5, x), x, mask, 5)
    copied = x.copy()
    copied[marks] = src.ravel()[: marks.sum()]
    th.check_update("maskedCopy", copied, x, mask, src)
    th.check("nonzero", Out(np.argwhere(x * marks)), x * marks)


@every_type
def test_fills(th):
    x = th.values(3, 1, 4)
    th.check_update("fill", np.full_like(x, 9), x, 9)
    th.check_update("zero", np.zeros_like(x), x)
    for name, value in [("zeros", 0), ("ones", 1)]:
        th.check(name, Out(np.full((2, 3), value)), th.sizes(2, 3, 0, 4))
        th.check(name, Out(np.empty(0)), th.sizes())
        th.check(f"{name}Like", Out(np.full_like(x, value)), x)
    th.check("eye", Out(np.eye(3, 5)), 3, 5)
    th.check("eye", Out(np.eye(4)), 4, -1)


@every_type
def test_ranges(th):
    for start, stop, step in [(1, 20, 3), (1, 19, 3), (30, 2, -7), (30, 1, -7)]:
        th.check("arange", Out(np.arange(start, stop, step)), start, stop, step)
        th.check("range", Out(np.arange(start, stop + np.sign(step), step)), start, stop, step)
    th.check("range", Out(np.array([4])), 4, 4, -1)
    th.check_update("range", np.arange(6).reshape(2, 3), th.values(2, 3), 0, 5, 1)


@pytest.mark.parametrize("element", FLOATS)
def test_real_ranges(th):
    th.check("range", Out(np.arange(3) * 0.1), 0, 0.3, 0.1)
    th.check("range", Out(0.6 + np.arange(4) * 0.1), 0.6, 0.9, 0.1)
    th.check("linspace", Out(np.linspace(-1, 2.5, 137)), -1, 2.5, 137, tolerance=2)
    th.check("linspace", Out(np.array([3])), 3, 3, 1)
    th.check("logspace", Out(np.logspace(-1, 2.5, 137)), -1, 2.5, 137, tolerance=16)
    th.check_update("linspace", np.array([[0, 1], [2, 3]]), th.values(2, 2), 0, 3, 4)
    th.check_update("logspace", np.array([[1, 10], [100, 1000]]), th.values(2, 2), 0, 3, 4)
    th.check("logspace", Out(np.array([10, 1])), 1, 0, 2)


@every_type
@pytest.mark.parametrize("k", [-9, -2, 0, 1, 9])
def test_diagonals(th, k):
    vector, matrix = th.values(3), th.values(4, 6)
    th.check("diag", Out(np.diag(vector, k)), vector, k)
    th.check("diag", Out(np.diag(matrix, k)), matrix, k)
    th.check("tril", Out(np.tril(matrix, k)), matrix, k)
    th.check("triu", Out(np.triu(matrix, k)), matrix, k)


@every_type
def test_reshaping_and_joining(th):
    a, b, line, nothing = th.values(4, 3), th.values(4, 5), th.values(4), th.values(0)
    th.check("reshape", Out(a.reshape(2, 6)), a, th.sizes(2, 6))
    for dim in (1, -2):
        th.check("cat", Out(np.hstack([a, b])), a, b, dim)
        th.check("cat", Out(np.column_stack([line, a])), line, a, dim)
        th.check("cat", Out(b), nothing, b, dim)
    th.check("cat", Out(np.vstack([a, a[:1]])), a, a[:1], 0)
    th.check("cat", Out(np.stack([a, a + 1], 2)), a, a + 1, 2)
    th.check("cat", Out(nothing), nothing, nothing, -2)
    th.check("catArray", Out(np.hstack([a, b, a])), [a, nothing, b, a], 4, 1)
