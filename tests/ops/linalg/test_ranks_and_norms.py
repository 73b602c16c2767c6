"""The functions of pyth.linalg that measure a matrix's rank or size."""

import math

import numpy as np
import pytest
from support.matrices import CLOSE, each_type, for_all_matrices, well_conditioned
from support.oracle import assert_matches, compare, operand, ours, torch
from support.strategies import for_all, rngs, shapes

import pyth
from pyth import linalg


@each_type
@for_all_matrices(60)
def test_rank_and_pseudo_inverse(name, rng, batch, m, n):
    a = well_conditioned(rng, batch, m, n, name, rank=int(rng.integers(min(m, n) + 1)))
    each = torch.tensor(rng.choice([0.1, 5.0], batch))
    choices = [{"rtol": 1e-4}, {"atol": 0.1}, {"atol": each}, {"rtol": each}]
    keywords = choices[rng.integers(4)]
    if rng.random() < 0.3:
        signs = torch.tensor(rng.choice([-1, 1], m))
        u, values, _ = torch.linalg.svd(a, full_matrices=False)
        a = ((u * values.unsqueeze(-2) * signs[: min(m, n)]) @ u.mT).tril()
        keywords["hermitian"] = True
    compare("linalg.matrix_rank", a, **keywords)
    compare("linalg.pinv", a, **keywords, tolerances=CLOSE[name])


@pytest.mark.parametrize(("name", "epsilon"), [("float32", 2**-23), ("float64", 2**-52)])
def test_the_default_tolerance_follows_the_type(name, epsilon):
    a = pyth.tensor(np.diag([8, 8 * 4 * epsilon, 8 * 2 * epsilon]).astype(name))
    assert linalg.matrix_rank(a).item() == 2
    assert linalg.matrix_rank(a, atol=1e-30).item() == linalg.matrix_rank(a, 0.0).item() == 3
    assert linalg.pinv(a).diagonal().tolist() == pytest.approx([1 / 8, 1 / 32 / epsilon, 0])
    assert linalg.pinv(a, 0.5).diagonal().tolist() == [1 / 8, 0, 0]


@each_type
@pytest.mark.parametrize("driver", [None, "gels", "gelsy", "gelsd", "gelss"])
@for_all_matrices(30)
def test_lstsq(name, driver, rng, batch, m, n):
    if m * n == 0:
        return
    a = well_conditioned(
        rng, tuple(size if rng.random() < 0.7 else min(size, 1) for size in batch), m, n, name
    )
    shape = a.shape[:-1] if rng.random() < 0.3 else (*batch, m, int(rng.integers(1, 4)))
    b = operand(rng, shape, name, False)
    compare("linalg.lstsq", a, b, driver=driver, tolerances=CLOSE[name])


@pytest.mark.parametrize("driver", ["gelsy", "gelsd", "gelss"])
def test_lstsq_gives_the_shortest_solution_when_rank_is_short(driver):
    rng = np.random.default_rng(0)
    a, b = (
        well_conditioned(rng, (30,), 7, 5, "float64", rank=3),
        operand(rng, (30, 7, 2), "float64", False),
    )
    result = linalg.lstsq(ours(a), ours(b), 1e-8, driver=driver)
    assert_matches(result.solution, torch.linalg.pinv(a, rtol=1e-8) @ b)
    assert (result.rank.tolist(), result.residuals.shape) == ([3] * 30, (0,))


def test_lstsq_of_nothing():
    assert linalg.lstsq(pyth.ones(0, 2), pyth.ones(0, 1)).solution.tolist() == [[0], [0]]
    assert linalg.lstsq(pyth.ones(2, 0), pyth.ones(2), driver="gelsd").residuals.tolist() == [2]
    result = linalg.lstsq(pyth.eye(3, 2), pyth.ones(3, 0), driver="gelsd")
    assert (result.solution.shape, result.rank.item()) == ((2, 0), 2)


@pytest.mark.parametrize("name", ["float16", "float32", "float64"])
@for_all(200, shape=shapes(4, (1, 2, 3, 7), 1), rng=rngs)
def test_norm(name, shape, rng):
    count = int(rng.integers(1, min(len(shape), 2) + 1))
    orders = [None, 1, -1, math.inf, -math.inf]
    orders += [0, 2, 0.5, 3] if count == 1 else ["fro"]
    orders += ["nuc", 2, -2] * (count == 2 and name != "float16")
    order = orders[rng.integers(len(orders))]
    dim = (rng.permutation(len(shape))[:count] - len(shape) * rng.integers(2)).tolist()
    if rng.random() < 0.5 and (order is None or count == len(shape)):
        dim = None
    close = CLOSE.get(name, {"rtol": 4e-3, "atol": 1e-3})
    a = operand(rng, shape, name, False)
    compare("linalg.norm", a, order, dim, bool(rng.integers(2)), tolerances=close)


def test_norm_of_nothing_and_in_a_wider_type():
    for order in (None, "fro", "nuc", 1, 2, math.inf):
        compare("linalg.norm", torch.ones(2, 0), order)
    compare("linalg.norm", torch.tensor(-2.0))
    compare("linalg.norm", torch.full((3, 3), 6e4, dtype=torch.half), 1, dtype=torch.double)


def test_norm_takes_numpys_keywords():
    compare("linalg.norm", torch.arange(6.0).view(2, 3), axis=1, keepdims=True)


def test_results_are_cast_to_out():
    a = torch.tensor([[2.0, 0], [0, 4], [0, 0]])
    compare("linalg.pinv", a, out=torch.empty(0, dtype=torch.double))
    compare("linalg.matrix_rank", a, out=torch.empty(0, dtype=torch.int32))
    types = torch.double, torch.double, torch.int32, torch.double
    compare("linalg.lstsq", a, a, out=tuple(torch.empty(0, dtype=each) for each in types))


EYE, NAN = pyth.eye(2), pyth.full((2, 2), math.nan)
REFUSED = [
    (TypeError, "norm: .*int64", lambda: linalg.norm(EYE.long())),
    (TypeError, "norm: .*float16", lambda: linalg.norm(EYE, dtype=pyth.float16)),
    (IndexError, "norm: .*dimension 2", lambda: linalg.norm(EYE, dim=2)),
    (ValueError, "norm: .*more than once", lambda: linalg.norm(EYE, dim=(0, -2))),
    (ValueError, "norm: .*got 3", lambda: linalg.norm(EYE, 3)),
    (ValueError, "norm: .*'fro'", lambda: linalg.norm(EYE[0], "fro")),
    (ValueError, "norm: .*needs a dim", lambda: linalg.norm(EYE[None], 1)),
    (ValueError, "norm: an empty", lambda: linalg.norm(EYE[0, :0], math.inf)),
    (ValueError, "norm: an empty", lambda: linalg.norm(EYE[:0], -2)),
    (TypeError, "pinv: rtol", lambda: linalg.pinv(EYE, rtol="1")),
    (TypeError, "pinv: atol", lambda: linalg.pinv(EYE, atol=np.ones(2))),
    (TypeError, "pinv: .*out is", lambda: linalg.pinv(EYE, out=EYE.long())),
    (TypeError, "matrix_rank: .*out is", lambda: linalg.matrix_rank(EYE, out=EYE.bool())),
    (TypeError, "norm: .*dim=0 and axis=1", lambda: linalg.norm(EYE, dim=0, axis=1)),
    (TypeError, "matrix_rank: .*tol", lambda: linalg.matrix_rank(EYE, 1, atol=1)),
    (ValueError, "pinv: .*square", lambda: linalg.pinv(EYE[:1], hermitian=True)),
    (ValueError, "pinv: .*batch", lambda: linalg.pinv(EYE.repeat(3, 1, 1), atol=EYE[0])),
    (ValueError, "lstsq: driver", lambda: linalg.lstsq(EYE, EYE, driver="qr")),
    (ValueError, r"lstsq: .*\(1, 2\)", lambda: linalg.lstsq(EYE, EYE[:1])),
    (linalg.LinAlgError, "lstsq: .*rank", lambda: linalg.lstsq(EYE * EYE[0], EYE, driver="gels")),
    (linalg.LinAlgError, "lstsq: .*NaN", lambda: linalg.lstsq(NAN, EYE)),
    (linalg.LinAlgError, "pinv: .*NaN", lambda: linalg.pinv(NAN)),
]


@pytest.mark.parametrize(("error", "message", "call"), REFUSED)
def test_bad_arguments_are_named(error, message, call):
    with pytest.raises(error, match=f"^linalg.{message}"):
        call()
