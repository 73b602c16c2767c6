"""`nn.init`, gradient clipping, and the normalizations of a weight."""

import math

import pytest
from support.layers import check_layer, error_of, same_in_pytorch
from support.oracle import assert_matches, torch

import pyth
from pyth import nn

CALLS = [
    ("uniform_", (3, 40), -2, 3),
    ("normal_", (3, 40), 1, 2),
    ("trunc_normal_", (3, 40)),
    ("trunc_normal_", (3, 40), 0, 0.02),
    ("trunc_normal_", (3, 40), 0.5, 2, 2.5, 4),
    ("trunc_normal_", (3, 40), 0, 1, -0.2, 0.3),
    ("xavier_uniform_", (4, 3, 2), 2),
    ("xavier_normal_", (4, 30)),
    ("kaiming_uniform_", (4, 3, 2), 5**0.5),
    ("kaiming_normal_", (4, 3, 2), 0, "fan_out", "relu"),
    ("orthogonal_", (3, 2, 4), 2),
    ("orthogonal_", (5, 2)),
    ("sparse_", (9, 4), 0.3),
]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("call", CALLS, ids=str)
def test_random_fills(call, dtype):
    name, shape, *args = call
    found = []
    for m in (pyth, torch):
        m.manual_seed(1)
        weight = m.nn.Parameter(m.empty(shape, dtype=getattr(m, dtype)))
        assert getattr(m.nn.init, name)(weight, *args) is weight
        found.append((weight.detach(), m.rand(2)))
    assert_matches(*found)
    again = getattr(nn.init, name)(found[0][0].clone(), *args, generator=pyth.manual_seed(1))
    assert again.equal(found[0][0])


def test_a_far_tail_of_the_normal_distribution():
    values = nn.init.trunc_normal_(pyth.empty(4000), 0, 1, 6, math.inf, pyth.manual_seed(0))
    mean = math.exp(-18) / math.sqrt(2 * math.pi) / (math.erfc(6 / math.sqrt(2)) / 2)
    assert values.mean().item() == pytest.approx(mean, abs=0.02)


@same_in_pytorch
def test_other_fills(m):
    init = m.nn.init
    yield init.eye_(m.ones(2, 3)), init.constant_(m.nn.Parameter(m.ones(2)), 3)
    yield init.dirac_(m.ones(4, 3, 2, 3), 2), init.dirac_(m.ones(3, 1, 5)), init.zeros_(m.ones(1))
    yield [init.calculate_gain(name, 0.2) for name in ("tanh", "selu", "leaky_relu", "conv2d")]
    yield init._calculate_fan_in_and_fan_out(m.ones(2, 3, 4)), init.kaiming_uniform_(m.ones(2, 0))
    yield [error_of(fill, m.ones(3)) for fill in (init.eye_, init.dirac_, init.xavier_normal_)]
    yield error_of(init.calculate_gain, "gelu"), error_of(init.kaiming_normal_, m.eye(2), 0, "x")


@same_in_pytorch
def test_clipping(m):
    net, utils = m.nn.Linear(3, 2), m.nn.utils
    yield utils.clip_grad_norm_(net.parameters(), 1)
    for limit, order in [(1, 2), (100, 2), (0.5, "inf"), (2, 1)]:
        net(m.randn(3)).square().sum().mul(9).backward()
        yield utils.clip_grad_norm_(net.parameters(), limit, order), net.weight.grad
    utils.clip_grad_value_(net.weight, 0.1)
    net.bias.grad[0] = math.inf
    yield net.weight.grad, error_of(utils.clip_grad_norm_, net.parameters(), 1, 2, True)


@same_in_pytorch
def test_parameters_as_a_vector(m):
    net = m.nn.Linear(3, 2)
    vector = m.nn.utils.parameters_to_vector(net.parameters())
    m.nn.utils.vector_to_parameters(vector.flip(0), net.parameters())
    yield vector, vector.requires_grad, net.state_dict()


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        *(("weight_norm", {"dim": dim}) for dim in (0, 1, None)),
        ("spectral_norm", {}),
        ("spectral_norm", {"dim": 1, "n_power_iterations": 3}),
    ],
)
def test_normalized_weights(name, options):
    layer, peer = check_layer(
        lambda nn: getattr(nn.utils, name)(nn.Linear(4, 3), **options), torch.eye(4)
    )
    assert layer.state_dict()._metadata == peer.state_dict()._metadata
    getattr(nn.utils, f"remove_{name}")(layer)
    getattr(torch.nn.utils, f"remove_{name}")(peer)
    assert list(layer.state_dict()) == list(peer.state_dict())
    assert_matches(layer.weight.detach(), peer.weight.detach())
