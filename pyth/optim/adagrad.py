"""Adagrad, from Duchi, Hazan and Singer (2011)."""

from __future__ import annotations

from pyth import Tensor
from pyth._ops.optimization.fused_update import Update
from pyth.optim._fused import (
    FusedOptimizer,
    Operands,
    State,
    check_sparse_step,
)
from pyth.optim.optimizer import Group, ParamsT


class Adagrad(FusedOptimizer):
    """Divides the gradient by the root of the sum of all its squares. Gradients may be sparse."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        defaults = {
            "lr": lr, "lr_decay": lr_decay, "eps": eps, "weight_decay": weight_decay,
            "initial_accumulator_value": initial_accumulator_value, "foreach": foreach,
            "maximize": maximize, "differentiable": differentiable, "fused": fused,
        }  # fmt: skip
        super().__init__(params, defaults)
        for group in self.param_groups:
            for param in group["params"]:
                self.state[param] = self._new_state(param, group)

    def share_memory(self) -> None:
        """Move the sums to shared memory, for training in several processes."""
        for state in self.state.values():
            state["sum"].share_memory_()

    def _buffer_keys(self, group: Group) -> tuple[str, ...]:
        return ("sum",)

    def _new_state(self, param: Tensor, group: Group) -> State:
        state, start = super()._new_state(param, group), self.defaults["initial_accumulator_value"]
        if start:
            state["sum"].fill_(complex(start, start) if param.is_complex() else start)
        return state

    def _update_for(self, group: Group, step: float) -> Update:
        step_size = float(group["lr"]) / (1 + (step - 1) * group["lr_decay"])
        return self._make_update("adagrad", group, step_size)

    def _check_sparse(self, operands: Operands, group: Group) -> None:
        check_sparse_step(operands, group)
