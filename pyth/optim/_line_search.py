"""A line search for the strong Wolfe conditions: Nocedal and Wright's algorithms 3.5 and 3.6.

The safeguards are those of Schmidt's minFunc, which PyTorch's iterates depend on.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from pyth import Tensor

SUFFICIENT_DECREASE, CURVATURE = 1e-4, 0.9
NARROWEST = 1e-9  # a bracket that moves no parameter further than this is not divided


class Trial(NamedTuple):
    step: float
    loss: float
    slope: float  # along the direction of the search
    grad: Tensor


def cubic_minimum(one: Trial, other: Trial, least: float, most: float) -> float:
    """Where the cubic through two trials is least, within bounds, or else midway between those."""
    a, b = (one, other) if one.step <= other.step else (other, one)
    try:
        d1 = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.step - b.step)
        d2 = math.sqrt(d1 * d1 - a.slope * b.slope)
        above, below = b.slope + d2 - d1, b.slope - a.slope + 2 * d2
        step = b.step - (b.step - a.step) * (above / below if below else above * math.inf)
    except (ValueError, ZeroDivisionError):
        step = math.nan
    return (least + most) / 2 if math.isnan(step) else min(max(step, least), most)


class LineSearch:
    """`evaluate` tries a step from `start`. It is called at most `budget + 1` times."""

    def __init__(self, evaluate: Callable[[float], Trial], start: Trial, budget: int) -> None:
        self.evaluate, self.start, self.budget = evaluate, start, budget

    def decreases_enough(self, trial: Trial) -> bool:
        return trial.loss <= self.start.loss + SUFFICIENT_DECREASE * trial.step * self.start.slope

    def is_flat_enough(self, trial: Trial) -> bool:
        return abs(trial.slope) <= -CURVATURE * self.start.slope

    def run(self, step: float, scale: float) -> Trial:
        """Extend `step` until it passes a minimum. `scale` is the direction's largest element."""
        previous, trial = self.start, self.evaluate(step)
        for spent in range(self.budget):
            if not self.decreases_enough(trial) or (spent > 1 and trial.loss >= previous.loss):
                return self.zoom(previous, trial, self.budget - spent, scale)
            if self.is_flat_enough(trial):
                return trial
            if trial.slope >= 0:
                return self.zoom(previous, trial, self.budget - spent, scale)
            least = trial.step + 0.01 * (trial.step - previous.step)
            step = cubic_minimum(previous, trial, least, 10 * trial.step)
            previous, trial = trial, self.evaluate(step)
        return trial if trial.loss < self.start.loss else self.start

    def zoom(self, best: Trial, far: Trial, budget: int, scale: float) -> Trial:
        """Narrow a bracket around an acceptable step."""
        if far.loss < best.loss:
            best, far = far, best
        was_near_an_end = False
        for _ in range(budget):
            least, most = sorted((best.step, far.step))
            if (most - least) * scale < NARROWEST:
                break
            step, margin = cubic_minimum(best, far, least, most), 0.1 * (most - least)
            is_near_an_end = min(most - step, step - least) < margin
            if is_near_an_end and (was_near_an_end or step in (least, most)):
                step = most - margin if most - step < step - least else least + margin
                is_near_an_end = False
            was_near_an_end = is_near_an_end

            trial = self.evaluate(step)
            if not self.decreases_enough(trial) or trial.loss >= best.loss:
                best, far = (trial, best) if trial.loss < best.loss else (best, trial)
            elif self.is_flat_enough(trial):
                return trial
            else:
                best, far = trial, best if trial.slope * (far.step - best.step) >= 0 else far
        return best
