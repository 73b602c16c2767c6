"""The fused optimizers, step by step beside PyTorch's."""

import itertools
import math

import numpy as np
import pytest
from support.optimizers import CASES, Twins, assert_same, each_case
from support.oracle import EXACT, assert_matches, ours, scattered, torch

import pyth
from pyth import optim


@each_case
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_steps_follow_pytorch(name, options, dtype):
    if name == "SparseAdam" and dtype == "complex128":
        pytest.skip("PyTorch has none")
    twins = Twins(name, options, dtype)
    assert repr(twins.ours) == repr(twins.theirs)
    twins.compare()
    twins.step(12)
    twins.compare()


@pytest.mark.kernels
@pytest.mark.parametrize("name", sorted({name for name, _ in CASES} - {"SparseAdam"}))
def test_any_layout_gives_the_same_bits(name, tmp_path):
    rng = np.random.default_rng(0)
    values = torch.randn(3, 2, 41, 19, 53, generator=torch.Generator().manual_seed(0))
    pyth.save(pyth.zeros(values[0].numel()), tmp_path / "odd.t7")
    misaligned = pyth.load(tmp_path / "odd.t7", mmap=True)
    assert misaligned.data_ptr() % 4
    layouts = [
        lambda x: ours(x.clone()),
        lambda x: ours(x.contiguous(memory_format=torch.channels_last)),
        lambda x: ours(scattered(rng, x)),
    ]
    pairs = [*itertools.product(layouts, repeat=2)]
    pairs.append((lambda x: misaligned.view(x.shape).copy_(ours(x)), layouts[0]))
    results = []
    for of_param, of_grad in pairs:
        param = of_param(values[0]).requires_grad_()
        optimizer = getattr(optim, name)([param], weight_decay=0.1)
        for grad in values[1:]:
            param.grad = of_grad(grad)
            optimizer.step()
        results.append(param.detach())
    assert not results[0].equal(ours(values[0]))
    assert all(result.equal(results[0]) for result in results)


def test_threads_change_nothing():
    results, before = [], pyth.get_num_threads()
    try:
        for threads in 1, 3:
            pyth.set_num_threads(threads)
            twins = Twins("Adam", {"amsgrad": True}, "float32", [(100_003,)])
            twins.step(3)
            twins.compare()
            results.append(twins.params[0][0])
    finally:
        pyth.set_num_threads(before)
    assert results[0].equal(results[1])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", ["SGD", "Adam", "Adadelta"])
def test_half_precision_is_rounded_once(name, dtype):
    value, grad = torch.randn(2, 40_001, generator=torch.Generator().manual_seed(0)).to(dtype)
    param, peer = ours(value), value.float()
    param.grad, peer.grad = ours(grad), grad.float()
    optimizer = getattr(optim, name)([param], lr=0.1)
    optimizer.step()
    getattr(torch.optim, name)([peer], lr=0.1).step()
    assert_matches(param, peer.to(dtype), rtol=torch.finfo(dtype).eps, atol=1e-6)
    state = optimizer.state[param]
    assert all(state[key].dtype == param.dtype for key in state.keys() - {"step"})


@pytest.mark.kernels
@each_case
def test_special_values_spread_as_in_pytorch(name, options):
    specials = [0.0, 1.0, math.inf, -math.inf, math.nan, 1e-30]
    value, grad = torch.tensor(list(itertools.product(specials, repeat=2))).double().T
    twins = Twins(name, options, "float64", [value.shape])
    for param, convert in zip(twins.params[0], (ours, torch.clone), strict=True):
        param.detach().copy_(convert(value))
    twins.step(1, grad)
    assert_matches(twins.params[0][0].detach().isfinite(), twins.params[0][1].isfinite())


@pytest.mark.parametrize(
    "name, options",
    [
        ("SGD", {"maximize": True}),
        ("SGD", {"momentum": 0.9, "dampening": 0.3}),
        ("SGD", {"momentum": 0.9, "nesterov": True}),
        ("Adagrad", {"lr_decay": 0.1, "maximize": True}),
    ],
)
def test_sparse_gradients(name, options):
    twins = Twins(name, options, "float64", [(7, 3), (9,)], sparse=True)
    twins.step(6)
    twins.compare()


@pytest.mark.parametrize(
    "name, options", [("Adam", {}), ("SGD", {"weight_decay": 1}), ("Adagrad", {"weight_decay": 1})]
)
def test_sparse_gradients_are_refused_where_pytorch_refuses_them(name, options):
    with pytest.raises(RuntimeError, match="sparse gradients"):
        Twins(name, options, "float32", sparse=True).step(1)


def test_tensors_serve_as_rates_and_betas():
    options = {"lr": torch.tensor(0.125), "betas": (torch.tensor(0.5), torch.tensor(0.75))}
    twins = Twins("AdamW", options, "float32")
    twins.step(4)
    twins.compare()


def test_groups_have_their_own_options_which_may_change():
    twins = Twins("SGD", {}, "float64")
    for side, optimizer in enumerate([twins.ours, twins.theirs]):
        optimizer.param_groups[0]["params"].pop()
        optimizer.add_param_group({"params": twins.params[-1][side], "lr": 0.5, "momentum": 0.5})
    twins.step(3)
    for optimizer in twins.ours, twins.theirs:
        optimizer.param_groups[0].update(lr=0.2, momentum=0.9, dampening=0.5)
    twins.step(3)
    twins.compare()


def test_a_parameter_that_is_listed_twice_takes_two_steps():
    twins = Twins("Adam", {}, "float64", [(3,)])
    for optimizer in twins.ours, twins.theirs:
        optimizer.param_groups[0]["params"] *= 2
    twins.step(3)
    twins.compare()


@pytest.mark.kernels
def test_idle_averages_reach_zero_and_never_rest_on_subnormals():
    param = pyth.ones(3)
    optimizer = optim.Adam([param], betas=(0.6, 0.6))
    for step in range(250):
        param.grad = pyth.full((3,), float(step == 0))
        optimizer.step()
    for key in "exp_avg", "exp_avg_sq":
        assert optimizer.state[param][key].tolist() == [0, 0, 0]


def test_autograd_notices_a_step():
    for dtype in pyth.float32, pyth.float16:
        param = pyth.ones(3, dtype=dtype, requires_grad=True)
        loss = (param * param).sum()
        loss.backward(retain_graph=True)
        optim.SGD([param], lr=0.25).step()
        assert_matches(param.detach().float(), torch.full((3,), 0.5), **EXACT)
        with pytest.raises(RuntimeError, match=r"in.?place"):
            loss.backward()


@pytest.mark.parametrize(
    "spoil, error, message",
    [
        (lambda group, state: state.update(exp_avg=pyth.zeros(2)), ValueError, r"shape \(2,\)"),
        (lambda group, state: state.update(exp_avg=pyth.zeros(3).half()), ValueError, "float16"),
        (lambda group, state: state.update(exp_avg=0.0), TypeError, "float"),
        (lambda group, state: state.update(step="one"), TypeError, "step"),
        (lambda group, state: state.update(exp_avg=pyth.zeros(1).expand(3)), Exception, "memory"),
        (lambda group, state: group.update(lr=None), TypeError, "None"),
        (lambda group, state: group.pop("betas"), ValueError, "lacks 'betas'"),
        (lambda group, state: group.update(differentiable=True), NotImplementedError, "differ"),
    ],
)
def test_a_failed_step_changes_nothing(spoil, error, message):
    fresh, first, last = params = [pyth.ones(3) for _ in range(3)]
    optimizer = optim.Adam([{"params": [fresh, first]}, {"params": [last]}])
    first.grad, last.grad = pyth.ones(3), pyth.ones(3)
    optimizer.step()
    fresh.grad = pyth.ones(3)
    spoil(optimizer.param_groups[1], optimizer.state[last])
    before = [param.tolist() for param in params]
    with pytest.raises(error, match=message):
        optimizer.step()
    assert [param.tolist() for param in params] == before
    assert fresh not in optimizer.state
    assert_same(optimizer.state[first]["step"], torch.tensor(1.0))


@pytest.mark.parametrize(
    "name, options",
    [
        ("SGD", {"lr": -1}),
        ("SGD", {"nesterov": True}),
        ("SGD", {"lr": torch.ones(2)}),
        ("Adam", {"betas": (1.0, 0.5)}),
        ("Adam", {"eps": math.nan}),
        ("AdamW", {"weight_decay": -1}),
        ("Adadelta", {"rho": 2}),
        ("Adagrad", {"lr_decay": -1}),
        ("RMSprop", {"alpha": -1}),
        ("LBFGS", {"lr": -1}),
    ],
)
def test_bad_options_are_named(name, options):
    with pytest.raises(ValueError):
        getattr(torch.optim, name)([torch.ones(1)], **options)
    with pytest.raises(ValueError, match=next(iter(options))):
        getattr(optim, name)([pyth.ones(1)], **{key: ours(options[key]) for key in options})


@pytest.mark.parametrize(
    "name, options, sparse",
    [("AdamW", {}, False), ("SparseAdam", {}, True), ("SGD", {"momentum": 0.9}, True)],
)
def test_a_layer_trains_as_in_pytorch(name, options, sparse):
    def train(m):
        m.manual_seed(0)
        table = m.nn.Embedding(9, 4, sparse=sparse, dtype=m.float64)
        optimizer = getattr(m.optim, name)(table.named_parameters(), lr=0.1, **options)
        for step in range(6):
            optimizer.zero_grad(set_to_none=step % 2 == 0)
            for _ in range(2):
                table(m.randint(9, (3,))).sin().sum().backward()
            optimizer.step()
        return table.weight, optimizer.state_dict()

    assert_same(train(pyth), train(torch))
