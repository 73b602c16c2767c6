"""Searches, runs, `histogram`, `nanmedian`, and sorting the wide unsigned dtypes."""

import numpy as np
import pytest
from support.oracle import compare, torch

import pyth
from pyth import from_numpy

TYPES = [*(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)), "bool"]
TYPES += ["float16", "float32", "float64"]
SPECIALS = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0]


def draw(name, shape, pool=300, seed=0):
    """From a pool that spans the dtype and depends only on that, so that draws have ties."""
    rng = np.random.default_rng(0)
    if "float" in name:
        values = np.r_[SPECIALS, rng.normal(size=pool) * 50]
    else:
        values = rng.integers(0, 2 if name == "bool" else 2**64, pool, "uint64")
    return np.random.default_rng(seed).choice(values.astype(name), shape)


def check(actual, expected):
    np.testing.assert_array_equal(actual.numpy(), expected, strict=actual.ndim > 0)


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted(name, side):
    values = draw(name, (70, 61), seed=1).T[::2]
    for length in (0, 1, 2, 7, 64, 1001):
        unsorted = draw(name, length)
        order, sequence = unsorted.argsort(), np.sort(unsorted)
        expected, given = sequence.searchsorted(values, side), from_numpy(values)
        strided = from_numpy(sequence.repeat(2))[::2]
        check(pyth.searchsorted(strided, given, side=side), expected)
        check(
            pyth.bucketize(given, strided, right=side == "right", out_int32=True),
            expected.astype("int32"),
        )
        check(
            pyth.searchsorted(from_numpy(unsorted), given, side=side, sorter=from_numpy(order)),
            expected,
        )

        rows = draw(name, (length, len(values))).T
        expected = np.array(
            [np.sort(r).searchsorted(v, side) for r, v in zip(rows, values, strict=True)]
        )
        check(pyth.searchsorted(from_numpy(np.sort(rows)), given, side=side), expected)
        sorter = from_numpy(rows.argsort())
        check(pyth.searchsorted(from_numpy(rows), given, side=side, sorter=sorter), expected)


def test_operands_of_different_dtypes_compare_exactly():
    small, large = (
        pyth.tensor([1, 44, 200], dtype=pyth.uint8),
        from_numpy(np.array([2**63 + 1, 2**64 - 1], "uint64")),
    )
    assert [pyth.searchsorted(small, v).item() for v in (300, -1, 44.5, 2**70)] == [3, 0, 2, 3]
    assert [pyth.searchsorted(large, v).item() for v in (-1, 2**63 - 1, 2**63 + 2)] == [0, 0, 1]
    assert not pyth.isin(small, 300).any()
    assert pyth.isin(large, 2**63 + 1).tolist() == [True, False]
    assert not pyth.isin(large, pyth.tensor([2**63 - 1])).any()
    assert not pyth.isin(pyth.tensor([2**24 + 1]), pyth.tensor([2.0**24])).any()
    assert pyth.isin(element=0.1, test_elements=pyth.tensor([0.1])).item()


def test_out_may_be_an_operand():
    sequence = pyth.tensor([1, 3, 5])
    assert pyth.searchsorted(sequence, pyth.tensor([6, 2, 4]), out=sequence).tolist() == [3, 1, 2]


@pytest.mark.parametrize("name", TYPES)
def test_isin(name):
    for count in (5, 30_001):
        elements = draw(name, 2 * count, 3000, seed=1)[::2]
        for size in (0, 1, 8, 30, 65, 2500):
            tests = draw(name, size, 3000)
            expected = np.isin(elements, tests)
            check(pyth.isin(from_numpy(elements), from_numpy(tests)), expected)
            check(pyth.isin(from_numpy(elements), from_numpy(tests), invert=True), ~expected)


@pytest.mark.parametrize("name", TYPES)
def test_unique_consecutive(name):
    for count in (1, 2, 64, 65, 129, 5000):
        for width, dim in ((1, None), (2, 0), (1100, 0)):
            rows = draw(name, (count if width < 9 else 9, 1), 3).repeat(width, 1)
            rows[::5, -1] = 1
            starts = np.r_[True, (rows[1:] != rows[:-1]).any(1)]
            values, inverse, counts = from_numpy(rows).unique_consecutive(True, True, dim)
            assert values.numpy().tobytes() == rows[starts].tobytes()
            check(inverse.view(-1), starts.cumsum() - 1)
            check(counts, np.diff(np.r_[starts.nonzero()[0], len(rows)]))


@pytest.mark.parametrize("name", ["float16", "float32", "float64"])
def test_a_histogram_counts_between_the_edges_that_it_returns(name):
    data = np.r_[draw(name, 40_000), np.linspace(-60, 60, 601).astype(name)]
    weights = np.random.default_rng(0).integers(-3, 4, len(data)).astype(name)
    uneven = [np.sort(data[np.isfinite(data)][:n]) for n in (2, 3, 900)]
    uneven += [
        np.array(e, name) for e in ([-np.inf, 0, 0, 1, np.inf], [0, 0], 2.0 ** np.arange(-9, 9))
    ]
    calls = [{"bins": n, "range": (-60, 60)} for n in (1, 2, 30, 600, 5000)]
    for keywords in [*calls, *({"bins": from_numpy(edges)} for edges in uneven)]:
        for weight in (None, weights):
            given = None if weight is None else from_numpy(weight)
            counts, edges = from_numpy(data).histogram(**keywords, weight=given)
            expected = np.histogram(
                data.astype(float),
                edges.double().numpy(),
                weights=None if weight is None else weight.astype(float),
            )[0]
            check(counts, expected.astype(name))


def test_a_histogram_whose_range_overflows():
    for dtype in (pyth.float32, pyth.float64):
        largest = pyth.finfo(dtype).max
        counts, edges = pyth.tensor([-largest, -1, 1, 1, largest], dtype=dtype).histogram(2)
        assert (counts.tolist(), edges.tolist()) == ([2, 3], [-largest, 0, largest])


@pytest.mark.parametrize("shape", [(300, 5), (3, 40), (2, 70_001)], ids=str)
def test_nanmedian(shape):
    values = torch.randn(shape, generator=torch.Generator().manual_seed(0)).double()
    values[values.roll(1) > 0.5] = np.nan
    values[0] = np.nan
    compare("nanmedian", values)
    for dim in (0, 1):
        found = from_numpy(values.numpy()).nanmedian(dim, True)
        check(found.values, values.nanmedian(dim, True).values.numpy())
        check(found.values, np.take_along_axis(values.numpy(), found.indices.numpy(), dim))


@pytest.mark.parametrize("name", ["uint16", "uint32", "uint64"])
@pytest.mark.parametrize("shape", [(100, 5), (3, 500), (1, 70_001)], ids=str)
def test_sorting_unsigned(name, shape):
    for pool in (5, 100_000):
        array = draw(name, shape, pool)
        tensor, ordered = from_numpy(array), np.sort(array)
        check(tensor.sort().values, ordered)
        check(tensor.argsort(), array.argsort(kind="stable"))
        check(tensor.topk(3).values, ordered[:, :-4:-1])
        check(tensor.median(1).values, ordered[:, (shape[1] - 1) // 2])
        values, counts = np.unique(array, return_counts=True)
        check(tensor.unique(), values)
        check(tensor.view(-1).mode().values, values[counts.argmax()])
        check(from_numpy(array[0] % 99).bincount(), np.bincount((array[0] % 99).astype(int)))


ORDERING = """
    sort() argsort() msort() topk(1) kthvalue(1) median() median(0) nanmedian() mode()
    unique() unique_consecutive() histc() histogram() bincount() quantile(0.5)
"""


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        *((f"z.{call}", TypeError, "complex64") for call in ORDERING.split()),
        ("pyth.isin(x, z)", TypeError, "complex64"),
        ("pyth.searchsorted(z, x)", TypeError, "complex64"),
        ("pyth.bucketize(1j, x)", TypeError, "complex"),
        ("pyth.isin(1, 1)", TypeError, "tensor"),
        ("pyth.searchsorted(x[0], x)", ValueError, r"\(\) and \(3,\)"),
        ("pyth.searchsorted(x[None], 1)", ValueError, r"\(1, 3\) and \(\)"),
        ("pyth.searchsorted(x, x, sorter=x.long() + 1)", IndexError, "index 3"),
        ("pyth.searchsorted(x, x, sorter=x.long()[1:])", ValueError, r"\(2,\)"),
        ("pyth.searchsorted(x, x, side='left', right=True)", ValueError, "both"),
        ("pyth.searchsorted(x.to_sparse(), x)", NotImplementedError, "sparse"),
        ("x.histogram(-x)", ValueError, "-1 follows"),
        ("x.histogram(0)", ValueError, "got 0"),
        ("(x / 0).histogram(2)", ValueError, "finite"),
        ("x.histogram(2, weight=x[1:])", ValueError, r"\(2,\)"),
        ("pyth.histogramdd(x[None], [2, 2])", ValueError, "2 coordinates"),
        ("(-x).long().to(pyth.uint64).bincount()", OverflowError, "too many"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        eval(call, {"pyth": pyth, "x": pyth.arange(3.0), "z": pyth.ones(3, dtype=pyth.complex64)})


def test_isin_of_uint64_and_signed_integers_is_exact():
    unsigned = pyth.tensor([2**64 - 1, 2**63, 2**63 - 2, 7], dtype=pyth.uint64)
    signed = pyth.tensor([-1, 2**63 - 1, -(2**63), 7])
    assert pyth.isin(unsigned, signed).tolist() == [False, False, False, True]
    assert pyth.isin(signed, unsigned).tolist() == [False, False, False, True]
    assert not pyth.isin(unsigned, -1).any()
