"""The default stream against PyTorch itself: values, layout, and the generator afterwards."""

import numpy as np
import pytest
from support import FLOATS, INTEGERS, TYPES, assert_same, every_type, geometry

import pyth

pytestmark = [pytest.mark.kernels, pytest.mark.filterwarnings("ignore:.*out of bounds")]

every_float = pytest.mark.parametrize("name", FLOATS)

SIZES = [0, 1, 2, 7, 15, 16, 17, 23, 32, 33, 255, 512, 513, 623, 624, 625, 1025, 40_003]
SHAPES = [(), (0,), (1,), (3, 0, 2), (2, 3), (5, 7, 3)]
LAYOUTS = [
    lambda a: a.T,
    lambda a: a[:, ::2],
    lambda a: a.transpose(1, 2, 0)[1:, :, ::2],
    lambda a: a[1, 2, 3, ...],
]
# Relative to the value, or to 1 if that is more.
ROUNDING = {"float16": 4e-3, "float32": 4e-6, "float64": 4e-15}


@pytest.fixture
def compare(torch):
    """Runs `call(module, generator)` in both libraries, whose generators must stay in step."""
    ours, theirs = pyth.Generator().manual_seed(7), torch.Generator().manual_seed(7)

    def compare(call, tolerance=0):
        found, expected = call(pyth, ours), call(torch, theirs)
        if expected.numel() > 1:
            assert geometry(found) == geometry(expected)
        found, expected = found.numpy(), expected.numpy()
        if tolerance:
            assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
            np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
        else:
            assert_same(found, expected)
        assert_same(ours.get_state(), theirs.get_state().numpy())

    return compare


@pytest.fixture
def compare_fills(compare):
    """Compares a method at every size and in every layout, with the elements around it."""

    def compare_one(method, arguments, name, tolerance, shape, select):
        def fill(module, generator):
            array = np.zeros(shape, name)
            view = module.from_numpy(select(array))
            assert getattr(view, method)(*arguments, generator=generator) is view
            return module.from_numpy(array)

        compare(fill, tolerance)

    def compare_fills(method, arguments, name, tolerance=0):
        for size in SIZES:
            compare_one(method, arguments, name, tolerance, size, lambda array: array)
        for select in LAYOUTS:
            compare_one(method, arguments, name, tolerance, (3, 5, 7), select)
        compare_one(method, arguments, name, tolerance, (401, 4), lambda array: array[:, :3])

    return compare_fills


def probabilities(shape, name, seed=0):
    return np.asarray(np.random.default_rng(seed).random(shape), name)


def given(module, value):
    return module.from_numpy(value) if isinstance(value, np.ndarray) else value


def calling(function, *arguments, dtype=None, out=None, **keywords):
    """A call for `compare`. Arrays become tensors, and `out` makes an array to write to."""

    def call(module, generator):
        named = {name: given(module, value) for name, value in keywords.items()}
        if dtype:
            named["dtype"] = getattr(module, dtype)
        if out:
            target = out()
            named["out"] = module.from_numpy(target) if target.size else module.tensor(target)
        operands = [given(module, value) for value in arguments]
        result = getattr(module, function)(*operands, generator=generator, **named)
        assert result is named.get("out", result)
        return result

    return call


@every_float
@pytest.mark.parametrize("bounds", [(), (-1.3, 2.7), (1000, 1001), (5, 5)], ids=str)
def test_uniform(torch, compare_fills, name, bounds):
    if bounds and torch.backends.cpu.get_cpu_capability() == "DEFAULT":
        pytest.skip("this PyTorch rounds the product before it adds")
    compare_fills("uniform_", bounds, name)


@every_float
@pytest.mark.parametrize("parameters", [(), (1.5, 2), (3, 0)], ids=str)
def test_normal_fill(compare_fills, name, parameters):
    compare_fills("normal_", parameters, name, ROUNDING[name])


@every_float
def test_normals_outside_blocks_match_to_the_bit(torch, compare, name):
    if torch.backends.cpu.get_cpu_capability() == "DEFAULT":
        pytest.skip("this PyTorch rounds the product before it adds")
    compare(calling("normal", probabilities(15, name), probabilities(15, name, 1)))
    compare(calling("normal", 0.3, 1.7, (31, 45), out=lambda: np.zeros((45, 31), name).T))


@every_float
@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("exponential_", ()),
        ("exponential_", (1.7,)),
        ("exponential_", (float("inf"),)),
        ("cauchy_", ()),
        ("cauchy_", (0.3, 1.7)),
        ("log_normal_", ()),
        ("log_normal_", (-0.3, 0.5)),
    ],
    ids=str,
)
def test_distributions_computed_in_double(compare_fills, name, method, arguments):
    compare_fills(method, arguments, name, 1e-14 if name == "float64" else 0)


@pytest.mark.parametrize("name", INTEGERS + FLOATS)
@pytest.mark.parametrize("p", [0.3, 0.999, 0.01])
def test_geometric(compare_fills, name, p):
    compare_fills("geometric_", (p,), name)


@every_type
@pytest.mark.parametrize("p", [(), (0,), (0.3,), (1,)], ids=str)
def test_bernoulli_fill(compare_fills, name, p):
    compare_fills("bernoulli_", p, name)


@every_type
@pytest.mark.parametrize("bounds", [(), (2,), (0, 1), (1, None), (0, None)], ids=str)
def test_random_fill(compare_fills, name, bounds):
    compare_fills("random_", bounds, name)


@pytest.mark.parametrize(
    ("name", "bounds"),
    [
        ("uint8", (3, 256)),
        ("int8", (-128, 128)),
        ("int16", (-300, None)),
        ("int32", (-(2**31), 2**31)),
        *(("int64", (-5, high - 5)) for high in (1000, 2**28 - 1, 2**28, 2**32, 2**40 + 3)),
        ("int64", (-(2**63), 2**63 - 1)),
        ("int64", (-(2**63) + 1, None)),
        *((name, (-(2**63), None)) for name in ("int64", "float32", "float64")),
        *(("float16", (0, high)) for high in (2049, 4096, 4097, 4098, 5000, 65504)),
        *(("float16", bounds) for bounds in [(4097, 5003), (-8190, -4096), (-4099, None)]),
        *(("float32", bounds) for bounds in [(0, 2**28), (-(2**40) + 9, 2**33 + 7)]),
        ("float64", (2**55 + 1, 2**60)),
    ],
    ids=str,
)
def test_random_fill_over_wide_ranges(compare_fills, name, bounds):
    compare_fills("random_", bounds, name)


@pytest.mark.parametrize("named", [{"to": 9}, {"from": 2, "to": 9}, {"from": 2, "to": None}])
def test_random_fill_takes_keywords(compare, named):
    compare(lambda module, generator: module.empty(9).random_(generator=generator, **named))


@every_float
@pytest.mark.parametrize(
    ("function", "arguments"), [("rand", ()), ("randn", ()), ("normal", (1.5, 2.0))]
)
def test_real_factories(compare, name, function, arguments):
    tolerance = 0 if function == "rand" else ROUNDING[name]
    for shape in SHAPES:
        compare(calling(function, *arguments, shape, dtype=name), tolerance)
    compare(calling(function, *arguments, size=(4, 5)), tolerance and ROUNDING["float32"])
    for out in (lambda: np.zeros(0, name), lambda: np.zeros((9, 4), name).T):
        compare(calling(function, *arguments, (4, 9), out=out), tolerance)


@every_type
def test_randint(compare, name):
    for shape in SHAPES:
        compare(calling("randint", 2, shape, dtype=name))
    compare(calling("randint", 0, 2, (4, 9), out=lambda: np.zeros((9, 8), name).T[::2]))


def test_randint_overloads(compare):
    compare(calling("randint", -3, 50, (9,)))
    compare(calling("randint", 50, size=(9,)))
    compare(calling("randint", 3, high=50, size=[9]))
    compare(calling("randint", high=50, size=(9,)))
    model = np.zeros(9, "int16")
    compare(calling("randint_like", model, 3, 50))
    compare(calling("randint_like", model, high=50))
    compare(calling("randint_like", model, np.array(50)))


@pytest.mark.parametrize(
    ("function", "arguments", "name"),
    [
        *((function, (), name) for function in ("rand_like", "randn_like") for name in FLOATS),
        *(("randint_like", (2,), name) for name in TYPES),
    ],
)
def test_like_forms(compare, function, arguments, name):
    tolerance = ROUNDING[name] if function == "randn_like" else 0
    models = [np.zeros(shape, name) for shape in SHAPES]
    for model in models + [select(np.zeros((3, 5, 7), name)) for select in LAYOUTS]:
        compare(calling(function, model, *arguments), tolerance)
    compare(calling(function, np.zeros(20, "int8"), *arguments, dtype=name), tolerance)

    def channels_last(module, generator):
        model = module.from_numpy(np.zeros((2, 3, 4, 5), name))
        make = getattr(module, function)
        return make(model, *arguments, generator=generator, memory_format=module.channels_last)

    compare(channels_last, tolerance)


@pytest.mark.parametrize("name", INTEGERS + FLOATS)
def test_randperm(compare, name):
    limit = {"uint8": 256, "int8": 128, "int16": 2**15, "float16": 2049}.get(name, 100_003)
    for n in [size for size in (*SIZES, 2048, 2049, 2050) if size < limit] + [limit]:
        compare(calling("randperm", n, dtype=name))
    compare(calling("randperm", 50, out=lambda: np.zeros(100, name)[::2]))
    compare(calling("randperm", 50, out=lambda: np.zeros(0, name)))
    compare(calling("randperm", n=50))


@every_float
def test_normal_of_tensors(compare, name):
    tensors = [probabilities(shape, name) for shape in (*SHAPES, (1031,))] + [
        probabilities((9, 4), name).T
    ]
    for tensor in tensors:
        for mean, std in [(tensor, tensor), (tensor, 1.7), (0.3, tensor), (tensor, 0.0)]:
            compare(calling("normal", mean, std), ROUNDING[name])
    column, row = probabilities((4, 1), name), probabilities(9, name, 1)
    compare(calling("normal", row), ROUNDING[name])
    compare(calling("normal", mean=column, std=row), ROUNDING[name])
    compare(calling("normal", row, column.astype("float64")), ROUNDING[name])
    compare(calling("normal", row, np.arange(9)), ROUNDING[name])
    for out in (lambda: np.zeros(0, name), lambda: np.zeros((9, 4), name).T):
        compare(calling("normal", column, row, out=out), ROUNDING[name])


@every_float
def test_bernoulli_of_a_tensor(compare, name):
    for p in [probabilities(shape, name) for shape in (*SHAPES, (40_003,))] + [
        probabilities((9, 4), name).T
    ]:
        compare(calling("bernoulli", p))
        compare(lambda module, generator, p=p: given(module, p).bernoulli(generator=generator))


@every_type
@pytest.mark.parametrize("chance_type", FLOATS)
def test_bernoulli_into_every_type(compare, name, chance_type):
    p = probabilities((4, 9), chance_type)
    for out in (lambda: np.zeros(0, name), lambda: np.zeros((9, 8), name).T[::2]):
        compare(calling("bernoulli", p, out=out))
    for part in (p, p[0], p[:, :1], p[0, 0, ...]):

        def fill(module, generator, part=part):
            target = module.from_numpy(np.zeros((9, 4), name).T)
            return target.bernoulli_(given(module, part), generator=generator)

        compare(fill)
    compare(calling("bernoulli", np.zeros((9, 4), name).T, 0.3))


@every_float
@pytest.mark.parametrize("replacement", [False, True])
def test_multinomial(compare, name, replacement):
    matrix = probabilities((3, 1500), name) * (probabilities((3, 1500), name, 1) > 0.2)
    # Half scores often tie, and PyTorch leaves the order of ties to its sort.
    counts = [1, 2, 5] if name == "float16" and not replacement else [1, 2, 5, 150, 500]
    for weights in (matrix, matrix[0], matrix[:, ::2], np.asfortranarray(matrix), matrix[:0]):
        for count in counts:
            compare(calling("multinomial", weights, count, replacement))
    compare(calling("multinomial", probabilities((400, 3), name), 1 + 2 * replacement, replacement))
    for size in (1, 2, 9):
        compare(calling("multinomial", probabilities(size, name), size, replacement=replacement))
    for out in (lambda: np.zeros(0, "int64"), lambda: np.zeros((5, 3), "int64").T):
        compare(calling("multinomial", matrix, 5, replacement, out=out))
    compare(lambda module, g: given(module, matrix).multinomial(4, replacement, generator=g))


def test_long_fills_start_anywhere_in_the_state(compare):
    for size in (624 * 8, 624 * 2, 1, 624 * 9 - 1, 623, 624 * 3 + 1, 20_000):
        compare(calling("rand", size))
        compare(calling("randperm", size))


def test_a_spare_normal_passes_between_functions(compare):
    for size in (3, 17, 1, 16, 5):
        compare(calling("randn", size, dtype="float64"), ROUNDING["float64"])
        compare(calling("rand", 2))
        compare(lambda module, g, size=size: module.empty(size + 14).log_normal_(generator=g))
