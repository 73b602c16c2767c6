"""Schedulers that are made of others."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from pyth.optim.lr_scheduler.base import LRScheduler
from pyth.optim.lr_scheduler.plateau import ReduceLROnPlateau
from pyth.optim.optimizer import Optimizer, StateDict

__all__ = ["ChainedScheduler", "SequentialLR"]


class _Combined(LRScheduler):
    _unsaved = ("_schedulers",)

    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None) -> None:
        name = type(self).__name__
        if not schedulers:
            raise ValueError(f"{name} needs at least one scheduler")
        for number, scheduler in enumerate(schedulers):
            if not hasattr(scheduler, "optimizer"):
                raise TypeError(f"{name} takes schedulers, got {type(scheduler).__name__}")
            if isinstance(scheduler, ReduceLROnPlateau):
                raise ValueError(f"{name} has no metric to pass to ReduceLROnPlateau")
            self.optimizer = optimizer = optimizer or scheduler.optimizer
            if scheduler.optimizer is not optimizer:
                raise ValueError(f"{name}: scheduler {number} belongs to another optimizer")
        self._schedulers = list(schedulers)

    def _members(self) -> Iterator[LRScheduler]:
        """Those at any depth."""
        for scheduler in self._schedulers:
            yield scheduler
            if isinstance(scheduler, _Combined):
                yield from scheduler._members()

    def state_dict(self) -> StateDict:
        members = [scheduler.state_dict() for scheduler in self._schedulers]
        return super().state_dict() | {"_schedulers": members}

    def load_state_dict(self, state_dict: StateDict) -> None:
        states = state_dict["_schedulers"]
        if len(states) != len(self._schedulers):
            raise ValueError(
                f"the state dict has {len(states)} schedulers, "
                f"but {type(self).__name__} has {len(self._schedulers)}"
            )
        before = [(member, dict(vars(member))) for member in self._members()]
        try:
            for scheduler, state in zip(self._schedulers, states, strict=True):
                scheduler.load_state_dict(state)
        except Exception:
            for member, attributes in before:
                member.__dict__ = attributes
            raise
        super().load_state_dict(state_dict)


class SequentialLR(_Combined):
    """Follows each scheduler in turn, and starts the next at each of the `milestones`."""

    def __init__(
        self,
        optimizer: Optimizer,
        schedulers: Sequence[LRScheduler],
        milestones: Sequence[int],
        last_epoch: int = -1,
    ) -> None:
        super().__init__(schedulers, optimizer)
        if len(milestones) != len(schedulers) - 1:
            raise ValueError(
                f"{len(schedulers)} schedulers need {len(schedulers) - 1} milestones, "
                f"got {len(milestones)}"
            )
        self._milestones, self.last_epoch = milestones, last_epoch + 1
        # Each took its first step as it was made, which is due now only from the first.
        self._set_rates([group["initial_lr"] for group in optimizer.param_groups])
        for member in self._members():
            if not isinstance(member, _Combined):
                member.last_epoch -= 1
        self._initial_step()

    def _initial_step(self) -> None:
        self._schedulers[bisect_right(self._milestones, 0)]._initial_step()
        self._last_lr = self._present_rates()

    def _go_to(self, epoch: int | None) -> None:
        """Only to the start, as one stage of another sequence."""
        self._schedulers[bisect_right(self._milestones, 0)]._go_to(epoch)

    def step(self) -> None:  # type: ignore[override]
        """Set the rates for the next epoch."""
        epoch = self.last_epoch + 1
        stage = bisect_right(self._milestones, epoch)
        if stage > 0 and self._milestones[stage - 1] == epoch:
            self._schedulers[stage]._go_to(0)
        else:
            self._schedulers[stage].step()
        self.last_epoch, self._last_lr = epoch, self._present_rates()


class ChainedScheduler(_Combined):
    """Steps all the schedulers at every epoch, in their order."""

    def __init__(
        self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None
    ) -> None:
        super().__init__(schedulers, optimizer)
        self._last_lr = self._present_rates()

    def _initial_step(self) -> None:
        for scheduler in self._schedulers:
            scheduler._initial_step()
        self._last_lr = self._present_rates()

    def _go_to(self, epoch: int | None) -> None:
        """Only to the start, as one stage of a sequence."""
        self._set_rates([group["initial_lr"] for group in self.optimizer.param_groups])
        self._initial_step()

    def step(self) -> None:  # type: ignore[override]
        """Set the rates for the next epoch."""
        for scheduler in self._schedulers:
            scheduler.step()
        self._last_lr = self._present_rates()
