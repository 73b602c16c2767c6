"""Adam for sparse gradients."""

from __future__ import annotations

import math
from collections.abc import Iterator

from pyth import Tensor
from pyth._ops.optimization.fused_update import Update
from pyth.optim._fused import (
    Betas,
    FusedOptimizer,
    Operands,
    State,
    bias_corrections,
    check_sparse_step,
)
from pyth.optim.optimizer import Group, ParamsT


class SparseAdam(FusedOptimizer):
    """`Adam` that updates only the elements that a sparse gradient lists, and their averages."""

    _scalars = ()  # its step is a plain int

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: Betas = (0.9, 0.999),
        eps: float = 1e-8,
        maximize: bool = False,
    ) -> None:
        defaults = {
            "lr": lr, "betas": betas, "eps": eps, "maximize": maximize,
        }  # fmt: skip
        super().__init__(params, defaults)

    def _buffer_keys(self, group: Group) -> tuple[str, ...]:
        return ("exp_avg", "exp_avg_sq")

    def _new_state(self, param: Tensor, group: Group) -> State:
        return {"step": 0} | super()._new_state(param, group)

    def _update_for(self, group: Group, step: float) -> Update:
        bias1, bias2 = bias_corrections(group, step)
        return self._make_update("adam", group, float(group["lr"]) * math.sqrt(bias2) / bias1)

    def _advance(
        self, group: Group, params: list[Tensor], started: dict[Tensor, State]
    ) -> Iterator[Update]:
        for param in params:
            self.state[param]["step"] += 1
            yield self._update_for(group, float(self.state[param]["step"]))

    def _check_dense(self, operands: Operands) -> None:
        raise RuntimeError("SparseAdam does not support dense gradients; Adam does")

    def _check_sparse(self, operands: Operands, group: Group) -> None:
        check_sparse_step(operands, group)
