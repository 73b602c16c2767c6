"""Adamax, from Kingma and Ba (2015)."""

from __future__ import annotations

from pyth import Tensor
from pyth._ops.optimization.fused_update import Update
from pyth.optim._fused import (
    Betas,
    FusedOptimizer,
    bias_corrections,
)
from pyth.optim.optimizer import Group, ParamsT


class Adamax(FusedOptimizer):
    """`Adam` with a decaying maximum of the gradient's magnitude for its root mean square."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 2e-3,
        betas: Betas = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay, "foreach": foreach,
            "maximize": maximize, "differentiable": differentiable, "capturable": capturable,
        }  # fmt: skip
        super().__init__(params, defaults)

    def _buffer_keys(self, group: Group) -> tuple[str, ...]:
        return ("exp_avg", "exp_inf")

    def _update_for(self, group: Group, step: float) -> Update:
        return self._make_update(
            "adamax", group, float(group["lr"]) / bias_corrections(group, step)[0]
        )
