"""Keeps the Python fuzzers in working order. run.py does the fuzzing."""

import random
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _find_the_harnesses(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)


@pytest.mark.parametrize("name", ["t7", "checkpoints", "safetensors", "npz", "torchscript"])
def test_good_seeds_load_and_mutations_reach_both_outcomes(name):
    import mutations
    import seeds
    import targets

    target, mutate, rng = getattr(targets, name), getattr(mutations, name), random.Random(0)
    inputs = seeds.seeds_of(name)
    refused = [data for data in inputs if not target(data)]
    damaged = [path.read_bytes() for path in sorted(seeds.DATA.glob("bad_*.t7"))]
    assert refused == (damaged if name == "t7" else [])
    assert {target(mutate(rng.choice(inputs), rng)) for _ in range(200)} == {True, False}
