"""Complex operands: promotion, layouts, accuracy, branch cuts and the extremes."""

import itertools
import math

import numpy as np
import pytest

import pyth

pytestmark = [pytest.mark.kernels, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

WIDER = {"complex64": np.complex128, "complex128": np.clongdouble}
IN_C = "exp log sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh"
FUNCTIONS = {name: getattr(np, name.replace("a", "arc", name[0] == "a")) for name in IN_C.split()}
FUNCTIONS |= {"abs": np.abs, "angle": np.angle}
DERIVED = {
    "log2": lambda z: np.log(z) / np.log(z.real.dtype.type(2)),
    "log10": lambda z: np.log(z) / np.log(z.real.dtype.type(10)),
    "log1p": lambda z: np.where(abs(z) < 0.5, 2 * np.arctanh(z / (2 + z)), np.log(1 + z)),
    "expm1": lambda z: np.where(abs(z) < 1, 2 * np.exp(z / 2) * np.sinh(z / 2), np.exp(z) - 1),
    "rsqrt": lambda z: 1 / np.sqrt(z),
    "reciprocal": lambda z: 1 / z,
    "sgn": lambda z: z / abs(z),
}


def from_parts(real, imag, dtype):
    z = np.empty(np.shape(real), dtype)
    z.real, z.imag = real, imag
    return z


def spread(dtype, seed=0, count=2000):
    """Every size of either part, moderate numbers, and the unit circle."""
    rng, limits = np.random.default_rng(seed), np.finfo(dtype)
    sizes = 2 ** rng.uniform(limits.minexp - 20, limits.maxexp - 0.01, (2, count))
    angles = rng.uniform(-4, 4, count)
    parts = [sizes, sizes[0] * rng.random((2, count)), [np.cos(angles), np.sin(angles)]]
    parts += [rng.uniform(0, width, (2, count)) for width in (1e-3, 3, 1.1 * math.log(limits.max))]
    parts = np.concatenate(parts, 1)
    return from_parts(*parts * rng.choice([-1, 1], parts.shape), dtype)


def computed(name, *arrays):
    return getattr(pyth, name)(*map(pyth.from_numpy, arrays)).numpy()


def largest_error(actual, exact):
    """As a distance in the plane, in units of the dtype's epsilon times the size."""
    limits = np.finfo(actual.dtype)
    fits = abs(exact) < limits.max
    errors = abs(actual - exact) / np.maximum(abs(exact), limits.tiny) / limits.eps
    return errors[fits].max()


@pytest.mark.parametrize("dtype", WIDER)
@pytest.mark.parametrize("name", FUNCTIONS | DERIVED)
def test_function_is_accurate(name, dtype):
    z = spread(dtype)
    assert largest_error(computed(name, z), (FUNCTIONS | DERIVED)[name](z.astype(WIDER[dtype]))) < 5


@pytest.mark.parametrize("dtype", WIDER)
def test_a_quotient_is_accurate_at_any_scale(dtype):
    a, b = spread(dtype), spread(dtype, 1)
    for divisor in (b, a.conj(), np.random.default_rng(0).permutation(b)):
        assert largest_error(computed("div", a, divisor), a.astype(WIDER[dtype]) / divisor) < 3


@pytest.mark.parametrize("dtype", WIDER)
def test_the_logarithm_does_not_cancel_on_the_unit_circle(dtype):
    z = np.exp(1j * np.linspace(0.1, 6, 99)).astype(dtype)
    exact = np.log(z.astype(WIDER[dtype])).real
    np.testing.assert_allclose(computed("log", z).real, exact, 1e3 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", WIDER)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_branch_cuts_zeros_and_infinities_are_as_in_c(name, dtype):
    edges = [0.0, -0.0, 0.5, -0.5, 1, -1, 2, -2, math.inf, -math.inf, math.nan]
    z = from_parts(*np.array(list(itertools.product(edges, repeat=2))).T, dtype)
    actual, expected = computed(name, z), FUNCTIONS[name](z)
    for ours, theirs in [(actual.real, expected.real), (actual.imag, expected.imag)]:
        np.testing.assert_allclose(ours, theirs, rtol=1e-5)
        signed = ~np.isnan(z) & ~np.isnan(expected)
        assert np.array_equal(np.signbit(ours[signed]), np.signbit(theirs[signed]))


@pytest.mark.parametrize("dtype", WIDER)
def test_powers(dtype):
    rng = np.random.default_rng(0)
    a, b = (from_parts(*rng.uniform(-3, 3, (2, 999)), dtype) for _ in range(2))
    assert largest_error(computed("pow", a, b), a.astype(WIDER[dtype]) ** b) < 20
    for n in (5, 10, 15, 16, -7):
        power = (pyth.from_numpy(a) ** n).numpy()
        assert largest_error(power, a.astype(WIDER[dtype]) ** n) < 20
    base = pyth.from_numpy(np.array([1j, 1 + 1j, 0], dtype))
    assert (base**8).tolist() == [1, 16, 0]
    assert (base ** pyth.tensor([-2, -4, 0])).tolist() == [-1, -0.25, 1]
    assert (pyth.tensor([-4.0]) ** (0.5 + 0j)).tolist() == [2j]


@pytest.mark.parametrize("dtype", WIDER)
def test_every_layout_gives_numpys_bits(dtype):
    rng = np.random.default_rng(0)
    a, b = (from_parts(*rng.integers(-9, 9, (2, 301, 259)), dtype) for _ in range(2))
    layouts = [(a, b), (a.T, b.T.copy()), (a[::2, ::3], b[::2, 1::3][:, :1]), (a[:, :3], b[0, :3])]
    layouts += [(a.ravel()[1:-1:2], b.ravel()[2::2]), (a, b[0, 0, ...]), (a, b.real), (a[0], b[1])]
    for x, y in layouts:
        for name, peer in [("add", np.add), ("mul", np.multiply), ("eq", np.equal)]:
            np.testing.assert_array_equal(computed(name, x, y), peer(x, y), strict=True)
        np.testing.assert_array_equal(
            computed("where", x.real > 0, x, y), np.where(x.real > 0, x, y)
        )
        np.testing.assert_array_equal(computed("complex", x.imag, y.real), x.imag + 1j * y.real)
        np.testing.assert_allclose(computed("abs", x), abs(x), rtol=1e-6)
    expected, z = abs(a), pyth.from_numpy(a)
    np.testing.assert_allclose(pyth.abs(z, out=z.imag).numpy(), expected, rtol=1e-6)


def test_a_product_with_the_conjugate_is_real():
    z = pyth.from_numpy(spread("complex128")[6000:])
    assert (z * z.conj()).isreal().all()


def test_promotion_is_pytorchs(torch):
    def operands(library):
        names = ["bool", "int64", "float32", "float64", "complex64", "complex128"]
        tensors = [library.ones(s, dtype=getattr(library, n)) for n in names for s in ((), (1,))]
        return itertools.product(tensors, [*tensors, 1j, 2.0, np.complex128(1j)])

    for (a, b), theirs in zip(operands(pyth), operands(torch), strict=True):
        expected = str(torch.result_type(*theirs)).replace("torch", "pyth")
        assert str((a * b).dtype) == str((b + a).dtype) == str(pyth.result_type(a, b)) == expected
    assert (pyth.ones(1, dtype=pyth.float16) * 1j).dtype is pyth.complex64


@pytest.mark.parametrize(
    "text",
    """z < z; z.maximum(z); z.clamp(0); z.floor(); z.round(); z.sign(); z // z; z % 2; z & z
    z.erf(); z.relu(); z.abs_(); z.atan2(z); z.hypot(z); z.deg2rad(); z.logit(); z.frexp()
    z.mvlgamma(2); z.real.mul_(z); z.real.add(z.real, alpha=1j); pyth.neg(z, out=z.real)
    pyth.complex(z, z); pyth.polar(z.real, z.real.double()); z.nextafter(z); z.fmax(z); z.signbit()
    """.strip().replace("\n", ";").split(";"),
)  # fmt: skip
def test_what_is_not_defined_is_refused(text):
    z = pyth.ones(2) + 2j
    with pytest.raises(TypeError, match="pyth"):
        eval(text.strip(), {"pyth": pyth, "z": z})
    assert z.tolist() == [1 + 2j] * 2


def test_the_gradient_of_a_power_of_a_negative_real_base():
    z, base = (pyth.ones(2) + 0.5j).requires_grad_(), np.array([-2, 3], complex)
    (pyth.tensor([-2.0, 3.0]) ** z).real.sum().backward()
    np.testing.assert_allclose(z.grad.numpy(), np.conj(base ** (1 + 0.5j) * np.log(base)), 1e-5)
