"""RAdam, from Liu and others (2020)."""

from __future__ import annotations

import math

from pyth import Tensor
from pyth._ops.optimization.fused_update import Update
from pyth.optim._fused import (
    Betas,
    FusedOptimizer,
    bias_corrections,
)
from pyth.optim.optimizer import Group, ParamsT


class RAdam(FusedOptimizer):
    """`Adam` that adapts its steps only as far as the variance of its estimate allows."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: Betas = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay,
            "maximize": maximize, "foreach": foreach, "capturable": capturable,
            "decoupled_weight_decay": decoupled_weight_decay, "differentiable": differentiable,
        }  # fmt: skip
        super().__init__(params, defaults)

    def _buffer_keys(self, group: Group) -> tuple[str, ...]:
        return ("exp_avg", "exp_avg_sq")

    def _update_for(self, group: Group, step: float) -> Update:
        bias1, bias2 = bias_corrections(group, step)
        beta2, step_size = float(group["betas"][1]), float(group["lr"]) / bias1
        # The length of the plain average that the running one is worth, at last and now.
        limit = 2 / (1 - beta2) - 1
        length = limit - 2 * step * beta2**step / bias2
        if length <= 5:
            return self._make_update("unadapted_adam", group, step_size)
        rectifier = (length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length)
        return self._make_update("adam", group, step_size * math.sqrt(rectifier * bias2))
