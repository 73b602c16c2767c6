"""Reductions and scans of the complex and the wide unsigned dtypes."""

import numpy as np
import pytest
from support.oracle import assert_matches, compare, ours, scattered, torch
from support.reduction_cases import LONG_SHAPES

import pyth

SHAPES = [(), (0, 3), (1,), (7,), (2, 3, 4), (1500, 63), (5, 1500), (300_001,), *LONG_SHAPES[1:]]
COMPLEX = ["complex64", "complex128"]


def near_unit_circle(rng, shape, name):
    values = np.exp(rng.normal(size=shape) / 100 + 1j * rng.uniform(-1, 2, shape))
    return scattered(rng, torch.tensor(np.asarray(values, name)))


@pytest.mark.parametrize("name", COMPLEX)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.filterwarnings("ignore:.*degrees of freedom", "ignore:Casting complex")
def test_complex_reductions_match_pytorch_in_double(shape, name):
    z = near_unit_circle(np.random.default_rng(len(shape)), shape, name)
    unit = 1e-6 if name == "complex64" else 1e-11
    for dim in range(max(len(shape), 1)):
        calls = [(op, dim) for op in ("sum", "mean", "prod", "cumsum", "cumprod", "var", "std")]
        calls += [("sum",), ("prod",), ("norm",), ("logsumexp", dim), ("logcumsumexp", dim)]
        calls += [("norm", p, dim) for p in (0, 1, 2, 3, *[np.inf] * bool(z.numel()))]
        for op, *arguments in calls:
            if op == "logcumsumexp" and z.numel() > 30_000:
                continue
            expected = getattr(z.cdouble(), op)(*arguments)
            expected = expected.to(z.dtype if expected.is_complex() else z.dtype.to_real())
            actual = getattr(ours(z), op)(*arguments)
            assert_matches(actual, expected, (op, arguments), rtol=unit, atol=8 * unit)


@pytest.mark.parametrize("name", COMPLEX)
def test_a_complex_number_is_true_if_either_part_is(name):
    z = torch.tensor([[0, 0, 0], [1j, 2, 1j], [0, 1j, -0.0]], dtype=getattr(torch, name))
    for op in ("any", "all", "count_nonzero"):
        compare(op, z)
        compare(op, z, 1)
        compare(op, z.repeat(50, 50), 0)


def test_dtype_converts_to_and_from_complex():
    z = torch.tensor([1 + 2j, 3 - 5j])
    for op in ("sum", "prod", "mean", "cumsum", "cumprod"):
        for x in (z, z.real, z.real.long(), z.cdouble()):
            for dtype in (torch.complex64, torch.complex128):
                compare(op, x, 0, dtype=dtype)
        with pytest.warns(UserWarning, match="imaginary"):
            real = getattr(ours(z), op)(0, dtype=pyth.float32)
        assert_matches(real, getattr(z.real, op)(0))
    compare("norm", z, 3, dtype=torch.complex128)
    for x, dtype in ((z, pyth.float64), (z.real, pyth.complex64)):
        with pytest.raises(TypeError):
            ours(x).norm(dtype=dtype)


@pytest.mark.parametrize(("name", "big"), [("complex64", 2.0**127), ("complex128", 2.0**1023)])
def test_complex_results_that_fit_do_not_overflow(name, big):
    def tensor(*values):
        return pyth.tensor(values, dtype=getattr(pyth, name))

    w = complex(big, -big)
    assert tensor(w, w, -w, 0).repeat(8).view(8, 4).sum(1).tolist() == [w] * 8
    assert tensor(w, w).repeat(50).mean().item() == w
    assert tensor(w).norm().item() == pytest.approx(2**0.5 * big)
    assert tensor(3j / big, 4 / big).norm().item() == pytest.approx(5 / big, rel=1e-6, abs=0)
    assert tensor(w, -w).std(correction=0).item() == pytest.approx(2**0.5 * big)
    for first, second in ((big * 1j, 1 / big), (1 / big, big * 1j)):
        assert tensor(first, second).repeat(40).prod().item() == 1
        assert tensor(*[first] * 40, *[second] * 40).prod().item() == 1


@pytest.mark.parametrize(
    "op", ["max", "min", "amax", "amin", "argmax", "argmin", "cummax", "cummin", "softmax"]
)
def test_complex_numbers_have_no_order(op):
    for size in (0, 3, 300):
        with pytest.raises(TypeError, match="complex64"):
            getattr(pyth.ones(size, 2, dtype=pyth.complex64), op)(1)


@pytest.mark.parametrize("name", ["uint16", "uint32", "uint64"])
@pytest.mark.parametrize("shape", [(5, 3), (130, 523), (2100, 9)], ids=str)
def test_unsigned_reductions_match_numpy(shape, name):
    array = np.random.default_rng(0).integers(0, 2**64, shape, "uint64").astype(name) | 1
    wide = "uint64" if name == "uint64" else "int64"
    for a in (array, array.T, array[::2]):
        t = pyth.from_numpy(a)
        for dim in (0, 1):
            expected = {
                op: getattr(a, op)(dim, wide) for op in ("sum", "prod", "cumsum", "cumprod")
            }
            expected |= {
                op: getattr(np, op)(a, dim) for op in ("amax", "amin", "argmax", "argmin", "all")
            }
            for op, values in expected.items():
                found = getattr(t, op)(dim).numpy()
                assert found.dtype == values.dtype and np.array_equal(found, values), op
            assert np.array_equal(t.cummax(dim).values, np.maximum.accumulate(a, dim))
            assert np.array_equal(t.cummin(dim).values, np.minimum.accumulate(a, dim))
            assert np.allclose(t.mean(dim, dtype=pyth.float64), a.mean(dim), rtol=1e-13)
