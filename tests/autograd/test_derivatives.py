"""Every derivative, against finite differences and against PyTorch."""

import re
import zlib

import numpy as np
import pytest
from derivative_cases import CASES, LINALG, OUT_OF_PLACE, POINTWISE, PRODUCTS, REDUCTIONS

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
