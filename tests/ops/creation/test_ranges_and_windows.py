"""Ranges, windows, frequencies and triangles, against their formulas and against PyTorch."""

import hashlib
import inspect
import itertools
import random
import warnings

import numpy as np
import pytest
from support import FLOATS, INTEGERS, THREAD_COUNTS, assert_same, convert, run_python

import pyth

pytestmark = pytest.mark.kernels
NUMERIC = pytest.mark.parametrize("name", INTEGERS + FLOATS)
WINDOWS = ["bartlett", "hann", "hamming", "blackman", "kaiser"]
LENGTHS = [0, 1, 2, 3, 8, 255, 256, 257, 1025, 40_001]


def assert_close(ours, expected, name, scale=0):
    """Equal but for rounding: a few units in the last place of the value, or of `scale`."""
    assert (str(ours.dtype), ours.shape) == (f"pyth.{name}", expected.shape)
    unit = 8 * np.finfo(name).eps if name in FLOATS else 0
    np.testing.assert_allclose(
        ours.double().numpy(), expected.astype("float64"), rtol=unit, atol=unit * scale
    )


@NUMERIC
def test_arange_is_start_plus_i_steps_in_double(name):
    rng = random.Random(name)
    for _ in range(60):
        start, end = rng.uniform(0, 120), rng.uniform(0, 120)
        step = (end - start) / rng.uniform(0.3, rng.choice([5, 3000]))
        expected = start + np.arange(np.ceil((end - start) / step)) * step
        assert_same(
            pyth.arange(start, end, step, dtype=getattr(pyth, name)), convert(expected, name)
        )


@NUMERIC
@pytest.mark.parametrize(
    "arguments", [(0,), (1,), (100,), (3, 3), (2, 120, 7), (100, 1, -3), (0, 1, 5), (1.0, 9.0, 2.0)]
)
def test_integer_ranges_equal_pytorch_s(torch, name, arguments):
    for function in ["arange", "range"][: 1 + (len(arguments) > 1)]:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ours, theirs = (
                getattr(lib, function)(*arguments, dtype=getattr(lib, name))
                for lib in (pyth, torch)
            )
        assert_same(ours, theirs.numpy())


@pytest.mark.parametrize(
    "arguments",
    [(2**63 - 9, 2**63 - 1, 3), (-(2**63), 2**63 - 1, 2**62 + 1), (2**62, -5, -(2**61))],
)
def test_arange_of_ints_is_exact(arguments):
    assert pyth.arange(*arguments).tolist() == list(range(*arguments))


def test_large_integers_stay_exact():
    for start in (2**53 + 1, 2**63 - 5, -(2**63)):
        assert pyth.linspace(start, start + 4, 5, dtype=4).tolist() == [*range(start, start + 5)]
    assert pyth.arange(10**18, 10**18 + 2, 1.0, dtype=4).tolist() == [10**18, 10**18 + 1]


def test_odd_corners_equal_pytorch_s(torch):
    for call in (
        lambda lib: lib.logspace(0.5, 3.5, 4, dtype=lib.int64),
        lambda lib: lib.logspace(-5, 5, 2001, dtype=lib.float64)[1000],
        lambda lib: lib.arange(6, out=lib.zeros(2, 3)),
        lambda lib: lib.linspace(0, 5, 6, out=lib.zeros(2, 3)),
    ):
        assert_same(call(pyth), call(torch).numpy())


def test_default_types_and_keywords():
    assert [pyth.arange(3).dtype, pyth.arange(0, 3, 1.0).dtype] == [pyth.int64, pyth.float32]
    assert (
        pyth.arange(end=5, step=2).tolist()
        == pyth.arange(start=0, end=pyth.tensor(5), step=2).tolist()
        == [0, 2, 4]
    )
    assert_same(pyth.range(1, 4), np.float32([1, 2, 3, 4]))
    assert pyth.range(0, 1, 0.4).tolist() == np.float32([0, 0.4, 0.8]).tolist()
    assert pyth.arange(0, 1, float("inf")).tolist() == []


@NUMERIC
@pytest.mark.parametrize("steps", LENGTHS)
def test_linspace_equals_pytorch_s(torch, name, steps):
    for start, end in [(0, 100), (120, 3), (0.5, 9.75), (7, 7)]:
        ours = pyth.linspace(start, end, steps, dtype=getattr(pyth, name))
        if name in INTEGERS:
            expected = torch.linspace(start, end, steps, dtype=getattr(torch, name)).numpy()
        else:
            expected = torch.linspace(start, end, steps, dtype=torch.float64).numpy()
        assert_close(ours, expected, name, scale=0 if name in INTEGERS else 1e-3)


def test_linspace_has_exact_ends():
    for start, end in [(0.1, 0.7), (-1e308, 1e308), (1e-300, 3)]:
        values = pyth.linspace(start, end, 1001, dtype=pyth.float64).numpy()
        assert (values[0], values[-1], np.isfinite(values).all()) == (start, end, True)
    assert pyth.linspace(-(2**63) + 1, 2**63 - 1, 3, dtype=4).tolist() == [
        -(2**63) + 1,
        0,
        2**63 - 1,
    ]


@pytest.mark.parametrize("name", FLOATS)
@pytest.mark.parametrize("steps", LENGTHS)
@pytest.mark.parametrize(
    ("start", "end", "base"), [(0, 3, 10.0), (5, -5, 2), (-1, 1, 0.3), (1, 2, 0)]
)
def test_logspace_equals_pytorch_s(torch, name, steps, start, end, base):
    expected = torch.logspace(start, end, steps, base, dtype=torch.float64).numpy()
    assert_close(pyth.logspace(start, end, steps, base, dtype=getattr(pyth, name)), expected, name)


def test_logspace_gives_integer_powers_exactly_and_overflows_only_where_it_must():
    assert pyth.logspace(0, 9, 10, dtype=pyth.int32).tolist() == [10**k for k in range(10)]
    assert pyth.logspace(0, 3, 4, -2).tolist() == [1, -2, 4, -8]
    with np.errstate(over="ignore"):
        expected = 10 ** np.linspace(-400, 400, 4001)
    np.testing.assert_allclose(
        pyth.logspace(-400, 400, 4001, dtype=7), expected, rtol=1e-12, atol=1e-320
    )


@pytest.mark.parametrize("name", FLOATS)
@pytest.mark.parametrize("kind", WINDOWS)
def test_windows_equal_pytorch_s(torch, name, kind):
    for length, periodic in itertools.product(LENGTHS, [True, False]):
        expected = getattr(torch, f"{kind}_window")(length, periodic, dtype=torch.float64).numpy()
        ours = getattr(pyth, f"{kind}_window")(length, periodic, dtype=getattr(pyth, name))
        assert_close(ours, expected, name, scale=1)


@pytest.mark.parametrize("beta", [0, 0.5, -3, 40, 300, 700])
def test_kaiser_follows_its_formula_at_any_beta(beta):
    np.testing.assert_allclose(
        pyth.kaiser_window(51, False, beta, dtype=7), np.kaiser(51, beta), rtol=1e-12
    )


def test_hamming_takes_its_coefficients():
    expected = 0.3 - 0.9 * np.cos(2 * np.pi * np.arange(9) / 9)
    assert_close(pyth.hamming_window(9, True, 0.3, beta=0.9), expected, "float32", scale=1)


@pytest.mark.parametrize("name", FLOATS)
@pytest.mark.parametrize("function", ["fftfreq", "rfftfreq"])
def test_frequencies_equal_numpy_s(name, function):
    for length, spacing in itertools.product(LENGTHS[1:], [1.0, 0.01, -3]):
        ours = getattr(pyth.fft, function)(length, d=spacing, dtype=getattr(pyth, name))
        assert_same(ours, convert(getattr(np.fft, function)(length, spacing), name))


def test_frequencies_of_no_samples_equal_pytorch_s(torch):
    assert_same(pyth.fft.fftfreq(0), torch.fft.fftfreq(0).numpy())
    assert_same(pyth.fft.rfftfreq(0), torch.fft.rfftfreq(0).numpy())


@pytest.mark.parametrize("name", ["int32", "int64"])
@pytest.mark.parametrize("function", ["tril_indices", "triu_indices"])
def test_triangles_equal_numpy_s(name, function):
    sizes = [*itertools.product([0, 1, 2, 5], repeat=2), (400, 300)]
    for (rows, columns), offset in itertools.product(sizes, range(-7, 8)):
        expected = np.array(getattr(np, function)(rows, offset, columns), name)
        assert_same(
            getattr(pyth, function)(rows, columns, offset, dtype=getattr(pyth, name)), expected
        )


def test_a_small_corner_of_a_huge_matrix_is_quick():
    assert pyth.triu_indices(10**15, 2).tolist() == [[0, 0, 1], [0, 1, 1]]
    assert pyth.tril_indices(10**15, 10**15, 1 - 10**15).tolist() == [[10**15 - 1], [0]]
    assert (
        pyth.tril_indices(2, 1, 2**63 - 1).shape
        == pyth.triu_indices(2, 1, -(2**63)).shape
        == (2, 2)
    )


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda lib: lib.arange(0, 5, 0), ValueError),
        (lambda lib: lib.arange(0, 5, -1), ValueError),
        (lambda lib: lib.arange(-1), ValueError),
        (lambda lib: lib.arange(float("inf")), ValueError),
        (lambda lib: lib.arange(0, 1, float("nan")), ValueError),
        (lambda lib: lib.arange(0, 1e30, 1e-30), OverflowError),
        (lambda lib: lib.arange(), TypeError),
        (lambda lib: lib.arange(start=5), TypeError),
        (lambda lib: lib.arange(1, 2, 3, 4), TypeError),
        (lambda lib: lib.randint(low=5, size=(3,)), TypeError),
        (lambda lib: lib.randint_like(lib.ones(3), low=5), TypeError),
        (lambda lib: lib.linspace(0, 1e40, 3), OverflowError),
        (lambda lib: lib.arange(2, dtype=lib.bool), TypeError),
        (lambda lib: lib.linspace(0, 1, -1), ValueError),
        (lambda lib: lib.linspace(0, 1, 2.0), TypeError),
        (lambda lib: lib.linspace(0, 300, 3, dtype=lib.uint8), OverflowError),
        (lambda lib: lib.logspace(0, 1, -1), ValueError),
        (lambda lib: lib.hann_window(-1), ValueError),
        (lambda lib: lib.kaiser_window(4, dtype=lib.int32), TypeError),
        (lambda lib: lib.kaiser_window(4, 5.0), TypeError),
        (lambda lib: lib.fft.fftfreq(-1), ValueError),
        (lambda lib: lib.fft.fftfreq(4, dtype=lib.int32), TypeError),
        (lambda lib: lib.tril_indices(-1, 2), ValueError),
        (lambda lib: lib.tril_indices(2, 2, dtype=lib.bool), TypeError),
    ],
)
def test_we_refuse_what_pytorch_refuses(torch, call, error):
    with pytest.raises(error):
        call(pyth)
    with pytest.raises((RuntimeError, TypeError)):
        call(torch)


def test_elements_that_do_not_fit_are_refused_not_wrapped():
    assert pyth.arange(256, dtype=pyth.uint8)[-1].item() == 255
    with pytest.raises(OverflowError, match="256"):
        pyth.arange(257, dtype=pyth.uint8)
    with pytest.raises(OverflowError, match="int32"):
        pyth.tril_indices(2**32, 1, 1 - 2**32, dtype=pyth.int32)


def digest():
    size, made = 700_001, hashlib.sha256()
    for function in (pyth.linspace, pyth.logspace):
        made.update(function(0, 9, size, dtype=pyth.float64))
    for function in (pyth.blackman_window, pyth.kaiser_window):
        made.update(function(size, dtype=pyth.float64))
    return made.hexdigest()


def test_neither_threads_nor_instruction_set_change_a_bit(set_threads):
    program = f"import hashlib, pyth\n{inspect.getsource(digest)}print(digest())"
    digests = {run_python(program, PYTH_ISA="baseline")}
    for count in THREAD_COUNTS:
        set_threads(count)
        digests.add(digest())
    assert len(digests) == 1


@pytest.mark.parametrize(
    "bounds", [(2**64 - 3, 2**64), (0, 2**64, 2**63 + 1), (2**64 - 1, -1, -(2**63)), (2**63, 2**63)]
)
def test_arange_covers_uint64(bounds):
    assert pyth.arange(*bounds, dtype=pyth.uint64).tolist() == list(range(*bounds))


def test_ranges_refuse_what_the_dtype_cannot_hold():
    for bounds in (2**64 - 1, 2**64 + 1), (-1, 1):
        with pytest.raises(OverflowError, match="uint64"):
            pyth.arange(*bounds, dtype=pyth.uint64)
    with pytest.raises(TypeError, match="complex dtype"):
        pyth.linspace(0, 1j, 3, dtype=pyth.float32)


def test_complex_ranges_match_numpy():
    assert pyth.linspace(0, 1j, 3).dtype is pyth.full((), 1j).dtype is pyth.complex64
    line = np.linspace(1 - 2j, 3j, 301)
    found = pyth.linspace(1 - 2j, 3j, 301, dtype=pyth.complex128, requires_grad=True)
    np.testing.assert_allclose(found.detach().numpy(), line, atol=1e-15)
    found = pyth.logspace(1 - 2j, 3j, 301, -2, out=pyth.empty(0, dtype=pyth.complex128))
    np.testing.assert_allclose(found.numpy(), (-2 + 0j) ** line, rtol=1e-13)
