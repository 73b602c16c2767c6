"""Every derivative, against finite differences and against PyTorch."""

import re
import zlib

import numpy as np
import pytest
from support.derivative_cases import CASES, LINALG, OUT_OF_PLACE, POINTWISE, PRODUCTS, REDUCTIONS

import pyth

STEP = 1e-6


def seeded(case):
    return np.random.default_rng(zlib.crc32(str(case).encode()))


def leaves(library, values):
    return [library.tensor(value, requires_grad=True) for value in values]


def loss(library, results, curved=True):
    """A scalar in which each element counts differently. A curve makes its gradient vary too."""
    total = 0
    for place, result in enumerate(results):
        weights = np.cos(np.arange(result.numel()) + place).reshape(tuple(result.shape))
        terms = result * library.tensor(weights).to(result.dtype)
        total = total + (terms + (terms / 4).sin() if curved else terms).sum()
    return total


def gradients(library, scalar, operands, create_graph=False):
    if not scalar.requires_grad:
        return [library.zeros_like(operand) for operand in operands]
    return library.autograd.grad(
        scalar, operands, create_graph=create_graph, materialize_grads=True
    )


def derivative_along(case, values, directions):
    """The loss, differentiated once along each direction."""
    operands = leaves(pyth, values)
    scalar = loss(pyth, case.results(pyth, operands))
    assert scalar.requires_grad
    for order, direction in enumerate(directions, 1):
        found = gradients(pyth, scalar, operands, create_graph=order < len(directions))
        scalar = sum((g * pyth.tensor(d)).sum() for g, d in zip(found, direction, strict=True))
    return scalar.item()


@pytest.mark.parametrize("case", CASES, ids=str)
def test_three_orders_match_finite_differences(case):
    rng = seeded(case)
    values = case.values(rng)
    directions = [[rng.uniform(-1, 1, shape) for shape in case.shapes] for _ in range(3)]
    for order in (1, 2, 3):
        *lower, last = directions[:order]
        ahead, behind = (
            derivative_along(case, [v + step * d for v, d in zip(values, last, strict=True)], lower)
            for step in (STEP, -STEP)
        )
        expected = pytest.approx((ahead - behind) / (2 * STEP), rel=2e-5, abs=2e-6)
        assert derivative_along(case, values, [*lower, last]) == expected, order


def assert_same_gradients(torch, case, values, tracked=None, **tolerances):
    found = []
    for library in (pyth, torch):
        operands = leaves(library, values)
        given = [t if tracked in (None, i) else t.detach() for i, t in enumerate(operands)]
        scalar = loss(library, case.results(library, given), curved=False)
        found.append(gradients(library, scalar, operands))
    for actual, expected in zip(*found, strict=True):
        assert str(actual.dtype).split(".")[1] == str(expected.dtype).split(".")[1]
        np.testing.assert_allclose(
            actual.numpy(),
            expected.numpy(),
            **{"rtol": 1e-7, "atol": 1e-9, **tolerances},
            strict=True,
            err_msg=str(values),
        )


def has_peer(case):
    """PyTorch has no derivative for these."""
    return "singular_values" not in case.text and case.text != "3 % a"


WITH_PEER = list(filter(has_peer, OUT_OF_PLACE))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", WITH_PEER, ids=str)
def test_gradients_are_pytorchs_whichever_operands_require_them(torch, case):
    values = case.values(seeded(case))
    for tracked in (None, *range(len(values))):
        assert_same_gradients(torch, case, values, tracked)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "case", [c for c in WITH_PEER if c not in LINALG and "nuc" not in c.text], ids=str
)
def test_float32_gradients_are_pytorchs(torch, case):
    values = [value.astype(np.float32) for value in case.values(seeded(case))]
    assert_same_gradients(torch, case, values, rtol=1e-4, atol=1e-5)


def has_defined_kinks(case):
    """Which of several equal elements these pick is left open."""
    return has_peer(case) and not re.search(r"topk|kthvalue|mode|median\(.+\)|nuc", case.text)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "case", list(filter(has_defined_kinks, [*POINTWISE, *REDUCTIONS, *PRODUCTS])), ids=str
)
def test_kinks_ties_and_poles_are_pytorchs(torch, case):
    rng = seeded(case)
    for choices in ([0.0], [1.0], [0.0, 1.0], [-1.0, 0.0, 1.0], [-2.0, -1.0, 0.0, 0.5, 1.0, 2.0]):
        for _ in range(min(len(choices), 3)):
            values = [np.asarray(rng.choice(choices, shape)) for shape in case.shapes]
            assert_same_gradients(torch, case, values)


def gradient_of(function, tensor):
    return pyth.autograd.grad(function(tensor.requires_grad_()).sum(), tensor)[0].numpy()


def test_the_determinant_of_nearly_singular_matrices_has_its_cofactors_as_gradient():
    rng = np.random.default_rng(0)
    matrices = (rng.normal(size=(100, 4, 3)) @ rng.normal(size=(100, 3, 4))).astype(np.float32)
    minors = [
        (-1) ** (i + j) * np.linalg.det(np.delete(np.delete(matrices, i, 1), j, 2).astype(float))
        for i in range(4)
        for j in range(4)
    ]
    found = gradient_of(pyth.linalg.det, pyth.tensor(matrices))
    np.testing.assert_allclose(found.reshape(100, 16).T, minors, rtol=1e-3, atol=1e-3)


def test_a_system_that_was_solved_has_a_gradient_however_near_singular():
    a, b = pyth.arange(1.0, 10).double().view(3, 3), pyth.ones(3, 1).double()
    try:
        pyth.linalg.solve(a, b)
    except pyth.linalg.LinAlgError:
        pytest.skip("this processor's rounding finds the matrix singular")
    assert np.isfinite(gradient_of(lambda b: pyth.linalg.solve(a, b), b)).all()


def test_a_large_pseudo_inverse_does_not_overflow_on_the_way():
    np.testing.assert_allclose(gradient_of(pyth.linalg.pinv, pyth.eye(2) * 1e-14), -1e28, rtol=1e-5)


def test_lgamma_of_many_elements(torch):
    values = np.linspace(-20.25, 1e4, 40_000).reshape(200, 200).T
    expected = torch.tensor(values).digamma().numpy()
    np.testing.assert_allclose(gradient_of(pyth.lgamma, pyth.tensor(values)), expected, rtol=1e-9)


@pytest.mark.parametrize("text", ["x.gather(0, i)", "x[i]", "x.take(i)", "x.index_select(0, i)"])
def test_many_gradients_for_one_half_add_up(text):
    index = pyth.zeros(5000, dtype=pyth.int64)
    assert gradient_of(lambda x: eval(text, {"x": x, "i": index}), pyth.ones(1).half()) == 5000


def test_the_gradient_of_a_mean_has_memory_of_its_own():
    assert gradient_of(pyth.mean, pyth.ones(2, 2)).strides == (8, 4)
