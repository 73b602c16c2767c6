"""The base of the optimizers whose step is one pass of a kernel over each parameter."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import pyth
from pyth import Tensor
from pyth._ops.optimization.fused_update import Update, check_operands
from pyth._ops.optimization.updates import apply_update, update_rows
from pyth.optim._options import LATER_OPTIONS, as_number, check_options, refuse_differentiable
from pyth.optim.optimizer import Group, Optimizer, ParamsT

Betas: TypeAlias = tuple[float | Tensor, float | Tensor]
State: TypeAlias = dict[str, Any]
Operands: TypeAlias = tuple[Tensor, ...]  # a parameter, its gradient and its buffers


def scalar_state(value: float) -> Tensor:
    """A count or a product, in the dtype that PyTorch keeps it in."""
    return pyth.tensor(value, dtype=pyth.promote_types(pyth.get_default_dtype(), pyth.float32))


def bias_corrections(group: Group, step: float) -> tuple[float, float]:
    """The total weight of the gradients in Adam's two averages, which start from zero."""
    beta1, beta2 = group["betas"]
    return 1 - float(beta1) ** step, 1 - float(beta2) ** step


def check_sparse_step(operands: Operands, group: Group) -> None:
    param, _, *buffers = operands
    if group.get("weight_decay"):
        raise RuntimeError(
            f"weight_decay must be 0 with sparse gradients, got {group['weight_decay']}"
        )
    check_operands((param, param, *buffers))


class FusedOptimizer(Optimizer):
    """A subclass names the buffers of its rule, and gives the rule's coefficients for a step."""

    _scalars: tuple[tuple[str, float], ...] = (("step", 0),)  # the rest of its state, at the start

    def __init__(self, params: ParamsT, defaults: dict[str, Any]) -> None:
        check_options(defaults)
        super().__init__(params, defaults)

    def _buffer_keys(self, group: Group) -> tuple[str, ...]:
        """The keys of the state that the kernel takes, in its order."""
        raise NotImplementedError

    def _update_for(self, group: Group, step: float) -> Update:
        """The update for a parameter's step with this number, which counts from 1."""
        raise NotImplementedError

    @staticmethod
    def _make_update(rule: str, group: Group, step_size: float, **coefficients: float) -> Update:
        """An update with these coefficients, and the options that all optimizers share."""
        decay = float(group.get("weight_decay", 0))
        if group.get("decoupled_weight_decay"):
            coefficients["shrink"], decay = 1 - float(group["lr"]) * decay, 0
        if "betas" in group:
            coefficients["beta1"], coefficients["beta2"] = group["betas"]
        if "eps" in group:
            coefficients.setdefault("eps", group["eps"])
        maximize = group.get("maximize", False)
        return Update(rule, step_size, maximize=maximize, weight_decay=decay, **coefficients)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Also brings up to date what an older version of PyTorch saved."""
        super().__setstate__(state)
        for group in self.param_groups:
            for option in LATER_OPTIONS.keys() & self.defaults.keys():
                group.setdefault(option, LATER_OPTIONS[option])
            if self.defaults.keys() - group.keys():
                self._check_group(group)
            for saved in filter(None, map(self.state.get, group["params"])):
                for name, _ in self._scalars:
                    if name in saved and not isinstance(saved[name], Tensor):
                        saved[name] = scalar_state(as_number(saved[name], name))

    def _check_group(self, group: Group) -> None:
        try:
            self._update_for(group, 1)
        except KeyError as missing:
            raise ValueError(f"{type(self).__name__}: a parameter group lacks {missing}") from None

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update the parameters that have gradients. Return the result of `closure`, run first."""
        loss = None
        if closure is not None:
            with pyth.enable_grad():
                loss = closure()
        with pyth.no_grad():
            # Every check and allocation of state comes before the first write.
            started: dict[Tensor, State] = {}
            work = [(group, *self._prepare(group, started)) for group in self.param_groups]
            for param, state in started.items():
                self.state[param].update(state)
            for group, params, all_operands in work:
                updates = self._advance(group, params, started)
                for update, operands in zip(updates, all_operands, strict=True):
                    if operands[1].is_sparse:
                        self._apply_sparse(update, operands, group)
                    else:
                        apply_update(update, operands)
        return loss

    def _prepare(
        self, group: Group, started: dict[Tensor, State]
    ) -> tuple[list[Tensor], list[Operands]]:
        """The parameters with gradients, and their operands. New state goes in `started`."""
        refuse_differentiable(group)
        self._check_group(group)
        buffers = self._buffer_keys(group)
        keys = {*buffers, *dict(self._scalars)}
        params, all_operands = [], []
        for param in group["params"]:
            grad = param.grad
            if grad is None:
                continue
            state = self.state.get(param, {})
            if state.get("momentum_buffer", True) is None:  # as older programs say "not yet"
                del state["momentum_buffer"]
            if not state.keys() >= keys:
                if param not in started:
                    started[param] = self._new_state(param, group) | state
                state = started[param]
            operands = (param, grad, *map(state.__getitem__, buffers))
            if grad.is_sparse:
                self._check_sparse(operands, group)
            else:
                self._check_dense(operands)
            for name, _ in self._scalars:
                if not isinstance(state[name], Tensor) or state[name].numel() != 1:
                    raise TypeError(f"the state's {name} must be a tensor of one element")
            params.append(param)
            all_operands.append(operands)
        return params, all_operands

    def _new_state(self, param: Tensor, group: Group) -> State:
        scalars = {name: scalar_state(value) for name, value in self._scalars}
        return scalars | {name: pyth.zeros_like(param) for name in self._buffer_keys(group)}

    def _check_dense(self, operands: Operands) -> None:
        check_operands(operands)

    def _check_sparse(self, operands: Operands, group: Group) -> None:
        raise RuntimeError(
            f"{type(self).__name__} does not support sparse gradients; "
            "SGD, Adagrad and SparseAdam do"
        )

    def _advance(
        self, group: Group, params: list[Tensor], started: dict[Tensor, State]
    ) -> Iterator[Update]:
        """Count a step for each parameter, and give its update."""
        previous = None
        for param in params:
            counter = self.state[param]["step"]
            step = counter.item() + 1
            counter.fill_(step)
            if step != previous:
                update, previous = self._update_for(group, step), step
            yield update

    def _apply_sparse(self, update: Update, operands: Operands, group: Group) -> None:
        update_rows(update, operands)
