"""Seeding, saved states, arguments and threads."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_same, run_python

import pyth

both_streams = pytest.mark.parametrize("stream", ["pytorch", "torch7"])


def seeded(stream="pytorch", seed=5):
    return pyth.Generator(stream=stream).manual_seed(seed)


def normals(generator, count=5):
    return pyth.DoubleTensor(count).normal_(generator=generator).tolist()


@pytest.fixture
def default_generator():
    state = pyth.get_rng_state()
    yield pyth.default_generator
    pyth.set_rng_state(state)


def test_default_stream_is_pytorchs():
    assert pyth.Generator().stream == "pytorch"
    assert run_python("import pyth; print(pyth.default_generator.stream)") == "pytorch"


def test_unknown_stream_is_refused():
    with pytest.raises(ValueError, match="numpy"):
        pyth.Generator(stream="numpy")


def test_new_generator_starts_as_pytorchs_does(torch):
    assert_same(pyth.Generator().get_state(), torch.Generator().get_state().numpy())


@both_streams
def test_manual_seed_restarts_the_default_generator(default_generator, stream):
    assert pyth.manual_seed(9, stream=stream) is default_generator
    assert pyth.initial_seed() == 9
    assert normals(None) == normals(seeded(stream, 9))


def test_own_generator_leaves_the_default_one_alone():
    before = pyth.get_rng_state()
    normals(seeded())
    assert_same(pyth.get_rng_state(), before)


def test_seed_picks_a_fresh_seed_and_reports_it(default_generator):
    first, second = pyth.seed(), pyth.seed()
    assert first != second == pyth.initial_seed()
    assert normals(None) == normals(seeded(seed=second))


@pytest.mark.parametrize(("seed", "kept"), [(-1, 2**64 - 1), (2**64 - 1,) * 2, (np.int8(3), 3)])
def test_seed_is_kept_as_64_unsigned_bits(seed, kept):
    assert seeded(seed=seed).initial_seed() == kept


@pytest.mark.parametrize(
    ("seed", "error"),
    [
        (2**64, OverflowError),
        (-(2**63) - 1, OverflowError),
        pytest.param(10**5000, OverflowError, id="unprintable"),
        (1.5, TypeError),
    ],
)
def test_bad_seed_is_refused(seed, error):
    generator = seeded()
    with pytest.raises(error):
        generator.manual_seed(seed)
    assert generator.initial_seed() == 5


@both_streams
def test_state_holds_the_stream_and_the_spare_normal(stream):
    generator = seeded(stream)
    normals(generator, 3)
    other = seeded("torch7" if stream == "pytorch" else "pytorch", 6)
    twins = other.set_state(generator.get_state()), generator.clone_state()
    expected = normals(seeded(stream), 8)[3:]
    assert [(twin.stream, normals(twin)) for twin in twins] == [(stream, expected)] * 2


@both_streams
def test_reseeding_drops_the_spare_normal(stream):
    generator = seeded(stream)
    first = normals(generator, 3)
    assert normals(generator.manual_seed(5), 3) == first


@pytest.mark.parametrize(("stream", "length"), [("pytorch", 5056), ("torch7", 5048)])
def test_state_has_the_length_of_the_original(stream, length):
    state = seeded(stream).get_state()
    assert (state.dtype, state.shape) == (pyth.uint8, (length,))


@pytest.mark.parametrize("drawn", [0, 3, 4, 700])
@pytest.mark.parametrize("ours_first", [True, False])
def test_state_moves_to_and_from_pytorch(torch, drawn, ours_first):
    giver, taker = (pyth, torch) if ours_first else (torch, pyth)
    original, resumed = giver.Generator().manual_seed(11), taker.Generator()
    giver.DoubleTensor(drawn).normal_(generator=original)
    resumed.set_state(taker.from_numpy(original.get_state().numpy()))
    expected = giver.DoubleTensor(9).normal_(generator=original).tolist()
    found = taker.DoubleTensor(9).normal_(generator=resumed).tolist()
    assert found == pytest.approx(expected, rel=1e-14)
    assert resumed.initial_seed() == 11


def with_field(state, offset, name, value):
    data = np.array(value, name, ndmin=1).view("uint8")
    state[offset : offset + len(data)] = data
    return state


BAD_STATES = {
    "short": lambda state: state[:-1],
    "empty": lambda state: state[:0],
    "unseeded": lambda state: with_field(state, 12, "int32", 0),
    "left 0": lambda state: with_field(state, 8, "int32", 0),
    "left negative": lambda state: with_field(state, 8, "int32", -1),
    "left 625": lambda state: with_field(state, 8, "int32", 625),
    "next past the end": lambda state: with_field(state, 16, "uint64", 625),
    "next and left past the end": lambda state: with_field(
        with_field(state, 8, "int32", 300), 16, "uint64", 326
    ),
    "next that wraps": lambda state: with_field(state, 16, "uint64", 2**64 - 1),
    "all words zero": lambda state: with_field(state, 24, "uint64", [0] * 624),
}


@both_streams
@pytest.mark.parametrize("fault", BAD_STATES)
def test_bad_state_leaves_the_generator_unchanged(stream, fault):
    generator = seeded()
    before = generator.get_state()
    with pytest.raises(ValueError):
        generator.set_state(pyth.tensor(BAD_STATES[fault](seeded(stream, 6).get_state().numpy())))
    assert_same(generator.get_state(), before)


@pytest.mark.parametrize("spoil", [pyth.Tensor.char, pyth.Tensor.tolist, lambda state: None])
def test_state_must_be_a_byte_tensor(spoil):
    with pytest.raises(TypeError):
        seeded().set_state(spoil(seeded().get_state()))


def test_state_may_be_strided():
    spread = pyth.ByteTensor(5056, 2)[:, 1].copy_(seeded().get_state())
    assert normals(pyth.Generator().set_state(spread)) == normals(seeded())


def test_fills_take_pytorchs_keywords():
    tensor = pyth.FloatTensor(2)
    assert tensor.uniform_(**{"from": 4, "to": 4}) is tensor
    assert tensor.tolist() == [4, 4]
    assert tensor.normal_(mean=6, std=0).tolist() == [6, 6]


@pytest.mark.parametrize(
    ("method", "arguments", "keywords", "error"),
    [
        ("uniform_", (2, 1), {}, ValueError),
        ("uniform_", (math.nan, 1), {}, ValueError),
        ("uniform_", (0, math.inf), {}, ValueError),
        ("uniform_", (0, 1e39), {}, OverflowError),
        ("uniform_", (-3e38, 3e38), {}, OverflowError),
        ("uniform_", ("0", 1), {}, TypeError),
        ("uniform_", (0.5,), {"from": 0.25}, TypeError),
        ("uniform_", (), {"low": 0}, TypeError),
        ("normal_", (0, -1), {}, ValueError),
        ("normal_", (0, math.nan), {}, ValueError),
        ("normal_", (math.nan, 1), {}, ValueError),
    ],
)
def test_bad_parameters_are_refused_before_any_draw(method, arguments, keywords, error):
    tensor, generator = pyth.FloatTensor([1, 2]), seeded()
    with pytest.raises(error):
        getattr(tensor, method)(*arguments, **keywords, generator=generator)
    assert (tensor.tolist(), normals(generator)) == ([1, 2], normals(seeded()))


@pytest.mark.parametrize("method", ["uniform_", "normal_"])
def test_fills_need_a_floating_tensor_and_a_generator(method):
    with pytest.raises(TypeError, match="int32"):
        getattr(pyth.IntTensor(2), method)()
    with pytest.raises(TypeError, match="Generator"):
        getattr(pyth.FloatTensor(2), method)(generator=np.random.default_rng(0))


def test_refused_fill_leaves_the_generator_usable():
    generator = seeded()
    with pytest.raises(ValueError):
        pyth.FloatTensor(1).expand(2).normal_(generator=generator)
    assert normals(generator) == normals(seeded())


@both_streams
def test_threads_on_one_generator_take_contiguous_spans_of_its_stream(stream):
    def block(generator):
        return pyth.DoubleTensor(50_001).uniform_(generator=generator).numpy().tobytes()

    with ThreadPoolExecutor(4) as pool:
        found = set(pool.map(block, [seeded(stream)] * 24))
    assert len(found & set(map(block, [seeded(stream)] * 24))) == 24


@both_streams
def test_numbers_do_not_depend_on_the_thread_count(set_threads, stream):
    results = []
    for threads in 1, 3:
        set_threads(threads)
        results.append(pyth.FloatTensor(600_001).normal_(generator=seeded(stream)))
    assert_same(*results)
