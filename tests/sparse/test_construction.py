"""The constructors and accessors of sparse tensors."""

import numpy as np
import pytest
from support import run_python
from support.oracle import ALL_TYPES, assert_matches, torch
from support.sparse_cases import (
    assert_same_entries,
    for_all_sparse,
    ours,
    random_sparse,
    small_values,
)

import pyth

INDEX, VALUES = [[0, 1, 0], [2, 0, 2]], [1.0, 2.0, 3.0]


@pytest.mark.parametrize(
    "arguments",
    [
        (INDEX, VALUES),
        (INDEX, VALUES, (4, 5)),
        (INDEX, [1, 2, 3]),
        (INDEX, [True, False, True]),
        (np.array(INDEX, "int32"), np.array(VALUES)),
        ([[3, 1]], [[[1.0, 2.0]], [[3.0, 4.0]]]),
        ([[2], [1]], 7.0),
        ([[], []], [], (2, 3)),
        ([[], []], []),
        (np.zeros((0, 2), "int64"), [[1.0, 2.0], [3.0, 4.0]]),
    ],
)
def test_types_and_sizes_are_inferred_as_in_pytorch(arguments):
    expected = torch.sparse_coo_tensor(*arguments, check_invariants=True)
    actual = pyth.sparse_coo_tensor(*arguments)
    assert_same_entries(actual, expected)
    assert_matches(actual.to_dense(), expected.to_dense())


@pytest.mark.parametrize("name", ALL_TYPES)
@for_all_sparse(25)
def test_facts_coalescing_and_densifying_match_pytorch(name, layout, rng):
    size, sparse_dim = layout
    expected = random_sparse(rng, size, sparse_dim, name)
    actual = ours(expected)
    for fact in ("size", "dim", "numel", "sparse_dim", "dense_dim", "_nnz", "is_coalesced"):
        assert getattr(actual, fact)() == getattr(expected, fact)(), fact
    assert actual.dtype is ours(expected.dtype)
    assert actual.element_size() == actual.itemsize == expected.itemsize
    assert actual.is_floating_point() == expected.is_floating_point()
    assert_matches(actual.to_dense(), expected.to_dense())
    assert actual.coalesce().is_coalesced()
    assert_same_entries(actual.coalesce(), expected.coalesce())
    assert_same_entries(actual, expected)


@pytest.mark.parametrize("name", ["float32", "bfloat16", "int8", "bool"])
@for_all_sparse(40)
def test_to_sparse_matches_pytorch(name, layout, rng):
    size, sparse_dim = layout
    dense = small_values(rng, size, name)
    assert_same_entries(ours(dense).to_sparse(), dense.to_sparse())
    assert_same_entries(ours(dense).to_sparse(sparse_dim), dense.to_sparse(sparse_dim))


def test_to_sparse_keeps_nan_and_drops_negative_zero():
    assert pyth.tensor([np.nan, -0.0, 1e-45]).to_sparse().indices().tolist() == [[0, 2]]


def test_coalescing_a_long_list_adds_duplicates_in_order(set_threads):
    rng = np.random.default_rng(2)
    index, values = rng.integers(200, size=(2, 100_000)), rng.random(100_000, "float32")
    expected = np.zeros((200, 200), "float32")
    np.add.at(expected, tuple(index), values)
    for threads in (1, 3):
        set_threads(threads)
        summed = pyth.sparse_coo_tensor(index, values).coalesce()
        assert np.array_equal(summed.indices(), np.nonzero(expected))
        assert np.array_equal(summed.values(), expected[np.nonzero(expected)])


def test_tensors_without_entries():
    made = [
        (pyth.sparse_coo_tensor(size=(2, 3, 4)), 3),
        (pyth.zeros(2, 3, 4, layout=pyth.sparse_coo), 3),
        (pyth.empty(size=[2, 3, 4], layout=pyth.sparse_coo), 3),
        (pyth.zeros_like(pyth.ones(2, 3, 4), layout=pyth.sparse_coo), 3),
        (pyth._sparse_coo_tensor_with_dims(1, 2, (2, 3, 4)), 1),
        (pyth.zeros_like(pyth.ones(2, 3, 4).to_sparse(2)), 2),
        (pyth.ones(2, 3, 4).to_sparse(2).zero_(), 2),
    ]
    for tensor, sparse_dim in made:
        assert tensor.indices().shape == (sparse_dim, 0)
        assert tensor.values().shape == (0, *(2, 3, 4)[sparse_dim:])
        assert_matches(tensor.to_dense(), torch.zeros(2, 3, 4))


def test_the_keywords_of_factories():
    made = pyth.sparse_coo_tensor(INDEX, [1, 2, 3], dtype=7, device="cpu", requires_grad=True)
    assert (made.dtype, made.requires_grad, made.is_pinned()) == (pyth.float64, True, False)
    for alike in (
        pyth.zeros(5, **made.options()),
        pyth.sparse_coo_tensor(size=[5], **made.options()),
    ):
        assert (alike.dtype, alike.layout, alike.shape) == (pyth.float64, pyth.sparse_coo, (5,))
    assert_matches(pyth.zeros_like(made, layout=pyth.strided), torch.zeros(2, 3).double())
    pinned = pyth.sparse_coo_tensor(INDEX, VALUES, pin_memory=True)
    assert pinned._indices().is_pinned() and pinned._values().is_pinned()
    assert pinned.pin_memory() is pinned


@pytest.mark.parametrize(
    "make",
    [
        pyth.sparse_coo_tensor,
        pyth._sparse_coo_tensor_unsafe,
        lambda i, v, size: pyth._sparse_coo_tensor_with_dims_and_tensors(1, 1, size, i, v),
    ],
)
def test_indices_and_values_are_shared(make):
    index, values = pyth.tensor([[1]]), pyth.tensor([[1.0, 2.0]])
    made = make(index, values, (3, 2))
    index[0, 0], values[0, 0] = 2, 5.0
    made.values()[0, 1] = 6.0
    assert made.to_dense().tolist() == [[0, 0], [0, 0], [5, 6]]
    assert (made.indices().data_ptr(), values.tolist()) == (index.data_ptr(), [[5, 6]])


def test_the_parts_of_an_uncoalesced_tensor_need_an_underscore():
    made = pyth.sparse_coo_tensor(INDEX, VALUES)
    for part in (made.indices, made.values):
        with pytest.raises(RuntimeError, match="not coalesced"):
            part()
    assert (made._indices().tolist(), made._values().tolist()) == (INDEX, VALUES)


def test_dense_tensors():
    dense = pyth.ones(2, 3)
    assert dense.to_dense() is dense
    assert (dense.sparse_dim(), dense.dense_dim(), dense.is_sparse) == (0, 2, False)
    for name in ("coalesce", "is_coalesced", "indices", "values", "_indices", "_values", "_nnz"):
        with pytest.raises(TypeError, match=f"{name}: expected a sparse tensor"):
            getattr(dense, name)()


def test_releasing_leaves_a_handle_undefined():
    made = pyth.sparse_coo_tensor(INDEX, VALUES)
    values = made._values()
    made.release()
    made.release()
    assert (made.defined(), repr(made), values.tolist()) == (False, "tensor(undefined)", VALUES)
    for use in (made.to_dense, made.neg, made.dim, lambda: made.shape):
        with pytest.raises(ValueError, match="undefined"):
            use()


def test_the_implementation_loads_on_first_use():
    program = """
        import sys, pyth
        print("pyth._sparse.tensor" in sys.modules)
        pyth.ones(2).to_sparse().to_dense()
        print("pyth._sparse.tensor" in sys.modules, "numpy" in sys.modules)
    """
    assert run_python(program).split() == ["False", "True", "False"]
