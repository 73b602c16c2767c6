"""What `Optimizer` gives its subclasses, and state dicts to and from PyTorch."""

import copy
import inspect
import pickle

import pytest
from support.optimizers import Twins, assert_same, each_case, through_file
from support.oracle import torch

import pyth
from pyth import optim
from pyth.optim.optimizer import Optimizer, register_optimizer_step_post_hook, required


def test_signatures_are_pytorchs():
    def parameters(cls):
        return [(p.name, p.kind, p.default) for p in inspect.signature(cls).parameters.values()]

    for name in set(optim.__all__) - {"lr_scheduler"}:
        assert parameters(getattr(optim, name)) == parameters(getattr(torch.optim, name))
    for name in torch.optim.lr_scheduler.__all__:
        found, expected = (getattr(m.optim.lr_scheduler, name) for m in (pyth, torch))
        assert parameters(found) == parameters(expected)


@each_case
def test_training_goes_on_from_the_other_librarys_file(name, options):
    twins = Twins(name, options, "float64")
    twins.step(3)
    for_theirs = through_file(twins.ours.state_dict(), pyth, torch)
    for_ours = through_file(twins.theirs.state_dict(), torch, pyth)
    twins.ours = getattr(optim, name)([param for param, _ in twins.params])
    twins.theirs = getattr(torch.optim, name)([peer for _, peer in twins.params])
    twins.ours.load_state_dict(for_ours)
    twins.theirs.load_state_dict(for_theirs)
    twins.step(5)
    twins.compare()


@pytest.mark.parametrize("name", ["SGD", "Adam", "AdamW", "RMSprop", "Adagrad", "Adadelta"])
def test_state_from_older_versions_loads(name):
    twins = Twins(name, {"momentum": 0.9} if name == "SGD" else {}, "float32")
    twins.step(3)
    old = copy.deepcopy(twins.theirs.state_dict())
    later = "maximize foreach differentiable capturable amsgrad decoupled_weight_decay"
    for key in later.split():
        old["param_groups"][0].pop(key, None)
    for state in old["state"].values():
        state.update({"step": int(state["step"])} if "step" in state else {"momentum_buffer": None})
    twins.ours.load_state_dict(through_file(old, torch, pyth))
    twins.theirs.load_state_dict(old)
    twins.step(3)
    twins.compare()


def test_loaded_state_is_a_copy_in_the_parameters_dtype():
    source, target = Twins("Adam", {}, "float64"), Twins("Adam", {}, "float32")
    source.step(2)
    target.ours.load_state_dict(source.ours.state_dict())
    target.theirs.load_state_dict(copy.deepcopy(source.theirs.state_dict()))
    for param, peer in target.params:
        param.detach().zero_(), peer.detach().zero_()
    target.step(2)
    target.compare()
    source.compare()


@pytest.mark.parametrize(
    "spoil, error, message",
    [
        (lambda saved: saved["param_groups"][0]["params"].pop(), ValueError, r"\[3\].*\[4\]"),
        (lambda saved: saved["param_groups"].clear(), ValueError, "groups"),
        (lambda saved: saved["param_groups"][0].pop("betas"), ValueError, "betas"),
        (lambda saved: saved["state"][3].update(step=None), TypeError, "step"),
        (lambda saved: saved.pop("state"), KeyError, "state"),
    ],
)
def test_a_failed_load_changes_nothing(spoil, error, message):
    twins = Twins("Adam", {}, "float32")
    twins.step(2)
    saved = copy.deepcopy(twins.ours.state_dict())
    twins.step(1)
    spoil(saved)
    with pytest.raises(error, match=message):
        twins.ours.load_state_dict(saved)
    twins.compare()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_trains_on_by_itself(duplicate):
    twins = Twins("AdamW", {}, "float32")
    twins.ours.register_step_post_hook(lambda *_: None)
    twins.step(2)
    twins.ours = duplicate(twins.ours)
    copies = twins.ours.param_groups[0]["params"]
    twins.params = list(zip(copies, twins.theirs.param_groups[0]["params"], strict=True))
    twins.step(2)
    twins.compare()


def test_named_parameters():
    states = []
    for m in pyth, torch:
        optimizer = m.optim.SGD([("a", m.ones(1)), ("b", m.ones(2))])
        optimizer.add_param_group({"params": [("c", m.ones(3))], "lr": 1})
        with pytest.raises(ValueError, match="names"):
            optimizer.add_param_group({"params": [m.ones(3)]})
        saved = optimizer.state_dict()
        del saved["param_groups"][0]["param_names"]
        optimizer.load_state_dict(saved)
        states.append((optimizer.state_dict(), repr(optimizer)))
    assert states[0] == states[1]


@pytest.mark.parametrize(
    "params, error",
    [
        (lambda x: x, TypeError),
        (lambda x: [], ValueError),
        (lambda x: [1.0], TypeError),
        (lambda x: [x * 2], ValueError),
        (lambda x: [{"params": {x}}], TypeError),
        (lambda x: [{"params": x}, x], TypeError),
        (lambda x: [{"params": x}, {"params": [x]}], ValueError),
    ],
)
def test_bad_parameters_raise_as_in_pytorch(params, error):
    for m in pyth, torch:
        with pytest.raises(error):
            m.optim.SGD(params(m.ones(2, requires_grad=True)))


def test_zero_grad():
    param = pyth.ones(2, requires_grad=True)
    optimizer = optim.SGD([param, pyth.ones(1)])
    (param**3).sum().backward(create_graph=True)
    optimizer.zero_grad(set_to_none=False)
    assert (param.grad.tolist(), param.grad.requires_grad) == ([0, 0], False)
    param.grad = pyth.ones(2).to_sparse()
    optimizer.zero_grad(set_to_none=False)
    assert param.grad.to_dense().tolist() == [0, 0]
    optimizer.zero_grad()
    assert param.grad is None


def test_a_closure_runs_with_gradients():
    param = pyth.ones(2, requires_grad=True)

    def closure():
        (param * param).sum().backward()
        return "loss"

    with pyth.no_grad():
        assert optim.SGD([param], lr=0.25).step(closure) == "loss"
    assert param.tolist() == [0.5, 0.5]


class SignDescent(Optimizer):
    def __init__(self, params, lr=required):
        super().__init__(params, {"lr": lr})

    @pyth.no_grad()
    def step(self, scale=1):
        for group in self.param_groups:
            for param in group["params"]:
                self.state[param].setdefault("seen", []).append(param.grad.clone())
                param.sub_(param.grad.sign(), alpha=group["lr"] * scale)


class Twice(SignDescent):
    def step(self, scale=1):
        super().step(2 * scale)


def test_a_subclass_gets_state_dicts_and_hooks():
    with pytest.raises(ValueError, match="'lr'"):
        Twice([pyth.ones(1)])
    param, calls = pyth.ones(1), []
    param.grad = pyth.ones(1)
    optimizer = Twice([param], 0.125)
    optimizer.register_step_pre_hook(lambda _, args, kwargs: (args, {"scale": 3}))
    handles = [
        register_optimizer_step_post_hook(lambda *_: calls.append("all")),
        optimizer.register_step_post_hook(lambda _, args, kwargs: calls.append(kwargs)),
    ]
    optimizer.step()
    for handle in handles:
        handle.remove()
    optimizer.step()
    assert (param.item(), calls) == (-0.5, [{"scale": 3}, "all"])
    optimizer.load_state_dict(through_file(optimizer.state_dict(), pyth, pyth))
    assert_same(optimizer.state[param], {"seen": [torch.ones(1), torch.ones(1)]})


def test_state_dict_hooks_run_in_pytorchs_order():
    def record(m):
        optimizer, calls = m.optim.SGD([m.ones(1)]), []
        optimizer.register_state_dict_pre_hook(lambda _: calls.append(1))
        optimizer.register_state_dict_pre_hook(lambda _: calls.append(2), prepend=True)
        optimizer.register_state_dict_post_hook(lambda _, saved: saved | {"extra": 3})
        optimizer.register_load_state_dict_pre_hook(lambda _, s: calls.append(s.pop("extra")))
        optimizer.register_load_state_dict_post_hook(lambda _: calls.append(4))
        saved = optimizer.state_dict()
        optimizer.load_state_dict(saved)
        return calls, saved

    assert record(pyth) == record(torch)


def test_a_subclass_may_give_factors_by_position():
    class Old(Optimizer):
        def step(self):
            for p in self.param_groups[0]["params"]:
                p.data.add_(2, p.grad).sub_(pyth.tensor(3), p.grad)
                p.data.addcmul_(5, p.grad, p.grad).addcdiv_(7, p.grad, p.grad)

    p = pyth.ones(1, requires_grad=True)
    pyth.add(p, 3, p).backward()
    Old([p], {}).step()
    assert p.item() == 1 + 2 * 4 - 3 * 4 + 5 * 16 + 7
    with pytest.raises(TypeError, match="alpha"):
        p.add(2, p, alpha=3)
    with pytest.raises(TypeError, match="alpha by keyword"):
        p.add(p, 2)


def test_a_subclass_of_sgd_may_have_its_own_options():
    class Own(optim.SGD):
        def __init__(self, params):
            super(optim.SGD, self).__init__(params, {"lr": 0.5})

    optimizer = Own([pyth.ones(1)])
    optimizer.load_state_dict({"state": {}, "param_groups": [{"lr": 0.25, "params": [0]}]})
    assert optimizer.param_groups[0]["lr"] == 0.25


def test_none_restarts_the_momentum():
    p = pyth.zeros(1)
    p.grad = pyth.ones(1)
    optimizer = optim.SGD([p], 1.0, momentum=0.5)
    for _ in range(2):
        optimizer.state[p]["momentum_buffer"] = None
        optimizer.step()
    assert p.item() == -2
