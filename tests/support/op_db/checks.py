"""The checks of one case. Each passes where PyTorch itself refuses the call."""

import functools
from dataclasses import replace

import pyth
from support import seeded
from support.op_db.calls import copied, forms, has_parameter, main_form, ours, run, theirs
from support.op_db.results import assert_agrees, assert_close, invariants
from support.op_db.samples import mapped, tensors_in
from support.oracle import scattered, torch

RANDOM = ["bernoulli", "normal", "randint", "randn"]  # the numbers depend on the layout of `out`


def peer_result(call, case):
    """PyTorch's result, or NotImplemented. The call may change the case's tensors."""
    try:
        result = run(call, torch, case)
    except Exception:
        return NotImplemented
    dtypes = {tensor.dtype for tensor in tensors_in((result, case.tensors()))}
    return NotImplemented if torch.complex32 in dtypes else result  # pyth has no such dtype


def peer_accepts(case):
    return peer_result(main_form(case.entry), case.map(copied)) is not NotImplemented


def widened(value):
    if isinstance(value, torch.Tensor):
        return value.to(widened(value.dtype))
    if isinstance(value, torch.dtype) and (value.is_floating_point or value.is_complex):
        return torch.promote_types(value, torch.float64)
    return value


def precise_result(call, case):
    wide = case.map(copied).map(widened)
    result = peer_result(call, wide)
    return None if result is NotImplemented else invariants(wide, result)


def views(case, result):
    """Which tensors of a result of either library share the memory of an argument."""
    dense = [tensor for tensor in case.tensors() if not tensor.is_sparse and tensor.numel()]
    memory = {tensor.storage().data_ptr() for tensor in dense}
    return [not one.is_sparse and one.storage().data_ptr() in memory for one in tensors_in(result)]


def check_call(case, call):
    peer = case.map(copied)
    expected = peer_result(call, peer)
    if expected is NotImplemented:
        return
    own = case.map(ours)
    actual = run(call, pyth, own)
    assert_agrees(case, actual, expected, lambda: precise_result(call, case))
    if not any(tensor.is_conj() for tensor in tensors_in(expected)):  # pyth conjugates at once
        found, wanted = views(own, actual), views(peer, expected)
        if found != wanted:
            raise AssertionError(f"views of the arguments: got {found}, expected {wanted}")
    if case.form.startswith("in-place"):
        assert actual is own.args[0], "the result is not the input"
    elif case.form == "function":  # no argument has changed, unless PyTorch changes it
        assert_close(case.entry, mapped(theirs, own.tensors()), peer.tensors())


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
    result = peer_result(call, case.map(copied))
    if not tensors_in(result):
        return

    def with_out(make):
        return replace(case, kwargs={**case.kwargs, "out": mapped(make, result)})

    probe = with_out(no_elements).map(copied)  # a strided `out` can crash PyTorch
    if peer_result(call, probe) is NotImplemented:
        return
    own = with_out(make).map(ours)
    actual = run(call, pyth, own)
    pairs = zip(tensors_in(actual), tensors_in(own.kwargs["out"]), strict=False)
    assert all(one is other for one, other in pairs), "the result is not `out`"
    expected = mapped(copied, result)  # a plain tuple, like `out`
    assert_agrees(case, own.kwargs["out"], expected, lambda: precise_result(call, case))


def check_error(case):
    call = main_form(case.entry)
    if peer_result(call, case) is NotImplemented:  # not a copy: some errors are about overlap
        try:
            run(call, pyth, case.map(ours))
        except Exception:
            return
        raise AssertionError("PyTorch raises, and pyth does not")


def value_checks(entry):
    """The checks of an entry's results, by form. The main one is first."""
    checks = {form: functools.partial(check_call, call=call) for form, call in forms(entry).items()}
    checks["strided"] = check_strided
    has_out = entry.supports_out
    if entry.name.startswith("nn."):  # where PyTorch's compiled functions take an undocumented one
        has_out &= any(has_parameter(lib, entry.name, "out") for lib in (torch, pyth))
    if has_out:
        checks["out= empty"] = functools.partial(check_out, make=no_elements)
    if has_out and entry.name not in RANDOM:
        checks["out= strided"] = functools.partial(
            check_out, make=lambda like: with_gaps(torch.ones_like(like))
        )
    return checks
