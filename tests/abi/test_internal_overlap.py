"""Every recorded call, again with outputs whose elements share memory."""

from contextlib import ExitStack

import pytest
from abi import operands, reference
from abi.replay import all_close

# These give a tensor another description, and write no elements.
DESCRIBING = "tensor"


def outputs_of(case):
    """The places of the tensors that start empty, and whose values do not depend on a choice."""
    return [
        int(at)
        for at, want in case.get("after", {}).items()
        if case["args"][int(at)].keys() == {"tensor"}
        and len(want.get("values", ())) > 1
        and "match" not in want
    ]


CASES = [case for case in reference.cases() if case["group"] != DESCRIBING and outputs_of(case)]


@pytest.mark.parametrize("stride", [0, 1])
def test_the_last_write_to_each_memory_location_stays(library, stride):
    assert len(CASES) > 300
    for case in CASES:
        library.errors.clear()
        specs = list(case["args"])
        for at in outputs_of(case):
            size = case["after"][str(at)]["size"]
            layout = {"size": size, "stride": [stride] * len(size), "offset": 0}
            specs[at] = {**specs[at], **layout, "data": [0] * sum(size)}
        with ExitStack() as cleanup:
            arguments = []
            for spec in specs:
                arguments.append(operands.build(library, spec, arguments))
            for each in set(arguments):
                cleanup.callback(each.free)
            library.call(case["symbol"], *(each.argument for each in arguments))
            assert library.errors == [], case["id"]
            for at in outputs_of(case):
                out = arguments[at]
                last = dict(zip(out.locations(), case["after"][str(at)]["values"], strict=True))
                want = [last[location] for location in out.locations()]
                assert all_close(out.state()["values"], want, out.element, case["tol"]), case["id"]
