"""`pyth.signal.windows`, against SciPy."""

import numpy as np
import pytest

import pyth

CASES = [
    *((name, {}) for name in ("bartlett", "blackman", "cosine", "hamming", "hann", "nuttall")),
    ("exponential", {"tau": 3.0}),
    ("gaussian", {"std": 2.5}),
    ("general_cosine", {"a": [0.7]}),
    ("general_cosine", {"a": [1, 1.9, 1.3, 0.4, 0.03]}),
    ("general_hamming", {"alpha": 0.7}),
    ("kaiser", {"beta": 8.6}),
]


@pytest.mark.parametrize(("name", "keywords"), CASES)
@pytest.mark.parametrize("sym", [True, False])
def test_values(name, keywords, sym):
    peer = getattr(pytest.importorskip("scipy.signal.windows"), name)
    window = getattr(pyth.signal.windows, name)
    for count in 0, 1, 2, 7, 600:
        expected = peer(count, sym=sym, **keywords)
        found = window(count, sym=sym, dtype=pyth.float64, **keywords)
        np.testing.assert_allclose(found.numpy(), expected, atol=1e-14, rtol=1e-12)
        found = window(count, sym=sym, requires_grad=True, **keywords)
        assert (found.dtype, found.requires_grad, found.grad_fn) == (pyth.float32, True, None)
        np.testing.assert_allclose(found.detach().numpy(), expected, atol=1e-14, rtol=1e-7)


def test_an_exponential_window_with_a_center():
    found = pyth.signal.windows.exponential(5, center=1, tau=2, sym=False)
    np.testing.assert_allclose(found.numpy(), np.exp([-0.5, 0, -0.5, -1, -1.5]), rtol=1e-7)


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        ("hann(-1)", ValueError, "M cannot be negative"),
        ("cosine(3, dtype=pyth.int64)", TypeError, "pyth.int64"),
        ("hann(3, dtype=pyth.float16)", TypeError, "pyth.float16"),
        ("nuttall(3, sym=1)", TypeError, "sym must be a bool"),
        ("exponential(3, center=1)", ValueError, "takes no center"),
        ("exponential(3, tau=0)", ValueError, "tau must be positive"),
        ("gaussian(3, std=-1)", ValueError, "std must be positive"),
        ("general_cosine(3, a=[])", ValueError, "at least one"),
        ("general_cosine(3, a=1)", TypeError, "sequence"),
        ("kaiser(3, beta=-1)", ValueError, "negative"),
    ],
)
def test_bad_arguments(call, error, text):
    with pytest.raises(error, match=text):
        eval(f"pyth.signal.windows.{call}")
