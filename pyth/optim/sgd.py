"""Stochastic gradient descent."""

from __future__ import annotations

from collections.abc import Iterator

import pyth
from pyth import Tensor
from pyth._ops.optimization.fused_update import Update
from pyth.optim._fused import FusedOptimizer, Operands, State, check_sparse_step
from pyth.optim.optimizer import Group, ParamsT


class SGD(FusedOptimizer):
    """Gradient descent, optionally with momentum. Gradients may be sparse."""

    _scalars = ()

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        if nesterov and (momentum <= 0 or dampening != 0):
            raise ValueError(
                "nesterov needs momentum and no dampening, "
                f"got momentum={momentum} and dampening={dampening}"
            )
        defaults = {
            "lr": lr, "momentum": momentum, "dampening": dampening, "weight_decay": weight_decay,
            "nesterov": nesterov, "maximize": maximize, "foreach": foreach,
            "differentiable": differentiable, "fused": fused,
        }  # fmt: skip
        super().__init__(params, defaults)

    def _buffer_keys(self, group: Group) -> tuple[str, ...]:
        return ("momentum_buffer",) if group["momentum"] else ()

    def _update_for(self, group: Group, step: float) -> Update:
        momentum = group["momentum"]
        rule = "sgd" if not momentum else "nesterov" if group["nesterov"] else "momentum"
        dampening = group["dampening"] if step > 1 else 0  # a buffer starts as the gradient itself
        return self._make_update(
            rule, group, group["lr"], momentum=momentum, dampening=dampening, lookahead=momentum
        )

    def _advance(
        self, group: Group, params: list[Tensor], started: dict[Tensor, State]
    ) -> Iterator[Update]:
        later = self._update_for(group, 2)
        return (self._update_for(group, 1) if param in started else later for param in params)

    def _new_state(self, param: Tensor, group: Group) -> State:
        like = param.grad if param.grad is not None and param.grad.is_sparse else param
        return {"momentum_buffer": pyth.zeros_like(like)}

    def _check_sparse(self, operands: Operands, group: Group) -> None:
        if not operands[0].is_sparse:
            check_sparse_step(operands[:2], group)

    def _apply_sparse(self, update: Update, operands: Operands, group: Group) -> None:
        """Momentum moves elements that the gradient does not list, so its buffer is sparse too."""
        param, direction, *buffers = operands
        if group["maximize"]:
            direction = -direction
        for buffer in buffers:
            buffer.mul_(group["momentum"]).add_(direction, alpha=1 - update.dampening)
            nesterov = group["nesterov"]
            direction = direction.add(buffer, alpha=group["momentum"]) if nesterov else buffer
        param.add_(direction, alpha=-float(group["lr"]))
