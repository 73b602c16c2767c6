"""Repeats a call recorded from Torch7, and asserts that it has the same outcome.

A case has a `symbol`, its `args` (see operands.build) and the type that it `returns`. It expects
either an `error` ("general" or an argument number), or `ret` and `after`, which maps the position
of each changed argument to its new state. Everything else must be as it was.
"""

import ctypes
import math
from contextlib import ExitStack

from abi import operands
from abi.library import SCALARS


def is_half_nan(bits):
    return bits & 0x7FFF > 0x7C00


def close(got, want, element, tolerance):
    if element == "Half":
        # pyth keeps a NaN's sign and payload, which Torch7 drops.
        return got == want or (is_half_nan(got) and is_half_nan(want))
    if isinstance(got, int):
        return got == want
    want = ctypes.c_float(float(want)).value if element == "Float" else float(want)
    if not math.isfinite(want):
        return got == want or (math.isnan(got) and math.isnan(want))
    return abs(got - want) <= tolerance * max(1, abs(want))


def all_close(got, want, element, tolerance):
    pairs = zip(got, want, strict=False)
    return len(got) == len(want) and all(close(*pair, element, tolerance) for pair in pairs)


def close_with_freedom(got, want, element, tolerance):
    """Compare matrices whose rows or columns are free in order or sign, as `match` says."""
    freedom, width = want["match"], want["size"][-1]

    def lines(values):
        if freedom.startswith("rows"):
            return [values[start : start + width] for start in range(0, len(values), width)]
        return [values[column::width] for column in range(width)]

    def fits(line, wanted):
        signs = (1, -1) if "up_to_sign" in freedom else (1,)
        return any(all_close([s * x for x in line], wanted, element, tolerance) for s in signs)

    unmatched = lines(got)
    for wanted in lines(want["values"]):
        candidates = unmatched if "any_order" in freedom else unmatched[:1]
        found = [line for line in candidates if fits(line, wanted)]
        if not found:
            return False
        unmatched.remove(found[0])
    return not unmatched


def check_state(operand, want, case, first_storages):
    got = operand.state()
    for key in want.keys() - {"values", "match", "stride", "shares"}:
        assert got[key] == want[key], f"{key}: got {got}, want {want}"
    if "stride" in want:
        for size, stride, wanted in zip(got["size"], got["stride"], want["stride"], strict=True):
            is_free = size == 1 and case["group"] != "tensor"
            assert is_free or stride == wanted, f"stride: got {got}, want {want}"
    if "shares" in want:
        address = operand.storage_address
        owner = first_storages.index(address) if address and address in first_storages else None
        assert owner == want["shares"], f"shares: got {owner}, want {want}"
    if "match" in want:
        assert close_with_freedom(got["values"], want, operand.element, case["tol"]), (got, want)
    elif "values" in want:
        assert all_close(got["values"], want["values"], operand.element, case["tol"]), (got, want)


def check_result(library, result, case, first_storages, cleanup):
    returns = case["returns"]
    if returns not in SCALARS:
        assert result, "got NULL"
        made = operands.adopt(library, returns, result)
        cleanup.callback(made.free)
        check_state(made, case["ret"], case, first_storages)
    elif returns != "void":
        element = "Float" if returns == "float" else None
        assert close(result, case["ret"], element, case["tol"]), (result, case["ret"])


def snapshot(operand):
    """Text, so that a NaN equals itself."""
    return repr((operand.storage_address, operand.state()))


def hold_storages(arguments, cleanup):
    """Keep each argument's first storage alive, so that no new one can take its address."""
    storages = [storage for each in arguments if (storage := operands.borrow_storage(each))]
    for storage in storages:
        storage.call("retain")
        cleanup.callback(storage.free)
    return [(storage, storage.values()) for storage in storages]


def check_rest_of_storage(storage, before, outputs):
    sharing = [each for each in outputs if each.storage_address == storage.storage_address]
    written = {location for each in sharing for location in each.locations()}
    now = storage.values()
    for location in set(range(len(before))) - written:
        assert repr(now[location]) == repr(before[location]), (
            f"location {location} is outside every output"
        )


def replay_case(library, case):
    library.errors.clear()
    with ExitStack() as cleanup:
        arguments = []
        for spec in case["args"]:
            arguments.append(operands.build(library, spec, arguments))
        for each in set(arguments):
            cleanup.callback(each.free)
        assert library.errors == []
        held = hold_storages(arguments, cleanup)
        first_storages = [each.storage_address for each in arguments]
        before = {each: snapshot(each) for each in arguments}

        returns = SCALARS.get(case["returns"], ctypes.c_void_p)
        values = [each.argument for each in arguments]
        result = library.call(case["symbol"], *values, returns=returns)

        raised = [which for which, _ in library.errors]
        assert raised == ([case["error"]] if "error" in case else []), library.errors
        if raised:
            assert not result, "a failed call gives NULL or 0"
        else:
            check_result(library, result, case, first_storages, cleanup)

        outputs = {arguments[int(at)]: want for at, want in case.get("after", {}).items()}
        for operand, want in outputs.items():
            check_state(operand, want, case, first_storages)
        for operand in before.keys() - outputs.keys():
            assert snapshot(operand) == before[operand], "an input changed"
        for storage, values_before in held:
            check_rest_of_storage(storage, values_before, outputs)


def read_field(generator, name):
    if name == "state_sum":
        return sum(generator.state)
    field, _, index = name.rstrip("]").partition("[")
    return getattr(generator, field)[int(index)] if index else getattr(generator, field)


def replay_step(library, generator, step, tolerance):
    if step["op"] == "skip":
        for _ in range(step["count"]):
            library.call("THRandom_random", generator.argument)
        return
    if step["op"] == "fields":
        want = list(step["values"].values())
        got = [read_field(generator.fields, name) for name in step["values"]]
    else:
        want, returns = step["values"], SCALARS[step["returns"]]
        values = [generator.argument, *map(ctypes.c_double, step["args"])]
        got = [library.call(step["op"], *values, returns=returns) for _ in want]
    assert all_close(got, want, None, tolerance), (got, step)


def replay_stream(library, stream):
    library.errors.clear()
    generator = operands.Generator(library, stream["seed"])
    try:
        for step in stream["steps"]:
            replay_step(library, generator, step, stream["tol"])
    finally:
        generator.free()
    assert library.errors == []
