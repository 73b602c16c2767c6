"""`ctc_loss`, on ragged batches."""

import math

import pytest
from support import seeded
from support.oracle import assert_matches, ours, random_values, torch

import pyth
from pyth.nn import functional as F

STEPS, LENGTHS = [40, 33, 7, 0, 12, 3], [17, 9, 0, 0, 1, 5]  # the last has no alignment


def through_log_softmax(lib, logits, *args, **options):
    logits = logits.detach().requires_grad_()
    loss = lib.nn.functional.ctc_loss(logits.log_softmax(-1), *args, **options)
    return loss.detach(), *lib.autograd.grad(loss.square().sum(), logits)


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("zero_infinity", [False, True])
def test_padded_and_concatenated_targets(dtype, reduction, zero_infinity):
    rng = seeded(dtype)
    logits = random_values(rng, (40, 6, 5), dtype, False)
    padded = torch.tensor(rng.integers(0, 4, (6, 19)))
    joined = torch.cat([row[:length] for row, length in zip(padded, LENGTHS, strict=True)]).int()
    options = {"blank": 4, "reduction": reduction, "zero_infinity": zero_infinity}
    count = 6 if zero_infinity or reduction == "none" else 5
    for targets in padded[:count], joined[: sum(LENGTHS[:count])]:
        args = targets, torch.tensor(STEPS[:count]), torch.tensor(LENGTHS[:count])
        actual = through_log_softmax(pyth, *ours((logits[:, :count], *args)), **options)
        expected = through_log_softmax(torch, logits[:, :count].double(), *args, **options)
        expected = tuple(part.to(logits.dtype) for part in expected)
        assert_matches(
            actual, expected, **{"rtol": 1e-4, "atol": 1e-4} if dtype == "float32" else {}
        )


def test_impossible_classes_leave_the_gradient_finite():
    logits = pyth.tensor([[0, 0, -math.inf], [0, 0, -math.inf]])
    loss, gradient = through_log_softmax(pyth, logits, pyth.tensor([1]), [2], [1])
    assert loss.item() == pytest.approx(-math.log(0.75))
    assert (gradient / (2 * loss)).view(-1).tolist() == pytest.approx([1 / 6, -1 / 6, 0] * 2)


@pytest.mark.parametrize(
    ("label", "steps", "length", "blank", "message"),
    [
        (3, 2, 1, 0, "target 3 is out of range"),
        (-1, 2, 1, 0, "target -1 is out of range"),
        (1, 3, 1, 0, "between 0 and 2, got 3"),
        (1, 2, 2, 0, r"do not fit target_lengths \[2\]"),
        (1, 2, -1, 0, r"got \[-1\]"),
        (1, 2, 1, 3, "blank 3 is out of range"),
    ],
)
def test_bad_arguments(label, steps, length, blank, message):
    with pytest.raises((IndexError, ValueError), match=message):
        F.ctc_loss(pyth.zeros(2, 1, 3), pyth.tensor([[label]]), [steps], [length], blank)
