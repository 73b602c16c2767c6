"""Arithmetic, casts, sums and changes of shape on sparse tensors."""

import itertools
import operator

import numpy as np
import pytest
from support.oracle import ALL_TYPES, assert_matches, torch
from support.sparse_cases import (
    SOME_TYPES,
    assert_equivalent,
    assert_same_entries,
    check,
    check_as_dense,
    for_all_sparse,
    ours,
    random_sparse,
    small_values,
)

import pyth

UNARY = [
    *("neg", "negative", "abs", "sign", "relu", "floor", "ceil", "trunc", "frac", "round", "sqrt"),
    *("square", "expm1", "log1p", "erf", "sin", "tan", "asin", "arcsin", "atan", "sinh", "tanh"),
    *("asinh", "atanh", "isnan", "isinf"),
]


@pytest.mark.parametrize("name", UNARY)
@for_all_sparse(5)
def test_functions_that_keep_zero_see_the_sums_of_duplicates(name, layout, rng):
    a = random_sparse(rng, *layout, count=9) * 0.375
    check_as_dense(lambda lib, a: getattr(lib, name)(a), a, sparse=True)
    if not name.startswith("is"):
        changed = ours(a)
        assert getattr(changed, f"{name}_")() is changed
        assert_matches(changed.to_dense(), getattr(torch, name)(a.to_dense()))


@pytest.mark.parametrize("name", ["float32", "int64", "uint8"])
@for_all_sparse(12)
def test_arithmetic_with_numbers(name, layout, rng):
    calls = [
        lambda lib, a: -a,
        lambda lib, a: abs(a),
        lambda lib, a: a * 3,
        lambda lib, a: 2.5 * a,
        lambda lib, a: np.float32(2) * a,
        lambda lib, a: lib.multiply(a, lib.tensor(0.5)),
        lambda lib, a: lib.tensor(2) * a,
        lambda lib, a: a / 4,
        lambda lib, a: a.div(2, rounding_mode="floor"),
        lambda lib, a: a**2,
        lambda lib, a: a.clone().mul_(100) * 0.5,
    ]
    for call in calls:
        check_as_dense(call, random_sparse(rng, *layout, name), sparse=True)


@pytest.mark.parametrize(("first", "second"), list(itertools.product(SOME_TYPES, repeat=2)))
@for_all_sparse(6)
def test_sums_and_products_promote_as_dense_ones_do(first, second, layout, rng):
    calls = [lambda lib, a, b: a + b]
    if "bool" not in (first, second):
        calls += [lambda lib, a, b: a - b, lambda lib, a, b: lib.add(a, b, alpha=2)]
    size, sparse_dim = layout
    a, b = (random_sparse(rng, size, sparse_dim, name) for name in (first, second))
    dense = small_values(rng, size, second)
    for call in calls:
        check_as_dense(call, a, b, sparse=True)
        check_as_dense(call, a, a, sparse=True)
        check_as_dense(call, a, dense, sparse=False)
        check_as_dense(call, dense, a, sparse=False)
    for pair in ((a, b), (a, a), (a, dense), (dense, a)):
        check_as_dense(lambda lib, a, b: a * b, *pair, sparse=True)


@for_all_sparse(20)
def test_sums_have_pytorchs_entries(layout, rng):
    a, b = (random_sparse(rng, *layout) for _ in range(2))
    for call in (operator.add, operator.sub):
        assert_same_entries(call(ours(a), ours(b)).coalesce(), call(a, b).coalesce())


def test_a_dense_factor_broadcasts():
    rng = np.random.default_rng(0)
    a = random_sparse(rng, (3, 4, 2), 2, count=9)
    for size in [(2,), (4, 1), (3, 1, 2), (1, 1, 1)]:
        check(lambda lib, a, b: a * b, a, small_values(rng, size, "float32"))


@pytest.mark.parametrize("call", [operator.iadd, operator.isub, operator.imul])
@for_all_sparse(15)
def test_arithmetic_in_place(call, layout, rng):
    a, b = (random_sparse(rng, *layout) for _ in range(2))
    targets = [ours(a)] if call is operator.imul else [ours(a), ours(a).to_dense()]
    for target in targets:
        assert call(target, ours(b)) is target
        assert_matches(target.to_dense(), call(a.to_dense(), b.to_dense()))
    same = ours(a)
    assert_matches(call(same, same).to_dense(), call(a.to_dense(), a.to_dense()))


def test_out():
    rng = np.random.default_rng(0)
    a, b = (random_sparse(rng, (3, 4), count=5) for _ in range(2))
    sparse, dense = pyth.sparse_coo_tensor(size=[1], dtype=pyth.float64), pyth.empty(0)
    assert pyth.add(ours(a), ours(b), out=sparse) is sparse
    assert_equivalent(sparse, (a + b).double())
    assert pyth.add(ours(a.to_dense()), ours(b), out=dense) is dense
    assert_matches(dense, a.to_dense() + b)
    for name in ("neg", "abs", "square", "round"):
        assert_matches(
            getattr(pyth, name)(ours(a), out=sparse).to_dense().float(),
            getattr(a.to_dense(), name)(),
        )
    for name in ("mul", "div", "pow"):
        assert_matches(
            getattr(pyth, name)(ours(a), 2, out=sparse).to_dense().float(),
            getattr(a.to_dense(), name)(2),
        )


@pytest.mark.parametrize("name", ALL_TYPES)
def test_casts_convert_each_entry(name):
    rng = np.random.default_rng(0)
    a, dtype = abs(random_sparse(rng, (3, 4, 2), 2, count=9)) * 0.75, getattr(torch, name)
    assert_same_entries(ours(a).to(ours(dtype)), a.to(dtype))
    assert_same_entries(ours(a).type_as(ours(a.to(dtype))), a.to(dtype))
    assert pyth.ones(1).to(ours(a.to(dtype))).dtype is ours(dtype)
    assert ours(a.to(dtype)).type() == a.to(dtype).type().replace("torch", "pyth")


def test_a_cast_that_changes_nothing_gives_the_tensor_itself():
    rng = np.random.default_rng(0)
    a = ours(random_sparse(rng, (3, 4)))
    for same in (a.float(), a.cpu(), a.to(a), a.to(**a.options()), a.type(a.type()), +a):
        assert same is a
    assert a.to_sparse() is a
    assert a.to("cpu", copy=True) is not a


def test_copies_share_nothing_and_detach_shares_all():
    rng = np.random.default_rng(0)
    expected = random_sparse(rng, (3, 4), count=5)
    a = ours(expected)
    for copy in (a.clone(), a.t(), a.double(), -a, pyth.zeros_like(a).copy_(a)):
        copy._indices().fill_(1)
        copy._values().fill_(9)
    assert_same_entries(a, expected)
    assert_same_entries(a.clone(), expected)
    a.detach().mul_(2)
    assert_same_entries(a, expected * 2)


@for_all_sparse(30)
def test_reordering_dimensions(layout, rng):
    size, sparse_dim = layout
    a = random_sparse(rng, size, sparse_dim)
    order = [*rng.permutation(sparse_dim), *sparse_dim + rng.permutation(a.dense_dim())]
    order = list(map(int, order))
    check_as_dense(lambda lib, a, order: a.permute(order), a, order, sparse=True)
    if sparse_dim:
        check(lambda lib, a: a.transpose(0, a.sparse_dim() - 1), a)
    if len(size) == sparse_dim <= 2:
        check(lambda lib, a: a.t(), a)
        assert_equivalent(ours(a).T, a.t())


@for_all_sparse(30)
def test_selecting(layout, rng):
    size, sparse_dim = layout
    a = random_sparse(rng, size, sparse_dim)
    for dim in (dim for dim, length in enumerate(size) if length):
        at = int(rng.integers(-size[dim], size[dim]))
        check(lambda lib, a, dim, at: a.select(dim, at), a, dim, at)


def test_iterating_and_indexing():
    rng = np.random.default_rng(0)
    a = random_sparse(rng, (3, 4), count=20)
    assert [[x.item() for x in row] for row in ours(a)] == a.to_dense().tolist()
    assert_matches(ours(a)[1, -2], a[1, -2])


@pytest.mark.parametrize("name", ["float32", "int32"])
@for_all_sparse(40)
def test_sums_along_dimensions(name, layout, rng):
    size, sparse_dim = layout
    a = random_sparse(rng, size, sparse_dim, name)
    check(lambda lib, a: lib.sparse.sum(a), a)
    check(lambda lib, a: a.sum(), a)
    check(lambda lib, a: lib.sparse.sum(a, dtype=lib.float64), a)
    if size and a._nnz():
        dims = rng.permutation(len(size))[: rng.integers(1, len(size) + 1)].tolist()
        if name == "float32" or max(dims) < sparse_dim:  # or PyTorch may fail
            check(lambda lib, a, dims: lib.sparse.sum(a, dims), a, dims)
        for keep in (False, True):
            expected = a.to_dense().sum(dims, keep)
            assert_matches(ours(a).sum(dims, keep).to_dense(), expected)


@for_all_sparse(20)
def test_sparse_mask(layout, rng):
    size, sparse_dim = layout
    mask = random_sparse(rng, size, sparse_dim)
    for source in (small_values(rng, size, "float32"), random_sparse(rng, size, sparse_dim)):
        expected = source.to_dense().sparse_mask(mask)
        assert_same_entries(ours(source).sparse_mask(ours(mask)), expected)
