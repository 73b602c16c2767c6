"""Hands a Python target to libFuzzer. run.py starts this with the sanitizers loaded."""

import random
import sys

import atheris

import pyth  # before the instrumentation, which is for the readers alone

with atheris.instrument_imports(include=["pyth"]):
    import pyth._files.checkpoints
    import pyth._files.flattening
    import pyth._files.formats
    import pyth._files.t7  # noqa: F401

import mutations
import targets

NAME = sys.argv.pop(1)


def mutate(data, longest, seed):
    rng = random.Random(seed)
    if rng.random() < (0.5 if NAME == "checkpoints" else 0.1):
        return getattr(mutations, NAME)(data, rng)[:longest]
    return atheris.Mutate(data, longest)


atheris.Setup(sys.argv, getattr(targets, NAME), custom_mutator=mutate)
atheris.Fuzz()
