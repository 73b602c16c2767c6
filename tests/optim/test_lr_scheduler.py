"""Each scheduler is put through the same use in both libraries."""

import copy
import pickle

import pytest
from support.optimizers import assert_same, through_file
from support.oracle import torch

import pyth
from pyth.optim import lr_scheduler

pytestmark = pytest.mark.filterwarnings("ignore:.*epoch parameter")

SIMPLE = [
    "LambdaLR(o, [lambda e: 0.9**e, Decay(0.5)]",
    "MultiplicativeLR(o, Decay(0.9)",
    "StepLR(o, 2, 0.5",
    "MultiStepLR(o, [0, 4, 4, 9], 0.5",
    "ConstantLR(o, 0.25, 4",
    "LinearLR(o, 0.2, 0.9, 7",
    "LinearLR(o, 1.0, 0.0, 4",
    "ExponentialLR(o, 0.9",
    "PolynomialLR(o, 9, 2.0",
    "CosineAnnealingLR(o, 5, 0.01",
    "CosineAnnealingLR(o, 1",
    "CosineAnnealingWarmRestarts(o, 3",
    "CosineAnnealingWarmRestarts(o, 2, 3, 0.01",
    "CyclicLR(o, [0.01, 0.02], 0.5, 3",
    "CyclicLR(o, 0.01, [0.5, 0.6], 2, 3, 'triangular2', base_momentum=[0.5, 0.6]",
    "CyclicLR(o, 0.01, 0.5, 2, mode='exp_range', gamma=0.9, cycle_momentum=False",
    "CyclicLR(o, 0.01, 0.5, 2, scale_fn=Decay(0.5), scale_mode='iterations'",
    "OneCycleLR(o, [0.5, 0.7], 16",
    "OneCycleLR(o, 0.5, None, 4, 5, 0.25, 'linear', three_phase=True",
    "OneCycleLR(o, 0.5, 17, pct_start=0.0, cycle_momentum=False",
]
OTHERS = [
    "ReduceLROnPlateau(o, patience=1, cooldown=2, min_lr=[0.002, 0]",
    "ReduceLROnPlateau(o, 'max', 0.5, 0, 0.5, 'abs', eps=0.01",
    "ReduceLROnPlateau(o, 'max', 0.5, 1, 0.5",
    "SequentialLR(o, [LinearLR(o, 0.1, 1.0, 3), CosineAnnealingLR(o, 6), StepLR(o, 2)], [3, 8]",
    "SequentialLR(o, [ConstantLR(o), CosineAnnealingWarmRestarts(o, 3, 2)], [2]",
    "SequentialLR(o, [ExponentialLR(o, 0.5), LambdaLR(o, Decay(0.9)), ConstantLR(o)], [6, 9]",
    "SequentialLR(o, [LinearLR(o), ExponentialLR(o, 0.9)], [0]",
    "ChainedScheduler([ConstantLR(o), ExponentialLR(o, 0.9), CosineAnnealingLR(o, 9)]",
    "ChainedScheduler([SequentialLR(o, [LinearLR(o), StepLR(o, 2)], [3]), PolynomialLR(o, 20)]",
]


class Decay:
    def __init__(self, gamma):
        self.gamma = gamma

    def __call__(self, epoch):
        return self.gamma**epoch


class Run:
    def __init__(self, m, text, optimizer="SGD", rate=float):
        groups = [{"params": [m.ones(1)], "lr": rate(lr)} for lr in (0.1, 0.3)]
        self.m, self.optimizer, self.log = m, getattr(m.optim, optimizer)(groups), []
        self.start(text)

    def start(self, text):
        names = vars(self.m.optim.lr_scheduler) | {"o": self.optimizer, "Decay": Decay}
        self.scheduler = eval(f"{text})", names)
        self.note()

    def note(self):
        self.log.append(copy.deepcopy([self.scheduler.get_last_lr(), *self.states()]))

    def states(self):
        return self.optimizer.state_dict(), self.scheduler.state_dict()

    def step(self, count, *epoch):
        for _ in range(count):
            self.optimizer.step()
            follows_metric = hasattr(self.scheduler, "patience")
            self.scheduler.step(*([len(self.log) * 7 % 5] if follows_metric else epoch))
            self.note()
        return self


def compare(use):
    assert_same(use(pyth).log, use(torch).log)


@pytest.mark.parametrize("optimizer", ["SGD", "Adam"])
@pytest.mark.parametrize("text", SIMPLE + OTHERS)
def test_rates_and_state_are_pytorchs(text, optimizer):
    def use(m):
        run = Run(m, text, optimizer).step(7)
        run.optimizer.param_groups[0]["lr"] = 0.77
        return run.step(8)

    compare(use)


@pytest.mark.parametrize("text", SIMPLE)
def test_jumping_to_an_epoch(text):
    compare(lambda m: Run(m, text).step(1, 8).step(2).step(1, 0).step(1, 4).step(2))


def test_warm_restarts_take_fractions():
    text = "CosineAnnealingWarmRestarts(o, 2, 2"
    compare(lambda m: Run(m, text).step(1, 0.5).step(1, 6.25).step(2).step(1, 14))


@pytest.mark.parametrize("done", [3, 4])
@pytest.mark.parametrize("text", SIMPLE)
def test_resuming_from_last_epoch(text, done):
    def use(m):
        run = Run(m, text).step(done)
        run.start(f"{text}, last_epoch=3")
        return run.step(4)

    compare(use)


@pytest.mark.parametrize("text", SIMPLE + OTHERS)
def test_resuming_from_the_other_librarys_file(text):
    def use(m):
        other = torch if m is pyth else pyth
        saved = through_file(list(Run(other, text).step(5).states()), other, m)
        run = Run(m, text.replace("Decay(0.5)", "Decay(0.1)"))
        run.optimizer.load_state_dict(saved[0])
        run.scheduler.load_state_dict(saved[1])
        del run.log[:]
        return run.step(6)

    compare(use)


@pytest.mark.parametrize("text", [SIMPLE[2], SIMPLE[9], SIMPLE[17], OTHERS[0], OTHERS[3]])
def test_a_tensor_rate_changes_in_place(text):
    def use(m):
        run = Run(m, text, rate=m.tensor)
        rate = run.optimizer.param_groups[0]["lr"]
        assert run.step(9).optimizer.param_groups[0]["lr"] is rate
        return run

    compare(use)


def test_a_subclass_needs_only_get_lr():
    def use(m):
        class Warmup(m.optim.lr_scheduler._LRScheduler):
            def get_lr(self):
                assert self._get_lr_called_within_step
                return [rate * self._step_count + self.last_epoch for rate in self.base_lrs]

        run = Run(m, SIMPLE[2])
        run.scheduler = Warmup(run.optimizer)
        return run.step(3)

    compare(use)


def test_a_scheduler_pickles_with_its_optimizer():
    run = Run(pyth, OTHERS[3]).step(2)
    run.optimizer, run.scheduler = pickle.loads(pickle.dumps((run.optimizer, run.scheduler)))
    assert_same(run.step(8).log, Run(torch, OTHERS[3]).step(10).log)


@pytest.mark.parametrize(
    "text",
    [
        "ChainedScheduler([ConstantLR(o, 0.5, 2), ExponentialLR(o, 0.5)])",
        "SequentialLR(o, [ConstantLR(o, 0.5), ExponentialLR(o, 0.5)], [2])",
    ],
)
def test_a_later_stage_may_be_combined_too(text):
    alone = Run(torch, text[:-1]).step(4).log
    staged = Run(pyth, f"SequentialLR(o, [LinearLR(o), {text}], [3]").step(7).log
    assert_same([rates for rates, *_ in staged[3:]], [rates for rates, *_ in alone])


def test_a_failed_load_or_step_changes_nothing():
    run = Run(pyth, OTHERS[5]).step(2)
    saved = copy.deepcopy(run.scheduler.state_dict())
    saved["_schedulers"][1]["lr_lambdas"].pop()
    with pytest.raises(ValueError, match="1 values for 2"):
        run.step(1).scheduler.load_state_dict(saved)
    assert run.scheduler.state_dict() == run.log[-1][2]
    run = Run(pyth, SIMPLE[17]).step(16)
    with pytest.raises(ValueError, match="step 17 of 16"):
        run.step(1)
    assert run.scheduler.state_dict() == run.log[-1][2]


def test_stepping_before_the_optimizer_warns():
    scheduler = lr_scheduler.StepLR(pyth.optim.SGD([pyth.ones(1)]), 1)
    with pytest.warns(UserWarning, match="before optimizer.step"):
        scheduler.step()


@pytest.mark.parametrize(
    "text, error",
    [
        ("StepLR(None, 1", TypeError),
        ("StepLR(o, 1, last_epoch=3", KeyError),
        ("LambdaLR(o, [abs]", ValueError),
        ("ConstantLR(o, 2", ValueError),
        ("LinearLR(o, 0", ValueError),
        ("CosineAnnealingWarmRestarts(o, 1.5", ValueError),
        ("CyclicLR(o, 0.1, 1, mode='square'", ValueError),
        ("OneCycleLR(o, 1", ValueError),
        ("OneCycleLR(o, 1, 10, pct_start=2.0", ValueError),
        ("ReduceLROnPlateau(o, factor=1", ValueError),
        ("ReduceLROnPlateau(o, 'least'", ValueError),
        ("SequentialLR(o, [ConstantLR(o)], [1]", ValueError),
        ("ChainedScheduler([ReduceLROnPlateau(o)]", ValueError),
        ("ChainedScheduler([]", ValueError),
    ],
)
def test_bad_arguments_raise_as_in_pytorch(text, error):
    for m in pyth, torch:
        with pytest.raises(error):
            Run(m, text)


def test_a_subclass_may_override_what_a_plateau_does():
    def epochs_of_change(m):
        class Logged(m.optim.lr_scheduler.ReduceLROnPlateau):
            def _reduce_lr(self, epoch):
                super()._reduce_lr(epoch)
                self._reset()
                log.append((epoch, self.optimizer.param_groups[0]["lr"]))

        log, scheduler = [], Logged(m.optim.SGD([m.ones(1)], 1.0), patience=1)
        for _ in range(7):
            scheduler.step(1.0)
        return log

    assert epochs_of_change(pyth) == epochs_of_change(torch) != []
