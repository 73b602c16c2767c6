"""Schedules that fall and rise again: cosines, triangles and the one-cycle policy."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from pyth._core.arguments import check_choice, check_fraction
from pyth.optim.lr_scheduler.base import (
    LRScheduler,
    Rates,
    for_each_group,
    set_rate,
    state_of_callable,
)
from pyth.optim.optimizer import Group, Optimizer, StateDict

__all__ = ["CosineAnnealingLR", "CosineAnnealingWarmRestarts", "CyclicLR", "OneCycleLR"]


def along_cosine(start: Any, end: Any, progress: float) -> Any:
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2


def along_line(start: Any, end: Any, progress: float) -> Any:
    return start + (end - start) * progress


def require_count(value: object, name: str) -> int:
    if not isinstance(value, int) or value < 1:
        raise ValueError(f"{name} must be a positive integer, got {value!r}")
    return value


class CosineAnnealingLR(LRScheduler):
    """Takes the rate down to `eta_min` along half a cosine of `T_max` epochs, and then back."""

    def __init__(
        self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer, last_epoch)

    def _height(self, epoch: int) -> float:
        return (1 + math.cos(math.pi * epoch / self.T_max)) / 2

    def get_lr(self) -> Rates:
        epoch, floor = self.last_epoch, self.eta_min
        if self._is_initial:
            return self._present_rates()
        if self._step_count == 1 and epoch > 0:
            return self._get_closed_form_lr()
        if (epoch - 1) % (2 * self.T_max) == self.T_max:  # no factor leads up from the floor
            pairs = zip(self._present_rates(), self.base_lrs, strict=False)
            return [rate + (base - floor) * (1 - self._height(1)) for rate, base in pairs]
        factor = self._height(epoch) / self._height(epoch - 1)
        return [floor + (rate - floor) * factor for rate in self._present_rates()]

    def _get_closed_form_lr(self) -> Rates:
        progress = self.last_epoch / self.T_max
        return [along_cosine(base, self.eta_min, progress) for base in self.base_lrs]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Takes the rate down a cosine in `T_0` epochs and restarts, each run `T_mult` times longer."""

    def __init__(
        self,
        optimizer: Optimizer,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0.0,
        last_epoch: int = -1,
    ) -> None:
        self.T_0 = self.T_i = require_count(T_0, "T_0")
        self.T_mult = require_count(T_mult, "T_mult")
        if not isinstance(eta_min, (int, float)):
            raise ValueError(f"eta_min must be a number, got {eta_min!r:.80}")
        self.eta_min = eta_min
        self.T_cur: float = last_epoch  # how far into the present run, which lasts T_i
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> Rates:
        return [along_cosine(base, self.eta_min, self.T_cur / self.T_i) for base in self.base_lrs]

    def step(self, epoch: float | None = None) -> None:
        """Set the rates for the next epoch, or for the one given, which may have a fraction."""
        if epoch is None and self.last_epoch >= 0:
            epoch = self.last_epoch + 1
            self.T_cur += 1
            if self.T_cur >= self.T_i:
                self.T_cur %= self.T_i
                self.T_i *= self.T_mult
        else:
            epoch = 0 if epoch is None else epoch
            if not 0 <= epoch < math.inf:
                raise ValueError(f"epoch must be finite and at least 0, got {epoch}")
            start, length = 0, self.T_0
            while self.T_mult > 1 and epoch >= start + length:
                start, length = start + length, length * self.T_mult
            self.T_cur, self.T_i = (epoch - start) % length, length
        self._go_to(math.floor(epoch))


class _MomentumCycle(LRScheduler):
    """A schedule that also lowers the momentum, or Adam's first beta, as it raises the rate."""

    def _momentum_bounds(
        self, optimizer: Optimizer, cycle_momentum: bool, base_momentum: Any, max_momentum: Any
    ) -> list[tuple[float, float]]:
        """Check the arguments, and return each group's least and greatest momentum."""
        self.cycle_momentum = cycle_momentum
        if not cycle_momentum:
            return []
        if not {"momentum", "betas"} & optimizer.defaults.keys():
            raise ValueError(
                f"{type(optimizer).__name__} has neither momentum nor betas, "
                "so pass cycle_momentum=False"
            )
        self.use_beta1 = "betas" in optimizer.defaults
        least = for_each_group(optimizer, base_momentum, "base_momentum")
        return list(
            zip(least, for_each_group(optimizer, max_momentum, "max_momentum"), strict=True)
        )

    def _start_momenta(self, optimizer: Optimizer, bounds: list[tuple[float, float]]) -> None:
        for group, (least, most) in zip(optimizer.param_groups, bounds, strict=False):
            group.update(max_momentum=most, base_momentum=least)
            self._set_momentum(group, most)

    def _set_momentum(self, group: Group, momentum: float) -> None:
        if self.use_beta1:
            group["betas"] = (momentum, *group["betas"][1:])
        else:
            group["momentum"] = momentum


class CyclicLR(_MomentumCycle):
    """Takes the rate from `base_lr` to `max_lr` and back in straight lines, again and again.

    The height stays ("triangular"), halves with each cycle ("triangular2"), or is multiplied by
    `gamma` at each step ("exp_range"), unless `scale_fn` gives it from the cycle or the step.
    """

    _unsaved = ("_scale_fn_custom",)

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: float | Sequence[float],
        max_lr: float | Sequence[float],
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: float | Sequence[float] = 0.8,
        max_momentum: float | Sequence[float] = 0.9,
        last_epoch: int = -1,
    ) -> None:
        base_lrs = for_each_group(optimizer, base_lr, "base_lr")
        self.max_lrs = for_each_group(optimizer, max_lr, "max_lr")
        down = step_size_up if step_size_down is None else step_size_down
        if not (step_size_up > 0 and down >= 0):
            raise ValueError(f"a cycle cannot take {step_size_up} steps up and {down} down")
        self.total_size = float(step_size_up + down)
        self.step_ratio = step_size_up / self.total_size
        if scale_fn is None:
            check_choice(mode, ("triangular", "triangular2", "exp_range"), "CyclicLR", "mode")
            scale_mode = "iterations" if mode == "exp_range" else "cycle"
        self.mode, self.gamma, self.scale_mode = mode, gamma, scale_mode
        self._scale_fn_custom = scale_fn
        bounds = self._momentum_bounds(optimizer, cycle_momentum, base_momentum, max_momentum)
        if cycle_momentum:
            self.base_momentums, self.max_momentums = map(list, zip(*bounds, strict=True))
        if last_epoch == -1:
            self._start_momenta(optimizer, bounds)
            for group, rate in zip(optimizer.param_groups, base_lrs, strict=True):
                set_rate(group, rate)
        super().__init__(optimizer, last_epoch)
        self.base_lrs = base_lrs

    def scale_fn(self, x: float) -> float:
        """Return the share of its full height that this cycle, or this step, has."""
        if self._scale_fn_custom is not None:
            return self._scale_fn_custom(x)
        if self.mode == "triangular":
            return 1.0
        return math.pow(0.5, x - 1) if self.mode == "triangular2" else math.pow(self.gamma, x)

    def get_lr(self) -> Rates:
        cycles, progress = divmod(self.last_epoch / self.total_size, 1)
        peak = self.step_ratio
        height = progress / peak if progress <= peak else (1 - progress) / (1 - peak)
        height *= self.scale_fn(int(cycles) + 1 if self.scale_mode == "cycle" else self.last_epoch)
        if self.cycle_momentum:
            bounds = zip(self.max_momentums, self.base_momentums, strict=True)
            for group, (most, least) in zip(self.optimizer.param_groups, bounds, strict=False):
                self._set_momentum(group, along_line(most, least, height))
        return [along_line(*ends, height) for ends in zip(self.base_lrs, self.max_lrs, strict=True)]

    def state_dict(self) -> StateDict:
        return super().state_dict() | {"_scale_fn_custom": state_of_callable(self._scale_fn_custom)}

    def load_state_dict(self, state_dict: StateDict) -> None:
        if state := state_dict.get("_scale_fn_custom"):
            vars(self._scale_fn_custom).update(state)
        super().load_state_dict(state_dict)


class OneCycleLR(_MomentumCycle):
    """Takes the rate up to `max_lr`, and then far below where it began. Step it after each batch.

    It starts at `max_lr / div_factor`, and ends `final_div_factor` times lower than that.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: float | Sequence[float],
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: float | Sequence[float] = 0.85,
        max_momentum: float | Sequence[float] = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        peaks = for_each_group(optimizer, max_lr, "max_lr")
        if total_steps is None:
            if epochs is None or steps_per_epoch is None:
                raise ValueError("OneCycleLR needs total_steps, or epochs and steps_per_epoch")
            require_count(epochs, "epochs")
            total_steps = epochs * require_count(steps_per_epoch, "steps_per_epoch")
        self.total_steps = require_count(total_steps, "total_steps")
        check_fraction(pct_start, "OneCycleLR", "pct_start")
        check_choice(anneal_strategy, ("cos", "linear"), "OneCycleLR", "anneal_strategy")
        self._anneal_func_type = anneal_strategy

        # Each turning point: its step, and the keys of a group's rate and momentum there.
        top = float(pct_start * total_steps) - 1
        points = [(0.0, "initial_lr", "max_momentum"), (top, "max_lr", "base_momentum")]
        if three_phase:
            points.append((2 * top, "initial_lr", "max_momentum"))
        points.append((total_steps - 1, "min_lr", "max_momentum"))
        self._schedule_phases: list[dict[str, Any]] = [
            {
                "end_step": b[0],
                "start_lr": a[1],
                "end_lr": b[1],
                "start_momentum": a[2],
                "end_momentum": b[2],
            }
            for a, b in pairwise(points)
        ]
        bounds = self._momentum_bounds(optimizer, cycle_momentum, base_momentum, max_momentum)
        if last_epoch == -1:
            for group, peak in zip(optimizer.param_groups, peaks, strict=True):
                first = peak / div_factor
                group.update(initial_lr=first, max_lr=peak, min_lr=first / final_div_factor)
            self._start_momenta(optimizer, bounds)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> Rates:
        step, start = self.last_epoch, 0.0
        if step > self.total_steps:
            raise ValueError(f"OneCycleLR cannot take step {step} of {self.total_steps} in total")
        for phase in self._schedule_phases:
            if step <= phase["end_step"] or phase is self._schedule_phases[-1]:
                break
            start = phase["end_step"]
        progress = (step - start) / (phase["end_step"] - start) if phase["end_step"] != start else 1
        along = along_cosine if self._anneal_func_type == "cos" else along_line

        def value(group: Group, name: str) -> Any:
            return along(group[phase[f"start_{name}"]], group[phase[f"end_{name}"]], progress)

        for group in self.optimizer.param_groups if self.cycle_momentum else ():
            self._set_momentum(group, value(group, "momentum"))
        return [value(group, "lr") for group in self.optimizer.param_groups]
