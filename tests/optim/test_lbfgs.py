"""L-BFGS must try the points that PyTorch's does."""

import copy

import pytest
from support.optimizers import assert_same, through_file
from support.oracle import torch

import pyth

LOSSES = {
    "rosenbrock": lambda x: (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum(),
    "distant": lambda x: ((x - 300) ** 2 + 1).sqrt().sum() + (x[0] - x[1]) ** 2 / 1e3,
    "bumpy": lambda x: ((5 * x).sin() + x**2 / 4).sum(),
    "kinked": lambda x: (x - 0.3).abs().sum() + (x * x).sum() / 10,
    "solved": lambda x: (x * 0).sum(),
}


class Problem:
    def __init__(self, m, loss, dtype="float64", **options):
        start = m.tensor([-1.2, 1.0, 0.7, -0.4, 2.1], dtype=getattr(m, dtype))
        self.params = [start[:4].view(2, 2).t().contiguous(), start[4].clone(), start[:2].clone()]
        self.m, self.loss, self.points = m, LOSSES[loss], []
        self.optimizer = m.optim.LBFGS([p.requires_grad_() for p in self.params], **options)

    def closure(self):
        self.optimizer.zero_grad()
        x = self.m.cat([param.reshape(-1) for param in self.params[:2]])  # the last is unused
        x = x.real + x.imag * x.real + x.imag if x.is_complex() else x
        self.points.append(x.detach())
        loss = self.loss(x)
        loss.backward()
        return loss

    def run(self, steps):
        return [self.optimizer.step(self.closure) for _ in range(steps)], self.points, self.params


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    "options",
    [
        {"lr": 0.1, "max_iter": 4},
        {"lr": 0.05, "max_iter": 6, "max_eval": 3, "history_size": 2},
        {"max_iter": 4, "line_search_fn": "strong_wolfe"},
        {"max_iter": 1, "line_search_fn": "strong_wolfe"},
        {"max_iter": 3, "max_eval": 40, "lr": 30, "line_search_fn": "strong_wolfe"},
        {"max_iter": 3, "max_eval": 40, "lr": 1e-3, "line_search_fn": "strong_wolfe"},
        {"tolerance_grad": 2, "tolerance_change": 0.1, "line_search_fn": "strong_wolfe"},
    ],
    ids=str,
)
def test_iterates_are_pytorchs(loss, options):
    assert_same(*(Problem(m, loss, **options).run(3) for m in (pyth, torch)), 1e-6)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_other_dtypes(dtype):
    options = {"max_iter": 5, "line_search_fn": "strong_wolfe"}
    assert_same(*(Problem(m, "rosenbrock", dtype, **options).run(1) for m in (pyth, torch)), 1e-4)


def test_it_converges():
    problem = Problem(pyth, "rosenbrock", max_iter=200, line_search_fn="strong_wolfe")
    problem.run(1)
    assert problem.points[-1].tolist() == pytest.approx([1] * 5, abs=1e-4)


@pytest.mark.parametrize("search", [None, "strong_wolfe"])
def test_training_goes_on_from_the_other_librarys_file(search):
    own, peer = (
        Problem(m, "rosenbrock", lr=0.5, max_iter=4, line_search_fn=search) for m in (pyth, torch)
    )
    own.run(1), peer.run(1)
    saved = own.optimizer.state_dict(), peer.optimizer.state_dict()
    for state in saved:
        state["state"][0]["t"] = float(state["state"][0]["t"])  # PyTorch's may be a tensor
    assert_same(*saved, 1e-8)
    own.optimizer.load_state_dict(through_file(saved[1], torch, pyth))
    peer.optimizer.load_state_dict(through_file(saved[0], pyth, torch))
    assert_same(own.run(2), peer.run(2), 1e-6)


def test_a_closure_that_raises_changes_nothing():
    own, peer = (Problem(m, "rosenbrock", lr=0.5, max_iter=4) for m in (pyth, torch))
    own.run(1), peer.run(1)
    expected, calls = copy.deepcopy(peer.optimizer.state_dict()), iter(range(3))
    with pytest.raises(StopIteration):
        own.optimizer.step(lambda: (next(calls), own.closure())[1])
    assert_same(own.params, peer.params, 1e-8)
    assert_same(own.optimizer.state_dict(), expected, 1e-8)


def test_bad_arguments():
    with pytest.raises(ValueError, match="one parameter group"):
        pyth.optim.LBFGS([{"params": pyth.ones(1)}, {"params": pyth.ones(1)}])
    with pytest.raises(RuntimeError, match="'exact'"):
        Problem(pyth, "bumpy", line_search_fn="exact").run(1)
