"""A GPU's random stream: its bits, its distributions and its generators."""

import copy
import itertools
import math
import pickle
from collections import Counter

import numpy as np
import pytest
from support import run_python
from support.gpu import fetched, needs_two_gpus

import pyth

COUNT = 20_001


def philox(seed, turn, pair):
    """Philox 4x32-10, as two 64-bit numbers."""
    words, key = [*divmod(pair, 2**32)[::-1], *divmod(turn, 2**32)[::-1]], divmod(seed, 2**32)[::-1]
    for _ in range(10):
        a, b = divmod(0xD2511F53 * words[0], 2**32), divmod(0xCD9E8D57 * words[2], 2**32)
        words = [b[0] ^ words[1] ^ key[0], b[1], a[0] ^ words[3] ^ key[1], a[1]]
        key = (key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32
    return [words[1] << 32 | words[0], words[3] << 32 | words[2]]


def test_that_model_gives_the_published_answer_for_zeros():
    assert philox(0, 0, 0) == [0xE169C58D_6627E8D5, 0x9B00DBD8_BC57AC4C]


def test_the_stream_is_as_documented():
    seed = 0x123456789ABCDEF0
    pyth.cuda.manual_seed(seed)
    for turn, (dtype, digits) in enumerate([(pyth.float32, 24), (pyth.float64, 53)]):
        bits = [word for pair in range(300) for word in philox(seed, turn, pair)][:599]
        expected = [(word >> (64 - digits)) / 2**digits for word in bits]
        assert pyth.rand(599, dtype=dtype, device="cuda").tolist() == expected


def normal_cdf(x):
    return (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2


@pytest.mark.parametrize("dtype", [pyth.float32, pyth.float64], ids=str)
@pytest.mark.parametrize(
    ("distribution", "arguments", "cdf"),
    [
        ("uniform_", (-1, 3), lambda x: (x + 1) / 4),
        ("normal_", (2, 3), lambda x: normal_cdf((x - 2) / 3)),
        ("log_normal_", (1, 0.5), lambda x: normal_cdf((np.log(x) - 1) / 0.5)),
        ("exponential_", (2,), lambda x: 1 - np.exp(-2 * x)),
        ("cauchy_", (1, 2), lambda x: 0.5 + np.arctan((x - 1) / 2) / np.pi),
    ],
)
def test_real_distributions_pass_kolmogorovs_test(distribution, arguments, cdf, dtype):
    pyth.manual_seed(1)
    drawn = fetched(
        getattr(pyth.empty(COUNT, dtype=dtype, device="cuda"), distribution)(*arguments)
    )
    quantiles = cdf(drawn.astype("float64"))
    assert np.abs(np.sort(quantiles) - np.arange(COUNT) / COUNT).max() < 1.95 / math.sqrt(COUNT)
    assert abs(np.corrcoef(quantiles[:-1:2], quantiles[1::2])[0, 1]) < 0.04


def assert_shares(drawn, shares):
    counts = Counter(drawn)
    for value, share in shares.items():
        assert abs(counts[value] - share * len(drawn)) < 4.5 * math.sqrt(share * len(drawn))


def test_integer_distributions():
    pyth.manual_seed(2)
    room = pyth.empty(COUNT, dtype=pyth.int32, device="cuda")
    assert_shares(room.bernoulli_(0.2).tolist(), {0: 0.8, 1: 0.2})
    assert_shares(room.geometric_(0.25).tolist(), {k: 0.25 * 0.75 ** (k - 1) for k in (1, 2, 5)})
    assert_shares(room.random_(-2, 1).tolist(), dict.fromkeys([-2, -1, 0], 1 / 3))
    assert_shares((room.random_() >> 30).tolist(), {0: 0.5, 1: 0.5})
    wide = pyth.randint(-(2**63), 2**63 - 1, (COUNT,), device="cuda")
    assert_shares([value >> 62 for value in wide.tolist()], dict.fromkeys([-2, -1, 0, 1], 0.25))


def test_narrow_uniforms_stay_below_the_upper_bound():
    drawn = pyth.rand(COUNT, dtype=pyth.bfloat16, device="cuda").tolist()
    assert 0 <= min(drawn) < 0.01 < 0.99 < max(drawn) < 1


def test_permutations():
    pyth.manual_seed(3)
    for count in (0, 1, 256, 257, 5000):
        assert sorted(pyth.randperm(count, device="cuda").tolist()) == list(range(count))
    orders = [tuple(pyth.randperm(3, device="cuda").tolist()) for _ in range(600)]
    assert_shares(orders, dict.fromkeys(itertools.permutations(range(3)), 1 / 6))


def test_odd_permutations_are_as_common_as_even_ones():
    pyth.manual_seed(3)
    orders = [fetched(pyth.randperm(256, device="cuda")) for _ in range(200)]
    inversions = [np.triu(order[:, None] > order).sum() for order in orders]
    assert_shares([count % 2 for count in inversions], {0: 0.5, 1: 0.5})


@needs_two_gpus
def test_gpus_that_were_never_seeded_differ():
    code = "import pyth; print(pyth.rand(4, device=0).tolist() == pyth.rand(4, device=1).tolist())"
    assert run_python(code) == "False"


def test_parameters_may_be_tensors():
    pyth.manual_seed(4)
    probabilities = pyth.tensor([0, 0.3, 1], device="cuda").expand(COUNT, 3)
    assert fetched(probabilities.bernoulli()).mean(0) == pytest.approx([0, 0.3, 1], abs=0.02)
    drawn = fetched(pyth.normal(probabilities, probabilities))
    assert [*drawn.mean(0), *drawn.std(0)] == pytest.approx([0, 0.3, 1] * 2, abs=0.03)
    for bad in (1.5, math.nan):
        with pytest.raises(ValueError, match=f"every p must be from 0 to 1, got {bad}"):
            pyth.tensor([0.5, bad], device="cuda").bernoulli()


def test_a_strided_fill_leaves_its_gaps():
    room = pyth.zeros(6, 8, device="cuda")
    room[::2, 1::3].uniform_(1, 2)
    assert (fetched(room) > 0).tolist() == [
        [i % 2 == 0 and j % 3 == 1 for j in range(8)] for i in range(6)
    ]


def draws(device="cuda", **keywords):
    return pyth.rand(4, device=device, **keywords).tolist()


def test_which_streams_each_seeding_restarts():
    pyth.manual_seed(5)
    gpu, cpu = [draws() for _ in range(2)], draws("cpu")
    assert gpu[0] != gpu[1]
    pyth.manual_seed(5, stream="torch7")
    assert draws() == gpu[0]
    pyth.manual_seed_cpu(5)
    assert draws() == gpu[1]
    pyth.cuda.manual_seed(5)
    assert (draws(), draws("cpu")) == (gpu[0], cpu)


@needs_two_gpus
def test_each_gpu_has_its_own_generator():
    pyth.manual_seed(6)
    first = draws(0), draws(0)
    assert draws(1) == first[0]
    pyth.cuda.manual_seed(6, 0)
    assert (draws(0), draws(1)) == first


def test_a_state_resumes():
    generator = pyth.Generator("cuda").manual_seed(2**64 - 1)
    draws(generator=generator)
    assert bytes(generator.get_state().tolist()) == b"\xff" * 8 + b"\1" + bytes(7)
    twins = generator.clone_state(), pickle.loads(pickle.dumps(generator)), copy.deepcopy(generator)
    pyth.cuda.set_rng_state(generator.get_state())
    expected = draws(generator=generator)
    assert [draws(generator=twin) for twin in (*twins, None)] == [expected] * 4
    with pytest.raises(ValueError, match="16 bytes, got 5056"):
        generator.set_state(pyth.get_rng_state())


def test_a_generator_serves_its_own_device():
    with pytest.raises(RuntimeError, match="generator for cuda:0, got one for cpu"):
        draws(generator=pyth.default_generator)
    with pytest.raises(RuntimeError, match="generator for cpu, got one for cuda:0"):
        draws("cpu", generator=pyth.Generator("cuda"))


def test_cudnns_dropout_state_follows_its_seed():
    assert pyth.backends.cudnn.is_available()
    a, b = (pyth._cudnn_init_dropout_state(0.5, True, seed) for seed in (1, 2))
    assert (a.dtype, a.ndim, a.is_cuda, a.shape) == (pyth.uint8, 1, True, b.shape)
    assert a.tolist() != b.tolist()
