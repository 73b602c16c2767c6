"""Masks, `nonzero`, triangles and diagonals, against PyTorch and NumPy."""

import math

import numpy as np
import pytest
from hypothesis import strategies as st
from support import noise
from support.oracle import (
    ALL_TYPES,
    EXACT,
    assert_matches,
    compare,
    operand,
    ours,
    scattered,
    torch,
)
from support.strategies import broadcastable, for_all, one_of, rngs, shapes

import pyth

SIZES = (1, 2, 3, 5, 8, 17, 70, 0, 1, 3)


def compare_in_place(name, tensor, *arguments):
    """The whole storage is compared, so a write between the elements shows."""
    own = ours(tensor)
    assert getattr(own, name)(*ours(arguments)) is own
    getattr(tensor, name)(*arguments)
    entire = (own.storage().size(),), (1,), 0
    note = f"{name} {tensor.shape} {tensor.stride()} {arguments}"
    assert_matches(own.as_strided(*entire), tensor.as_strided(*entire), note, **EXACT)


@pytest.mark.kernels
@pytest.mark.parametrize("name", ALL_TYPES)
@for_all(40, shape=shapes(3, SIZES), density=one_of(0.5, 0.03, 0.97), rng=rngs, data=st.data())
def test_masked_operations_match_pytorch(name, shape, density, rng, data):
    flags = rng.random(data.draw(broadcastable(shape))) < density
    tensor, mask = operand(rng, shape, name), scattered(rng, torch.tensor(np.asarray(flags)))
    source = operand(rng, (2, 3, math.prod(max(n, 1) for n in shape) // 6 + 1), name)
    smaller = operand(rng, shape[1:], name)
    for each in (tensor, smaller):
        compare("masked_select", each, mask, tolerances=EXACT)
        compare("masked_fill", each, mask, 3, tolerances=EXACT)
        compare("masked_scatter", each, mask, source, tolerances=EXACT)
    compare_in_place("masked_fill_", tensor, mask, torch.tensor(2))
    compare_in_place("masked_scatter_", tensor, mask, source)


@pytest.mark.kernels
@pytest.mark.parametrize("density", [0.002, 0.1, 0.5, 0.99, 1])
@pytest.mark.parametrize("name", ["uint8", "int16", "float32", "float64"])
def test_large_masks_match_numpy(name, density, set_threads):
    set_threads(3)
    array, source = noise(301 * 997, name).reshape(301, 997), noise(301 * 997, name, 1)
    flags = np.random.default_rng(0).random((301, 990)) < density
    tensor, mask = pyth.tensor(array), pyth.from_numpy(flags)
    assert np.array_equal(tensor[:, 7:].masked_select(mask), array[:, 7:][flags])
    tensor[:, 7:].masked_fill_(mask, 5)
    array[:, 7:][flags] = 5
    assert np.array_equal(tensor, array)
    tensor[:, 7:].masked_scatter_(mask, pyth.from_numpy(source))
    array[:, 7:][flags] = source[: flags.sum()]
    assert np.array_equal(tensor, array)


def test_mask_and_source_may_overlap_the_tensor():
    flags = np.random.default_rng(0).random(50_000) < 0.5
    tensor = pyth.tensor(flags)
    tensor[1:].masked_scatter_(tensor[:-1], tensor)
    flags[1:][flags[:-1].copy()] = flags[: flags[:-1].sum()].copy()
    assert np.array_equal(tensor, flags)


def test_masked_scatter_reads_only_what_it_needs_of_a_vast_source():
    source = pyth.arange(2).expand(10**8, 10**8, 2)
    result = pyth.full((3,), 9).masked_scatter(pyth.tensor(True), source)
    assert result.tolist() == [0, 1, 0]


@pytest.mark.kernels
@pytest.mark.parametrize("name", ALL_TYPES)
@for_all(30, shape=shapes(), rng=rngs)
def test_nonzero_matches_pytorch(name, shape, rng):
    tensor = operand(rng, shape, name)
    compare("nonzero", tensor)
    compare("nonzero", tensor, as_tuple=True)


@pytest.mark.kernels
@pytest.mark.parametrize(
    "shape",
    [
        (200_001,),
        (50_000, 3),
        (3, 50_000),
        (41, 4095),
        (41, 4096),
        (7, 1, 11, 13, 2, 67),
        (9000, 1, 1),
    ],
)
def test_large_nonzero_matches_numpy(shape, set_threads):
    set_threads(3)
    for density in (0.0005, 0.5, 1):
        flags = np.random.default_rng(0).random(shape) < density
        assert np.array_equal(pyth.from_numpy(flags).nonzero(), np.argwhere(flags))


@pytest.mark.kernels
@pytest.mark.parametrize("name", ALL_TYPES)
@for_all(30, batch=shapes(2, (1, 2, 5)), matrix=shapes(2, SIZES, 2), rng=rngs)
def test_triangles_and_diagonals_match_pytorch(name, batch, matrix, rng):
    shape = (*batch, *matrix)
    diagonal = int(rng.choice([0, 0, 1, -1, 2, -4, 30, -30]))
    for side in ("tril", "triu"):
        tensor = operand(rng, shape, name)
        tensor = tensor.contiguous() if rng.random() < 0.3 else tensor
        expected = getattr(torch, side)(tensor.contiguous(), diagonal)
        own = ours(tensor)
        assert_matches(getattr(own, side)(diagonal), expected, **EXACT)
        assert getattr(own, f"{side}_")(diagonal) is own
        assert_matches(own, expected, **EXACT)
    for rank in (1, 2):
        compare("diag", operand(rng, shape[-rank:], name), diagonal, tolerances=EXACT)


@pytest.mark.parametrize("shape", [(701, 333), (3, 301, 299), (30_001, 3, 3), (900, 31, 9)])
def test_large_triangles_match_numpy(shape, set_threads):
    set_threads(3)
    array = noise(np.prod(shape), "float32").reshape(shape)
    assert np.array_equal(pyth.from_numpy(array).tril(1), np.tril(array, 1))
    assert np.array_equal(pyth.tensor(array).triu_(-1), np.triu(array, -1))


def test_triangle_leaves_the_gaps_between_elements_alone():
    entire = pyth.ones(3, 6)
    entire[:, ::2].tril_()
    assert entire.tolist() == [[1, 1, 0, 1, 0, 1], [1, 1, 1, 1, 0, 1], [1] * 6]


def test_farthest_diagonals():
    ones = pyth.ones(2, 2)
    for diagonal, kept in ((2**63 - 1, 1), (-(2**63), 0)):
        assert ones.tril(diagonal).tolist() == [[kept] * 2] * 2
        assert ones.triu(diagonal).tolist() == [[1 - kept] * 2] * 2
        assert ones.diag(diagonal).tolist() == []
        with pytest.raises(OverflowError, match=r"^diag: "):
            ones[0].diag(diagonal)


@pytest.mark.parametrize("name", ALL_TYPES)
def test_trace_sums_the_diagonal(name):
    rng = np.random.default_rng(0)
    for shape in ((0, 3), (1, 1), (5, 3), (40, 70)):
        matrix = operand(rng, shape, name, specials=False)
        assert_matches(ours(matrix).trace(), matrix.diagonal().sum())


@pytest.mark.parametrize("name", ["masked_select", "nonzero", "tril", "triu", "diag"])
def test_out_is_resized_and_may_be_the_input(name):
    tensor = pyth.arange(9).view(3, 3)
    arguments = [pyth.tensor([True, False, True])] if name == "masked_select" else []
    expected = getattr(pyth, name)(tensor, *arguments)
    for out in (pyth.empty(0, dtype=pyth.int64), pyth.empty_like(expected), tensor):
        assert getattr(pyth, name)(tensor, *arguments, out=out) is out
        assert out.tolist() == expected.tolist()


def marks(*shape):
    return pyth.ones(*shape, dtype=pyth.bool)


@pytest.mark.parametrize(
    ("name", "arguments", "error", "words"),
    [
        ("masked_select", (marks(2),), ValueError, "2"),
        ("masked_select", (marks(3).byte(),), TypeError, "uint8"),
        ("masked_fill_", (marks(2, 3), 0), ValueError, "does not broadcast"),
        ("masked_fill_", (marks(3), pyth.zeros(1)), ValueError, "0-dim"),
        ("masked_fill_", (marks(3), "0"), TypeError, "number"),
        ("masked_fill_", (marks(3), 1e300), OverflowError, "float32"),
        ("masked_scatter_", (marks(3), pyth.zeros(2)), ValueError, "3 elements.* only 2"),
        ("masked_scatter_", (marks(3), marks(3)), TypeError, "bool"),
        ("tril_", (), ValueError, "2 dimensions"),
        ("triu", (0.5,), TypeError, "diagonal"),
        ("trace", (), ValueError, "matrix"),
    ],
)
def test_bad_argument_is_refused(name, arguments, error, words):
    tensor = pyth.ones(3)
    with pytest.raises(error, match=f"^{name}: .*{words}"):
        getattr(tensor, name)(*arguments)
    assert tensor.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    "statement",
    [
        "t.tril_()",
        "t.masked_fill_(mask, 5)",
        "t.masked_fill_(mask[0], 5)",
        "t.masked_scatter_(mask, five)",
        "t[mask] = 5",
        "t[index] = 5",
        "t[index, index] = five",
        "t.index_put_((mask,), five)",
        "t.index_fill_(0, index, 5)",
        "t.scatter_(0, index[None], 5)",
        "t.scatter_(0, pyth.tensor([[0, 1]]), 5)",
    ],
)
@pytest.mark.parametrize("strides", [(0, 1), (1, 1)])
def test_no_masked_or_indexed_write_reaches_elements_that_share_memory(statement, strides):
    memory = pyth.ones(5)
    names = {"pyth": pyth, "t": memory.as_strided((3, 3), strides), "five": pyth.tensor(5.0)}
    names.update(mask=pyth.arange(9).view(3, 3) == 1, index=pyth.tensor([1]))
    with pytest.raises(ValueError, match="share one memory location"):
        exec(statement, names)
    assert memory.tolist() == [1] * 5
