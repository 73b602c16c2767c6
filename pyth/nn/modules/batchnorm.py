"""Batch normalization, and the running statistics that instance normalization shares."""

from __future__ import annotations

from typing import Any

import pyth
from pyth import Tensor
from pyth.nn import functional as F
from pyth.nn.modules.module import Module
from pyth.nn.modules.normalization import _Affine

__all__ = ["BatchNorm1d", "BatchNorm2d", "BatchNorm3d", "SyncBatchNorm"]


class _NormBase(_Affine):
    _version = 2  # which added `num_batches_tracked`
    _ranks: tuple[int, ...] = ()  # that an input may have, unless any will do

    running_mean: Tensor | None
    running_var: Tensor | None
    num_batches_tracked: Tensor | None

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Any = None,
        dtype: pyth.dtype | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        self._register_affine((num_features,), device, dtype, weight=affine, bias=affine and bias)
        buffers = {
            "running_mean": pyth.zeros(num_features, device=device, dtype=dtype),
            "running_var": pyth.ones(num_features, device=device, dtype=dtype),
            "num_batches_tracked": pyth.zeros((), device=device, dtype=pyth.int64),
        }
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer if track_running_stats else None)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        """Go back to a mean of 0 and a variance of 1, from no batches."""
        initial = (self.running_mean, 0), (self.running_var, 1), (self.num_batches_tracked, 0)
        for buffer, value in initial:
            if self.track_running_stats and buffer is not None:
                buffer.fill_(value)

    def reset_parameters(self) -> None:
        """Reset the running statistics, and set the weight to 1 and the bias to 0."""
        self.reset_running_stats()
        super().reset_parameters()

    def _check_input_dim(self, input: Tensor) -> None:
        if self._ranks and input.ndim not in self._ranks:
            ranks = " or ".join(map(str, self._ranks))
            raise ValueError(
                f"{type(self).__name__}: expected {ranks} dimensions, got {tuple(input.shape)}"
            )

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, local_metadata: dict[str, Any], *lists: Any
    ) -> None:
        is_old = (local_metadata.get("version") or 1) < 2
        if is_old and self.track_running_stats and self.num_batches_tracked is not None:
            state_dict.setdefault(f"{prefix}num_batches_tracked", self.num_batches_tracked)
        super()._load_from_state_dict(state_dict, prefix, local_metadata, *lists)

    def extra_repr(self) -> str:
        return (
            f"{self.num_features}, eps={self.eps}, momentum={self.momentum}, affine={self.affine}, "
            f"bias={self.bias is not None}, track_running_stats={self.track_running_stats}"
        )


class _BatchNorm(_NormBase):
    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        mean, variance, momentum = self.running_mean, self.running_var, self.momentum
        if not self.training:
            from_batch = mean is None and variance is None
            return F.batch_norm(
                input, mean, variance, self.weight, self.bias, from_batch, 0.0, self.eps
            )
        batches = self.num_batches_tracked
        if not self.track_running_stats:
            mean = variance = batches = None
        if momentum is None:
            momentum = 0.0 if batches is None else 1 / (int(batches) + 1)
        result = F.batch_norm(
            input, mean, variance, self.weight, self.bias, True, momentum, self.eps
        )
        if batches is not None:
            batches.add_(1)
        return result


class BatchNorm1d(_BatchNorm):
    """Standardize each channel of an (N, C) or (N, C, L) batch.

    Training uses the batch's statistics, and moves the running ones towards them by `momentum`, or
    with None averages all batches alike. Evaluation uses the running ones, if they are tracked.
    """

    _ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    """As `BatchNorm1d`, for an (N, C, H, W) batch."""

    _ranks = (4,)


class BatchNorm3d(_BatchNorm):
    """As `BatchNorm1d`, for an (N, C, D, H, W) batch."""

    _ranks = (5,)


class SyncBatchNorm(_BatchNorm):
    """As `BatchNorm1d`, for any (N, C, ...) batch. There are no other processes to agree with."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: Any = None,
        device: Any = None,
        dtype: pyth.dtype | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(
            num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias
        )
        self.process_group = process_group

    @classmethod
    def convert_sync_batchnorm(cls, module: Module, process_group: Any = None) -> Module:
        """Return `module`, whose layers already see the whole batch."""
        return module
