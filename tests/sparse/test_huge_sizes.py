"""Cost follows the entries. None of these tensors could be made dense."""

import pickle
from collections import Counter

import numpy as np
import pytest

import pyth

SIZES = [(10**9, 10**9), (2**63 - 1, 2**63 - 1), (2**32, 2**32), (10**12, 3, 10**12, 10**12)]
every_size = pytest.mark.parametrize("size", SIZES)


def random_entries(seed, size):
    """A tensor, and its sums by position. Indices collide, and reach both ends."""
    rng = np.random.default_rng(seed)
    index = np.array([rng.choice([0, 1, n // 2, n - 2, n - 1], 60) for n in size])
    values = rng.integers(1, 9, 60)
    return pyth.sparse_coo_tensor(index, values, size), sums(zip(index.T, values, strict=True))


def sums(entries):
    total = Counter()
    for position, value in entries:
        total[tuple(map(int, position))] += int(value)
    return total


def assert_holds(tensor, expected):
    tensor = tensor.coalesce()
    positions = map(tuple, tensor.indices().t().tolist())
    assert list(zip(positions, tensor.values().tolist(), strict=True)) == sorted(expected.items())


@every_size
def test_entrywise_operations(size):
    (a, x), (b, y) = random_entries(0, size), random_entries(1, size)
    assert_holds(a, x)
    assert_holds(a + b, x + y)
    assert_holds(a * b, {at: x[at] * y[at] for at in x.keys() & y.keys()})
    assert_holds(-a.clone().double() * 2, {at: -2 * value for at, value in x.items()})
    assert_holds(a.sparse_mask(b.coalesce()), {at: x[at] for at in y})
    assert_holds(pickle.loads(pickle.dumps(a)), x)
    assert_holds(pyth.zeros_like(a), {})
    assert_holds(pyth.zeros(size, layout=pyth.sparse_coo), {})
    assert f"size={size}" in repr(a)


@every_size
def test_sums_and_changes_of_shape(size):
    a, x = random_entries(0, size)
    assert pyth.sparse.sum(a).item() == sum(x.values())
    assert_holds(pyth.sparse.sum(a, 0), sums((at[1:], value) for at, value in x.items()))
    assert_holds(a.T, {at[::-1]: value for at, value in x.items()})
    assert_holds(a[-1], {at[1:]: value for at, value in x.items() if at[0] == size[0] - 1})


@pytest.mark.parametrize("size", SIZES[:3])
def test_the_product_of_two(size):
    (a, x), (b, y) = random_entries(0, size), random_entries(1, size)
    terms = [((i, n), x[i, j] * y[k, n]) for i, j in x for k, n in y if j == k]
    assert_holds(a @ b, sums(terms))


def test_a_broadcast_factor_is_never_written_out():
    a = pyth.sparse_coo_tensor([[0, 2, 2], [5, 10**12, 7]], [1.0, 2.0, 4.0])
    ones = pyth.ones(1, 2).expand(10**12 + 1, 2)
    assert (a @ ones).tolist() == [[1, 1], [0, 0], [6, 6]]
    assert (a * ones[:, 0]).coalesce().values().tolist() == [1, 4, 2]


def test_many_duplicates_do_not_take_quadratic_time():
    count = 200_000
    a = pyth.sparse_coo_tensor(pyth.zeros(2, count).long(), pyth.ones(count).long())
    assert (a @ a).item() == (a * a).item() == count**2


@every_size
def test_making_one_dense_raises(size):
    with pytest.raises((MemoryError, ValueError, OverflowError)):
        random_entries(0, size)[0].to_dense()
