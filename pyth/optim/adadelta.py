"""Adadelta, from Zeiler (2012)."""

from __future__ import annotations

from pyth import Tensor
from pyth._ops.optimization.fused_update import Update
from pyth.optim._fused import (
    FusedOptimizer,
)
from pyth.optim.optimizer import Group, ParamsT


class Adadelta(FusedOptimizer):
    """Scales the gradient by the running root mean square of the steps over its own."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        capturable: bool = False,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr, "rho": rho, "eps": eps, "weight_decay": weight_decay, "maximize": maximize,
            "capturable": capturable, "foreach": foreach, "differentiable": differentiable,
        }  # fmt: skip
        super().__init__(params, defaults)

    def _buffer_keys(self, group: Group) -> tuple[str, ...]:
        return ("square_avg", "acc_delta")

    def _update_for(self, group: Group, step: float) -> Update:
        return self._make_update("adadelta", group, group["lr"], beta2=group["rho"])
