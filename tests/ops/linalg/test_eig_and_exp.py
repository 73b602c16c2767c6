"""`linalg.eig` and `linalg.matrix_exp`, which have kernels of our own."""

import mpmath
import numpy as np
import pytest
from support import seeded
from support.matrices import adjoint, assert_near, each_lapack_type, gaussian

import pyth
from pyth import linalg, tensor


def assert_eigenpairs(array):
    values, vectors = linalg.eig(tensor(array))
    assert_near(vectors * values[..., None, :] + 1, array @ vectors.numpy() + 1)
    assert_near(linalg.vector_norm(vectors, dim=-2), np.ones(array.shape[:-1]))
    return values


@each_lapack_type
@pytest.mark.parametrize(
    "shape", [(1, 1), (500, 2, 2), (500, 3, 3), (9, 17, 17), (140, 140), (141, 141)]
)
def test_eigenpairs(name, shape):
    array = gaussian(seeded(shape), shape, name)
    for values in assert_eigenpairs(array), linalg.eigvals(tensor(array)):
        expected = np.linalg.eigvals(array.astype(complex))
        assert_near(values.real.sort().values, np.sort(expected.real), 2000)
        assert_near(values.imag.sort().values + 1, np.sort(expected.imag) + 1, 2000)


@pytest.mark.parametrize("name", ["float32", "float64"])
def test_eigenpairs_of_defective_and_cyclic_matrices(name):
    rng = seeded()
    for n in 3, 4, 7:
        assert_eigenpairs(rng.integers(-1, 2, (1000, n, n)).astype(name))
        assert_eigenpairs(np.eye(n, dtype=name)[[rng.permutation(n) for _ in range(50)]])
        assert_eigenpairs(np.stack([np.zeros((n, n), name), np.eye(n, k=-1, dtype=name)]))


def test_eigenvalues_of_graded_matrices():
    array, scales = gaussian(seeded(), (6, 6), "float64"), 2.0 ** np.arange(-120, 120, 40)
    found = linalg.eigvals(tensor(array * scales / scales[:, None]))
    assert_near(found.abs().sort().values, np.sort(abs(np.linalg.eigvals(array))))


@each_lapack_type
def test_non_finite_matrices(name):
    a = tensor(np.zeros((3, 2, 2), name))
    a[1, 0, 1], a[2, 1, 1] = np.inf, np.nan
    with pytest.raises(linalg.LinAlgError, match="matrix 1 of the batch contains NaN or inf"):
        linalg.eig(a)
    found = linalg.matrix_exp(a)
    assert found[0].tolist() == [[1, 0], [0, 1]]
    assert found[1:].isnan().all()


@pytest.mark.parametrize("call", [linalg.eig, linalg.eigh, linalg.svd])
def test_a_gradient_that_depends_on_phases_is_refused(call):
    a = tensor(gaussian(seeded(), (3, 3), "complex128"), requires_grad=True)
    vectors = call(a)[-1]
    with pytest.raises(RuntimeError, match="depends on the phases"):
        vectors.imag.sum().backward()


@pytest.mark.parametrize("name", ["eig", "eigh", "svd"])
def test_second_derivatives_of_a_complex_matrix_that_is_put_together_again(name):
    array, weights = gaussian(seeded(), (2, 4, 4), "complex128")
    a, w = tensor(array, requires_grad=True), tensor(weights)
    if name == "svd":
        left, values, right = linalg.svd(a + a.mH)
    else:
        values, left = getattr(linalg, name)(a + a.mH)
        right = left.inverse()

    def curvature(whole):
        (grad,) = pyth.autograd.grad((whole * whole * w).real.sum(), a, create_graph=True)
        return pyth.autograd.grad((grad * w).real.sum(), a)[0]

    assert_near(curvature(left * values @ right), curvature(a + a.mH).numpy(), 5000)


def test_the_gradient_of_a_singular_complex_determinant():
    array = np.array([[1, 2j, 3], [2j, -4, 6j], [1 + 1j, 5, 7j]])
    a = tensor(array, requires_grad=True)
    linalg.det(a).real.backward()
    assert_near(a.grad, np.cross(np.roll(array, -1, 0), np.roll(array, -2, 0)).conj())


@each_lapack_type
@pytest.mark.parametrize("n", [2, 5, 33])
def test_exponentials_of_normal_matrices(name, n):
    array = gaussian(seeded(n), (n, n), name) / n**0.5
    for scale in 2.0**-30, 2.0**-6, 0.125, 0.5, 2, 16:
        hermitian = (array + adjoint(array)) * np.float32(scale)
        values, vectors = np.linalg.eigh(hermitian.astype(complex))
        expected = vectors * np.exp(values) @ adjoint(vectors)
        assert_near(linalg.matrix_exp(tensor(hermitian)), expected, 40 + 20 * scale)


@pytest.mark.parametrize("name", ["float32", "float64"])
@pytest.mark.parametrize(
    "rows",
    [
        [[-1e30, 0], [0, 1]],
        [[-60, 1], [0, -70]],
        [[1, 1e25], [0, -1]],
        [[-1e6, 1e6], [1, -1]],
        [[0, 1e-20, 0], [0, 0, 1e-10], [0, 0, 0]],
    ],
)
def test_each_element_of_a_stiff_exponential_is_accurate(name, rows):
    array = np.array(rows, name)
    with mpmath.workdps(80):
        expected = np.array(mpmath.expm(mpmath.matrix(array.tolist())).tolist(), float)
    np.testing.assert_allclose(linalg.matrix_exp(tensor(array)), expected, 300 * np.finfo(name).eps)


def test_each_exponential_of_a_batch_is_scaled_for_itself():
    a = tensor(gaussian(seeded(), (3, 4, 4), "float32")) * tensor([1e-3, 1, 20]).view(3, 1, 1)
    assert a.matrix_exp().equal(pyth.stack([matrix.matrix_exp() for matrix in a]))
