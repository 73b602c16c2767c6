"""`pyth.distributions` against PyTorch's, from the same seed."""

import math

import pytest

import pyth

# Each takes the module, and two (2, 3) tensors of numbers between 0 and 1.
CASES = [
    lambda d, a, b: d.Categorical(a * b),
    lambda d, a, b: d.Categorical(logits=(a + b).masked_fill(a == a.max(), -math.inf)),
    lambda d, a, b: d.Categorical(logits=a[0] - b[0]),
    lambda d, a, b: d.Bernoulli(a * b),
    lambda d, a, b: d.Bernoulli(logits=a - b),
    lambda d, a, b: d.Normal(a, b[0]),
    lambda d, a, b: d.Normal(0, a[0, 0] + b[0, 0]),
    lambda d, a, b: d.Uniform(-a, b),
    lambda d, a, b: d.MultivariateNormal(a, b[0].diag() + b.t() @ b),
    lambda d, a, b: d.MultivariateNormal(a[0], precision_matrix=b.diag_embed() + 1),
    lambda d, a, b: d.MultivariateNormal(a, scale_tril=(b.diag_embed() + 1).tril()),
]


def assert_same(ours, theirs):
    for mine, expected in zip(ours, theirs, strict=True):
        pyth.testing.assert_close(mine, expected.detach().numpy(), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("shape", [(), (5, 4)])
@pytest.mark.parametrize("make", CASES)
def test_samples_densities_and_gradients(make, shape, torch):
    def results(m):
        m.manual_seed(0)
        a, b = (m.rand(2, 3, requires_grad=True) for _ in range(2))
        made = make(m.distributions, a, b)
        shown = repr(made).replace(m.__name__, "")
        sample = made.sample(shape)
        assert not sample.requires_grad
        found = [made.log_prob(sample), made.entropy()]
        found += [made.rsample(shape)] if made.has_rsample else []
        found += [made.mean, made.stddev] if sample.is_floating_point() else [made.mode]
        gradients = m.autograd.grad(sum(x.sum() for x in found), (a, b))
        return shown, sample, *found, *gradients, m.rand(1)

    ours, theirs = results(pyth), results(torch)
    assert ours[0] == theirs[0]
    assert_same(ours[1:], theirs[1:])


def test_divergences_and_the_normal_cdf(torch):
    def results(m):
        d, x = m.distributions, m.tensor([[0.5, 0.2, 0.3], [0, 0.9, 0.1]])
        p, q, normal = d.Categorical(x), d.Categorical(x.flip(0)), d.Normal(x, x + 2)
        divergences = d.kl_divergence(p, q), d.kl_divergence(normal, d.Normal(1, 3))
        return *divergences, normal.cdf(-x), normal.icdf(x)

    assert_same(results(pyth), results(torch))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: d.Categorical(), r"one of \['probs', 'logits'\]"),
        (lambda d: d.Categorical(pyth.tensor([1, math.nan])), "must give probabilities"),
        (lambda d: d.Categorical(pyth.ones(2)).log_prob(pyth.tensor(2)), "2 classes, got 2"),
        (lambda d: d.Bernoulli(1.5), "probability, got 1.5"),
        (lambda d: d.Normal(0, -1), "positive, got -1"),
        (lambda d: d.Uniform(0, 1).log_prob(pyth.tensor([0.5, 2])), "got 2"),
        (lambda d: d.MultivariateNormal(pyth.ones(2), pyth.eye(3)), r"shape \(3, 3\)"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(pyth.distributions)
