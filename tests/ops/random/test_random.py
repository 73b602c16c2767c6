"""What holds for random functions in either stream: refusals, state, aliasing and distributions."""

import hashlib
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import FLOATS, THREAD_COUNTS, assert_same, counting, run_python, snapshot

import pyth

NAN, INF = math.nan, math.inf
STREAMS = ["pytorch", "torch7"]


@pytest.fixture(params=STREAMS)
def generator(request):
    return pyth.Generator(stream=request.param).manual_seed(2)


def tensor(*values):
    return pyth.tensor(values)


FILL_REFUSALS = [
    *(
        (method, (), "int32", TypeError, "int32")
        for method in ("uniform_", "normal_", "exponential_", "cauchy_", "log_normal_")
    ),
    *(("exponential_", (bad,), "float32", ValueError, str(bad)) for bad in (0, -1, NAN)),
    *(("cauchy_", (0, bad), "float32", ValueError, str(bad)) for bad in (0, -1, NAN)),
    *(("log_normal_", (0, bad), "float32", ValueError, str(bad)) for bad in (0, -1, NAN)),
    *((method, (NAN,), "float32", ValueError, "nan") for method in ("cauchy_", "log_normal_")),
    *(("geometric_", (bad,), "int64", ValueError, str(bad)) for bad in (0, 1, -0.5, NAN)),
    *(("bernoulli_", (bad,), "uint8", ValueError, str(bad)) for bad in (-0.5, 1.5, NAN)),
    *(("bernoulli_", (tensor(0.5, 0.5, bad),), "bool", ValueError, str(bad)) for bad in (1.5, NAN)),
    ("bernoulli_", (tensor(0, 1, 1),), "float32", TypeError, "int64"),
    ("bernoulli_", (tensor(0.5, 0.5),), "float32", ValueError, "2"),
    ("bernoulli_", ("0.5",), "float32", TypeError, "0.5"),
    ("geometric_", (0.5,), "bool", TypeError, "bool"),
    ("random_", (0,), "int32", ValueError, "below 0"),
    ("random_", (5, 3), "int32", ValueError, "5 and below 3"),
    ("random_", (200, None), "int8", ValueError, "200"),
    ("random_", (257,), "uint8", OverflowError, "256"),
    ("random_", (-1, 5), "uint8", OverflowError, "-1"),
    ("random_", (3,), "bool", OverflowError, "2"),
    ("random_", (65506,), "float16", OverflowError, "65505"),
    ("random_", (-(2**63), None), "int32", OverflowError, str(2**63)),
    ("random_", (2**63,), "int64", OverflowError, str(2**63)),
    ("random_", (2.5,), "float32", TypeError, "2.5"),
    ("random_", (None,), "float32", TypeError, "None"),
    ("random_", (1, 2, 3), "float32", TypeError, "1, 2, 3"),
]
FUNCTION_REFUSALS = [
    ("rand", (2,), "int64", TypeError, "int64"),
    ("randn", (2,), "bool", TypeError, "bool"),
    ("rand", (-2,), "float32", ValueError, "-2"),
    ("randn", (), "float32", TypeError, "size"),
    ("randint", (3, 3, (0,)), "int64", ValueError, "3 and below 3"),
    ("randint", (300, (2,)), "uint8", OverflowError, "299"),
    ("randint", (1.5, (2,)), "int64", TypeError, "1.5"),
    ("randint", (2, 5), "int64", TypeError, "5"),
    ("randint", (5,), "int64", TypeError, "size"),
    ("randperm", (-1,), "int64", ValueError, "-1"),
    ("randperm", (257,), "uint8", OverflowError, "256"),
    ("randperm", (2050,), "float16", OverflowError, "2049"),
    ("randperm", (2,), "bool", TypeError, "bool"),
    ("randperm", (2.0,), "int64", TypeError, "2.0"),
    ("normal", (0, -1, (2,)), "float32", ValueError, "-1"),
    ("normal", (0, 1, (2,)), "int32", TypeError, "int32"),
    ("normal", (0, 1), "float32", TypeError, "size"),
    ("normal", (tensor(0.0), -1), "float32", ValueError, "-1"),
    *(("normal", (0, tensor(1.0, bad)), "float32", ValueError, str(bad)) for bad in (-2.5, NAN)),
    ("normal", (tensor(1, 2), 1), "float32", TypeError, "int64"),
    ("normal", (tensor(1.0, 2.0), tensor(1.0, 2.0, 3.0)), "float32", ValueError, "3"),
    ("normal", (pyth.undefined(), 1), "float32", ValueError, "undefined"),
    ("bernoulli", (tensor(0.5, 1.5),), "float32", ValueError, "1.5"),
    ("bernoulli", (tensor(0, 1),), "float32", TypeError, "int64"),
    ("bernoulli", (tensor(0.5), 2), "float32", ValueError, "2"),
    *(("multinomial", (tensor(1.0, w), 1), "int64", ValueError, str(w)) for w in (-2.5, NAN, INF)),
    ("multinomial", (tensor(0.0, 0.0), 2, True), "int64", ValueError, "has 0"),
    ("multinomial", (tensor([1.0, 1.0], [1.0, 0.0]), 2), "int64", ValueError, "row 1 has 1"),
    ("multinomial", (tensor(1.0, 1.0), 3), "int64", ValueError, "needs 3"),
    ("multinomial", (tensor(1.0), 0), "int64", ValueError, "got 0"),
    ("multinomial", (pyth.DoubleTensor([1e308, 1e308]), 1), "int64", ValueError, "inf"),
    ("multinomial", (pyth.ones(2, 0), 1), "int64", ValueError, "has 0"),
    ("multinomial", (pyth.ones(1, 1, 2), 1), "int64", ValueError, "1, 1, 2"),
    ("multinomial", (pyth.ones(()), 1), "int64", ValueError, "vector"),
    ("multinomial", (tensor(1, 2), 1), "int64", TypeError, "int64"),
    ("multinomial", (tensor(1.0), 1), "int32", TypeError, "int32"),
    ("multinomial", (tensor(1.0), 2**62, True), "int64", OverflowError, str(2**62)),
]
# Each gives 4 elements, of the type beside it.
FUNCTIONS = [
    ("rand", (4,), "float32"),
    ("randn", (4,), "float32"),
    ("randint", (9, (4,)), "int64"),
    ("randperm", (4,), "int64"),
    ("normal", (0, 1, (4,)), "float32"),
    ("normal", (pyth.ones(4), pyth.ones(4)), "float32"),
    ("bernoulli", (pyth.ones(4),), "float32"),
    ("multinomial", (pyth.ones(4), 4), "int64"),
]


def assert_refused(call, target, generator, error, words):
    before = snapshot(target), generator.get_state().tolist()
    with pytest.raises(error, match=words):
        call()
    assert (snapshot(target), generator.get_state().tolist()) == before


@pytest.mark.parametrize(("method", "arguments", "name", "error", "words"), FILL_REFUSALS)
def test_refused_fill_changes_nothing(generator, method, arguments, name, error, words):
    target = counting(3, name=name)
    fill = getattr(target, method)
    assert_refused(lambda: fill(*arguments, generator=generator), target, generator, error, words)


@pytest.mark.parametrize(("function", "arguments", "name", "error", "words"), FUNCTION_REFUSALS)
def test_refused_function_changes_nothing(generator, function, arguments, name, error, words):
    out, make = counting(7, name=name), getattr(pyth, function)
    assert_refused(
        lambda: make(*arguments, generator=generator, out=out), out, generator, error, words
    )


@pytest.mark.parametrize(("function", "arguments", "name"), FUNCTIONS)
def test_bad_generator_or_output_is_refused(generator, function, arguments, name):
    out, make = counting(1, name=name), getattr(pyth, function)
    assert_refused(lambda: make(*arguments, generator=3, out=out), out, generator, TypeError, "3")
    out = out.expand(4)
    assert_refused(
        lambda: make(*arguments, generator=generator, out=out), out, generator, ValueError, function
    )
    with pytest.raises(TypeError, match="list"):
        make(*arguments, out=[])


def test_ranges_that_a_stream_cannot_express_are_refused():
    with pytest.raises(ValueError, match="4097, 4099"):
        pyth.HalfTensor(1).random_(4097, 4099, generator=pyth.Generator())
    with pytest.raises(ValueError, match="1e-20"):
        pyth.LongTensor(1).geometric_(1e-20, generator=pyth.Generator(stream="torch7"))


def test_factory_keywords_reach_the_result():
    for make in (pyth.rand, pyth.randn):
        made = make(2, 3, names=("a", None), requires_grad=True, pin_memory=True, device="cpu")
        assert (made.names, made.requires_grad, made.is_pinned()) == (("a", None), True, True)
    with pytest.raises(TypeError, match="int64"):
        pyth.randperm(3, requires_grad=True)


def test_an_argument_that_resizes_the_target_is_read_first():
    target = pyth.zeros(1000, dtype=pyth.int64)

    class Shrinking:
        def __index__(self):
            target.resize_(3)
            return 8

    assert target.random_(7, Shrinking()).tolist() == [7, 7, 7]


def test_parameters_may_be_the_output(generator):
    twin, values = generator.clone_state(), np.linspace(0, 1, 900).reshape(30, 30)
    for function, count in ((pyth.normal, 2), (pyth.bernoulli, 1)):
        shared = pyth.tensor(values)
        function(*[shared.t()] * count, out=shared, generator=generator)
        assert_same(shared, function(*[pyth.tensor(values).t()] * count, generator=twin))


def test_parameters_follow_a_transposed_output(generator):
    pattern = np.arange(35.0).reshape(5, 7) % 3 % 2
    out = pyth.DoubleTensor(7, 5).t()
    assert_same(out.bernoulli_(pyth.tensor(pattern), generator=generator), pattern)
    assert_same(pyth.normal(pyth.tensor(pattern + 1), 0, out=out, generator=generator), pattern + 1)


@pytest.mark.parametrize("method", ["normal_", "log_normal_"])
def test_state_saved_inside_a_pair_of_normals_resumes(generator, method):
    def draw(count, source):
        return getattr(pyth.DoubleTensor(count), method)(generator=source).tolist()

    expected = draw(8, generator.clone_state())
    first = draw(3, generator)
    assert first + draw(5, pyth.Generator().set_state(generator.get_state())) == expected


def test_threads_that_share_a_generator_share_out_its_numbers(generator):
    def draw(source):
        return hashlib.sha1(pyth.randperm(40_000, generator=source).numpy()).digest()

    twin = generator.clone_state()
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(draw, [generator] * 16)) == sorted(map(draw, [twin] * 16))


EVERYTHING = """
import hashlib, pyth
digest, n = hashlib.sha1(), 70_001
for stream in ("pytorch", "torch7"):
    pyth.manual_seed(5, stream=stream)
    for dtype in (pyth.float16, pyth.float32, pyth.float64):
        p, x = pyth.rand(n, dtype=dtype), pyth.empty(n, dtype=dtype)
        for draw in (
            x.normal_, x.exponential_, x.cauchy_, x.log_normal_, x.random_, p.bernoulli,
            lambda: x.geometric_(0.1), lambda: pyth.normal(p, p), lambda: pyth.randperm(n),
            lambda: p.multinomial(99), lambda: p.multinomial(99, True),
        ):
            digest.update(draw().numpy())
print(digest.hexdigest())
"""


def test_numbers_depend_on_neither_threads_nor_instruction_set():
    digests = {run_python(EVERYTHING, OMP_NUM_THREADS=str(count)) for count in THREAD_COUNTS}
    assert digests == {run_python(EVERYTHING, PYTH_ISA="baseline")}


@pytest.mark.kernels
@pytest.mark.parametrize(
    ("stream", "name"),
    [*(("pytorch", name) for name in FLOATS), ("torch7", "float16"), ("torch7", "float32")],
)
def test_uniform_never_reaches_its_upper_bound(stream, name):
    # The range holds four values, so about one draw in eight would round up to the bound.
    high = 1 + 4 * float(np.finfo(name).eps)
    generator = pyth.Generator(stream=stream).manual_seed(1)
    target = pyth.empty(1000, dtype=getattr(pyth, name))
    values = target.uniform_(1, high, generator=generator).tolist()
    assert 1 <= min(values) < max(values) < high


def test_torch7_integers_take_one_draw_however_wide_their_range():
    draws = np.random.RandomState(1).randint(0, 2**32, 1000, "uint32")
    generator = pyth.Generator(stream="torch7").manual_seed(1)
    assert_same(pyth.randint(-5, 2**40, (1000,), generator=generator), draws.astype("int64") - 5)


def test_torch7_doubles_round_as_they_did_even_up_to_the_bound():
    width = 4 * 2**-52
    draws = np.random.RandomState(1).randint(0, 2**32, 1000, "uint32")
    generator = pyth.Generator(stream="torch7").manual_seed(1)
    found = pyth.DoubleTensor(1000).uniform_(1, 1 + width, generator=generator)
    assert_same(found, draws / 2**32 * width + 1)
    assert max(found.tolist()) == 1 + width


@pytest.mark.kernels
@pytest.mark.parametrize("name", FLOATS)
@pytest.mark.parametrize(
    ("method", "arguments", "point", "share_up_to_it"),
    [
        ("normal_", (3, 2), 5, (1 + math.erf(0.5**0.5)) / 2),
        ("log_normal_", (-1, 1), 1, (1 + math.erf(0.5**0.5)) / 2),
        ("exponential_", (2,), 0.5, 1 - 1 / math.e),
        ("cauchy_", (1, 2), 3, 0.75),
        ("geometric_", (0.2,), 2, 1 - 0.8**2),
        ("bernoulli_", (0.2,), 0, 0.8),
        ("random_", (-3, 7), 0, 0.4),
    ],
)
def test_arguments_mean_the_same_in_both_streams(
    generator, name, method, arguments, point, share_up_to_it
):
    count = 100_003
    fill = getattr(pyth.empty(count, dtype=getattr(pyth, name)), method)
    share = (fill(*arguments, generator=generator).numpy() <= point).mean()
    assert share == pytest.approx(share_up_to_it, abs=5 * 0.5 / math.sqrt(count))


@pytest.mark.kernels
@pytest.mark.parametrize("name", FLOATS)
@pytest.mark.parametrize("replacement", [False, True])
def test_multinomial_follows_its_weights(generator, name, replacement):
    rows, shares = 20_000, np.array([0, 0.1, 0, 0.6, 0.3, 0])
    weights = pyth.tensor((shares * 10).astype(name)).expand(rows, -1)
    drawn = weights.multinomial(3, replacement, generator=generator).numpy()
    firsts = np.bincount(drawn[:, 0], minlength=6) / rows
    assert firsts == pytest.approx(shares, abs=5 * 0.5 / math.sqrt(rows))
    assert set(drawn.ravel()) == {1, 3, 4}
    assert (np.sort(drawn) == [1, 3, 4]).all() != replacement


@pytest.mark.parametrize("replacement", [False, True])
def test_multinomial_leaves_its_weights_alone(generator, replacement):
    weights = tensor(1.0, 0.0, 3.0, 4.0)
    before = snapshot(weights)
    weights.multinomial(3, replacement, generator=generator)
    with pytest.raises(ValueError, match="has 3"):
        weights.multinomial(4, generator=generator)
    assert snapshot(weights) == before


def test_multinomial_copes_with_extreme_weights(generator):
    tiny = pyth.HalfTensor([0, 6e-8, 0, 6e-8]).expand(500, -1)
    assert (np.sort(tiny.multinomial(2, generator=generator).numpy()) == [1, 3]).all()
    huge = pyth.FloatTensor([3e38, 0, 3e38, 3e38])
    assert set(huge.multinomial(500, True, generator=generator).tolist()) == {0, 2, 3}
