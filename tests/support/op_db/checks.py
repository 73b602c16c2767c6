"""The checks of one case. Each passes where PyTorch itself refuses the call."""

import functools
from dataclasses import replace

import pyth
from support import seeded
from support.op_db.calls import copied, forms, main_form, ours, run, theirs
from support.op_db.results import assert_agrees, assert_close, invariants
from support.op_db.samples import mapped, tensors_in
from support.oracle import scattered, torch

REFUSED = object()
RANDOM = ["bernoulli", "normal", "randint", "randn"]  # the numbers depend on the layout of `out`


def peer_result(call, case):
    try:
        return run(call, torch, case.map(copied))
    except Exception:
        return REFUSED


def widened(value):
    if isinstance(value, torch.Tensor):
        return value.to(widened(value.dtype))
    if isinstance(value, torch.dtype) and (value.is_floating_point or value.is_complex):
        return torch.promote_types(value, torch.float64)
    return value


def precise_result(call, case):
    wide = case.map(widened)
    result = peer_result(call, wide)
    return None if result is REFUSED else invariants(wide, result)


def check_call(case, call):
    expected = peer_result(call, case)
    if expected is REFUSED:
        return
    own = case.map(ours)
    actual = run(call, pyth, own)
    assert_agrees(case, actual, expected, lambda: precise_result(call, case))
    if case.form.startswith("in-place"):
        assert actual is own.args[0], "the result is not the input"
    elif case.form == "function" and case.entry.full_name != "normal.in_place":
        assert_close(case.entry, mapped(theirs, own.tensors()), case.tensors())


def with_gaps(value):
    if not isinstance(value, torch.Tensor) or value.layout != torch.strided:
        return value
    return scattered(seeded(value.shape), value)


def check_strided(case):
    if not case.entry.name.startswith(("as_strided", "resize")):  # these read the storage itself
        check_call(case.map(with_gaps), main_form(case.entry))


def no_elements(like):
    return like.new_empty(0)


def check_out(case, make):
    """`make` gives the `out` tensor for one of PyTorch's results."""
    call = main_form(case.entry)
    result = peer_result(call, case)
    if not tensors_in(result):
        return

    def with_out(make):
        return replace(case, kwargs={**case.kwargs, "out": mapped(make, result)})

    if peer_result(call, with_out(no_elements)) is REFUSED:  # a strided `out` can crash PyTorch
        return
    own = with_out(make).map(ours)
    actual = run(call, pyth, own)
    pairs = zip(tensors_in(actual), tensors_in(own.kwargs["out"]), strict=False)
    assert all(one is other for one, other in pairs), "the result is not `out`"
    written = own.kwargs["out"] if actual is None else actual
    assert_agrees(case, written, result, lambda: precise_result(call, case))


def check_error(case):
    call = main_form(case.entry)
    try:
        run(call, torch, case)  # not a copy, since some errors are about shared memory
    except Exception:
        try:
            run(call, pyth, case.map(ours))
        except Exception:
            return
        raise AssertionError("PyTorch raises, and pyth does not") from None


def value_checks(entry):
    """The checks of an entry's results, by form. The main one is first."""
    checks = {form: functools.partial(check_call, call=call) for form, call in forms(entry).items()}
    checks["strided"] = check_strided
    if entry.supports_out:
        checks["out= empty"] = functools.partial(check_out, make=no_elements)
    if entry.supports_out and entry.name not in RANDOM:
        checks["out= strided"] = functools.partial(
            check_out, make=lambda like: with_gaps(torch.ones_like(like))
        )
    return checks
