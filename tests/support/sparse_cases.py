"""Seeded sparse operands for pyth and PyTorch alike, and the comparison of their results."""

from itertools import pairwise

import numpy as np
from hypothesis import strategies as st

import pyth
from support import oracle
from support.oracle import assert_matches, torch
from support.strategies import for_all, rngs, shapes

# Enough for every path: the two kinds of float, wide and wrapping integers, and bool.
SOME_TYPES = ["float32", "float64", "float16", "int64", "uint8", "bool"]


def small_values(rng, shape, name):
    """Integers, whose sums and products do not depend on their order."""
    low = 0 if name in ("uint8", "bool") else -3
    values = rng.integers(low, 2 if name == "bool" else 4, shape)
    return oracle.scattered(rng, torch.tensor(np.asarray(values)).to(getattr(torch, name)))


def random_sparse(rng, size, sparse_dim=None, name="float32", count=None):
    """A PyTorch tensor that has duplicates and zeros. One in three is coalesced."""
    sparse_dim = len(size) if sparse_dim is None else sparse_dim
    count = int(rng.choice([0, 1, 2, 7, 20])) if count is None else count
    count = count if all(size[:sparse_dim]) else 0
    rows = [rng.integers(max(length, 1), size=count) for length in size[:sparse_dim]]
    index = torch.tensor(np.array(rows, "int64").reshape(sparse_dim, count))
    values = small_values(rng, (count, *size[sparse_dim:]), name)
    if count == 1:  # PyTorch's to_dense would trust the stride of that dimension
        values = values.clone(memory_format=torch.contiguous_format)
    made = torch.sparse_coo_tensor(index, values, size, check_invariants=True)
    return made.coalesce() if rng.random() < 1 / 3 else made


@st.composite
def sparse_shapes(draw):
    """A size, and a number of sparse dimensions."""
    size = draw(shapes(4, (2, 1, 3, 4, 5, 0, 2, 3, 4, 5)))
    return size, draw(st.integers(min(len(size), 1), len(size)))


def for_all_sparse(count):
    return for_all(count, layout=sparse_shapes(), rng=rngs)


def ours(value):
    if not isinstance(value, torch.Tensor) or not value.is_sparse:
        return oracle.ours(value)
    parts = oracle.ours([value._indices(), value._values()])
    return pyth.sparse_coo_tensor(*parts, value.shape, is_coalesced=value.is_coalesced())


def assert_same_entries(actual, expected, note=""):
    assert (actual.layout, actual.shape) == (pyth.sparse_coo, expected.shape), note
    assert_matches(actual._indices(), expected._indices(), note)
    assert_matches(actual._values(), expected._values(), note)


def assert_equivalent(actual, expected, note=""):
    """The same layout and elements, however those are split into entries."""
    assert actual.is_sparse == expected.is_sparse, note
    assert actual.sparse_dim() == expected.sparse_dim(), note
    assert_matches(actual.detach().to_dense(), expected.detach().to_dense(), note)
    if actual.is_sparse and actual.is_coalesced():
        columns = actual.indices().t().tolist()
        assert all(a < b for a, b in pairwise(columns)), note


def check(call, *operands):
    """`call` takes a library and operands. pyth must agree with PyTorch."""
    actual = call(pyth, *map(ours, operands))
    assert_equivalent(actual, call(torch, *operands), operands)


def check_as_dense(call, *operands, sparse):
    """Likewise, against PyTorch's operation on dense operands."""
    actual = call(pyth, *map(ours, operands))
    assert actual.is_sparse == sparse, operands
    dense = [one.to_dense() if isinstance(one, torch.Tensor) else one for one in operands]
    assert_matches(actual.to_dense(), call(torch, *dense), operands)
