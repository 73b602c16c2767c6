"""Torch7's linear algebra and THLapack, against NumPy and the defining identities."""

import itertools

import numpy as np
import pytest
from abi.calls import FLOATS, LAYOUTS, Out

pytestmark = pytest.mark.parametrize("element", FLOATS)
RECTANGLES = [(1, 1), (7, 4), (5, 5), (4, 7)]
LOOSE = 2000


def normal(th, *shape):
    return th.rng.normal(size=shape).astype(th.dtype)


def definite(th, n):
    half = normal(th, n, n)
    return half @ half.T + n * np.eye(n, dtype=th.dtype)


def assert_close(th, actual, expected):
    th.assert_equal(actual.astype(th.dtype), expected, LOOSE)


def results(th, name, count, *arguments):
    """What the outputs hold after a call on each layout of the inputs."""
    for _ in LAYOUTS:
        outputs = [th.tensor() for _ in range(count)]
        th.call(name, *outputs, *th.laid_out(arguments))
        yield [each.array for each in outputs]


@pytest.mark.parametrize("n", [1, 4, 12])
def test_solvers(th, n):
    a, b = definite(th, n), normal(th, n, 3)
    solution, inverse, factor = np.linalg.solve(a, b), np.linalg.inv(a), np.linalg.cholesky(a)
    th.check("gesv", Out(solution), th.tensor(), b, a, tolerance=LOOSE)
    th.check("gesv", Out(solution[:, :1]), th.tensor(), b[:, 0], a, tolerance=LOOSE)
    th.check("getri", Out(inverse), a, tolerance=LOOSE)
    for part, triangle in [("L", factor), ("U", factor.T)]:
        th.check("potrf", Out(triangle), a, part, tolerance=LOOSE)
        th.check("potri", Out(inverse), triangle, part, tolerance=LOOSE)
        th.check("potrs", Out(solution), b, triangle, part, tolerance=LOOSE)
    for part, form, unit in itertools.product("UL", "NT", "NU"):
        used = np.triu(a / n) if part == "U" else np.tril(a / n)
        if unit == "U":
            np.fill_diagonal(used, 1)
        expected = np.linalg.solve(used.T if form == "T" else used, b)
        th.check("trtrs", Out(expected), Out(a / n), b, a / n, part, form, unit, tolerance=LOOSE)


def test_null_inputs_and_outputs_that_are_the_inputs(th):
    a, b = normal(th, 5, 5) + 4 * np.eye(5, dtype=th.dtype), normal(th, 5, 2)
    th.check_update("getri", np.linalg.inv(a), a, None, tolerance=LOOSE)
    th.check_update("gesv", np.linalg.solve(a, b), b, a, None, None, tolerance=LOOSE)
    sides, matrix = th.tensor(b), th.tensor(a)
    th.call("gesv", sides, matrix, sides, matrix)
    assert_close(th, sides.array, np.linalg.solve(a, b))
    assert sides.strides == [2, 1]


def test_a_contiguous_output_turns_column_major(th):
    a = definite(th, 4)
    for name, others, options in [("getri", 0, []), ("syev", 1, "VU"), ("geev", 1, "V")]:
        out = th.tensor(np.zeros_like(a))
        for _ in range(2):
            th.call(name, *(th.tensor() for _ in range(others)), out, a, *options)
            assert out.strides == [1, 4]


@pytest.mark.parametrize(("m", "n"), RECTANGLES)
def test_least_squares(th, m, n):
    a, b = normal(th, m, n) + 3 * np.eye(m, n, dtype=th.dtype), normal(th, m, 2)
    th.check("gels", Out(np.linalg.lstsq(a, b)[0]), th.tensor(), b, a, tolerance=LOOSE)


@pytest.mark.parametrize(("m", "n"), RECTANGLES)
def test_qr_and_its_reflectors(th, m, n):
    a, k = normal(th, m, n), min(m, n)
    q, r = np.linalg.qr(a)
    th.check("qr", Out(q), Out(r), a, tolerance=LOOSE)
    reflectors, tau = np.linalg.qr(a, "raw")
    th.check("geqrf", Out(reflectors.T), Out(tau), a, tolerance=LOOSE)
    for (columns,) in results(th, "orgqr", 1, reflectors.T, tau):
        assert_close(th, columns[:, :k], q)
    whole, c = np.linalg.qr(a, "complete")[0], normal(th, m, 3)
    th.check("ormqr", Out(whole @ c), reflectors.T, tau, c, "L", "N", tolerance=LOOSE)
    th.check("ormqr", Out(c.T @ whole.T), reflectors.T, tau, c.T, "R", "T", tolerance=LOOSE)


@pytest.mark.parametrize(("m", "n"), RECTANGLES)
def test_singular_values(th, m, n):
    a, k = normal(th, m, n), min(m, n)
    for job, (name, count) in itertools.product("SA", [("gesvd", 3), ("gesvd2", 4)]):
        for u, s, v, *_ in results(th, name, count, a, job):
            assert_close(th, u[:, :k] * s @ v[:, :k].T, a)
            assert_close(th, u.T @ u, np.eye(m if job == "A" else k))
            assert_close(th, v.T @ v, np.eye(n if job == "A" else k))
    values = np.linalg.svd(a, compute_uv=False)
    th.check("gesvd", th.tensor(), Out(values), th.tensor(), a, "N", tolerance=LOOSE)


def test_eigenvalues(th):
    a = normal(th, 6, 6)
    for part in "UL":
        expected = np.linalg.eigvalsh(a, part)
        th.check("syev", Out(expected), th.tensor(), a, "N", part, tolerance=LOOSE)
    for values, vectors in results(th, "syev", 2, a + a.T, "V", "U"):
        assert_close(th, vectors * values @ vectors.T, a + a.T)
    for pairs, vectors in results(th, "geev", 2, a, "V"):
        # A conjugate pair's vector takes two columns.
        blocks = np.diag(pairs[:, 0]) + np.diag(pairs[:-1, 1].clip(min=0), 1)
        blocks += np.diag(pairs[1:, 1].clip(max=0), -1)
        assert pairs[:, 1].any() and np.linalg.matrix_rank(vectors) == 6
        assert_close(th, a @ vectors, vectors @ blocks)


def test_pivoted_cholesky(th):
    a = definite(th, 6)
    for part in "UL":
        factor, pivots = th.tensor(), th.tensor(element="Int")
        th.call("pstrf", factor, pivots, a, part, -1)
        upper, order = factor.array if part == "U" else factor.array.T, pivots.array - 1
        assert_close(th, upper.T @ upper, a[order][:, order])


@pytest.mark.parametrize("n", [3, 20])
def test_batched_lu(th, n):
    a, b = normal(th, 4, n, n) + 5 * np.eye(n, dtype=th.dtype)[::-1], normal(th, 4, n, 2)
    factors, pivots, infos = th.tensor(), th.tensor(element="Int"), th.tensor(element="Int")
    th.call("btrifact", factors, pivots, None, 1, a)
    solution, lu = np.linalg.solve(a, b), (factors.array, pivots.array)
    th.check("btrisolve", Out(solution), b, *lu, tolerance=LOOSE)
    th.check("btrisolve", Out(solution[..., 0]), b[..., 0], *lu, tolerance=LOOSE)
    a[1, :, 1] = a[3] = 0
    th.call("btrifact", factors, pivots, infos, 1, a)
    assert infos.array.tolist() == [0, 2, 0, 1]


@pytest.mark.parametrize("n", [5, 210])
def test_lapack_itself(th, n):
    a, b = definite(th, n) / n, normal(th, n, 2)
    solution, inverse = np.linalg.solve(a, b), np.linalg.inv(a)
    pivots, info, work = np.zeros(n, np.intc), np.ones(1, np.intc), np.zeros(80 * n, th.dtype)
    space = work, len(work)

    def run(name, *arguments):
        info[0] = 1
        th.call(name, *arguments, info, family="Lapack")
        assert info[0] == 0, name

    def copies():
        return a.copy("F"), b.copy("F")

    for name, before, between, after in [
        ("gesv", [n, 2], [pivots], []),
        ("gels", ["N", n, n, 2], [], space),
    ]:
        x, y = copies()
        run(name, *before, x, n, *between, y, n, *after)
        assert_close(th, y, solution)
    x, y = copies()
    run("getrf", n, n, x, n, pivots)
    run("getrs", "N", n, 2, x, n, pivots, y, n)
    run("getri", n, x, n, pivots, *space)
    assert_close(th, np.hstack([x, y]), np.hstack([inverse, solution]))
    x, y = copies()
    run("potrf", "L", n, x, n)
    run("potrs", "L", n, 2, x, n, y, n)
    run("potri", "L", n, x, n)
    assert_close(th, np.hstack([np.tril(x), y]), np.hstack([np.tril(inverse), solution]))
    x, y, tau = *copies(), np.zeros(n, th.dtype)
    run("geqrf", n, n, x, n, tau, *space)
    run("ormqr", "L", "T", n, 2, n, x, n, tau, y, n, *space)
    run("trtrs", "U", "N", "N", n, 2, x, n, y, n)
    run("orgqr", n, n, n, x, n, tau, *space)
    assert_close(th, np.hstack([x, y]), np.hstack([np.linalg.qr(a)[0], solution]))
    rank = np.zeros(1, np.intc)
    run("pstrf", "U", n, a.copy(), n, pivots, rank, -1, work)
    assert rank[0] == n
    values = np.zeros((4, n), th.dtype)
    run("syev", "N", "U", n, a.copy(), n, values[0], *space)
    run("gesvd", "N", "N", n, n, a.copy(), n, values[1], None, 1, None, 1, *space)
    run("geev", "N", "N", n, a.copy(), n, values[2], values[3], None, 1, None, 1, *space)
    assert_close(th, np.sort(values[:3]), np.tile(np.linalg.eigvalsh(a), (3, 1)))
