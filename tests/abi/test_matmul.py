"""Torch7's matmul, THBlas and convolutions, against NumPy."""

import itertools

import numpy as np
import pytest
from abi.calls import DTYPES, FLOATS, Out

every_type = pytest.mark.parametrize("element", DTYPES)


def small(th, *shape):
    return th.values(*shape, low=-4, high=4)


@every_type
@pytest.mark.parametrize(("m", "k", "n"), [(1, 1, 1), (4, 4, 4), (17, 30, 9)])
def test_matmul(th, m, k, n):
    a, b, x = small(th, 3, m, k), small(th, 3, k, n), small(th, 3, m, n)
    th.check("addmm", Out(2 * x[0] + 3 * (a[0] @ b[0])), 2, x[0], 3, a[0], b[0])
    th.check("baddbmm", Out(2 * x + 3 * (a @ b)), 2, x, 3, a, b)
    th.check("addbmm", Out(2 * x[0] + 3 * (a @ b).sum(0, th.dtype)), 2, x[0], 3, a, b)
    column, row, vector = x[0, :, 0], b[0, 0], b[0, :, 0]
    th.check("addmv", Out(2 * column + 3 * (a[0] @ vector)), 2, column, 3, a[0], vector)
    th.check("addr", Out(2 * x[1] + 3 * np.outer(column, row)), 2, x[1], 3, column, row)


@pytest.mark.parametrize("element", FLOATS)
def test_a_beta_of_zero_ignores_nan(th):
    a, nans = small(th, 3, 3), np.full((3, 3), np.nan, th.dtype)
    th.check("addmm", Out(a @ a), 0, nans, 1, a, a)
    th.check_update("conv2Dmul", 2 * a, nans, 0, 2, a, np.ones((1, 1), th.dtype), 1, 1, "V", "X")


@every_type
def test_dot_pairs_by_count_and_does_not_wrap(th):
    a, b = th.values(6, 20), th.values(4, 30)
    th.check_result("dot", a.ravel().astype(float) @ b.ravel(), a, b)
    th.check_result("dot", 0, a[:0], b[:0])


@every_type
def test_cross_and_match(th):
    a, b = small(th, 2, 3, 3), small(th, 2, 3, 3)
    for dim, axis in [(-1, 1), (2, 2)]:
        th.check(
            "cross",
            Out(
                np.cross(a.astype(float), b, axis=axis).astype(int)
                if th.dtype.kind != "f"
                else np.cross(a, b, axis=axis)
            ),
            a,
            b,
            dim,
        )
    for length in (1, 3, 75):
        rows, others = small(th, 5, length, 2), small(th, 7, 2 * length)
        squares = (rows.reshape(5, 1, -1) - others) ** 2
        th.check("match", Out(3 * squares.sum(2, th.dtype)), rows, others, 3)


def strided(th, count, step):
    """An array as BLAS takes it, and the view of it that BLAS means."""
    memory = small(th, count * abs(step))
    return memory, memory[:: abs(step)][:: np.sign(step)]


@every_type
@pytest.mark.parametrize(("x_step", "y_step"), [(1, 1), (2, 3), (-2, 1), (1, -1)])
def test_blas_on_vectors(th, x_step, y_step):
    (x_memory, x), (y_memory, y) = strided(th, 37, x_step), strided(th, 37, y_step)
    both, x_before, y_before = (x_memory, x_step, y_memory, y_step), x.copy(), y.copy()
    assert th.call("dot", 37, *both, family="Blas") == x @ y
    th.call("swap", 37, *both, family="Blas")
    assert x.tolist() == y_before.tolist() and y.tolist() == x_before.tolist()
    th.call("axpy", 37, 3, *both, family="Blas")
    assert y.tolist() == (x_before + 3 * y_before).tolist()
    th.call("scal", 37, 2, x_memory, x_step, family="Blas")
    th.call("copy", 37, *both, family="Blas")
    assert y.tolist() == (2 * y_before).tolist()
    th.call("scal", 37, 0, x_memory, x_step, family="Blas")
    assert not x.any()


def column_major(th, rows, columns, form="n"):
    rows, columns = (rows, columns) if form in "nN" else (columns, rows)
    memory = small(th, columns, rows + 2)
    matrix = memory[:, :rows].T
    return (memory, rows + 2), matrix if form in "nN" else matrix.T


@every_type
@pytest.mark.parametrize("forms", ["nn", "nt", "Tn", "TT"])
def test_blas_on_matrices(th, forms):
    m, n, k = 13, 6, 21
    (left, a), (right, b) = column_major(th, m, k, forms[0]), column_major(th, k, n, forms[1])
    result, c = column_major(th, m, n)
    expected, gaps = 2 * c + 3 * (a @ b), result[0][:, m:].copy()
    th.call("gemm", *forms, m, n, k, 3, *left, *right, 2, *result, family="Blas")
    assert np.array_equal(c, expected) and np.array_equal(result[0][:, m:], gaps)

    (x_memory, x), (y_memory, y) = strided(th, k, 2), strided(th, m, -3)
    expected, stored = 2 * y + 3 * (a @ x), (m, k) if forms[0] == "n" else (k, m)
    th.call("gemv", forms[0], *stored, 3, *left, x_memory, 2, 2, y_memory, -3, family="Blas")
    assert np.array_equal(y, expected)

    result, c = column_major(th, m, k)
    expected = c + 2 * np.outer(y, x)
    th.call("ger", m, k, 2, y_memory, -3, x_memory, 2, *result, family="Blas")
    assert np.array_equal(c, expected)


def convolved(x, kernel, steps, options):
    """One plane with one, from the definitions. Options of None mean the Rev forms."""
    if options in ("VC", "FX"):
        kernel = np.flip(kernel)
    triples = list(zip(x.shape, kernel.shape, steps, strict=True))
    if options is None:
        out = np.zeros([n - (k - 1) * s for n, k, s in triples], x.dtype)
    elif options[0] == "V":
        out = np.zeros([(n - k) // s + 1 for n, k, s in triples], x.dtype)
    else:
        out = np.zeros([(n - 1) * s + k for n, k, s in triples], x.dtype)

    def window(starts, counts, strides):
        parts = zip(starts, counts, strides, strict=True)
        return tuple(slice(at, at + (count - 1) * by + 1, by) for at, count, by in parts)

    for place, weight in np.ndenumerate(kernel):
        if options is None:
            out += weight * x[window(np.multiply(place, steps), out.shape, [1] * x.ndim)]
        elif options[0] == "V":
            out += weight * x[window(place, out.shape, steps)]
        else:
            out[window(place, x.shape, steps)] += weight * x
    return out


PLANES = [
    ((7, 9), (3, 2), (1, 1)),
    ((11, 14), (2, 4), (2, 3)),
    ((9, 12), (2, 1), (4, 5)),
    ((4, 5, 6), (2, 3, 2), (1, 1, 1)),
    ((5, 6, 9), (2, 2, 3), (3, 1, 2)),
]
OPTIONS = ["VX", "VC", "FX", "FC"]


@every_type
@pytest.mark.parametrize(("size", "kernel_size", "steps"), PLANES)
@pytest.mark.parametrize("options", OPTIONS)
def test_convolutions_pair_their_planes(th, size, kernel_size, steps, options):
    x, kernel = small(th, 2, 3, *size), small(th, 4, 3, *kernel_size)
    prefix, rest = f"conv{len(size)}D", (*steps, *options)
    every = np.array(
        [
            [[[convolved(p, w, steps, options) for p in batch] for w in bank] for bank in kernel]
            for batch in x
        ]
    )
    paired = np.moveaxis(every.diagonal(axis1=2, axis2=3), -1, 2)
    cases = {
        "mul": (paired[0, 0, 0], x[0, 0], kernel[0, 0]),
        "cmul": (paired[0, 0], x[0], kernel[0]),
        "ger": (every[0, 0], x[0], kernel[0]),
        "mv": (paired[0].sum(1, th.dtype), x[0], kernel),
    }
    if len(size) == 2:
        cases["mm"] = (paired.sum(2, th.dtype), x, kernel)
    for name, (expected, *operands) in cases.items():
        th.check(prefix + name, Out(3 * expected), 0, 3, *operands, *rest)
        before = small(th, *expected.shape)
        th.check_update(prefix + name, 2 * before + expected, before, 2, 1, *operands, *rest)

    out = np.ones_like(cases["mul"][0])
    name = {"V": "valid", "F": "full"}[options[0]] + {"X": "XCorr", "C": "Conv"}[options[1]]
    th.call(f"{name}{len(size)}Dptr", out, 2, x, *size, kernel, *kernel_size, *steps)
    assert np.array_equal(out, 1 + 2 * cases["mul"][0])


@every_type
@pytest.mark.parametrize(("size", "kernel_size", "steps"), PLANES)
def test_reverse_correlations_spread_the_kernel(th, size, kernel_size, steps):
    x, kernel = small(th, 2, 3, *size), small(th, 2, 4, *kernel_size)
    every = np.array(
        [
            [[convolved(p, w, steps, None) for p in planes] for w in bank]
            for planes, bank in zip(x, kernel, strict=True)
        ]
    )
    th.check(f"conv{len(size)}DRevger", Out(every[0]), 0, 1, x[0], kernel[0], *steps)
    if len(size) == 2:
        th.check("conv2DRevgerm", Out(every.sum(0, th.dtype)), 0, 1, x, kernel, *steps)
    out = np.ones_like(every[0, 0, 0])
    th.call(f"validXCorr{len(size)}DRevptr", out, 2, x, *size, kernel, *kernel_size, *steps)
    assert np.array_equal(out, 1 + 2 * every[0, 0, 0])


@pytest.mark.parametrize("element", FLOATS)
@pytest.mark.parametrize("steps", [(1, 1), (2, 1)])
def test_an_infinite_weight_of_a_full_convolution_reaches_only_what_it_multiplies(th, steps):
    for size in [(4, 5), (2, 2)]:
        x, kernel = np.ones((2, *size), th.dtype), small(th, 1, 2, 3, 3)
        kernel[0, 1, 2, 1] = x[0, 0, 0] = np.inf
        kernel[0, 0] = 1
        expected = sum(convolved(p, w, steps, "FC") for p, w in zip(x, kernel[0], strict=True))
        assert np.isfinite(expected).any() and not np.isnan(expected).any()
        th.check("conv2Dmv", Out(expected[None]), 0, 1, x, kernel, *steps, "F", "C")


@pytest.mark.parametrize("element", ["Byte", "Float", "Double"])
def test_convolutions_of_wide_planes_and_large_kernels(th):
    sizes = [((3, 5000), (2, 3)), ((70, 90), (3, 4)), ((6, 300), (3, 200)), ((3, 2), (8, 9))]
    for (size, kernel_size), options in itertools.product(sizes, OPTIONS):
        if options[0] == "F" or size > kernel_size:
            x, kernel = small(th, *size), small(th, *kernel_size)
            expected = convolved(x, kernel, (1, 1), options)
            th.check_update("conv2Dmul", expected, x[:1, :1], 5, 1, x, kernel, 1, 1, *options)
