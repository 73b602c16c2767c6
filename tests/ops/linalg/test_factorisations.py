"""What PyTorch's samples lack: large, badly scaled and singular matrices, and bad pivots."""

import numpy as np
import pytest
from support import seeded
from support.matrices import COMPLEX, adjoint, assert_near, each_lapack_type, gaussian

import pyth
from pyth import linalg, tensor

each_size = pytest.mark.parametrize("n", [1, 3, 8, 9, 70])


def dominant(n, name, batch=(2,)):
    return gaussian(seeded(n), (*batch, n, n), name) + (3 * n * np.eye(n)).astype(name)


@each_size
@pytest.mark.parametrize("name", COMPLEX)
def test_complex_matrices(name, n):
    array, b = dominant(n, name), gaussian(seeded(), (n, 2), name)
    hermitian, tall = array + adjoint(array), np.concatenate([array, array[:, ::-1] * 1j], 1)
    a = tensor(array)
    assert_near(linalg.inv(a), np.linalg.inv(array))
    assert_near(linalg.solve(a, tensor(b)[None]), np.linalg.solve(array, b[None]))
    assert_near(linalg.det(a / (3 * n)), np.linalg.det(array / (3 * n)))
    for found, expected in zip(linalg.slogdet(a), np.linalg.slogdet(array), strict=True):
        assert_near(found, expected)
    assert_near(linalg.cholesky(tensor(hermitian)), np.linalg.cholesky(hermitian))
    values, vectors = linalg.eigh(tensor(hermitian))
    assert_near(vectors * values[:, None] @ vectors.mH, hermitian)
    for rectangle in tall, adjoint(tall):
        u, s, vh = linalg.svd(tensor(rectangle), False)
        assert_near(u * s[:, None] @ vh, rectangle)
        assert_near(pyth.matmul(*linalg.qr(tensor(rectangle))), rectangle)
        for driver in "gels", "gelsy", "gelsd", "gelss":
            found = linalg.lstsq(tensor(rectangle), tensor(rectangle), driver=driver).solution
            assert_near(found, np.linalg.pinv(rectangle) @ rectangle)


@each_lapack_type
@pytest.mark.parametrize("shape", [(3, 3), (2, 7, 4), (2, 4, 7), (130, 110), (40, 90), (2, 0, 3)])
def test_lu(name, shape):
    array = gaussian(seeded(shape), shape, name)
    p, lower, upper = linalg.lu(tensor(array))
    assert_near(p @ lower @ upper, array)
    unpacked = pyth.lu_unpack(*linalg.lu_factor(tensor(array)))
    assert all(map(pyth.equal, unpacked, (p, lower, upper)))


@each_lapack_type
@each_size
def test_solving_with_factors(name, n):
    array, b = dominant(n, name)[:, ::-1].copy(), gaussian(seeded(), (3, 1, n, n), name)
    factors = linalg.lu_factor(tensor(array))
    for is_adjoint in False, True:
        inverse = np.linalg.inv(adjoint(array) if is_adjoint else array)
        for left in True, False:
            found = linalg.lu_solve(*factors, tensor(b), left=left, adjoint=is_adjoint)
            assert_near(found, inverse @ b if left else b @ inverse)
    for hermitian in False, True:
        square = array + (adjoint(array) if hermitian else array.swapaxes(1, 2))
        factors = linalg.ldl_factor(tensor(square), hermitian=hermitian)
        found = linalg.ldl_solve(*factors, tensor(b), hermitian=hermitian)
        assert_near(found, np.linalg.solve(square, b))
    positive = array @ adjoint(array)
    for upper in False, True:
        factor = linalg.cholesky(tensor(positive), upper=upper)
        assert_near(factor.cholesky_inverse(upper), np.linalg.inv(positive))
        assert_near(tensor(b).cholesky_solve(factor, upper), np.linalg.solve(positive, b))


@each_lapack_type
@pytest.mark.parametrize("tracked", [False, True])
def test_reflectors(name, tracked):
    array, b = gaussian(seeded(), (2, 150, 60), name), gaussian(seeded(1), (2, 150, 3), name)
    packed, tau = tensor(array).geqrf()
    q = np.linalg.qr(array, "complete")[0]
    assert_near(packed.requires_grad_(tracked).orgqr(tau), q[..., :60])
    assert_near(packed.ormqr(tau, tensor(b), True, True), adjoint(q) @ b)
    assert_near(packed.ormqr(tau, tensor(b).mT, False), b.swapaxes(1, 2) @ q)


@pytest.mark.parametrize("n", [3, 40])
@pytest.mark.parametrize(
    ("name", "exponent"),
    [
        ("float32", -140),
        ("complex64", -140),
        ("complex64", 118),
        ("complex128", -1060),
        ("complex128", 1014),
    ],
)
def test_extreme_scales(name, exponent, n):
    array = dominant(n, name, ()).round().astype(np.result_type(name, float))
    array = array + adjoint(array)
    half = 2.0 ** (exponent // 2)
    a = tensor((array * half * half).astype(name))
    assert_near(linalg.solve(a, a[:, :2]), np.eye(n, 2))
    assert_near(linalg.cholesky(a) / half, np.linalg.cholesky(array))
    assert_near(linalg.slogdet(a)[1], np.linalg.slogdet(array)[1] + n * exponent * np.log(2))
    assert_near(linalg.cond(a, 1), np.linalg.cond(array, 1).real)
    assert_near(linalg.lu(a).L, linalg.lu(tensor(array)).L.numpy())
    assert_near(a.geqrf().tau, np.linalg.qr(array, "raw")[1])
    vectors = linalg.eig(a).eigenvectors
    assert_near(vectors.mH @ vectors, np.eye(n), 20_000)


@each_lapack_type
@pytest.mark.parametrize("n", [3, 20])
@pytest.mark.parametrize("scale", [1, 1e-30])
def test_info_names_each_failure(name, n, scale):
    a = tensor(np.stack([np.eye(n) * scale] * 4).astype(name)).view(2, 2, n, n)
    a[0, 1, 2, 2] = a[1, 1, 0, 0] = 0
    calls = [linalg.inv_ex, linalg.cholesky_ex, linalg.lu_factor_ex, linalg.ldl_factor_ex]
    for call in [*calls, lambda a, **options: linalg.solve_ex(a, a[0, 0], **options)]:
        assert call(a).info.tolist() == [[0, 3], [0, 1]]
        with pytest.raises(linalg.LinAlgError, match=r"matrix 1 of the batch .* 3"):
            call(a, check_errors=True)
    with pytest.raises(linalg.LinAlgError, match="matrix 1 of the batch is singular"):
        a.cholesky_inverse()
    inverses = linalg.inv_ex(a).inverse
    assert_near(inverses[1, 0], np.eye(n) / scale)
    assert not inverses[0, 1].isfinite().all()
    assert linalg.cond(a, 1).tolist() == [[pytest.approx(1), np.inf]] * 2


@pytest.mark.parametrize("pivots", [[0, 2, 3], [1, 2, 4], [1, 2, -3], [-2, 2, 3], [-(2**31)] * 3])
def test_bad_pivots_are_refused(pivots):
    a, pivots = pyth.eye(3), tensor(pivots, dtype=pyth.int32)
    for call in linalg.lu_solve, linalg.ldl_solve, lambda *args: pyth.lu_unpack(*args[:2]):
        with pytest.raises(ValueError, match="pivots"):
            call(a, pivots, a)
        with pytest.raises(ValueError, match=r"pivots of shape \(3,\), got \(2,\)"):
            call(a, pivots[:2], a)
        with pytest.raises(TypeError, match=r"must be pyth\.int32"):
            call(a, pivots.float(), a)


SQUARE_CALLS = "eig eigvals lu lu_factor inv_ex cholesky_ex ldl_factor matrix_exp cond"


@pytest.mark.parametrize("name", SQUARE_CALLS.split())
def test_bad_matrices_are_refused(name):
    call = getattr(linalg, name)
    with pytest.raises(TypeError, match=rf"^linalg\.{name}: .* got pyth\.uint32"):
        call(pyth.ones(2, 2, dtype=pyth.uint32))
    with pytest.raises(ValueError, match=r"expected matrices, got shape \(2,\)"):
        call(pyth.ones(2))
    with pytest.raises((TypeError, NotImplementedError), match=r"[sS]parse"):
        call(pyth.eye(2).to_sparse())


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("shape", [(60, 20), (20, 60)])
def test_low_rank_decompositions_find_an_exact_rank(shape, sparse):
    rng = seeded(shape)
    array = rng.standard_normal((shape[0], 3)) @ rng.standard_normal((3, shape[1]))
    a = tensor(array).to_sparse() if sparse else tensor(array)
    for call, expected in (pyth.svd_lowrank, array), (pyth.pca_lowrank, array - array.mean(0)):
        u, s, v = call(a, 4)
        assert_near(u * s @ v.T, expected)


@pytest.mark.parametrize("function", [linalg.lu, linalg.svd, pyth.svd])
@pytest.mark.parametrize("flaw", ["expanded", "integer", "fixed size"])
def test_no_output_is_written_if_the_last_is_refused(function, flaw):
    last = {
        "expanded": pyth.zeros(1).expand(2, 2),
        "integer": pyth.zeros(2, 2, dtype=pyth.int64),
        "fixed size": pyth.from_numpy(np.zeros(1, "float32")),
    }[flaw]
    out = pyth.full((2, 2), 7.0), pyth.empty(0), last
    with pytest.raises((TypeError, ValueError, RuntimeError, BufferError), match=r"(lu|svd): "):
        function(pyth.eye(2), out=out)
    assert (out[0].tolist(), out[1].tolist()) == ([[7, 7], [7, 7]], [])
