"""The layers of the losses, and the sizes, values and errors that op_db lacks."""

import math

import pytest
from support import seeded
from support.layers import check_layer
from support.oracle import assert_matches, ours, random_values, torch

import pyth
from pyth.nn import functional as F

INF = math.inf
RNG = seeded("losses")
A, B, C = (random_values(RNG, (6, 5), "float32", False) for _ in range(3))
CLASSES, SIGNS = torch.tensor([0, 4, 2, 1, 1, 3]), torch.tensor([1.0, -1, -1, 1, 1, -1])
WEIGHT = torch.tensor([1.0, 2, 0.5, 3, 1])
LABEL_SETS = torch.tensor([[3, 0, -1, 1, 0], [-1, 0, 0, 0, 0], [4, 3, 2, 1, 0]]).repeat(2, 1)

LAYERS = {
    "L1Loss(reduction='sum')": (A, B),
    "MSELoss()": (A, B),
    "SmoothL1Loss(beta=2.0)": (A, B),
    "HuberLoss('none', 2.0)": (A, B),
    "PoissonNLLLoss(False, True, eps=0.1)": (A.abs(), B.abs()),
    "GaussianNLLLoss(full=True, eps=0.5)": (A, B, C.abs()),
    "CrossEntropyLoss(weight, ignore_index=1, label_smoothing=0.1)": (A, CLASSES),
    "CrossEntropyLoss()": (A, B.softmax(1)),
    "NLLLoss(weight, ignore_index=1)": (A, CLASSES),
    "KLDivLoss(reduction='batchmean', log_target=True)": (A.log_softmax(1), B.log_softmax(1)),
    "BCELoss(weight)": (A.sigmoid(), B.sigmoid()),
    "BCEWithLogitsLoss(weight, pos_weight=weight + 1)": (A, B.sigmoid()),
    "SoftMarginLoss()": (A, B.sign().long()),
    "MultiLabelSoftMarginLoss(weight)": (A, B.sigmoid()),
    "HingeEmbeddingLoss(2.0)": (A, B.sign().long()),
    "CosineEmbeddingLoss(0.1)": (A, B, SIGNS.long()),
    "MarginRankingLoss(0.5)": (A[:, 0], B[:, 0], SIGNS),
    "MultiMarginLoss(2, 0.5, weight)": (A, CLASSES),
    "MultiLabelMarginLoss()": (A, LABEL_SETS),
    "TripletMarginLoss(2.0, 3.0, swap=True)": (A, B, C),
    "TripletMarginWithDistanceLoss(margin=2.0)": (A, B, C),
    "TripletMarginWithDistanceLoss(distance_function=nn.CosineSimilarity())": (A, B, C),
    "CTCLoss(3, 'sum', True)": (A.log_softmax(1)[:, None], CLASSES[None, :3], (6,), (3,)),
    "PairwiseDistance(3.0, keepdim=True)": (A, B),
    "CosineSimilarity(0)": (A, B),
}


@pytest.mark.parametrize("text", LAYERS)
def test_layer(text):
    def build(nn):
        return eval(f"nn.{text}", {"nn": nn, "weight": ours(WEIGHT) if nn is pyth.nn else WEIGHT})

    check_layer(build, *LAYERS[text], steps=1)


def value_and_gradients(lib, name, *tensors, **options):
    tensors = [tensor.detach().requires_grad_() for tensor in tensors]
    loss = getattr(lib.nn.functional, name)(*tensors, **options)
    return loss.detach(), *lib.autograd.grad(loss.square().sum(), tensors)


@pytest.mark.kernels
@pytest.mark.parametrize("reduction", ["none", "mean"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "name",
    [
        "mse_loss",
        "l1_loss",
        "smooth_l1_loss",
        "huber_loss",
        "binary_cross_entropy",
        "binary_cross_entropy_with_logits",
    ],
)
def test_many_elements_in_different_layouts(name, dtype, reduction):
    input, target = (random_values(seeded(i), (3, 7, 41, 43), dtype, False) for i in range(2))
    input = input.sigmoid() if name == "binary_cross_entropy" else input
    pair = input.contiguous(memory_format=torch.channels_last), target.sigmoid()
    actual = value_and_gradients(pyth, name, *ours(pair), reduction=reduction)
    assert_matches(
        actual, value_and_gradients(torch, name, *pair, reduction=reduction), rtol=1e-4, atol=1e-5
    )


@pytest.mark.parametrize("name", ["mse_loss", "l1_loss", "huber_loss"])
@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
def test_a_weight_for_each_element(name, reduction):
    actual = value_and_gradients(
        pyth, name, *ours((A, B)), reduction=reduction, weight=ours(C.abs())
    )
    assert_matches(
        actual, value_and_gradients(torch, name, A, B, reduction=reduction, weight=C.abs())
    )


@pytest.mark.kernels
def test_probabilities_of_exactly_0_and_1():
    pair = torch.tensor([0.0, 1, 0, 1, 1e-20]), torch.tensor([0.0, 0, 1, 1, 1])
    name = "binary_cross_entropy"
    actual = value_and_gradients(pyth, name, *ours(pair), reduction="none")
    assert_matches(actual[:2], value_and_gradients(torch, name, *pair, reduction="none")[:2])


@pytest.mark.kernels
def test_logits_of_any_size():
    logits = pyth.tensor([INF, INF, -INF, 1e4, -1e4, -30, 30])
    targets = pyth.tensor([0.0, 1, 0, 0, 0, 0, 1])
    expected = pytest.approx([INF, 0, 0, 1e4, 0, math.exp(-30), math.exp(-30)], abs=0, rel=1e-6)
    assert (
        F.binary_cross_entropy_with_logits(logits, targets, reduction="none").tolist() == expected
    )
    assert F.soft_margin_loss(logits, targets * 2 - 1, reduction="none").tolist() == expected


def test_a_mean_fits_where_its_sum_does_not():
    for dtype, size in (pyth.float16, 2.0**15), (pyth.float32, 2.0**127), (pyth.float64, 2.0**1023):
        input = pyth.full((5001,), size, dtype=dtype)
        assert F.l1_loss(input, input * 0).item() == size


def test_the_flags_of_old_programs():
    a, b = ours((A, B))
    for flags, reduction in ((False, None), "sum"), ((None, False), "none"), ((True, True), "mean"):
        with pytest.warns(UserWarning, match=f"reduction='{reduction}'") as caught:
            loss, layer = F.mse_loss(a, b, *flags), pyth.nn.MSELoss(*flags)
        assert {warning.filename for warning in caught} == {__file__}
        assert layer.reduction == reduction
        assert_matches(loss, torch.nn.functional.mse_loss(A, B, reduction=reduction))


def test_broadcasting_is_warned_of():
    with pytest.warns(UserWarning, match=r"\(2, 1\) and \(2,\)"):
        assert F.mse_loss(pyth.tensor([[0.0], [2]]), pyth.tensor([0.0, 2])).item() == 2


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("binary_cross_entropy_with_logits", (A, B.sigmoid(), WEIGHT, WEIGHT + 1)),
        ("cosine_embedding_loss", (A, B, SIGNS, 0.1)),
        ("ctc_loss", (A.log_softmax(1)[:, None], CLASSES[None, 1:4], (6,), (3,))),
        ("hinge_embedding_loss", (A, B.sign())),
        ("kl_div", (A, B.abs())),
        ("margin_ranking_loss", (A, B, C.sign(), 0.5)),
        ("poisson_nll_loss", (A, B.abs(), True, True, 0.1, 1)),
        ("triplet_margin_loss", (A, B, C, 2.0, 1.0, 0.1, True)),
        ("embedding", (A, CLASSES)),
        ("pdist", (random_values(RNG, (301, 7), "float32", False),)),
    ],
)
def test_the_functions_at_the_top_level(name, args):
    assert_matches(getattr(pyth, name)(*ours(args)), getattr(torch, name)(*args))


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("mse_loss(a, a, reduction='avg')", ValueError, "got 'avg'"),
        ("mse_loss(a.long(), a.long())", TypeError, "pyth.int64"),
        ("mse_loss(a, [1.0])", TypeError, "target must be a tensor"),
        ("mse_loss(a, a, weight=a[0])", ValueError, r"\(2, 3\), got \(3,\)"),
        ("huber_loss(a, a, delta=0)", ValueError, "delta must be positive"),
        ("binary_cross_entropy(a * 1.5, a)", ValueError, "input must lie .* got 1.5"),
        ("binary_cross_entropy(a, -a)", ValueError, "target must lie .* got -1"),
        ("binary_cross_entropy(a, a[0])", ValueError, r"\(2, 3\), got \(3,\)"),
        ("binary_cross_entropy(a, a, a[None])", ValueError, r"weight of shape \(1, 2, 3\)"),
        ("cross_entropy(a, a[0].long())", ValueError, r"\(2, 3\) and \(3,\)"),
        ("cross_entropy(a, a[:, 0])", ValueError, "class indices are pyth.int64"),
        ("cross_entropy(a, a, a[:, 0])", ValueError, "each of 3 classes"),
        ("cross_entropy(a, a, label_smoothing=2)", ValueError, "got 2"),
        ("nll_loss(a, a[:, 0])", TypeError, "got pyth.float32"),
        ("gaussian_nll_loss(a, a, -a)", ValueError, "var must not be negative"),
    ],
)
def test_bad_arguments(text, error, message):
    with pytest.raises(error, match=f"{text.partition('(')[0]}: .*{message}"):
        eval(f"F.{text}", {"F": F, "a": pyth.ones(2, 3)})


def test_the_old_name_of_the_mean():
    with pytest.warns(UserWarning, match="elementwise_mean"):
        loss = F.mse_loss(ours(A), ours(B), reduction="elementwise_mean")
    assert_matches(loss, (A - B).square().mean())
