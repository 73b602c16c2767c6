"""pyth.linalg against PyTorch, and against the equations that define what is not unique."""

import math
import pickle

import numpy as np
import pytest
from support import THREAD_COUNTS, assert_same, snapshot
from support.matrices import CLOSE, each_type, for_all_matrices, well_conditioned
from support.oracle import assert_matches, compare, operand, ours, scattered, torch

import pyth
from pyth import linalg

pytestmark = pytest.mark.kernels


def theirs(tensor):
    return torch.from_dlpack(tensor)


def assert_orthonormal(columns, name):
    identity = torch.eye(columns.size(-1), dtype=getattr(torch, name))
    product = columns.transpose(-2, -1).matmul(columns)
    assert_matches(product, identity.expand(*product.shape), **CLOSE[name])


@each_type
@for_all_matrices(45, "n")
def test_square_functions(name, rng, batch, n):
    a = well_conditioned(rng, batch, n, n, name)
    for function in ("inv", "det", "slogdet"):
        compare(f"linalg.{function}", a, tolerances=CLOSE[name])
    compare("linalg.matrix_power", a, int(rng.integers(-3, 7)), tolerances=CLOSE[name])


@each_type
@for_all_matrices(110, "nk")
def test_solve(name, rng, batch, n, k):
    a, left = well_conditioned(rng, batch, n, n, name), bool(rng.integers(2))
    other = [batch, (), (2, *[1] * len(batch))][rng.integers(3)]
    shape = (*other, n, k) if left else (*other, k, n)
    if left and rng.random() < 0.4:
        shape = (*batch, n) if rng.random() < 0.5 else (n,)
    if left or shape != a.shape[:-1]:
        b = operand(rng, shape, name, False)
        compare("linalg.solve", a, b, left=left, tolerances=CLOSE[name])


@each_type
@for_all_matrices(110, "nk")
def test_solve_triangular_reads_one_triangle(name, rng, batch, n, k):
    upper, left, unit = (bool(flag) for flag in rng.integers(2, size=3))
    a = operand(rng, (*batch, n, n), name, False) / 20 + torch.eye(n) * 2
    unread = torch.ones(n, n, dtype=torch.bool).tril(0 if unit else -1)
    a = a.masked_fill(unread if upper else unread.T, math.nan)
    a = [a, a.mT.contiguous().mT, scattered(rng, a)][rng.integers(3)]
    other = [batch, (), (2, *[1] * len(batch))][rng.integers(3)]
    b = operand(rng, (*other, n, k) if left else (*other, k, n), name, False)
    keywords = {"upper": upper, "left": left, "unitriangular": unit}
    compare("linalg.solve_triangular", a, b, **keywords, tolerances=CLOSE[name])


@each_type
@pytest.mark.parametrize("upper", [False, True])
@for_all_matrices(30, "n")
def test_cholesky_and_eigh_read_one_triangle(name, upper, rng, batch, n):
    root = well_conditioned(rng, batch, n, n, name)
    a, unread = root @ root.mT, torch.ones(n, n, dtype=torch.bool).tril(-1)
    half = ours(scattered(rng, a.masked_fill(unread if upper else unread.T, math.nan)))
    expected = torch.linalg.cholesky(a, upper=upper)
    assert_matches(linalg.cholesky(half, upper=upper), expected, **CLOSE[name])

    result = linalg.eigh(half, "U" if upper else "L")
    assert_matches(result.eigenvalues, torch.linalg.eigvalsh(a), **CLOSE[name])
    scaled = theirs(result.eigenvectors) * theirs(result.eigenvalues).unsqueeze(-2)
    assert_matches(ours(a).matmul(result.eigenvectors), scaled, **CLOSE[name])
    assert_orthonormal(result.eigenvectors, name)


@each_type
@pytest.mark.parametrize("mode", ["reduced", "complete", "r"])
@for_all_matrices(35)
def test_qr(name, mode, rng, batch, m, n):
    compare("linalg.qr", well_conditioned(rng, batch, m, n, name), mode, tolerances=CLOSE[name])


@pytest.mark.parametrize("scale", [1e300, 1e-300])
def test_qr_of_extreme_matrices(scale):
    a = well_conditioned(np.random.default_rng(0), (9,), 4, 3, "float64")
    q, r = linalg.qr(ours(a * scale))
    assert_matches((q, r / scale), torch.linalg.qr(a))


@each_type
@pytest.mark.parametrize("full", [False, True])
@for_all_matrices(35)
def test_svd(name, full, rng, batch, m, n):
    a, k = operand(rng, (*batch, m, n), name, False), min(m, n)
    result, expected = linalg.svd(ours(a), full), torch.linalg.svd(a, full)
    assert [part.shape for part in result] == [part.shape for part in expected]
    assert_matches(result.S, expected.S, **CLOSE[name])
    scaled = ours(theirs(result.U)[..., :k] * expected.S.unsqueeze(-2))
    assert_matches(scaled.matmul(result.Vh[..., :k, :]), a, **CLOSE[name])
    assert_orthonormal(result.U, name)
    assert_orthonormal(result.Vh.transpose(-2, -1), name)


@each_type
def test_batches_are_shared_out_without_changing_a_bit(name, set_threads):
    rng = np.random.default_rng(0)
    for count, n in ((700, 3), (40, 12), (5, 70)):
        a = ours(well_conditioned(rng, (count,), n, n, name))
        results = []
        for threads in THREAD_COUNTS:
            set_threads(threads)
            results.append([linalg.inv(a), linalg.det(a), *linalg.svd(a), *linalg.qr(a)])
            for part, first in zip(results[-1], results[0], strict=True):
                assert_same(part, first)
        assert_matches(results[0][0], torch.linalg.inv(theirs(a)), **CLOSE[name])


def test_one_large_matrix_on_several_threads(set_threads):
    set_threads(2)
    a = well_conditioned(np.random.default_rng(0), (), 260, 260, "float64")
    for function, arguments in (("inv", [a]), ("solve", [a, a.T]), ("cholesky", [a @ a.T])):
        compare(f"linalg.{function}", *arguments, tolerances=CLOSE["float64"])


def test_determinants_of_extreme_and_singular_matrices():
    extremes = pyth.tensor(np.diag([1e300, -1e300, 1e-300, 1e-300, 3]))
    assert linalg.det(extremes).item() == pytest.approx(-3)
    sign, logarithm = linalg.slogdet(pyth.tensor(np.eye(11) * -1e300))
    assert (sign.item(), logarithm.item()) == (-1, pytest.approx(3300 * math.log(10)))
    for n in (2, 12):
        assert linalg.det(pyth.ones(n, n)).item() == 0
        assert [part.item() for part in linalg.slogdet(pyth.ones(n, n))] == [0, -math.inf]
        assert math.isnan(linalg.det(pyth.full((n, n), math.nan)).item())


def test_integer_powers_are_exact_and_never_the_input():
    steps = pyth.tensor([[1, 1], [1, 0]])
    assert linalg.matrix_power(steps, 90)[0, 1].item() == 2880067194370816120
    assert linalg.matrix_power(steps, 1).data_ptr() != steps.data_ptr()


@pytest.mark.parametrize("n", [3, 30])
@pytest.mark.parametrize(
    ("function", "spoiler", "complaint"),
    [
        ("inv", 0, "is singular: pivot 2"),
        ("solve", 0, "is singular: pivot 2"),
        ("cholesky", -1, "is not positive definite.* order 2"),
        ("cholesky", math.nan, "is not positive definite.* order 2"),
        ("svd", math.nan, "contains NaN"),
        ("svd", math.inf, "contains NaN or infinity"),
        ("eigh", math.nan, "contains NaN"),
    ],
)
def test_the_first_bad_matrix_is_named(function, spoiler, complaint, n, capfd):
    a = pyth.eye(n).repeat(300, 1, 1)
    a[[170, 290], 1, 1] = spoiler
    with pytest.raises(linalg.LinAlgError, match=f"^linalg.{function}: matrix 170 .* {complaint}"):
        getattr(linalg, function)(*[a] * (2 if function == "solve" else 1))
    assert capfd.readouterr() == ("", "")


def test_the_error_is_a_runtime_error_that_pickles():
    error = pickle.loads(pickle.dumps(linalg.LinAlgError("singular")))
    assert isinstance(error, RuntimeError)
    assert f"{type(error).__module__}.{type(error).__name__}" == "pyth.linalg.LinAlgError"


def test_out_is_resized_and_may_be_the_input():
    a = pyth.tensor([[0.0, 2.0], [4.0, 0.0]])
    parts = pyth.empty(0), pyth.empty(7)
    result = linalg.slogdet(a, out=parts)
    assert result.sign is parts[0] and result.logabsdet is parts[1]
    assert [part.tolist() for part in parts] == [-1, pytest.approx(math.log(8))]
    assert linalg.inv(a, out=a) is a
    assert a.tolist() == [[0, 0.25], [0.5, 0]]


EYE, WIDE, FIXED = pyth.eye(2), pyth.ones(2, 3), pyth.from_numpy(np.ones(1, "float32"))
REFUSED = [
    (TypeError, "inv: .*list", lambda out: linalg.inv([[1.0]], out=out)),
    (TypeError, "inv: .*int64", lambda out: linalg.inv(EYE.long(), out=out)),
    (TypeError, "det: .*float16", lambda out: linalg.det(EYE.half(), out=out)),
    (TypeError, "inv: .*out is", lambda out: linalg.inv(EYE.double(), out=out)),
    (TypeError, "solve: .*float64", lambda out: linalg.solve(EYE, EYE.double(), out=out)),
    (TypeError, "cholesky: upper", lambda out: linalg.cholesky(EYE, upper=1, out=out)),
    (TypeError, "qr: out must", lambda out: linalg.qr(EYE, out=out)),
    (TypeError, "qr: .*out is", lambda out: linalg.qr(EYE, out=(out, EYE.int()))),
    (TypeError, "matrix_power: n", lambda out: linalg.matrix_power(EYE, 0.5, out=out)),
    (TypeError, "matrix_power: .*int32", lambda out: linalg.matrix_power(EYE.int(), -1, out=out)),
    (ValueError, r"inv: .*square.*\(2, 3\)", lambda out: linalg.inv(WIDE, out=out)),
    (ValueError, r"svd: .*\(2,\)", lambda out: linalg.svd(out)),
    (ValueError, r"solve: .*\(2, 2\) and \(3, 2\)", lambda out: linalg.solve(EYE, WIDE.t())),
    (ValueError, "solve: ", lambda out: linalg.solve(EYE.repeat(3, 1, 1), EYE.repeat(2, 1, 1))),
    (ValueError, "qr: mode", lambda out: linalg.qr(EYE, "full")),
    (ValueError, "eigh: UPLO", lambda out: linalg.eigh(EYE, "")),
    (ValueError, "qr: .*resiz", lambda out: linalg.qr(EYE, out=(out, FIXED))),
    (ValueError, "qr: .*share", lambda out: linalg.qr(EYE, out=(out, FIXED.expand(2, 2)))),
    (linalg.LinAlgError, "inv: the matrix", lambda out: linalg.inv(pyth.ones(2, 2), out=out)),
]


@pytest.mark.parametrize(("error", "message", "call"), REFUSED)
def test_a_refused_call_changes_nothing(error, message, call):
    out = pyth.full((4,), 5.0)[:2]
    before = snapshot(out)
    with pytest.raises(error, match=f"^linalg.{message}"):
        call(out)
    assert snapshot(out) == before
