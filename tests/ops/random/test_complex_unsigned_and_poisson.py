"""Sampling complex and wide unsigned numbers, and Poisson counts."""

import pytest
from support import COMPLEX, WIDE_UNSIGNED
from support.oracle import assert_matches, torch

import pyth


def assert_same_stream(call, name, **tolerances):
    results = []
    for library in pyth, torch:
        rng = library.Generator().manual_seed(5)
        names = {"m": library, "g": {"generator": rng}, "t": {"dtype": getattr(library, name)}}
        results.append((eval(call, names), library.randint(2**40, (2,), generator=rng)))
    assert_matches(*results, call, **tolerances)


@pytest.mark.parametrize("name", COMPLEX)
@pytest.mark.parametrize("size", [3, 101])
@pytest.mark.parametrize(
    "call",
    [
        "m.rand(#, **t, **g)",
        "m.randn(#, **t, **g)",
        "m.empty(#, 2, **t).T.uniform_(-1, 3, **g)",
        "m.empty(#, 2, **t)[:, 0].normal_(1, 3, **g)",
        "m.normal(1, 2, (#,), **t, **g)",
        "m.normal(m.full((#,), 2j, **t), 3.0, **g)",
        "m.normal(m.full((#,), 2j, **t), m.full((#,), 3.0), **g)",
    ],
)
def test_complex_samples_follow_pytorch(call, size, name):
    assert_same_stream(call.replace("#", str(size)), name, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("name", ["float32", "float64"])
@pytest.mark.parametrize(
    "rates",
    ["m.zeros(3, **t)", "m.arange(3000, **t).view(3, -1).T % 40 / 2", "m.full((99,), 1e7, **t)"],
)
def test_poisson_follows_pytorch(rates, name):
    assert_same_stream(f"m.poisson({rates}, **g)", name, rtol=0, atol=0)


@pytest.mark.parametrize("name", WIDE_UNSIGNED)
def test_unsigned_samples_cover_the_dtype(name):
    dtype, rng = getattr(pyth, name), pyth.Generator().manual_seed(0)
    end = 256**dtype.itemsize
    empty = pyth.empty(200, dtype=dtype)
    for found in empty.random_(generator=rng), pyth.randint_like(empty, end, generator=rng):
        assert {value * 4 // end for value in found.tolist()} == {0, 1, 2, 3}
    found = pyth.randint(end - 2, end, (50,), dtype=dtype, generator=rng)
    assert set(found.tolist()) == {end - 2, end - 1}
    assert set(empty.random_(end - 2, None, generator=rng).tolist()) == {end - 2, end - 1}
    assert sorted(pyth.randperm(2**16, dtype=dtype, generator=rng).tolist()) == list(range(2**16))
    for bounds in (0, end + 1), (-1, 1):
        with pytest.raises(OverflowError, match=name):
            empty.random_(*bounds)


@pytest.mark.parametrize(
    "call",
    [
        "z.random_()",
        "z.bernoulli_()",
        "z.geometric_(0.5)",
        "z.exponential_()",
        "z.multinomial(1)",
        "pyth.poisson(z)",
        "pyth.normal(0.0, z)",
        "pyth.normal(z, out=z.real)",
        "pyth.randint(2, (3,), out=z)",
        "pyth.randperm(3, out=z)",
        "pyth.bernoulli(pyth.ones(3), out=z)",
    ],
)
def test_other_distributions_refuse_complex_tensors(call):
    z = pyth.tensor([1j])
    with pytest.raises(TypeError, match="complex64"):
        eval(call)
    assert z.tolist() == [1j]


@pytest.mark.parametrize("rate", [-1.0, pyth.inf, pyth.nan])
def test_poisson_refuses_a_bad_rate(rate):
    with pytest.raises(ValueError, match="rate"):
        pyth.poisson(pyth.tensor([1.0, rate]))
