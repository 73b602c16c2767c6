"""The schedule that follows a metric rather than the epoch."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import SupportsFloat

from pyth._core.arguments import check_choice
from pyth.optim.lr_scheduler.base import LRScheduler, for_each_group, set_rate
from pyth.optim.optimizer import Optimizer

__all__ = ["ReduceLROnPlateau"]


class ReduceLROnPlateau(LRScheduler):
    """Multiplies the rate by `factor` once a metric has not improved for over `patience` epochs.

    To improve is to beat the best by `threshold`: a share of it ("rel") or an amount ("abs"). The
    `cooldown` epochs after a change do not count, and a change of at most `eps` is not made.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float | Sequence[float] = 0,
        eps: float = 1e-8,
    ) -> None:
        if not factor < 1:
            raise ValueError(f"factor must be below 1, got {factor}")
        check_choice(mode, ("min", "max"), "ReduceLROnPlateau", "mode")
        check_choice(threshold_mode, ("rel", "abs"), "ReduceLROnPlateau", "threshold_mode")
        self.min_lrs = for_each_group(optimizer, min_lr, "min_lr")
        self.default_min_lr = None if isinstance(min_lr, (list, tuple)) else min_lr
        self.optimizer, self.mode, self.factor, self.eps = optimizer, mode, factor, eps
        self.threshold, self.threshold_mode = threshold, threshold_mode
        self.patience, self.cooldown = patience, cooldown
        self.mode_worse = math.inf if mode == "min" else -math.inf
        self.last_epoch, self._last_lr = 0, self._present_rates()
        self._reset()

    @property
    def in_cooldown(self) -> bool:
        return self.cooldown_counter > 0

    # Programs call and override the next three, under these names.

    def _reset(self) -> None:
        self.best, self.cooldown_counter, self.num_bad_epochs = self.mode_worse, 0, 0

    def _is_better(self, metric: float, best: float) -> bool:
        margin = -self.threshold if self.mode == "min" else self.threshold
        target = best * (1 + margin) if self.threshold_mode == "rel" else best + margin
        return metric < target if self.mode == "min" else metric > target

    def _reduce_lr(self, epoch: int) -> None:
        for group, least in zip(self.optimizer.param_groups, self.min_lrs, strict=True):
            rate = float(group["lr"])
            lowered = max(rate * self.factor, least)
            if rate - lowered > self.eps:
                set_rate(group, lowered)

    def step(self, metrics: SupportsFloat, epoch: int | None = None) -> None:  # type: ignore[override]
        """Take the metric of the epoch that has just ended."""
        metric = float(metrics)
        if len(self.min_lrs) != len(self.optimizer.param_groups):  # a group has been added
            floor = self.min_lrs if self.default_min_lr is None else self.default_min_lr
            self.min_lrs = for_each_group(self.optimizer, floor, "min_lr")
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self.num_bad_epochs += 1
        if self._is_better(metric, self.best):
            self.best, self.num_bad_epochs = metric, 0
        if self.in_cooldown:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown_counter - 1, 0
        if self.num_bad_epochs > self.patience:
            self._reduce_lr(self.last_epoch)
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
        self._last_lr = self._present_rates()
