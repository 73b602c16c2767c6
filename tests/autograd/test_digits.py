"""The example that trains a classifier."""

import runpy
from pathlib import Path

import pytest

import pyth

EXAMPLE = Path(__file__).parents[2] / "examples" / "digits.py"


@pytest.mark.parametrize("seed", [0, 7])
def test_the_loss_curve_follows_pytorchs(torch, seed):
    train = runpy.run_path(EXAMPLE)["train"]
    (curve, accuracy), (expected, _) = train(pyth, seed=seed), train(torch, seed=seed)
    assert curve == pytest.approx(expected, rel=1e-4)
    assert accuracy > 0.95
