"""Derivatives at the edges: narrow operands, infinities, and every form of argument."""

import math

import numpy as np
import pytest
from support.derivative_cases import POINTWISE, REDUCTIONS

import pyth

BINARY = """
    x * k; k * x; x / k; k / x; x % k; k % x; x.fmod(k); k.fmod(x); x ** k; k ** x; x.atan2(k)
    k.atan2(x); x.logaddexp(k); k.logaddexp(x); x.maximum(k); k.minimum(x); x.clamp(k); k.clamp(x)
    x.addcmul(k, x, value=3); x.addcdiv(k, x, value=3); x.addcdiv(x, k); x.lerp(x * 3, k)
    x.outer(k); k.outer(x); x.addr(x, k, alpha=3); pyth.cosine_similarity(x, k, 0)
"""
NARROW = {
    "bool": [True, True],
    "uint8": [200, 2],
    "int8": [-128, 100],
    "int16": [200, 30_000],
    "int32": [70_000, 3],
    "int64": [2**40, 3],
    "float16": [300, 2**-14],
    "bfloat16": [300, 2**-100],
    "float32": [2**100, 1 + 2**-23],
}


def gradient(text, x, **names):
    result = eval(text, {"pyth": pyth, "np": np, "x": x.requires_grad_(), **names})
    weights = pyth.arange(1, result.numel() + 1).view(result.shape).to(result.dtype)
    return pyth.autograd.grad(result, x, weights)[0].double().numpy()


@pytest.mark.parametrize("name", NARROW)
@pytest.mark.parametrize("text", BINARY.replace("\n", ";").strip("; ").split(";"))
def test_a_narrow_operand_counts_as_its_value(text, name):
    """The derivatives of float64 alone are checked against finite differences elsewhere."""
    k, x = (
        pyth.tensor(NARROW[name], dtype=getattr(pyth, name)),
        pyth.tensor([1.0, 0.75], dtype=pyth.float64),
    )
    found, expected = (gradient(text.strip(), x, k=operand) for operand in (k, k.double()))
    np.testing.assert_allclose(found, expected, 1e-14)


def test_a_0_dim_factor_is_not_rounded_to_float16():
    assert gradient("x * pyth.tensor(2**17) / 256", pyth.tensor([0.25]).half()) == 512


def test_atan2_of_int16():
    found = gradient("pyth.tensor([200], dtype=pyth.int16).atan2(x)", pyth.tensor([10.0]))
    assert found == pytest.approx(-200 / (200**2 + 10**2))


@pytest.mark.parametrize("scale", [300, 1 / 512])
@pytest.mark.parametrize(
    "text",
    [
        *(f"x.{name}()" for name in ("asinh", "atan", "reciprocal", "norm", "std", "var", "prod")),
        "x.atan2(x.detach().flip(0))",
        "x.norm(3)",
        "x.logsumexp(0)",
        "x.dist(x.detach() / 3, float('inf'))",
        "x.detach() / x",
    ],
)
def test_float16_is_differentiated_in_float32(torch, text, scale):
    x = (pyth.tensor([1, 1.0625, 1.0625]) * scale).half()
    leaf = torch.tensor(x.tolist(), dtype=torch.float64, requires_grad=True)
    result = eval(text, {"x": leaf})
    weights = torch.arange(1.0, result.numel() + 1).view(result.shape)
    expected = torch.autograd.grad(result, leaf, weights)[0].half().numpy()
    np.testing.assert_allclose(gradient(text, x), expected, 4e-3, 1e-7)


@pytest.mark.parametrize("dtype", [pyth.float16, pyth.bfloat16])
def test_every_formula_takes_16_bit_floats(torch, dtype):
    rng = np.random.default_rng(0)
    for case in [*POINTWISE, *REDUCTIONS]:
        if "nuc" not in case.text:
            leaves = [pyth.tensor(value).to(dtype).requires_grad_() for value in case.values(rng)]
            total = sum(result.sum() for result in case.results(pyth, leaves))
            found = pyth.autograd.grad(total, leaves, materialize_grads=True)
            assert [(g.dtype, g.shape) for g in found] == [(dtype, s) for s in case.shapes], case


@pytest.mark.parametrize("text", ["x.amax()", "x.max()", "x.median()", "x.norm(float('inf'))"])
def test_more_ties_than_float16_can_count(text):
    assert set(gradient(text, pyth.ones(2**17).half())) == {2.0**-17}


@pytest.mark.parametrize(
    "text",
    [
        "x.logsumexp(1).logsumexp(0)",
        "x[0].logsumexp(0).logaddexp(x[1].logsumexp(0))",
        "x[:, 0].logaddexp(x[:, 1]).logsumexp(0)",
        "x[0, 0].logaddexp(x[1, 0]).logaddexp(x[:, 1].logsumexp(0))",
    ],
)
def test_minus_infinity_has_no_share_of_a_log_sum(text):
    x = pyth.tensor([[-math.inf, -math.inf], [0, math.log(3)]], requires_grad=True)
    (slopes,) = pyth.autograd.grad(eval(text), x, create_graph=True)
    np.testing.assert_allclose(slopes.detach().numpy(), [[0, 0], [0.25, 0.75]], 1e-6)
    curvature = pyth.autograd.grad(slopes[1, 0], x)[0]
    np.testing.assert_allclose(curvature.numpy(), [[0, 0], [3 / 16, -3 / 16]], 1e-6)


@pytest.mark.parametrize("text", ["x.logsumexp(0)", "x[0].logaddexp(x[1]).logaddexp(x[2])"])
def test_infinities_share_a_log_sum(text):
    assert gradient(text, pyth.tensor([math.inf, 1, math.inf])).tolist() == [0.5, 0, 0.5]


@pytest.mark.parametrize(("name", "slope"), [("softmax", 0.25), ("log_softmax", 0.5)])
def test_an_unused_row_of_minus_infinity_has_no_gradient_in_softmax(name, slope):
    x = pyth.tensor([[-math.inf] * 3, [2, 2, -math.inf]])
    assert gradient(f"x.{name}(1)[1, 0]", x).tolist() == [[0, 0, 0], [slope, -slope, 0]]
    assert np.isnan(gradient(f"x.{name}(1)[0, 0]", x)[0]).all()


@pytest.mark.parametrize(
    "text",
    [
        *(f"x.prod({dims})" for dims in ("(0, 1)", "[2, 0], True", "()", "(-1,)", "axis=(1, 2)")),
        "(x * pyth.tensor([0, 1, 1])).prod((2, 0))",
        "x.norm('nuc')",
        "x.roll(range(1, 3), (0, 2))",
        "x.roll(np.array([1, 2]), (0, 2))",
        "x.chunk(2, axis=None)[1]",
        "pyth.cat([x, x * x], axis=None)",
        "x.logaddexp(True)",
        "x.atan2(math.inf)",
        "x + x.clone().copyLong(pyth.ones(12).long())",
        "x[np.int64(1)]",
        "x[:, np.array([1, 1, 0])]",
        "x[None, [1, 1], ..., [True, False, True]]",
    ],
)
def test_forms_of_arguments_that_pytorch_lacks_or_rarely_sees(text):
    array = np.random.default_rng(0).uniform(0.5, 2, (2, 2, 3))

    def total(values):
        result = eval(text, {"pyth": pyth, "np": np, "math": math, "x": pyth.tensor(values)})
        return result.numpy().ravel() @ np.arange(1, result.numel() + 1)

    steps = np.eye(array.size).reshape(-1, *array.shape) * 1e-6
    expected = [(total(array + step) - total(array - step)) / 2e-6 for step in steps]
    found = gradient(text, pyth.tensor(array), math=math)
    np.testing.assert_allclose(found.ravel(), expected, 1e-6, 1e-6)


@pytest.mark.parametrize("rank", range(4))
def test_four_derivatives_of_a_singular_determinant(torch, rank):
    rng = np.random.default_rng(rank)
    array = rng.normal(size=(4, 4)) * (np.arange(4) < rank)[:, None]

    def by_expansion(a):
        if len(a) == 1:
            return a[0, 0]
        minors = (a[1:, [k for k in range(len(a)) if k != j]] for j in range(len(a)))
        return sum((-1) ** j * a[0, j] * by_expansion(minor) for j, minor in enumerate(minors))

    ours, theirs = (m.tensor(array, requires_grad=True) for m in (pyth, torch))
    found, expected = pyth.linalg.det(ours), by_expansion(theirs)
    for direction in rng.normal(size=(4, 4, 4)):
        (found,) = pyth.autograd.grad(found, ours, create_graph=True)
        (expected,) = torch.autograd.grad(expected, theirs, create_graph=True)
        np.testing.assert_allclose(found.detach().numpy(), expected.detach().numpy(), atol=1e-12)
        found = (found * pyth.tensor(direction)).sum()
        expected = (expected * torch.tensor(direction)).sum()


OVERWRITES = {
    "key": lambda z, i, v: (z.__setitem__(i, v), z)[1],
    "list and slice": lambda z, i, v: (z.__setitem__((i.tolist(), slice(None)), v), z)[1],
    "broadcast": lambda z, i, v: (z.__setitem__(i, v[0, 0]), z)[1],
    "index_put": lambda z, i, v: z.index_put((i,), v),
    "index_copy": lambda z, i, v: z.index_copy(-2, i, v),
    "scatter": lambda z, i, v: z.scatter(0, pyth.stack([i, i.flip(0)], 1), v),
}


@pytest.mark.parametrize("write", OVERWRITES.values(), ids=OVERWRITES)
def test_a_value_that_is_overwritten_has_no_gradient(write):
    def total(values):
        written = write(pyth.zeros(3, 2), pyth.tensor([2, 0, 2, 2]), values)
        return (written * pyth.arange(1.0, 7).view(3, 2)).sum()

    values = pyth.zeros(4, 2, requires_grad=True)
    total(values).backward()
    # The total is linear in the values.
    assert values.grad.flatten().tolist() == [total(u).item() for u in pyth.eye(8).view(8, 4, 2)]


@pytest.mark.parametrize("dtype", [pyth.float16, pyth.bfloat16])
@pytest.mark.parametrize(
    "text", ["x * s", "x + s", "x.masked_fill(x > 0, s)", "x.add_(s[None])", "x.copy_(s[None])"]
)
def test_a_float32_leaf_is_not_summed_in_16_bits(text, dtype):
    s = pyth.tensor(1.0, requires_grad=True)
    eval(text, {"x": pyth.ones(70_001, dtype=dtype), "s": s}).float().sum().backward()
    assert s.grad.item() == 70_001


def test_softmax_of_float16_has_finite_gradients():
    x = pyth.zeros(2, 128, dtype=pyth.float16, requires_grad=True)
    (x.log_softmax(1).float().sum() * 1024).backward()
    assert x.grad.abs().max() < 1024 / 256
    x = pyth.tensor([2.0, 0], dtype=pyth.float16, requires_grad=True)
    x.softmax(0).backward(pyth.tensor([60_000.0, -60_000], dtype=pyth.float16))
    slope = 120_000 / (2 + 2 * math.cosh(2))
    assert x.grad.tolist() == pytest.approx([slope, -slope], rel=0.01)


def test_an_unsigned_scale_is_not_negated():
    x = pyth.ones(1, requires_grad=True)
    pyth.zeros(1).addcdiv(pyth.ones(1), x, value=pyth.tensor(3, dtype=pyth.uint8)).backward()
    assert x.grad.item() == -3


def test_fmod_has_the_slope_of_the_quotient_that_it_took():
    x = pyth.tensor([0.1], requires_grad=True)  # a little above a tenth
    pyth.ones(1).fmod(x).backward()
    assert x.grad.item() == -9


def test_taking_nothing_has_a_gradient():
    x = pyth.ones(2, requires_grad=True)
    x.take(pyth.tensor([])).sum().backward()
    assert x.grad.tolist() == [0, 0]


@pytest.mark.parametrize(("name", "expected"), [("index_add", [1, 1]), ("index_copy", [0, 1])])
def test_a_0_dim_tensor_may_be_written_twice(name, expected):
    values = pyth.ones(2, requires_grad=True)
    getattr(pyth.tensor(0.0), name)(0, pyth.tensor([0, 0]), values).backward()
    assert values.grad.tolist() == expected
