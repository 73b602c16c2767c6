"""pyth against the samples of PyTorch's operator database, with one test for each entry.

A run takes a seeded part of the dtypes, samples and forms. PYTH_TEST_OP_DB=full takes them all, and
adds the reference inputs, the error inputs and second derivatives.
"""

import itertools
import os
import random
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import pyth
from support import seeded
from support.op_db.checks import check_error, value_checks
from support.op_db.gradients import check_gradients
from support.op_db.samples import entries, error_cases, sample_cases, supported_dtypes
from support.oracle import torch

pytestmark = pytest.mark.filterwarnings("ignore")

FULL = os.environ.get("PYTH_TEST_OP_DB") == "full"
USUAL_DTYPES = ["float32", "float64", "complex128", "int64", "bool"]
SAMPLES_PER_DTYPE = 12
# Listed in a file, so that collecting the tests does not import the database.
NAMES = (Path(__file__).parents[1] / "data" / "op_db_entries.txt").read_text().split()

LEFT_OUT = {
    "nn.functional.* grid_sampler_* max_pool2d_* constant_pad_nd": "neural network layers",
    "masked.*": "a prototype in PyTorch",
    "_[a-z]* torch.* native_* slice": "private to PyTorch",
    "alias_copy as_strided_copy diagonal_copy expand_copy narrow_copy permute_copy *squeeze_copy "
    "split_with_sizes_copy t_copy transpose_copy unbind_copy unfold_copy view_copy": "twins of "
    "views, for compilers",
    "jiterator_* bmm.triton_optimized": "compiled for a GPU at run time",
    "chalf": "there is no complex32",
    "sparse.sampled_addmm sparse.mm.reduce": "there is no CSR layout",
    "special.*_polynomial_* special.*bessel_* special.airy_ai": "rarely used, and in SciPy",
}


def refused(kind, words):
    return lambda case, error: isinstance(error, kind) and words in str(error)


def fractional_range(case, error):
    return "int" in case.dtype and any(bound % 1 for bound in case.args)


# The entries, which of their failures are deliberate, and the case in docs/differences.md.
DIFFERENCES = [
    ("*", refused(OverflowError, "does not fit"), "a Python number that does not fit the dtype"),
    ("addbmm", refused(ValueError, "in-place operand"), "a tensor smaller than the result"),
    ("arange", fractional_range, "each element is truncated, not the arguments"),
]


def matches(name, patterns):
    return any(fnmatchcase(name, pattern) for pattern in patterns.split())


def some(cases, rng):
    return [cases[index] for index in rng.permutation(len(cases))[:SAMPLES_PER_DTYPE]]


def gradient_plan(entry, dtype, orders, choose=list):
    if entry.supports_autograd and dtype in ("float64", "complex128"):
        for case in choose(sample_cases(entry, dtype, requires_grad=True)):
            for order in orders:
                yield case, f"gradient {order}", partial(check_gradients, order=order)


def quick_plan(entry):
    """Yields (case, form, check). Each sample gets the main form, and the others take turns."""
    rng = seeded(entry.full_name)
    supported = supported_dtypes(entry)
    rare = [dtype for dtype in supported if dtype not in USUAL_DTYPES]
    main, *others = value_checks(entry).items()
    turns = itertools.cycle(others)
    for dtype in [*filter(supported.__contains__, USUAL_DTYPES), *rng.permutation(rare)[:1]]:
        for case in some(sample_cases(entry, str(dtype)), rng):
            yield case, *main
            yield case, *next(turns)
        yield from gradient_plan(entry, dtype, [1], partial(some, rng=rng))


def full_plan(entry):
    checks = list(value_checks(entry).items())
    for dtype in supported_dtypes(entry):
        for case in sample_cases(entry, dtype):
            yield from ((case, *check) for check in checks)
        if entry.reference_inputs_func:
            yield from ((case, *checks[0]) for case in sample_cases(entry, dtype, reference=True))
        yield from gradient_plan(entry, dtype, [1, 2] if entry.supports_gradgrad else [1])
    yield from ((case, "error", check_error) for case in error_cases(entry))


def failures(plan):
    for case, form, check in plan:
        case = replace(case, form=form)
        try:
            check(case)
        except Exception as error:
            yield case, error


@pytest.fixture(scope="module", autouse=True)
def _keep_random_states():
    states = random.getstate(), np.random.get_state(), pyth.get_rng_state()
    with torch.random.fork_rng(devices=[]):
        yield
    random.setstate(states[0])
    np.random.set_state(states[1])
    pyth.set_rng_state(states[2])


@pytest.mark.parametrize("name", NAMES)
def test_entry(name):
    excuses = [applies for patterns, applies, _ in DIFFERENCES if matches(name, patterns)]
    found = {}
    for case, error in failures((full_plan if FULL else quick_plan)(entries()[name])):
        if not any(applies(case, error) for applies in excuses):
            kind = type(error), case.form if isinstance(error, AssertionError) else str(error)[:25]
            found.setdefault(kind, []).append((case, error))
    lines = []
    for group in list(found.values())[:8]:
        (case, error), dtypes = group[0], sorted({case.dtype for case, _ in group})
        lines.append(f"{case}\n  {error!r}\n  {len(group)} like this, in {', '.join(dtypes)}")
    if lines:
        pytest.fail("\n".join(lines), pytrace=False)


def test_every_entry_is_compared_or_left_out():
    assert sorted(name for name in entries() if not matches(name, " ".join(LEFT_OUT))) == NAMES
    assert len(NAMES) >= 465


def test_each_pattern_left_out_matches_an_entry():
    for pattern in " ".join(LEFT_OUT).split():
        assert any(matches(name, pattern) for name in entries()), pattern


def test_each_difference_still_occurs():
    for patterns, applies, reason in DIFFERENCES:
        for pattern in patterns.split():
            plans = (full_plan(entries()[name]) for name in NAMES if matches(name, pattern))
            found = failures(itertools.chain.from_iterable(plans))
            assert any(itertools.starmap(applies, found)), (pattern, reason)
