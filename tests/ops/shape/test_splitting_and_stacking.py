"""What PyTorch's operator database leaves out of the splits, stacks and embeddings."""

import itertools

import numpy as np
import pytest
from support import counting

import pyth


@pytest.mark.parametrize("cuts", [1, 3, 9, [], [2, 2], [4, 1, -2], [-9, 9], np.array([1, 3])])
def test_tensor_split_matches_numpy(cuts):
    tensor = counting(2, 5)
    expected = [part.tolist() for part in np.array_split(tensor.numpy(), cuts, 1)]
    for given in cuts, pyth.tensor(cuts, dtype=pyth.int64):
        assert [part.tolist() for part in tensor.tensor_split(given, -1)] == expected


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize(("n", "r"), [(0, 1), (1, 3), (5, 3), (3, 5), (4, 4), (3, 30)])
def test_combinations_match_itertools(n, r, repeats):
    choose = itertools.combinations_with_replacement if repeats else itertools.combinations
    found = pyth.combinations(pyth.arange(n), r, repeats)
    assert found.size(1) == r
    assert found.tolist() == [list(row) for row in choose(range(n), r)]


def test_combinations_hold_no_more_than_their_result():
    assert pyth.combinations(pyth.arange(40), 39).shape == (40, 39)


@pytest.mark.parametrize("wrap", [False, True])
def test_fill_diagonal_matches_numpy(wrap):
    for shape in [*itertools.product(range(10), range(1, 4)), (3, 3, 3), (2, 0)]:
        expected = np.zeros(shape, "complex128")
        np.fill_diagonal(expected, 2j, wrap)
        tensor = pyth.zeros(shape[::-1], dtype=pyth.complex128).T
        assert tensor.fill_diagonal_(2j, wrap).tolist() == expected.tolist()


def test_as_strided_scatter_passes_on_the_gradient_of_what_it_keeps():
    base, src = counting(7).requires_grad_(), counting(2).requires_grad_()
    base[1:].as_strided_scatter(src, (2,), (3,), 2).backward(counting(6) + 1)
    assert base.grad.tolist() == [0, 1, 0, 3, 4, 0, 6]
    assert src.grad.tolist() == [2, 5]


def test_new_is_the_constructor_of_the_dtype():
    like = pyth.ones(1, dtype=pyth.float64, requires_grad=True)
    made = [like.new(), like.new(2, 3), like.new(0), like.new(like.shape), like.new(size=(4,))]
    assert [tensor.shape for tensor in made] == [(0,), (2, 3), (0,), (1,), (4,)]
    assert all(tensor.dtype is like.dtype and not tensor.requires_grad for tensor in made)
    assert like.new((2, 3)).tolist() == [2, 3]
    assert like.new(like.detach()).data_ptr() == like.data_ptr()


def test_questions_about_a_tensor():
    assert [pyth.ones(1, dtype=t).is_signed() for t in (pyth.uint32, pyth.complex64)] == [0, 1]
    assert [pyth.tensor([v]).is_nonzero() for v in (0.0, 1j)] == [False, True]
    assert [counting(2).is_same_size(t) for t in (pyth.ones(2), pyth.ones(1, 2))] == [True, False]


def test_unravel_index_matches_numpy():
    flat = np.array([[0, 2**40], [2**62, 7]], "uint64")
    shape = (2**30, 5, 2**30)
    found = pyth.unravel_index(pyth.from_numpy(flat), shape)
    expected = np.unravel_index(flat.astype("int64"), shape)
    assert [part.tolist() for part in found] == [part.tolist() for part in expected]


@pytest.mark.parametrize(
    ("call", "error", "named"),
    [
        ("a.tensor_split(0)", ValueError, "at least 1"),
        ("a.tensor_split([0.5])", TypeError, "0.5"),
        ("a.hsplit(2)", ValueError, "3 into 2"),
        ("a.dsplit(1)", ValueError, r"\(2, 3\)"),
        ("a.new(a.long())", TypeError, "int64"),
        ("a.new(-1)", ValueError, "negative"),
        ("a[0].H", ValueError, r"\(3,\)"),
        ("a.diag_embed(0, 1, -2)", ValueError, "same dimension"),
        ("a.select_scatter(a[0, :1], 0, 0)", ValueError, r"\(3,\)"),
        ("a[None].fill_diagonal_(0)", ValueError, r"\(1, 2, 3\)"),
        ("pyth.broadcast_tensors(a, a.T)", ValueError, r"\(3, 2\)"),
        ("pyth.broadcast_shapes(2, (3,))", ValueError, "broadcast"),
        ("pyth.constant_pad_nd(a, (-4, 2))", ValueError, "crop"),
        ("pyth.empty_permuted((2, 3), (0, 0))", ValueError, r"\(0, 0\)"),
        ("pyth.unravel_index(pyth.tensor([6]), (2, 3))", IndexError, "6"),
    ],
)
def test_a_bad_call_names_the_values(call, error, named):
    with pytest.raises(error, match=named):
        eval(call, {"pyth": pyth, "a": counting(2, 3)})


def test_huge_counts_are_refused_at_once():
    with pytest.raises(OverflowError, match="too many combinations"):
        pyth.combinations(pyth.ones(1).expand(10**8), 10**7)
    with pytest.raises(ValueError, match="equal sections"):
        pyth.ones(3).hsplit(2**40)


def test_other_spellings_of_arguments():
    x = pyth.arange(6).view(2, 3)
    assert x.split_with_sizes([1, 2], axis=1)[0].tolist() == [[0], [3]]
    assert x.unsafe_split(2, axis=1)[1].tolist() == [[2], [5]]
    assert x.select_scatter(x[:, 0], axis=1, index=2).tolist() == [[0, 1, 0], [3, 4, 3]]
    assert x.slice_scatter(x[:, :1], axis=1, start=2).tolist() == [[0, 1, 0], [3, 4, 3]]
    assert pyth.meshgrid(x[0], x[:, 0], indexing=None)[0].shape == (3, 2)
