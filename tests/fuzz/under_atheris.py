"""Hands a Python target to libFuzzer. run.py starts this with the sanitizers loaded."""

import importlib
import pkgutil
import random
import sys

import atheris

import pyth  # before the instrumentation, which is for the readers alone

with atheris.instrument_imports(include=["pyth"]):
    for module in pkgutil.walk_packages(pyth._serialization.__path__, "pyth._serialization."):
        importlib.import_module(module.name)

import mutations
import targets

NAME = sys.argv.pop(1)


def mutate(data, longest, seed):
    rng = random.Random(seed)
    if rng.random() < (0.1 if NAME == "t7" else 0.5):
        return getattr(mutations, NAME)(data, rng)[:longest]
    return atheris.Mutate(data, longest)


atheris.Setup(sys.argv, getattr(targets, NAME), custom_mutator=mutate)
atheris.Fuzz()
