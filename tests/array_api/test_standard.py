"""`pyth.array_api` against array-api-strict. Whatever that accepts must give the same result."""

import inspect
import itertools
import warnings

import numpy as np
import pytest
from support import NUMPY_TYPES, seeded
from support.pytorch import import_peer

import pyth
from pyth import array_api as xp

strict = import_peer("array_api_strict")

DTYPES = [name for name in NUMPY_TYPES if name != "float16"]
SHAPES = [(), (0,), (1,), (5,), (3, 3), (2, 0), (3, 1), (2, 3, 3), (4, 1, 3)]
SPECIALS = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 1e30, np.inf, -np.inf, np.nan]
INF = np.inf


@pytest.fixture(autouse=True)
def as_in_the_oracle():
    pyth.set_default_dtype(pyth.float64)
    with strict.ArrayAPIStrictFlags(api_version="2024.12"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield
    pyth.set_default_dtype(pyth.float32)


def values(rng, shape, name, specials):
    kind = np.dtype(name).kind
    if kind == "c":
        parts = values(rng, (*shape, 2), np.finfo(name).dtype.name, specials)
        return parts.view(name)[..., 0]
    found = rng.integers(0 if kind in "bu" else -3, 2 if kind == "b" else 6, shape).astype(name)
    if kind == "f":
        found = (found * rng.choice([1, 0.7], shape)).astype(name)
    if specials and kind != "b":
        edges = SPECIALS if kind == "f" else [np.iinfo(name).min, np.iinfo(name).max]
        found = np.where(rng.random(shape) < 0.3, rng.choice(np.array(edges, name), shape), found)
    return np.asarray(found)


def assert_agree(found, expected, note):
    if isinstance(expected, (tuple, list)):
        assert isinstance(found, list if isinstance(expected, list) else tuple), note
        assert getattr(found, "_fields", None) == getattr(expected, "_fields", None), note
        for pair in zip(found, expected, strict=True):
            assert_agree(*pair, note)
    elif hasattr(expected, "__dlpack__"):
        assert isinstance(found, pyth.Tensor), note
        found, expected = np.asarray(found), np.from_dlpack(expected)
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape), note
        if found.dtype.kind in "fc":
            tolerance = np.finfo(found.dtype).eps ** 0.6
            np.testing.assert_allclose(found, expected, tolerance, tolerance, err_msg=str(note))
        else:
            np.testing.assert_array_equal(found, expected, str(note))
    else:
        assert str(found).rpartition("pyth.")[2] == str(expected).rpartition("strict.")[2], note


def compare(text, cases, specials=False):
    """`cases` has a shape and a dtype for `a`, and perhaps for `b`."""
    rng, code, compared = seeded(text), compile(text, "<case>", "eval"), 0
    for case in cases:
        arrays = {
            name: values(rng, *each, specials) for name, each in zip("ab", case, strict=False)
        }

        def run(m, arrays=arrays):
            operands = {name: m.asarray(array.copy()) for name, array in arrays.items()}
            return eval(code, {"xp": m, "la": m.linalg, "fft": m.fft, **operands})

        try:
            expected = run(strict)
        except Exception:
            continue
        assert_agree(run(xp), expected, (text, arrays))
        compared += 1
    assert compared


ONE = [(each,) for each in itertools.product(SHAPES, DTYPES)]
PAIRED = [((5,), (5,)), ((3, 3), ()), ((), (3,)), ((2, 3, 3), (3, 3)), ((0,), (0,))]
TWO = [
    ((first, a), (second, b))
    for (first, second), a, b in itertools.product(PAIRED, DTYPES, DTYPES)
    if a == b or np.dtype(a).kind + np.dtype(b).kind in "ii iu ui uu ff fc cf cc"
]


def functions(module):
    members = {name: getattr(module, name) for name in module.__all__}
    return {name: member for name, member in members.items() if inspect.isfunction(member)}


def elementwise(*parameters):
    found = functions(strict).items()
    return [
        name
        for name, function in found
        if function.__module__.endswith("_elementwise_functions")
        and tuple(inspect.signature(function).parameters) == parameters
    ]


LATER_OR_EXTRA = {"isin", "broadcast_shapes", "eig", "eigvals"}


@pytest.mark.parametrize("extension", ["", "linalg", "fft"])
def test_every_function_has_the_standards_signature(extension):
    ours, theirs = (getattr(m, extension) if extension else m for m in (xp, strict))
    for name, function in functions(theirs).items():
        if name in LATER_OR_EXTRA or "strict" in name or name == "__array_namespace_info__":
            continue
        own = inspect.signature(getattr(ours, name)).parameters.values()
        wanted = inspect.signature(function).parameters.values()
        for mine, standard in zip(own, wanted, strict=True):
            if mine.kind is not mine.POSITIONAL_ONLY:
                assert mine.name == standard.name, name
            assert mine.kind in (standard.kind, mine.POSITIONAL_OR_KEYWORD), name
            if type(standard.default) in (bool, int, float, str):
                assert mine.default == standard.default, (name, mine)
        assert getattr(ours, name).__name__ == name


@pytest.mark.parametrize("name", elementwise("x"))
def test_unary_functions(name):
    compare(f"xp.{name}(a)", ONE)
    real = [case for case in ONE if "complex" not in case[0][1]]
    compare(f"xp.{name}(a)", ONE if name in ("imag", "conj") else real, specials=True)


# The standard leaves the other operands unspecified.
SECOND_OPERAND = {
    "floor_divide": "xp.where(b == 0, 1, b)",
    "remainder": "xp.where(b == 0, 1, b)",
    "pow": "xp.where(b == 0, 1, b)",
    "divide": "xp.where(b == 0, 1, b)",
}


@pytest.mark.parametrize("name", elementwise("x1", "x2"))
def test_binary_functions(name):
    first = "xp.where(a == 0, 2, a)" if name == "pow" else "a"
    compare(f"xp.{name}({first}, {SECOND_OPERAND.get(name, 'b')})", TWO)
    alike = [(((40,), each), ((40,), each)) for each in DTYPES if "complex" not in each]
    if name == "floor_divide":  # NumPy departs from the standard at infinity
        alike = [case for case in alike if "int" in case[0][1]]
    compare(f"xp.{name}(a, {SECOND_OPERAND.get(name, 'b')})", alike, specials=True)
    numbers = ["True"] if name.startswith("logical") else ["2"]
    for number in numbers + ["0.1"] * ("logical" not in name and "bitwise" not in name):
        compare(f"xp.{name}(a, {number})", ONE)
        compare(f"xp.{name}({number}, {SECOND_OPERAND.get(name, 'b').replace('b', 'a')})", ONE)


AXES = ["None", "0", "-1", "()", "(0, -1)"]
REDUCTIONS = [
    "all",
    "any",
    "count_nonzero",
    "max",
    "mean",
    "min",
    "prod",
    "std",
    "sum",
    "var",
    "argmax",
    "argmin",
]
OF_ONE = [
    *(
        f"xp.{name}(a, axis={axis}, keepdims={keepdims})"
        for name, axis, keepdims in itertools.product(REDUCTIONS, AXES, (False, True))
        if not (name.startswith("arg") and "(" in axis)
    ),
    *(f"la.vector_norm(a, axis={axis}, ord=3, keepdims=True)" for axis in AXES),
    *(f"xp.flip(a, axis={axis})" for axis in AXES),
    *(f"xp.roll(a, 2, axis={axis})" for axis in AXES if axis != "()"),
    *(f"xp.eye(3, 4, k={k}, dtype=a.dtype)" for k in (-5, -1, 0, 2, 4)),
    *(f"fft.{name}(a, n=4, axis=0, norm='ortho')" for name in ["fft", "ifft", "rfft", "irfft"]),
    *(f"fft.{name}(a[..., 0, None] + a, n=5, norm='forward')" for name in ("hfft", "ihfft")),
    *(f"fft.{name}(a, s=(4, 3), axes=(1, 0))" for name in ["fftn", "ifftn", "rfftn", "irfftn"]),
    *"""
    xp.var(a, axis=0, correction=0.5); xp.sum(a, dtype=xp.complex128); xp.prod(a, dtype=a.dtype)
    xp.cumulative_sum(a); xp.cumulative_sum(a, axis=-1, include_initial=True)
    xp.cumulative_prod(a, axis=0, include_initial=True); xp.diff(a, axis=0, n=2, prepend=a)
    xp.sort(a, axis=0, descending=True); xp.argsort(a[:, ...]); xp.argsort(a, descending=True)
    xp.nonzero(a); xp.sort(xp.real(xp.unique_values(a))); xp.unique_all(a); xp.unique_counts(a)
    xp.unique_inverse(a); xp.clip(a); xp.clip(a, 1, 3); xp.clip(a, max=1000); xp.clip(a, min=0.5)
    xp.where(a == 1, a, 2); xp.where(a == 1, 2.5j, a); xp.expand_dims(a, axis=-1)
    xp.squeeze(a, 1); xp.squeeze(a, ()); xp.moveaxis(a, 0, -1); xp.moveaxis(a, (0, 1), (2, 0))
    xp.permute_dims(a, (1, 0)); xp.repeat(a, 2); xp.repeat(a[:, ...], 0, axis=-1)
    xp.repeat(a, xp.asarray([1, 0, 2], dtype=xp.uint8), axis=0); xp.reshape(a, (-1,), copy=True)
    xp.roll(a, (1, -4), axis=(0, 1)); xp.tile(a, (2, 1)); xp.tile(a, ()); xp.unstack(a, axis=-1)
    xp.broadcast_to(a, (2, 3, 3)); xp.take(a[:, ...], xp.asarray([-1, 0], dtype=xp.int8), axis=-1)
    xp.take(a, xp.asarray([4, 0], dtype=xp.uint64)); xp.tril(a, k=1); xp.triu(a, k=-1)
    xp.take_along_axis(a, xp.argsort(a, axis=0) - a.shape[0], axis=0); xp.meshgrid(a, a[:2])
    xp.astype(a, xp.complex64); xp.astype(a, xp.bool); xp.full_like(a, True, dtype=xp.bool)
    xp.ones_like(a); xp.zeros_like(a, dtype=xp.uint32); xp.empty_like(a).dtype; xp.from_dlpack(a)
    xp.zeros(3, dtype=a.dtype); xp.ones((2, 0), dtype=a.dtype); xp.full(2, 1, dtype=a.dtype)
    xp.full((), 1j); xp.arange(5, dtype=a.dtype); xp.arange(5, 1); xp.arange(1, 5.0, -1)
    xp.arange(0.5, 3, 0.25); xp.arange(2**64 - 9, 2**64, 4, dtype=xp.uint64); xp.arange(1, 9, 2**62)
    xp.linspace(1, 2, 5, endpoint=False); xp.linspace(1j, 2, 3); xp.linspace(0, 1, 0)
    xp.asarray([[1, 2.5]]); xp.asarray(1j); xp.asarray(a, dtype=xp.complex128, copy=True)
    xp.result_type(a, 1); xp.result_type(a.dtype, 1j); xp.finfo(a).dtype; xp.finfo(a.dtype).eps
    xp.iinfo(a).dtype; xp.iinfo(a.dtype).max; xp.isdtype(a.dtype, ('integral', xp.float32))
    xp.isdtype(a.dtype, 'numeric'); xp.matrix_transpose(a); a.mT; a.to_device(a.device)
    a[::-1, ...]; a[..., 2::-2]; a[None, ..., 0]; a[a == 1]; a[xp.asarray(1, dtype=xp.uint16)]
    la.diagonal(a, offset=1); la.trace(a, offset=-1); la.det(a); la.slogdet(a + 9 * xp.eye(3))
    la.inv(a + 9 * xp.eye(3, dtype=a.dtype)); la.matrix_power(a, 3); la.svdvals(a)
    la.cholesky(a @ xp.conj(a.mT) + xp.eye(3, dtype=a.dtype), upper=True); la.matrix_norm(a)
    la.matrix_norm(a, ord=1, keepdims=True); la.matrix_rank(a / 1, rtol=1e-4); la.pinv(a, rtol=1e-4)
    la.eigvalsh(a + xp.conj(a.mT)); la.eigh(a + xp.conj(a.mT)).eigenvalues
    xp.abs(la.qr(a).R[..., :1, :1])
    la.svd(a, full_matrices=False).S; la.svd(a).U.shape[-1]; la.qr(a, mode='complete').Q.shape[-1]
    fft.fftshift(a); fft.ifftshift(a, axes=0); fft.fftfreq(5, d=2.0); fft.rfftfreq(6, dtype=a.dtype)
    """.strip()
    .replace("\n    ", "; ")
    .split("; "),
]
OF_TWO = """
    xp.concat([a, b]); xp.concat([a, b], axis=None); xp.stack([a, b], axis=-1); xp.clip(a, b)
    xp.broadcast_arrays(a, b); xp.where(a == 1, a, b); xp.result_type(a, b.dtype)
    xp.can_cast(a, b.dtype); xp.matmul(a, b); xp.vecdot(a, b); xp.vecdot(a, b, axis=-2)
    xp.tensordot(a, b, axes=1); xp.tensordot(a, b, axes=0); xp.tensordot(a, b, axes=((1,), (0,)))
    la.outer(a, b); la.cross(a, b); la.cross(a, b, axis=-2); xp.searchsorted(xp.sort(a), b)
    xp.searchsorted(a, b, side='right', sorter=xp.astype(xp.argsort(a), xp.int8))
    la.solve(a + 9 * xp.eye(3, dtype=a.dtype), b); la.solve(b + 9 * xp.eye(3, dtype=b.dtype), a)
    la.solve(xp.stack([b, b, b]) + 9 * xp.eye(3, dtype=b.dtype), a[0, ...])
"""


@pytest.mark.parametrize("text", OF_ONE)
def test_functions_of_one_array(text):
    # NumPy's inverse real transforms of an empty array return uninitialised memory.
    needs_elements = text.startswith(("fft.irfft", "fft.hfft"))
    compare(text, [case for case in ONE if not (needs_elements and 0 in case[0][0])])


@pytest.mark.parametrize("text", OF_TWO.strip().replace("\n    ", "; ").split("; "))
def test_functions_of_two_arrays(text):
    compare(text, TWO)


@pytest.mark.parametrize("name", ["float32", "complex128"])
def test_each_nan_is_unique_and_zeros_are_one(name):
    found = xp.unique_all(xp.asarray([np.nan, 0.0, -0.0, np.nan, 1], dtype=getattr(xp, name)))
    assert (found.indices.tolist(), found.counts.tolist()) == ([1, 4, 0, 3], [2, 1, 1, 1])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("xp.floor_divide(a([inf, inf, -inf, 7]), a([2.0, -2, 2, 2]))", [INF, -INF, -INF, 3.0]),
        ("xp.floor_divide(a([1.0, -1, inf]), -inf)", [-0.0, 0.0, np.nan]),
        (
            "xp.remainder(a([0.0, -0.0, 4, -4, 3]), a([-2.0, 2, -2, 2, -2]))",
            [-0.0, 0.0, -0.0, 0.0, -1.0],
        ),
        ("xp.remainder(a([0.0, 1]), -inf)", [-0.0, -INF]),
        ("xp.pow(a([-0.0, -inf]), 0.5)", [0.0, INF]),
        ("xp.expm1(a([complex(-0.0, 0), complex(0, -0.0)]))", [0j, complex(0, -0.0)]),
        ("xp.sign(a([complex(-0.0, -0.0)]))", [0j]),
        ("xp.tanh(a([complex(inf, 2), complex(inf, -2)]))", [1 + 0j, complex(1, -0.0)]),
        ("a([1, -1e39], dtype=xp.float32)", [1.0, -INF]),
        ("a(1e39j, dtype=xp.complex64, copy=True)", complex(0, INF)),
        ("xp.arange(0, 2e39, 1e39, dtype=xp.float32)", [0.0, INF]),
        ("xp.arange(2**60, 2**60 + 1, 0.5)", [2.0**60] * 2),
        ("xp.arange(0, 1, 2**63, dtype=xp.float32)", [0.0]),
        ("xp.eye(1, k=-(2**70))", [[0.0]]),
        ("xp.clip(a([2**62 + 1, -3]), 0.0, inf)", [2**62 + 1, 0]),
        ("xp.ones((2, 3))[xp.zeros((2, 0), dtype=xp.bool)]", []),
    ],
)
def test_special_cases_and_extremes(text, expected):
    assert repr(eval(text, {"xp": xp, "a": xp.asarray, "inf": INF}).tolist()) == repr(expected)


def test_an_empty_mask_of_any_shape_selects_nothing():
    x, mask = pyth.ones(2, 3, requires_grad=True), xp.zeros(0, dtype=xp.bool)
    y = x.clone()
    y[mask] = 5
    assert y[mask].shape == (0, 3)
    (y.sum() + y[:, mask].sum()).backward()
    assert y.tolist() == x.grad.tolist() == [[1, 1, 1]] * 2


def test_copy_is_obeyed():
    x, array = xp.zeros((2, 3)), np.zeros(3)
    for shared in xp.asarray(x), xp.asarray(x, copy=False), xp.astype(x, x.dtype, copy=False):
        assert shared.data_ptr() == x.data_ptr()
    assert xp.asarray(array, copy=False).data_ptr() == array.ctypes.data
    for copy in xp.asarray(x, copy=True), xp.astype(x, x.dtype), xp.reshape(x, (6,), copy=True):
        assert copy.data_ptr() != x.data_ptr()
    for refused in (
        lambda: xp.asarray(x, dtype=xp.int8, copy=False),
        lambda: xp.asarray(array, dtype=xp.float32, copy=False),
        lambda: xp.asarray([1], copy=False),
        lambda: xp.asarray(1, copy=False),
        lambda: xp.reshape(x.T, (6,), copy=False),
    ):
        with pytest.raises(ValueError, match="cop"):
            refused()


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("xp.squeeze(x, 0)", ValueError),
        ("xp.expand_dims(x, axis=3)", IndexError),
        ("xp.nonzero(x[0, 0])", ValueError),
        ("xp.take(x, xp.asarray([0]))", ValueError),
        ("xp.take(x, xp.asarray([2**64 - 1], dtype=xp.uint64), axis=0)", IndexError),
        ("xp.take_along_axis(x, xp.asarray([[-4]]))", IndexError),
        ("xp.cumulative_sum(x)", ValueError),
        ("xp.vecdot(x, x[:, :1])", ValueError),
        ("xp.add(1, 2)", TypeError),
        ("xp.isdtype(x.dtype, 'real')", ValueError),
        ("xp.arange(2**63 - 1, 2**63 + 1)", OverflowError),
        ("x.__array_namespace__(api_version='2020.10')", ValueError),
        ("xp.missing", AttributeError),
    ],
)
def test_what_the_standard_forbids_is_refused(text, error):
    with pytest.raises(error):
        eval(text, {"xp": xp, "x": xp.ones((2, 3))})


def test_inspection():
    info, oracle = xp.__array_namespace_info__(), strict.__array_namespace_info__()
    assert info.capabilities().keys() == oracle.capabilities().keys()
    assert xp.ones((1,) * info.capabilities()["max dimensions"]).ndim == 128
    assert info.devices() == [info.default_device()] == [xp.ones(1).device]
    assert str(info.default_dtypes()) == str(oracle.default_dtypes()).replace(
        strict.__name__, "pyth"
    )
    for kind in None, "integral", ("bool", "complex floating"), "real floating":
        assert info.dtypes(kind=kind) == {
            name: getattr(xp, name) for name in oracle.dtypes(kind=kind)
        }


def test_a_tensor_leads_to_the_namespace_and_keeps_its_gradient():
    x = pyth.tensor([1.0, 2.0], requires_grad=True)
    assert x.__array_namespace__() is x.__array_namespace__(api_version="2023.12") is xp
    xp.sum(xp.multiply(xp.asarray(x, copy=True), 3.0)).backward()
    xp.sum(xp.remainder(x, -2.0)).backward()
    assert x.grad.tolist() == [4, 4]
