"""The kernel behind `cross_entropy` and `nll_loss`, in the sizes and values that op_db lacks."""

import math

import pytest
from support import seeded
from support.oracle import EXACT, assert_matches, ours, random_values, torch

import pyth
from pyth.nn import functional as F

INF, NAN = math.inf, math.nan
SHAPES = [
    (1, 1),
    (300, 10),
    (131, 15),
    (131, 16),
    (131, 33),
    (7, 1001),
    (3, 5, 131),
    (2, 40, 9, 17),
    (5, 37, 3),
]


def value_and_gradient(lib, name, input, *args, **options):
    input = input.detach().requires_grad_()
    loss = getattr(lib.nn.functional, name)(input, *args, **options)
    factors = lib.arange(loss.numel()).view(loss.shape) % 3 + 1
    return loss.detach(), *lib.autograd.grad((loss * factors).sum(), input)


def batch(shape, dtype):
    rng = seeded(shape)
    target = torch.tensor(rng.integers(-1, shape[1], shape[:1] + shape[2:]))
    target.view(-1)[0] = 0
    return (
        random_values(rng, shape, dtype, False),
        target,
        torch.tensor(rng.uniform(1, 2, shape[1])),
    )


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_every_layout_and_option_is_pytorchs(shape, dtype):
    logits, target, weight = batch(shape, dtype)
    classes_last = logits.movedim(1, -1).contiguous().movedim(-1, 1)
    weight = weight.to(logits.dtype)
    for name, input, args, options in [
        ("cross_entropy", logits, (target,), {}),
        ("cross_entropy", logits, (target, weight), {"reduction": "none"}),
        ("cross_entropy", logits, (target,), {"label_smoothing": 0.2, "reduction": "sum"}),
        ("cross_entropy", logits, (target, weight), {"label_smoothing": 0.2}),
        ("cross_entropy", classes_last, (target,), {"reduction": "none"}),
        ("nll_loss", logits, (target, weight), {}),
        ("nll_loss", classes_last, (target,), {"reduction": "none"}),
    ]:
        actual = value_and_gradient(
            pyth, name, ours(input), *ours(args), ignore_index=-1, **options
        )
        expected = value_and_gradient(
            torch, name, input.contiguous(), *args, ignore_index=-1, **options
        )
        assert_matches(actual, expected, (name, options))


@pytest.mark.parametrize("reduction", ["none", "mean"])
def test_half_precision_in_several_blocks(reduction):
    logits, target, weight = batch((301, 4001), "bfloat16")
    options = {"ignore_index": -1, "reduction": reduction}
    args = logits, target, weight.bfloat16()
    actual = value_and_gradient(pyth, "cross_entropy", *ours(args), **options)
    wide = logits.float(), target, args[2].float()
    expected = value_and_gradient(torch, "cross_entropy", *wide, **options)
    assert_matches(actual, tuple(part.bfloat16() for part in expected))


@pytest.mark.parametrize("shape", [(5000, 10), (301, 777), (3, 9, 4001)], ids=str)
def test_threads_change_no_bit(shape):
    logits, target, _ = ours(batch(shape, "float64"))
    before, found = pyth.get_num_threads(), []
    try:
        for threads in 1, 3:
            pyth.set_num_threads(threads)
            found.append(value_and_gradient(pyth, "cross_entropy", logits, target, ignore_index=-1))
    finally:
        pyth.set_num_threads(before)
    assert all(map(pyth.equal, *found))


@pytest.mark.kernels
@pytest.mark.parametrize("classes", [2, 50])
def test_extreme_logits(classes):
    logits = pyth.full((4, classes), -INF)
    logits[:, :2] = pyth.tensor([[1e4, 1e4], [1e4, -1e4], [3, -INF], [NAN, INF]])
    loss, gradient = value_and_gradient(
        pyth, "cross_entropy", logits, pyth.tensor([0, 1, 0, -100]), reduction="none"
    )
    assert loss.tolist() == pytest.approx([math.log(2), 2e4, 0, 0])
    assert gradient[:, :2].tolist() == [[-0.5, 0.5], [2, -2], [0, 0], [0, 0]]
    assert not gradient[:, 2:].any()


@pytest.mark.kernels
@pytest.mark.parametrize("classes", [2, 50])
@pytest.mark.parametrize("special", [NAN, INF])
def test_a_nan_or_an_infinity_spoils_only_its_row(classes, special):
    logits = pyth.zeros(2, classes)
    logits[0, -1] = special
    losses = F.cross_entropy(logits, pyth.tensor([0, 0]), reduction="none")
    assert losses.tolist() == pytest.approx([NAN, math.log(classes)], nan_ok=True)


@pytest.mark.parametrize("name", ["cross_entropy", "nll_loss"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("shape", [(0, 3), (2, 3), (2, 3, 0)], ids=str)
def test_with_no_target_the_mean_is_nan_and_the_gradient_zero(name, dtype, shape):
    args = torch.ones(shape, dtype=dtype), torch.full(shape[:1] + shape[2:], -100)
    expected = value_and_gradient(torch, name, *args)
    assert_matches(value_and_gradient(pyth, name, *ours(args)), expected, **EXACT)


def test_an_impossible_class_of_no_probability_costs_nothing():
    logits, probabilities = pyth.tensor([[0, 0, -INF]]), pyth.tensor([[0.5, 0.5, 0]])
    log_probs = logits.log_softmax(1)
    assert F.cross_entropy(logits, probabilities).item() == pytest.approx(math.log(2))
    assert F.kl_div(log_probs, probabilities).item() == pytest.approx(0)
    assert F.kl_div(log_probs, log_probs, log_target=True).item() == 0


def test_a_mean_fits_where_its_sum_does_not():
    target = pyth.zeros(100_000, dtype=pyth.int64)
    halves = pyth.tensor([-40.0, 0]).half().expand(100_000, 2)
    assert F.cross_entropy(halves, target).item() == F.nll_loss(halves, target).item() == 40
    assert F.nll_loss(pyth.full((4, 1), -1e308, dtype=pyth.float64), target[:4]).item() == 1e308


@pytest.mark.parametrize("loss", [F.cross_entropy, F.nll_loss, F.multi_margin_loss])
@pytest.mark.parametrize("dtype", [pyth.float32, pyth.float16])
@pytest.mark.parametrize("label", [-1, 3, 2**40])
def test_a_target_out_of_range_is_named(loss, dtype, label):
    with pytest.raises(IndexError, match=f"{loss.__name__}: target {label} .* 3 classes"):
        loss(pyth.ones(2, 3, dtype=dtype), pyth.tensor([0, label]))


@pytest.mark.parametrize("name", ["cross_entropy", "nll_loss"])
def test_an_unbatched_target_may_be_a_vector_of_one(name):
    args = torch.tensor([1.0, -2, 3]), torch.tensor([1])
    expected = getattr(torch.nn.functional, name)(*args, reduction="none")
    assert_matches(getattr(F, name)(*ours(args), reduction="none"), expected)
