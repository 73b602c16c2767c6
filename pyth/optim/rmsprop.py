"""RMSprop, from Tieleman and Hinton (2012)."""

from __future__ import annotations

from pyth import Tensor
from pyth._ops.optimization.fused_update import Update
from pyth.optim._fused import (
    FusedOptimizer,
)
from pyth.optim.optimizer import Group, ParamsT


class RMSprop(FusedOptimizer):
    """Divides the gradient by its running root mean square, or its deviation if `centered`."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr, "momentum": momentum, "alpha": alpha, "eps": eps, "centered": centered,
            "weight_decay": weight_decay, "capturable": capturable, "foreach": foreach,
            "maximize": maximize, "differentiable": differentiable,
        }  # fmt: skip
        super().__init__(params, defaults)

    def _buffer_keys(self, group: Group) -> tuple[str, ...]:
        mean = ["grad_avg"] if group["centered"] else []
        return ("square_avg", *mean, *(["momentum_buffer"] if group["momentum"] > 0 else []))

    def _update_for(self, group: Group, step: float) -> Update:
        rule = "centered_rmsprop" if group["centered"] else "rmsprop"
        if group["momentum"] > 0:
            rule += "_momentum"
        return self._make_update(
            rule, group, group["lr"], beta2=group["alpha"], momentum=group["momentum"]
        )
