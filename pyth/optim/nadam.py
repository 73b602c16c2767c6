"""NAdam, from Dozat (2016)."""

from __future__ import annotations

import math
from collections.abc import Iterator

from pyth import Tensor
from pyth._ops.optimization.fused_update import Update
from pyth.optim._fused import (
    Betas,
    FusedOptimizer,
    State,
    bias_corrections,
)
from pyth.optim.optimizer import Group, ParamsT


class NAdam(FusedOptimizer):
    """`Adam` with Nesterov's momentum, which rises from half of `betas[0]` to all of it."""

    _scalars = (("step", 0), ("mu_product", 1))

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 2e-3,
        betas: Betas = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay,
            "momentum_decay": momentum_decay, "decoupled_weight_decay": decoupled_weight_decay,
            "maximize": maximize, "foreach": foreach, "capturable": capturable,
            "differentiable": differentiable,
        }  # fmt: skip
        super().__init__(params, defaults)

    def _buffer_keys(self, group: Group) -> tuple[str, ...]:
        return ("exp_avg", "exp_avg_sq")

    @staticmethod
    def _momentum(group: Group, step: float) -> float:
        return float(group["betas"][0]) * (1 - math.pow(0.96, step * group["momentum_decay"]) / 2)

    def _update_for(self, group: Group, step: float, product: float = 0) -> Update:
        """`product` is that of the momenta of every step so far."""
        present, coming = self._momentum(group, step), self._momentum(group, step + 1)
        of_gradient, of_mean = (1 - present) / (1 - product), coming / (1 - product * coming)
        return self._make_update(
            "nadam",
            group,
            float(group["lr"]) * of_gradient,
            lookahead=of_mean / of_gradient,
            correction=bias_corrections(group, step)[1] ** -0.5,
        )

    def _advance(
        self, group: Group, params: list[Tensor], started: dict[Tensor, State]
    ) -> Iterator[Update]:
        for param in params:
            state = self.state[param]
            step = state["step"].add_(1).item()
            product = state["mu_product"].mul_(self._momentum(group, step)).item()
            yield self._update_for(group, step, product)
