"""Products of complex and unsigned tensors, and those that are built on matmul."""

import numpy as np
import pytest
from support import assert_same, noise, random_layout, seeded
from support.matrices import COMPLEX, assert_near, gaussian

import pyth
from pyth import from_numpy, linalg

each_complex = pytest.mark.parametrize("name", COMPLEX)
# Our kernels, then BLAS's dot, gemv and gemm, split sums, and sums in doubles.
SIDES = [(1, 1, 1), (3, 0, 2), (5, 1, 19), (7, 9, 13), (1, 900, 1), (40, 50, 1), (1, 50, 70)]
SIDES += [(300, 70, 2), (100, 101, 102), (1, 40_000, 1), (2, 20_000, 3)]


@each_complex
@pytest.mark.parametrize(("m", "k", "n"), SIDES)
def test_complex_products_in_every_layout(name, m, k, n):
    rng = seeded(m, k, n)
    for batch in (), (2,):
        a, b = (random_layout(rng, (*batch, *shape), name) for shape in ((m, k), (k, n)))
        product = a.astype(complex) @ b
        assert_near(from_numpy(a) @ from_numpy(b), product, 30)
    c = gaussian(rng, n, name)
    found = pyth.addbmm(from_numpy(c), from_numpy(a), from_numpy(b), alpha=2j, beta=1e4 - 1j)
    assert_near(found, product.sum(0) * 2j + c * (1e4 - 1j), 30)
    row, column = a[0, 0], b[0, :, 0]
    assert_near(from_numpy(row).vdot(from_numpy(column)), np.vdot(row.astype(complex), column))


@each_complex
def test_complex_products_have_the_same_bits_on_any_threads(name):
    a = from_numpy(gaussian(seeded(), (411, 150), name))
    before, results = pyth.get_num_threads(), []
    try:
        for threads in 1, 2, 3:
            pyth.set_num_threads(threads)
            results.append([(a @ b).numpy() for b in (a.T, a[:150], a[:150, :37], a[0])])
    finally:
        pyth.set_num_threads(before)
    assert_near(from_numpy(results[0][0]), a.numpy() @ a.numpy().T)
    for others in results[1:]:
        for one, other in zip(results[0], others, strict=True):
            assert_same(one, other)


def test_complex_scales():
    nan, one = pyth.full((2, 2), complex("nan")), pyth.ones(2, 2, dtype=pyth.complex64)
    assert nan.addmm(one, one, beta=0j, alpha=1j).tolist() == [[2j, 2j]] * 2
    assert one.addmm(nan, one, beta=1j, alpha=0).tolist() == [[1j, 1j]] * 2
    assert pyth.addr(pyth.ones(1), pyth.tensor([2]), pyth.tensor([1j]), alpha=1j).item() == -1
    with pytest.raises(TypeError, match="expected a real number"):
        one.real.addmm(one.real, one.real, alpha=1j)


def test_a_complex_dot_product_does_not_overflow_on_the_way():
    a = pyth.tensor([2.0**100 * 1j, 2.0**100, 3j])
    assert a.dot(a).item() == -9
    assert a.vdot(a * pyth.tensor([1, -1, 1])).item() == 9


@pytest.mark.parametrize("name", ["uint16", "uint32", "uint64"])
def test_unsigned_products_wrap(name):
    a, b = noise(60 * 70, name).reshape(60, 70), noise(70 * 33, name, 1).reshape(70, 33)
    x, y = from_numpy(a), from_numpy(b)
    assert_same(x @ y, a @ b)
    assert_same(pyth.addmm(x[:, :33], x, y, alpha=-1), a[:, :33] - a @ b)
    assert_same(pyth.einsum("ij,jk->k", x, y), np.einsum("ij,jk->k", a, b))
    assert_same(x[:3, :4].kron(y[:5]), np.kron(a[:3, :4], b[:5]))
    assert_same(linalg.vecdot(x, y[:, 0]), a @ b[:, 0])
    assert_same(linalg.vecdot(x, x, dim=0), (a * a).sum(0, name))
    assert_same(linalg.cross(x[:, :3], x[:, 3:6]), np.cross(a[:, :3], a[:, 3:6]))
    long = noise(40_000, name)
    assert_same(from_numpy(long).dot(from_numpy(long)), long @ long)


@pytest.mark.parametrize("name", ["bool", "int8", "float16", "float64", "complex64"])
def test_kron(name):
    rng, shapes = seeded(name), [(), (3,), (0, 2), (2, 5), (1, 1), (40, 17), (2, 1, 3, 2)]
    for left in shapes:
        for right in shapes:
            a, b = (random_layout(rng, shape, "int8") % 8 for shape in (left, right))
            a, b = np.asarray(a, name), np.asarray(b, name)
            expected = np.asarray(np.kron(a, b))
            np.testing.assert_array_equal(from_numpy(a).kron(from_numpy(b)), expected, strict=False)
            out = random_layout(rng, expected.shape, name)
            pyth.kron(from_numpy(a), from_numpy(b), out=from_numpy(out))
            np.testing.assert_array_equal(out, expected)


def test_kron_into_an_operand_and_past_the_limits():
    a = pyth.arange(4.0).view(2, 2)
    pyth.kron(a, a[1:, 1:], out=a)
    assert a.tolist() == [[0, 3], [6, 9]]
    huge = pyth.ones(1).expand(1 << 40)
    with pytest.raises((OverflowError, ValueError)):
        huge.kron(huge)
    with pytest.raises(ValueError, match="dimensions"):
        pyth.ones([1] * 65).kron(a)


def test_tensordot():
    a, b = gaussian(seeded(), (3, 4, 5), "float64"), gaussian(seeded(1), (4, 5, 3), "float64")
    x, y = from_numpy(a), from_numpy(b)
    for dims in 0, 2, ([0, -1], [2, 1]), ([], []), ([2, 0, 1], [1, 2, 0]):
        assert_near(pyth.tensordot(x, y, dims), np.tensordot(a, b, dims))
    assert_near(pyth.tensordot(x, y, pyth.tensor([[0], [2]])), np.tensordot(a, b, (0, 2)))
    assert_near(pyth.tensordot(x, y[:1]), np.tensordot(a.sum(1), b[0], 1))
    for dims in -1, 4, 1, ([0, 0], [2, 2]), ([0], [2, 1]), ([0],):
        with pytest.raises(ValueError, match=r"^tensordot: "):
            pyth.tensordot(x, y, dims)


def test_multi_dot_takes_the_cheapest_order():
    # From left to right, the first product would need terabytes.
    column = pyth.ones(1 << 20, 1)
    assert linalg.multi_dot([column, column.T, column]).unique().tolist() == [1 << 20]
    half = pyth.full((1, 1), 1000, dtype=pyth.float16)
    assert linalg.multi_dot([half / 1024**2 * 1.024, half, half]).isfinite().all()
    assert linalg.multi_dot([half, half, half * 0]).item() == 0
