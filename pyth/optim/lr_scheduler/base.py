"""`LRScheduler`, and what its subclasses share. Their attributes are their state dicts' keys."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeAlias

from pyth import Tensor
from pyth.optim.optimizer import Group, Optimizer, StateDict

__all__ = ["LRScheduler"]

Rates: TypeAlias = list[Any]  # a number, or a tensor of one, for each parameter group


def require_optimizer(optimizer: object) -> Optimizer:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"a scheduler needs an Optimizer, got {type(optimizer).__name__}")
    return optimizer


def for_each_group(optimizer: Optimizer, value: Any, name: str) -> list[Any]:
    """A list with a value for each group, from such a list or from one value for all."""
    count = len(require_optimizer(optimizer).param_groups)
    if not isinstance(value, (list, tuple)):
        return [value] * count
    if len(value) != count:
        raise ValueError(f"{name} has {len(value)} values for {count} parameter groups")
    return list(value)


def snapshot(rate: Any) -> Any:
    return rate.clone() if isinstance(rate, Tensor) else rate


def set_rate(group: Group, rate: Any) -> None:
    if isinstance(group["lr"], Tensor):
        group["lr"].fill_(float(rate))
    else:
        group["lr"] = rate


def state_of_callable(function: Callable[..., Any] | None) -> StateDict | None:
    """A callable object's attributes are saved, and nothing of a function."""
    if isinstance(function, FunctionType) or not hasattr(function, "__dict__"):
        return None
    return dict(vars(function))


class LRScheduler:
    """The base of all schedulers. A subclass has `get_lr`, which gives the rates for `last_epoch`.

    To resume, pass the number of the last epoch, with an optimizer whose state has been loaded.
    """

    _get_lr_called_within_step = _is_initial = False
    _unsaved: tuple[str, ...] = ()  # attributes that `state_dict` leaves out

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self.optimizer = require_optimizer(optimizer)
        for number, group in enumerate(optimizer.param_groups):
            if last_epoch == -1:
                group.setdefault("initial_lr", snapshot(group["lr"]))
            elif "initial_lr" not in group:
                raise KeyError(
                    f"last_epoch={last_epoch} resumes a schedule, but parameter group {number} "
                    "has no 'initial_lr'; load the optimizer's state first"
                )
        self.base_lrs: Rates = [snapshot(group["initial_lr"]) for group in optimizer.param_groups]
        self.last_epoch = last_epoch
        self._initial_step()

    def _initial_step(self) -> None:
        self._step_count, self._is_initial = 0, True
        try:
            self.step()
        finally:
            self._is_initial = False

    def get_lr(self) -> Rates:
        """Compute the rates for `step` to set. `get_last_lr` gives the present ones."""
        raise NotImplementedError(f"{type(self).__name__} does not define get_lr")

    def get_last_lr(self) -> Rates:
        """Return the rate that the last step gave to each parameter group."""
        return self._last_lr

    def step(self, epoch: int | None = None) -> None:
        """Set the rates for the next epoch, or for the one given."""
        if self._step_count == 1 and not self.optimizer._opt_called:
            warnings.warn(
                "lr_scheduler.step() was called before optimizer.step(), "
                "which skips the schedule's first rate",
                stacklevel=2,
            )
        self._step_count += 1
        try:
            self._go_to(epoch)
        except Exception:
            self._step_count -= 1
            raise

    def _go_to(self, epoch: int | None) -> None:
        """Most schedules scale the present rates, so that they combine. A jump cannot."""
        before = self.last_epoch
        self.last_epoch = before + 1 if epoch is None else epoch
        self._get_lr_called_within_step = True
        try:
            closed_form = None if epoch is None else getattr(self, "_get_closed_form_lr", None)
            self._set_rates(list((closed_form or self.get_lr)()))
        except Exception:
            self.last_epoch = before
            raise
        finally:
            self._get_lr_called_within_step = False

    def _present_rates(self) -> Rates:
        return [snapshot(group["lr"]) for group in self.optimizer.param_groups]

    def _set_rates(self, rates: Rates) -> None:
        for group, rate in zip(self.optimizer.param_groups, rates, strict=False):
            set_rate(group, rate)
        self._last_lr = self._present_rates()

    def state_dict(self) -> StateDict:
        """Return the scheduler's attributes, all but the optimizer."""
        left_out = ("optimizer", *self._unsaved)
        return {key: value for key, value in vars(self).items() if key not in left_out}

    def load_state_dict(self, state_dict: StateDict) -> None:
        """Restore what `state_dict` gave. The present rates are part of the optimizer's state."""
        loaded = {key: value for key, value in state_dict.items() if key not in self._unsaved}
        vars(self).update(loaded)


_LRScheduler = LRScheduler
