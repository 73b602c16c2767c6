"""Every recorded call and random stream has Torch7's outcome, on each instruction set."""

import copy

import pytest
from abi import reference
from abi.replay import close_with_freedom, replay_case, replay_stream

CASES = reference.cases()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_call_has_torch7s_outcome(library, case):
    replay_case(library, case)


@pytest.mark.parametrize("stream", reference.streams(), ids=lambda stream: stream["id"])
def test_stream_has_torch7s_values(library, stream):
    replay_stream(library, stream)


@pytest.mark.parametrize(
    ("case_id", "path", "wrong"),
    [
        ("THByteTensor_narrow/contiguous", ["after", "0", "values", 0], 99),
        ("THByteTensor_narrow/contiguous", ["after", "0", "stride", 0], 99),
        ("THByteTensor_narrow/contiguous", ["after", "0", "offset"], 99),
        ("THByteTensor_narrow/contiguous", ["after", "0", "shares"], None),
        ("THByteTensor_copy/contiguous", ["after"], {}),
        ("THByteTensor_isContiguous/contiguous", ["ret"], 0),
        ("THFloatTensor_newContiguous/strided", ["ret", "values", 0], "nan"),
        ("THFloatTensor_narrow/error", ["error"], "general"),
        ("THByteTensor_random/contiguous/0", ["after", "1", "next_random"], 0),
    ],
)
def test_the_replay_notices_a_different_outcome(library, case_id, path, wrong):
    altered = place = copy.deepcopy(next(case for case in CASES if case["id"] == case_id))
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = wrong
    with pytest.raises(AssertionError):
        replay_case(library, altered)


@pytest.mark.parametrize(
    ("freedom", "allowed", "refused"),
    [
        ("rows_any_order", [3.0, 4.0, 1.0, 2.0], [1.0, 2.0, 1.0, 2.0]),
        ("columns_up_to_sign", [-1.0, 2.0, -3.0, 4.0], [2.0, 1.0, 4.0, 3.0]),
        ("columns_any_order_up_to_sign", [2.0, -1.0, 4.0, -3.0], [2.0, -1.0, 4.0, 3.0]),
    ],
)
def test_the_replay_allows_only_the_freedom_that_a_case_names(freedom, allowed, refused):
    want = {"size": [2, 2], "values": [1, 2, 3, 4], "match": freedom}
    assert close_with_freedom(allowed, want, "Double", 0)
    assert not close_with_freedom(refused, want, "Double", 0)
