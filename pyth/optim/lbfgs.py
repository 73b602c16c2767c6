"""Limited-memory BFGS: Nocedal and Wright's algorithms 7.4 and 7.5."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pyth
from pyth import Tensor
from pyth.optim._line_search import LineSearch, Trial
from pyth.optim._options import check_options
from pyth.optim.optimizer import Group, Optimizer, ParamsT

LEAST_CURVATURE = 1e-10  # a step that shows less says nothing sure about the Hessian


def as_real(tensor: Tensor) -> Tensor:
    return pyth.view_as_real(tensor) if tensor.is_complex() else tensor


def largest(vector: Tensor) -> float:
    return float(vector.abs().max()) if vector.numel() else 0.0


class Objective:
    """The closure as a function of one real vector, which holds all the parameters."""

    def __init__(self, params: list[Tensor], closure: Callable[[], Any]) -> None:
        self.params, self.closure, self.evaluations = params, closure, 0

    def evaluate(self) -> tuple[Any, float, Tensor]:
        """The closure's result, that as a number, and the gradient."""
        with pyth.enable_grad():
            result = self.closure()
        self.evaluations += 1
        grads = [pyth.zeros_like(p) if p.grad is None else p.grad for p in self.params]
        grad = pyth.cat([as_real(grad.to_dense()).reshape(-1) for grad in grads])
        return result, float(result.detach() if isinstance(result, Tensor) else result), grad

    def position(self) -> list[Tensor]:
        return [param.clone() for param in self.params]

    def return_to(self, position: list[Tensor]) -> None:
        for param, saved in zip(self.params, position, strict=True):
            param.copy_(saved)

    def move(self, direction: Tensor, step: float) -> None:
        params = [as_real(param) for param in self.params]
        for param, part in zip(params, direction.split([p.numel() for p in params]), strict=True):
            param.add_(part.view(param.shape), alpha=step)

    def search(self, start: Trial, direction: Tensor, step: float, budget: int) -> Trial:
        """Move along `direction` by a step that meets the strong Wolfe conditions."""
        origin = self.position()

        def attempt(step: float) -> Trial:
            self.move(direction, step)
            _, loss, grad = self.evaluate()
            self.return_to(origin)
            return Trial(step, loss, float(grad.dot(direction)), grad)

        found = LineSearch(attempt, start, budget).run(step, largest(direction))
        self.move(direction, found.step)
        return found


def remember_step(state: dict[str, Any], grad: Tensor, history_size: int) -> None:
    """Add the last step, and the change that it made to the gradient, to the history."""
    change, step = grad - state["prev_flat_grad"], state["d"] * state["t"]
    curvature = change.dot(step)
    if curvature > LEAST_CURVATURE:
        for key, latest in ("old_dirs", change), ("old_stps", step), ("ro", 1 / curvature):
            state[key].append(latest)
            del state[key][: max(len(state[key]) - history_size, 0)]
        state["H_diag"] = curvature / change.dot(change)


def quasi_newton_direction(state: dict[str, Any], grad: Tensor, history_size: int) -> Tensor:
    """The two-loop recursion."""
    history = list(enumerate(zip(state["old_stps"], state["old_dirs"], state["ro"], strict=True)))
    weights = state.setdefault("al", [])
    weights += [None] * (history_size - len(weights))
    direction = -grad
    for i, (step, change, scale) in reversed(history):
        weights[i] = step.dot(direction) * scale
        direction.add_(change, alpha=-float(weights[i]))
    direction *= state["H_diag"]
    for i, (step, change, scale) in history:
        direction.add_(step, alpha=float(weights[i] - change.dot(direction) * scale))
    return direction


class LBFGS(Optimizer):
    """A quasi-Newton method for one group of parameters. A step runs up to `max_iter` iterations.

    It keeps `2 * history_size` copies of the parameters. With `line_search_fn="strong_wolfe"` it
    chooses each iteration's length, starting from `lr`.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        if max_eval is None:
            max_eval = max_iter * 5 // 4
        defaults = {
            "lr": lr, "max_iter": max_iter, "max_eval": max_eval, "tolerance_grad": tolerance_grad,
            "tolerance_change": tolerance_change, "history_size": history_size,
            "line_search_fn": line_search_fn,
        }  # fmt: skip
        check_options(defaults)
        super().__init__(params, defaults)

    def add_param_group(self, param_group: Group) -> None:
        if self.param_groups:
            raise ValueError("LBFGS takes only one parameter group")
        super().add_param_group(param_group)

    def step(self, closure: Callable[[], Any]) -> Any:  # type: ignore[override]
        """Iterate, calling `closure` for the loss and its gradients. Return its first result."""
        (group,) = self.param_groups
        if group["line_search_fn"] not in (None, "strong_wolfe"):
            raise RuntimeError(
                f"line_search_fn must be None or 'strong_wolfe', got {group['line_search_fn']!r}"
            )
        objective, first = Objective(group["params"], closure), group["params"][0]
        with pyth.no_grad():
            result, loss, grad = objective.evaluate()
            origin, state = objective.position(), self.state[first]
            before = {key: [*item] if type(item) is list else item for key, item in state.items()}
            try:
                self._iterate(objective, group, state, loss, grad)
            except Exception:  # whereas an interrupt keeps the progress
                objective.return_to(origin)
                state.clear()
                state.update(before)
                if not before:
                    del self.state[first]
                raise
        return result

    @staticmethod
    def _iterate(
        objective: Objective, group: Group, state: dict[str, Any], loss: float, grad: Tensor
    ) -> None:
        earlier, tolerance = state.get("func_evals", 0), group["tolerance_change"]
        state.update(func_evals=earlier + 1, n_iter=state.get("n_iter", 0))
        for remaining in reversed(range(group["max_iter"])):
            if largest(grad) <= group["tolerance_grad"]:
                break
            step = float(group["lr"])
            if state["n_iter"] == 0:
                direction = -grad
                state.update(old_dirs=[], old_stps=[], ro=[], H_diag=1)
                step *= min(1.0, float(1 / grad.abs().sum()))
            else:
                remember_step(state, grad, group["history_size"])
                direction = quasi_newton_direction(state, grad, group["history_size"])
            state["n_iter"] += 1
            state.update(d=direction, t=step, prev_flat_grad=grad, prev_loss=loss)
            slope = float(grad.dot(direction))
            if slope > -tolerance:
                break

            if group["line_search_fn"]:
                budget = group["max_eval"] - objective.evaluations
                start = Trial(0.0, loss, slope, grad)
                step, loss, _, grad = objective.search(start, direction, step, budget)
            else:
                objective.move(direction, step)
                if remaining:
                    _, loss, grad = objective.evaluate()
            state.update(t=step, func_evals=earlier + objective.evaluations)
            if (
                objective.evaluations >= group["max_eval"]
                or largest(direction) * step <= tolerance
                or abs(loss - state["prev_loss"]) < tolerance
            ):
                break
