"""pyth against the samples of PyTorch's operator database, with one test for each entry.

A run takes a seeded part of the dtypes, samples and forms. PYTH_TEST_OP_DB=full takes them all, and
adds the reference inputs, the error inputs and second derivatives.
"""

import itertools
import os
import random
import re
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from support import seeded
from support.op_db.calls import forms
from support.op_db.checks import check_error, peer_accepts, value_checks
from support.op_db.gradients import check_gradients
from support.op_db.samples import entries, error_cases, sample_cases, supported_dtypes, tensors_in
from support.oracle import torch

import pyth

pytestmark = pytest.mark.filterwarnings("ignore")

FULL = os.environ.get("PYTH_TEST_OP_DB") == "full"
USUAL_DTYPES = ["float32", "float64", "complex128", "int64", "bool"]
SAMPLES_PER_DTYPE = 10
# Listed in a file, so that collecting the tests does not import the database.
NAMES = (Path(__file__).parents[1] / "data" / "op_db_entries.txt").read_text().split()

LEFT_OUT = {
    "nn.functional.linear_cross_entropy*": "new in PyTorch, and `cross_entropy` of `linear`",
    "masked.*": "a prototype in PyTorch",
    "_[a-z]* torch.* native_* slice grid_sampler_* max_pool2d_*": "private to PyTorch",
    "alias_copy as_strided_copy diagonal_copy expand_copy narrow_copy permute_copy *squeeze_copy "
    "split_with_sizes_copy t_copy transpose_copy unbind_copy unfold_copy view_copy": "twins of "
    "views, for compilers",
    "jiterator_* bmm.triton_optimized": "compiled for a GPU at run time",
    "chalf": "there is no complex32",
    "sparse.sampled_addmm sparse.mm.reduce": "there is no CSR layout",
    "special.*_polynomial_* special.*bessel_* special.airy_ai": "rarely used, and in SciPy",
}


def negative_unsigned(case, error):
    return isinstance(error, OverflowError) and re.search(
        r"-\d+ does not fit in \S+uint", str(error)
    )


def grows_in_place(case, error):
    return "in-place" in case.form and "does not match the in-place operand" in str(error)


def made_contiguous(case, error):
    return case.kwargs.get("memory_format") == torch.contiguous_format and "views" in str(error)


def fractional_range(case, error):
    bounds = [*case.args, *(case.kwargs.get(name, 0) for name in ["end", "step"])]
    dtype = case.kwargs["out"].dtype if "out" in case.kwargs else case.dtype
    return "int" in str(dtype) and any(bound % 1 for bound in bounds)


def finite_curvature(case, error):
    return case.form == "gradient 2" and re.search(r"got 0(\.0|j), expected \(?nan", str(error))


def finite_window(case, error):
    return case.kwargs.get("beta", 0) > 88 and re.search(r"expected (nan|0\.0)", str(error))


def any_gradient(case, error):
    return isinstance(error, AssertionError) and "gradient" in case.form


def has_extremes(case, error):
    """An operand is 0, huge, infinite or NaN, and one of the results is not finite."""
    sizes = [tensor.to(torch.complex128).abs() for tensor in case.tensors()]
    extreme = any(((size == 0) | ~(size < 100)).any() for size in sizes)
    return (
        case.form in ("function", "method")
        and extreme
        and re.search(r"got .*(nan|inf)", str(error))
    )


def complex_extremes(case, error):
    return "complex" in case.dtype and has_extremes(case, error)


def infinite_at_pole(case, error):
    return 1 in [n for n in case.args if isinstance(n, int)] and "got inf" in str(error)


def negative_divisor(case, error):
    return re.search(r"got \d+, expected -", str(error))


def finite_limit(case, error):
    return case.form == "function" and re.search(r"expected \(?nan", str(error))


def fixed_phases(case, error):
    return case.form == "gradient 2" and "depends on the phases" in str(error)


def reflector_curvature(case, error):
    return case.form == "gradient 2" and case.dtype == "complex128" and "differ" in str(error)


def unsigned_total(case, error):
    return case.dtype == "uint64" and re.match(r"got uint64.*, expected int64", str(error))


def narrow_integers(case, error):
    return str(case.dtype).endswith("int8") and "differ" in str(error)


def given_edges(case, error):
    return re.search("edges must ascend|views of the arguments", str(error))


def weighted_rounding(case, error):
    noise = case.form == "gradient 2" or re.search("expected .*inf", str(error))
    return "complex" in str(case.dtype) and case.kwargs.get("aweights") is not None and noise


def strided_bfloat16(case, error):
    return (case.dtype, case.form) == ("bfloat16", "strided") and "differ" in str(error)


def scalar_operand(case):
    return "BinaryUfunc" in type(case.entry).__name__ and len(tensors_in(case.args)) < 2


def overlapping_out(case):
    inputs = {tensor.untyped_storage().data_ptr() for tensor in tensors_in(case.args)}
    outs = tensors_in(case.kwargs.get("out"))
    return any(out.untyped_storage().data_ptr() in inputs or 0 in out.stride() for out in outs)


CASTS = "float double half bfloat16 cfloat cdouble bool byte char short int long to"

# The deliberate differences of docs/differences.md: the entries, which failures, and why.
# The first pattern of a line is one where the difference shows.
DIFFERENCES = [
    ("trapezoid trapz cumulative_trapezoid", narrow_integers, "integers do not wrap"),
    ("*.margin_ranking_loss *.triplet_* *.pairwise_distance", narrow_integers, "the same"),
    ("histogramdd", given_edges, "edges are copied, and refused if they do not ascend"),
    ("cov", weighted_rounding, "PyTorch magnifies rounding errors where the true value is 0"),
    ("scalar_tensor *", negative_unsigned, "a number that does not fit the dtype is refused"),
    ("signal.windows.kaiser", finite_window, "computed in float64, where I0(beta) is finite"),
    ("nn.functional.mish *.silu *.silu.complex *.softsign", finite_limit, "the limit, not NaN"),
    ("nn.functional.softsign", narrow_integers, "the magnitude of -128 does not wrap"),
    ("as_strided_scatter", any_gradient, "the input's gradient is the true one"),
    ("i0 special.i1 special.zeta igamma* ldexp", has_extremes, "the limit, and NaN for NaN"),
    (
        "expm1 add __radd__ sub *rsub* mul __rmul__ square *pow* rsqrt sigmoid exp2 logaddexp",
        complex_extremes,
        "complex infinities, overflow and `0 ** 0` are as in NumPy and C",
    ),
    ("polygamma.*_1 *polygamma*", infinite_at_pole, "trigamma is infinite at its poles"),
    (
        "nn.functional.multi_head_attention_forward",
        strided_bfloat16,
        "`linear` rounds once for every layout, where PyTorch rounds before adding the bias",
    ),
    ("gcd", negative_divisor, "a divisor is positive if it fits"),
    ("linalg.eigh linalg.eig *svd *_lowrank", fixed_phases, "this test fixes arbitrary phases"),
    ("linalg.householder_product", reflector_curvature, "PyTorch loses digits there"),
    (
        "einsum linalg.vander cumsum cumprod sum* nansum prod",
        unsigned_total,
        "sums and products of uint64 keep their dtype",
    ),
    ("addbmm", grows_in_place, "a tensor smaller than the result is refused"),
    (CASTS, made_contiguous, "`contiguous_format` copies what is not contiguous"),
    ("arange", fractional_range, "each element is truncated, not the arguments"),
    (
        "linalg.norm.* linalg.norm linalg.*_norm norm dist",
        finite_curvature,
        "no NaN at a norm of zero",
    ),
]

# The error inputs that pyth accepts.
ACCEPTED = {
    scalar_operand: "either operand of a pointwise operation may be a number",
    overlapping_out: "a source that overlaps its destination is read first, and `out` is resized",
    lambda case: any(tensor.ndim > 64 for tensor in case.tensors()): "more dimensions are allowed",
}


def matches(name, patterns):
    return any(fnmatchcase(name, pattern) for pattern in patterns.split())


def some(cases, rng):
    return [cases[index] for index in rng.permutation(len(cases))[:SAMPLES_PER_DTYPE]]


def gradient_plan(entry, dtype, orders, choose=list):
    if entry.supports_autograd and dtype in ("float64", "complex128"):
        for case in choose(sample_cases(entry, dtype, requires_grad=True)):
            for order in orders:
                yield case, f"gradient {order}", partial(check_gradients, order=order)
            if "in-place" in forms(entry):
                yield case, "in-place gradient", partial(check_gradients, order=1, in_place=True)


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
    for case in error_cases(entry):
        if not any(accepted(case) for accepted in ACCEPTED):
            yield case, "error", check_error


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
    entry, found = entries()[name], {}
    cases = (case for dtype in supported_dtypes(entry) for case in sample_cases(entry, dtype))
    assert any(map(peer_accepts, cases)), "PyTorch refuses every sample, so nothing is compared"
    for case, error in failures((full_plan if FULL else quick_plan)(entry)):
        if not any(applies(case, error) for applies in excuses):
            kind = case.form if isinstance(error, AssertionError) else str(error)[:25]
            found.setdefault(getattr(error, "name", None) or kind, []).append((case, error))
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
        names = [name for name in NAMES if matches(name, patterns.split()[0])]
        plan = (step for name in names for step in full_plan(entries()[name]))
        assert any(itertools.starmap(applies, failures(plan))), reason


def test_each_accepted_error_input_still_occurs():
    for accepted, reason in ACCEPTED.items():
        cases = (case for name in NAMES for case in error_cases(entries()[name]))
        assert any(failures((case, "error", check_error) for case in filter(accepted, cases))), (
            reason
        )
