"""`pyth.testing.assert_close` passes and fails where PyTorch's does."""

import math

import pytest

import pyth


@pytest.mark.parametrize(
    "options", [{}, {"check_dtype": False}, {"equal_nan": True}, {"rtol": 0, "atol": 0.1}]
)
def test_it_agrees_with_pytorch(options, torch):
    def verdicts(m):
        x = m.arange(3.0)
        others = x + 1e-6, x + 1e-3, x.double(), x[:2], x.long()
        pairs = [(x, other) for other in others] + [(x / x, x / x), (x.half(), x.half() * 1.0005)]
        pairs += [({"a": [x, None]}, {"a": (other, None)}) for other in others]
        pairs += [([x], [x, x]), (1, 1.0), (1.0, 1 + 1e-6), (math.inf, math.inf), (x > 0, x > 1)]
        for pair in pairs:
            try:
                yield m.testing.assert_close(*pair, **options)
            except AssertionError:
                yield "differs"

    assert list(verdicts(pyth)) == list(verdicts(torch))


def test_the_message_says_where():
    with pytest.raises(AssertionError, match=r"actual\['a'\] differs in 1 of 2 elements: 0 in"):
        pyth.testing.assert_close({"a": pyth.arange(2)}, {"a": pyth.tensor([1, 1])})
