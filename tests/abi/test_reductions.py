"""Torch7's reductions, scans, sorting and histograms, against NumPy."""

import itertools

import numpy as np
import pytest
from abi.calls import DTYPES, FLOATS, Out

every_type = pytest.mark.parametrize("element", DTYPES)
floats = pytest.mark.parametrize("element", FLOATS)
SHAPES = [(1,), (37,), (4, 1, 19), (3, 6, 5)]
LINES = [(shape, dim) for shape in SHAPES for dim in range(len(shape))]


def lines(th, **bounds):
    for (shape, dim), keep in itertools.product(LINES, (False, True)):
        yield th.values(*shape, **bounds), dim, keep


def wide(values):
    return values.astype(float if values.dtype.kind == "f" else np.int64)


@every_type
def test_sum_min_and_max_along_a_dimension(th):
    for x, dim, keep in lines(th):
        along = {"axis": dim, "keepdims": keep}
        th.check("sum", Out(wide(x).sum(**along)), x, dim, keep)
        th.check("max", Out(x.max(**along)), Out(x.argmax(**along)), x, dim, keep)
        th.check("min", Out(x.min(**along)), Out(x.argmin(**along)), x, dim, keep)


@floats
@pytest.mark.parametrize("length", [3, 67, 1100])
def test_min_and_max_propagate_nan_from_any_index(th, length):
    places = [0, length // 2, length - 1]
    rows = th.values(4, length)
    rows[range(3), places] = np.nan
    for name in ("max", "min"):
        for x, dim in [(rows, 1), (rows.T.copy(), 0)]:
            values, positions = getattr(x, name)(dim), getattr(x, f"arg{name}")(dim)
            th.check(name, Out(values), Out(positions), x, dim, 0)
        for row in rows[:3]:
            th.check_result(f"{name}all", np.nan, row)


@every_type
def test_products_and_scans(th):
    for x, dim, keep in lines(th, low=1, high=3):
        th.check("prod", Out(wide(x).prod(dim, keepdims=keep)), x, dim, keep, tolerance=20)
        th.check("cumsum", Out(wide(x).cumsum(dim)), x, dim)
        th.check("cumprod", Out(wide(x).cumprod(dim)), x, dim)


@pytest.mark.parametrize("element", ["Double"])
def test_a_short_product_rounds_as_a_plain_loop_does(th):
    x = th.rng.random((5, 5, 5))
    for dim in range(3):
        th.check("prod", Out(x.cumprod(dim).take(-1, dim)), x, dim, 0)


@every_type
def test_whole_tensors_use_the_accumulator(th):
    x, small = th.values(30, 7, low=-100, high=127), th.values(3, 4, low=1, high=4)
    th.check_result("sumall", wide(x).sum(), x)
    th.check_result("prodall", wide(small).prod(), small, tolerance=4)
    th.check_result("maxall", x.max(), x)
    th.check_result("minall", x.min(), x)
    th.check_result("medianall", np.sort(x, None)[104], x)
    th.check_result("trace", wide(x).trace(), x)
    th.check_result("numel", 210, x)
    for name, of_nothing in [("sumall", 0), ("prodall", 1), ("numel", 0)]:
        th.check_result(name, of_nothing, x[:0])


@pytest.mark.parametrize("element", ["Byte"])
def test_all_and_any(th):
    for flags in ([0, 0], [0, 2], [2, 4]):
        th.check_result("logicalall", all(flags), np.array(flags, np.uint8))
        th.check_result("logicalany", any(flags), np.array(flags, np.uint8))


@floats
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_moments_and_norms(th):
    for x, dim, keep in lines(th):
        along, exact = {"axis": dim, "keepdims": keep}, wide(x)
        th.check("mean", Out(exact.mean(**along)), x, dim, keep, tolerance=2)
        th.check_result("meanall", exact.mean(), x, tolerance=2)
        for name in ("var", "std"):
            function = getattr(exact, name)
            th.check(name, Out(function(ddof=1 - keep, **along)), x, dim, keep, keep, tolerance=8)
            th.check_result(f"{name}all", function(ddof=1 - keep), x, keep, tolerance=8)
        for p in (0, 1, 2, 2.5, np.inf):
            th.check("norm", Out(np.linalg.norm(exact, p, **along)), x, p, dim, keep, tolerance=16)
            th.check_result("normall", np.linalg.norm(exact.ravel(), p), x, p, tolerance=16)


@floats
def test_distances_and_renorm(th):
    a, b = th.values(4, 3, 5), th.values(6, 10)
    th.check_result("dist", np.linalg.norm(wide(a.ravel() - b.ravel()), 3), a, b, 3, tolerance=16)
    for dim in range(3):
        norms = np.sqrt((wide(a) ** 2).sum(tuple({0, 1, 2} - {dim}), keepdims=True))
        most = float(th.dtype.type(np.median(norms) - 0.1))
        scaled = a * np.where(norms > most, most / (norms + 1e-7), 1)
        th.check("renorm", Out(scaled), a, 2, dim, most, tolerance=8)


@pytest.mark.parametrize("element", ["Float"])
def test_torch7s_defects_are_fixed(th):
    th.check("var", Out(np.ones(1)), np.array([10_000, 10_001, 10_002], np.float32), 0, 0, 0)
    holed = np.array([[1, np.nan, 3], [4, 5, 6]], np.float32)
    th.check_result("maxall", np.nan, holed)
    th.check_result("minall", np.nan, holed)
    tenths, out = th.tensor(), th.tensor()
    th.call("expand", tenths, np.full((1, 2), 0.1, np.float32), th.sizes(50_000_000, 2))
    th.call("sum", out, tenths, 0, 0)
    np.testing.assert_allclose(out.array, 5e6, rtol=1e-6)
    np.testing.assert_allclose(th.call("sumall", tenths), 1e7, rtol=1e-6)


@pytest.mark.parametrize("element", ["Float"])
@pytest.mark.parametrize("ones", [2, 14, 300])
def test_floats_are_added_in_double(th, ones):
    for large in (1e8, 1e15):
        columns = np.tile(np.array([large, *[1] * ones, -large], np.float32)[:, None], 40)
        for x, dim in [(columns, 0), (columns.T.copy(), 1)]:
            th.check("sum", Out(np.full(40, ones)), x, dim, 0)
            th.check("mean", Out(np.full(40, ones / (ones + 2))), x, dim, 0)
    th.check("sum", Out(np.array([3e38])), np.array([3e38, 3e38, -3e38], np.float32), 0, 1)


@pytest.mark.parametrize("element", ["Float"])
@pytest.mark.parametrize("scale", [2.0**70, 2.0**-80])
def test_floats_are_squared_in_double(th, scale):
    sides, out = np.array([[3, 4]] * 20, np.float32) * scale, th.tensor()
    for x, dim in [(sides, 1), (sides.T.copy(), 0)]:
        th.call("norm", out, x, 2, dim, 0)
        assert out.array.tolist() == [5 * scale] * 20
    th.check("renorm", Out(sides / max(5 * scale, 1)), sides, 2, 0, 1, tolerance=2)


@every_type
def test_sorting_and_selecting(th):
    for x, dim, flag in lines(th, low=0, high=3):
        length, rising = x.shape[dim], np.argsort(x, dim, "stable")
        order = np.argsort(-wide(x), dim, "stable") if flag else rising

        def selected(positions, keep=True, x=x, dim=dim):
            pair = np.take_along_axis(x, positions, dim), positions
            return [Out(each if keep else each.squeeze(dim)) for each in pair]

        k = (2 * length + 2) // 3
        th.check("sort", *selected(order), x, dim, flag)
        th.check("topk", *selected(order.take(range(k), dim)), x, k, dim, flag, 1)
        th.check("kthvalue", *selected(rising.take([k - 1], dim), flag), x, k, dim, flag)
        th.check("median", *selected(rising.take([(length - 1) // 2], dim), flag), x, dim, flag)
        last = np.expand_dims(np.apply_along_axis(last_of_most_frequent, dim, x), dim)
        th.check("mode", *selected(last, flag), x, dim, flag)


def last_of_most_frequent(line):
    values, counts = np.unique(line, return_counts=True)
    return np.flatnonzero(line == values[counts.argmax()])[-1]


def histogram(x, bins, low, high):
    x = x[(x >= low) & (x <= high)]
    places = ((x - low) / (high - low) * bins).astype(int)
    return np.bincount(places.clip(max=bins - 1), minlength=bins)


@floats
def test_histograms_divide_before_they_multiply(th):
    x = th.values(5, 400, low=-30, high=30)
    for bins in (1, 7, 49, 100):
        for asked, bounds in [((-12.25, 12.25), (-12.25, 12.25)), ((3, 3), (x.min(), x.max()))]:
            th.check("histc", Out(histogram(x, bins, *bounds)), x, bins, *asked)
            rows = np.stack([histogram(row, bins, *bounds) for row in x])
            th.check("bhistc", Out(rows), x, bins, *asked)
    th.check("histc", Out(np.array([0, 2, 0])), np.full(2, 5, th.dtype), 3, 0, 0)
