"""Linear algebra on matrices that are tiny, huge, or badly scaled by rows or columns."""

import numpy as np
import pytest

import pyth
from pyth import linalg

# The elements are integer multiples of a power of two, so that even subnormal ones are exact.
SCALES = [("float32", -140), ("float32", -133), ("float32", 119)]
SCALES += [("float64", -1060), ("float64", 1015)]
every_scale = pytest.mark.parametrize(("name", "exponent"), SCALES)
every_size = pytest.mark.parametrize("size", [3, 40])


def matrix(size, symmetric=False):
    array = np.random.default_rng(size).integers(-4, 5, (size, size)).astype(float)
    return (array + array.T if symmetric else array) + 10 * size * np.eye(size)


def scaled(array, name, exponent):
    return pyth.tensor(np.ldexp(array, exponent).astype(name))


def assert_close(found, expected, exponent=0):
    """To the type's precision, or for subnormal results to their spacing."""
    limits = np.finfo(str(found.dtype).removeprefix("pyth."))
    spacing = np.ldexp(float(limits.smallest_subnormal), -np.asarray(exponent)).max()
    tolerance = 200 * float(limits.eps) * np.abs(expected).max() + spacing
    unscaled = np.ldexp(found.detach().double().numpy(), -exponent)
    np.testing.assert_allclose(unscaled, expected, 0, tolerance)


@every_scale
@every_size
def test_systems(name, exponent, size):
    array = matrix(size)
    sides = array[:, :2] + array[:, 1:3] // 8
    a, b = scaled(array, name, exponent), scaled(sides, name, exponent)
    assert_close(linalg.solve(a, b), np.linalg.solve(array, sides))
    assert_close(linalg.solve(a, b[:, 0]), np.linalg.solve(array, sides[:, 0]))
    assert_close(linalg.solve(a, b.T, left=False), np.linalg.solve(array.T, sides).T)
    assert_close(linalg.lstsq(a, b).solution, np.linalg.solve(array, sides))
    for upper, triangle in [(True, np.triu(array)), (False, np.tril(array))]:
        assert_close(linalg.solve_triangular(a, b, upper=upper), np.linalg.solve(triangle, sides))
        found = linalg.solve_triangular(a, b.T, upper=upper, left=False)
        assert_close(found, np.linalg.solve(triangle.T, sides).T)
    sign, logarithm = np.linalg.slogdet(array)
    assert_close(pyth.stack(linalg.slogdet(a)), [sign, logarithm + size * exponent * np.log(2)])


@every_scale
@every_size
def test_decompositions(name, exponent, size):
    array = matrix(size, symmetric=True)
    a = scaled(array, name, exponent)
    q, r = np.linalg.qr(array)
    assert_close(linalg.qr(a).Q, q)
    assert_close(linalg.qr(a, "r").R, r, exponent)
    assert_close(linalg.svdvals(a), np.linalg.svd(array)[1], exponent)
    assert_close(linalg.eigvalsh(a), np.linalg.eigvalsh(array), exponent)
    root = np.linalg.cholesky(array) * 2 ** (exponent % 2 / 2)
    assert_close(linalg.cholesky(a), root, exponent // 2)
    assert_close(linalg.cholesky(a, upper=True), root.T, exponent // 2)
    assert linalg.matrix_rank(a) == linalg.matrix_rank(a, hermitian=True) == size


@pytest.mark.parametrize("function", [linalg.inv, linalg.pinv])
@pytest.mark.parametrize(("name", "exponent"), [("float32", -130), ("float64", -1026)])
def test_the_inverse_of_subnormal_elements(function, name, exponent):
    signs = np.kron(*[np.kron(*[[[1, 1], [1, -1.0]]] * 2)] * 2)  # its inverse is itself over 16
    assert_close(function(scaled(signs, name, exponent)), signs / 16, -exponent)


@pytest.mark.parametrize("name", ["float32", "float64"])
def test_singular_values_that_do_not_fit(name):
    exponent = np.finfo(name).maxexp - 1
    a = scaled(np.ones((4, 4)), name, exponent)
    assert linalg.matrix_rank(a) == 1
    assert linalg.matrix_rank(a / 8, atol=2.0 ** (exponent - 2)) == 1
    assert linalg.matrix_rank(a / 8, atol=2.0**exponent) == 0
    assert_close(linalg.pinv(a), np.full((4, 4), 1 / 16), -exponent)


@every_size
@pytest.mark.parametrize(("name", "reach"), [("float32", 110), ("float64", 950)])
def test_rows_or_columns_of_very_different_sizes(name, reach, size):
    array, x = matrix(size), np.arange(size) % 3 - 1.0
    rows = np.resize([reach, -reach], size)
    rows[-1] -= rows.sum()
    a = scaled(array / 64, name, rows[:, None])
    assert_close(linalg.solve(a, scaled(array @ x / 64, name, rows)), x)
    assert_close(linalg.solve(a.T, scaled(x @ array / 64, name, 0)), x, -rows)
    assert_close(linalg.inv(a), np.linalg.inv(array / 64), -rows)
    for given in (a, a.T):
        assert_close(linalg.det(given), np.linalg.det(array / 64))


def test_a_batch_keeps_its_other_matrices_and_its_errors():
    array = matrix(10)
    tiny, plain = scaled(array, "float32", -135), scaled(array, "float32", 0)
    assert_close(linalg.inv(pyth.stack([tiny, plain]))[1], np.linalg.inv(array))
    with pytest.raises(linalg.LinAlgError, match="matrix 1 of the batch is singular"):
        linalg.solve(pyth.stack([tiny, plain * 0]), pyth.ones(10))
    with pytest.raises(linalg.LinAlgError, match="matrix 1 of the batch is not positive"):
        linalg.cholesky(pyth.stack([tiny, -tiny]))


def test_a_right_hand_side_that_overflows_on_the_way():
    a, b = pyth.tensor([[4.0, 4.0], [-4.0, 4.0]]), pyth.tensor([2.0**127, 2.0**127])
    assert linalg.solve(a, b).tolist() == [0, 2.0**125]


@pytest.mark.parametrize("exponent", [-80, 70])
def test_gradients(torch, exponent):
    array = matrix(2)
    a = scaled(array, "float32", exponent).requires_grad_()
    cofactors = np.linalg.det(array) * np.linalg.inv(array).T
    assert_close(pyth.autograd.grad(linalg.det(a), a)[0], cofactors, exponent)
    leaf = torch.tensor(array, requires_grad=True)
    expected = torch.autograd.grad(torch.linalg.svd(leaf).U[0, 0] ** 2, leaf)[0].numpy()
    assert_close(pyth.autograd.grad(linalg.svd(a).U[0, 0] ** 2, a)[0], expected, -exponent)
