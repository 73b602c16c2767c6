"""Dropout draws PyTorch's masks, and leaves the generator as PyTorch does."""

import pytest
from support.layers import check_layer
from support.oracle import assert_matches, ours, torch

import pyth
from pyth.nn import functional as F

EXACT = {"rtol": 0, "atol": 0}


def seed_both(draws):
    for library in (pyth, torch):
        library.manual_seed(5)
        library.rand(draws)


def assert_same_generators():
    assert_matches(pyth.get_rng_state(), torch.get_rng_state())


@pytest.mark.parametrize("inplace", [False, True])
@pytest.mark.parametrize(
    ("name", "rank"),
    [
        *[("Dropout", 0), ("Dropout", 3), ("Dropout1d", 2), ("Dropout1d", 3), ("Dropout2d", 4)],
        *[("Dropout3d", 4), ("Dropout3d", 5), ("AlphaDropout", 2), ("FeatureAlphaDropout", 4)],
    ],
)
def test_a_layer_matches_pytorchs(name, rank, inplace):
    x = torch.randn([5] * rank, generator=torch.Generator().manual_seed(0))
    check_layer(lambda nn: getattr(nn, name)(0.3, inplace), x)


@pytest.mark.kernels
@pytest.mark.parametrize("earlier_draws", [0, 1, 623, 624])
@pytest.mark.parametrize("count", [1, 155, 156, 311, 312, 313, 2496, 2808, 2809, 70001])
def test_any_length_from_any_place_in_the_stream(count, earlier_draws):
    x = torch.linspace(-3, 3, count)
    seed_both(earlier_draws)
    assert_matches(F.dropout(ours(x), 0.1), torch.nn.functional.dropout(x, 0.1), **EXACT)
    assert_same_generators()


@pytest.mark.kernels
def test_the_last_of_the_53_bits_decides_a_tie():
    seed_both(0)
    uniforms = torch.rand(400, dtype=torch.float64)
    for p in (uniforms[200].item(), uniforms[200].item() + 2**-53, 0, 1):
        seed_both(0)
        assert_matches(pyth.empty(400, dtype=pyth.bool).bernoulli_(p), uniforms < p)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_every_dtype_and_layout(dtype):
    x = torch.linspace(-3, 3, 2310).to(dtype).view(5, 6, 7, 11)
    last = x.contiguous(memory_format=torch.channels_last)
    for view in (x, last, last[:, ::2], x.transpose(0, 3), x[..., ::2], x[:1].expand(x.shape)):
        seed_both(0)
        assert_matches(F.dropout(ours(view), 0.3), torch.nn.functional.dropout(view, 0.3), **EXACT)
        assert_same_generators()


@pytest.mark.parametrize(("p", "training"), [(0, True), (1, True), (0.5, False)])
def test_a_certain_outcome_draws_nothing(p, training):
    x = torch.tensor([1.0, -2.0, torch.inf])
    seed_both(0)
    assert_matches(F.dropout(ours(x), p, training), torch.dropout(x, p, training))
    assert_same_generators()


def test_a_scale_that_overflows_still_drops_to_zero():
    seed_both(0)
    assert F.dropout(pyth.ones(9, dtype=pyth.float16), 1 - 1e-7).tolist() == [0] * 9


def test_the_second_derivative_has_the_same_mask():
    x = pyth.ones(50, requires_grad=True)
    y = pyth.dropout(x, 0.5, True)
    (slopes,) = pyth.autograd.grad(y.square().sum(), x, create_graph=True)
    assert pyth.autograd.grad(slopes.sum(), x)[0].equal(4 * y)


def test_bad_arguments_draw_nothing():
    seed_both(0)
    with pytest.raises(ValueError, match="p must be from 0 to 1, got 2"):
        F.dropout(pyth.ones(3), 2)
    with pytest.raises(TypeError, match="must hold floats"):
        F.dropout(pyth.arange(3))
    with pytest.raises(ValueError, match=r"got shape \(3,\)"):
        F.dropout1d(pyth.ones(3))
    assert_same_generators()
