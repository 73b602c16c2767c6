"""Adam, from Kingma and Ba (2015)."""

from __future__ import annotations

from pyth import Tensor
from pyth._ops.optimization.fused_update import Update
from pyth.optim._fused import Betas, FusedOptimizer, bias_corrections
from pyth.optim.optimizer import Group, ParamsT


class Adam(FusedOptimizer):
    """Steps by the gradient's running mean over its running root mean square.

    `amsgrad` takes the largest mean square so far. `decoupled_weight_decay` makes it `AdamW`.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: Betas = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        defaults = {
            "lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay, "amsgrad": amsgrad,
            "maximize": maximize, "foreach": foreach, "capturable": capturable,
            "differentiable": differentiable, "fused": fused,
            "decoupled_weight_decay": decoupled_weight_decay,
        }  # fmt: skip
        super().__init__(params, defaults)

    def _buffer_keys(self, group: Group) -> tuple[str, ...]:
        return ("exp_avg", "exp_avg_sq", *(["max_exp_avg_sq"] if group["amsgrad"] else []))

    def _update_for(self, group: Group, step: float) -> Update:
        bias1, bias2 = bias_corrections(group, step)
        rule = "amsgrad" if group["amsgrad"] else "adam"
        return self._make_update(rule, group, float(group["lr"]) / bias1, correction=bias2**-0.5)
