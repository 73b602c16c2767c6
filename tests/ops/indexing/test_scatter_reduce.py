"""`scatter_reduce`, `index_reduce`, `take_along_dim` and `put`, past PyTorch's own samples."""

import math

import numpy as np
import pytest
from support import NUMPY_TYPES, counting, noise, seeded

import pyth

UFUNCS = {"prod": np.multiply, "amax": np.maximum, "amin": np.minimum}
tensor = pyth.tensor


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("reduce", UFUNCS)
@pytest.mark.parametrize("name", [name for name in NUMPY_TYPES if "complex" not in name])
def test_any_bits_reduce_as_in_numpy(name, reduce):
    if (name, reduce) == ("float16", "prod"):
        name = "float32"  # NumPy rounds each step
    rng = seeded(name, reduce)
    for rows, width in (50, 1), (700, 3), (3000, 37):
        start = noise(40 * rows // 50 * width, name, 1).reshape(-1, width)
        src = noise(rows * width, name, 2).reshape(rows, width)
        index = rng.integers(len(start), size=src.shape)
        by_element, by_slice = start.copy(), start.copy()
        UFUNCS[reduce].at(by_element, (index, np.arange(width)), src)
        UFUNCS[reduce].at(by_slice, index[:, 0], src)
        found = tensor(start).scatter_reduce(0, index, src, reduce)
        np.testing.assert_array_equal(found.numpy(), by_element)
        found = tensor(start).index_reduce_(0, index[:, 0], src, reduce)
        np.testing.assert_array_equal(found.numpy(), by_slice)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("int8", 127),
        ("int64", 2**63 - 1),
        ("int64", -(2**63)),
        ("uint64", 2**64 - 1),
        ("float16", 65504),
        ("float32", 2.0**127),
        ("float64", -(2.0**1023)),
        ("complex64", 2.0**127 * 1j),
        ("float32", math.inf),
    ],
)
@pytest.mark.parametrize("include_self", [False, True])
def test_a_mean_does_not_overflow(name, value, include_self):
    values, index = pyth.full((3,), value, dtype=getattr(pyth, name)), tensor([0, 0, 0])
    for reduce in pyth.scatter_reduce, pyth.index_reduce:
        found = reduce(values, 0, index, values, "mean", include_self=include_self)
        assert found.tolist() == [value] * 3


def test_a_source_that_overlaps_is_read_first():
    values = tensor([1.0, 2.0, 3.0])
    values.scatter_reduce_(0, tensor([1, 1, 0]), values, "sum", include_self=False)
    assert values.tolist() == [3, 3, 3]


def test_only_the_ties_that_took_part_share_a_gradient():
    own, src = tensor([2.0], requires_grad=True), tensor([2.0, 2.0, 1.0], requires_grad=True)
    own.scatter_reduce(0, tensor([0, 0, 0]), src, "amax", include_self=False).backward()
    assert (own.grad.tolist(), src.grad.tolist()) == ([0], [0.5, 0.5, 0])


def test_a_product_with_zeros_has_a_second_derivative():
    src = tensor([0.0, 0.0, 3.0], requires_grad=True)
    product = tensor([2.0]).scatter_reduce(0, tensor([0, 0, 0]), src, "prod")
    (slopes,) = pyth.autograd.grad(product, src, create_graph=True)
    assert slopes.tolist() == [0, 0, 0]
    assert pyth.autograd.grad(slopes[0], src)[0].tolist() == [0, 6, 0]


def test_take_along_dim_broadcasts_and_counts_from_the_end():
    rng = seeded("take_along_dim")
    array = rng.random((1, 301, 7)).T
    for dim, shape in (0, (500, 1, 3)), (1, (7, 2, 5)), (2, (1, 1, 4)), (1, (1, 0, 1)):
        indices = rng.integers(-array.shape[dim], array.shape[dim], shape)
        found = pyth.from_numpy(array).take_along_dim(indices, dim)
        np.testing.assert_array_equal(found.numpy(), np.take_along_axis(array, indices, dim))


def test_put_writes_through_any_strides():
    values = counting(2, 3)
    values.T.put_(tensor([[1, -1, 1]]), tensor([10.0, 20.0, 30.0]), accumulate=True)
    assert values.tolist() == [[0, 1, 2], [43, 4, 25]]
    large = pyth.zeros(20, 30)
    large.T.put_(tensor([1, -1, 1]), tensor([10.0, 20.0, 30.0]), accumulate=True)
    assert (large[1, 0], large[-1, -1], large.sum()) == (40, 20, 60)


@pytest.mark.parametrize("shape", [(300_001,), (3, 100_003), (701, 503)])
def test_nonzero_static_of_large_tensors(shape):
    mask = seeded().random(shape) < 0.1
    found = np.argwhere(mask)
    padded = np.concatenate([found, np.full((5, len(shape)), -1)])
    for size in 0, 3, len(found) // 2, len(found), len(padded):
        assert np.array_equal(pyth.from_numpy(mask).nonzero_static(size=size), padded[:size])


@pytest.mark.parametrize("dtype", ["uint8", "float64", "complex128"])
@pytest.mark.parametrize("shape", [(150_001, 3), (9001, 15)])
def test_diag_embed_of_many_short_vectors(dtype, shape):
    vectors = seeded().integers(1, 200, shape).astype(dtype)
    matrices = pyth.from_numpy(vectors).diag_embed().numpy()
    assert np.array_equal(matrices.diagonal(0, 1, 2), vectors)
    assert np.count_nonzero(matrices) == vectors.size


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("a.scatter_reduce_(0, ix([0, 3]), a[:2] + 1, 'sum', include_self=False)", IndexError),
        ("a.scatter_reduce_(0, ix([0, 1]), a[:1] + 1, 'sum', include_self=False)", ValueError),
        ("a.index_reduce_(0, ix([0, -1]), a[:2] + 1, 'amax', include_self=False)", IndexError),
        ("a.index_reduce_(0, ix([0, 1]), a + 1, 'prod', include_self=False)", ValueError),
        ("a.index_reduce_(0, ix([0, 1]), a + 1, 'mean')", ValueError),
        ("a.scatter_reduce_(0, ix([0]), a, 'add')", ValueError),
        ("a.scatter_reduce_(0, ix([0]), a.double(), 'sum')", TypeError),
        ("(a * 1j).scatter_reduce(0, ix([0]), a * 1j, 'amax')", TypeError),
        ("a.take_along_dim(ix([3]), 0)", IndexError),
        ("a.take_along_dim(ix([[0]]), 0)", ValueError),
        ("a.put_(ix([0, 3]), a[:2] + 1)", IndexError),
        ("a.put_(ix([True]), a[:1])", TypeError),
    ],
)
def test_a_bad_call_changes_nothing(call, error):
    values = counting(3)
    with pytest.raises(error):
        eval(call, {"a": values, "ix": tensor})
    assert values.tolist() == [0, 1, 2]
