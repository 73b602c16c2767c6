"""Instance normalization."""

from __future__ import annotations

import warnings
from typing import Any

import pyth
from pyth import Tensor
from pyth.nn import functional as F
from pyth.nn.modules.batchnorm import _NormBase

__all__ = ["InstanceNorm1d", "InstanceNorm2d", "InstanceNorm3d"]


class _InstanceNorm(_NormBase):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: Any = None,
        dtype: pyth.dtype | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(
            num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias
        )

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        is_batched = input.ndim not in self._ranks[:1]
        batch = input if is_batched else input.unsqueeze(0)
        if batch.size(1) != self.num_features:
            message = (
                f"{type(self).__name__}: num_features is {self.num_features}, "
                f"but shape {tuple(input.shape)} has {batch.size(1)} channels"
            )
            if self.affine:
                raise ValueError(message)
            warnings.warn(message, stacklevel=3)
        tensors = self.running_mean, self.running_var, self.weight, self.bias
        from_input = self.training or not self.track_running_stats
        result = F.instance_norm(batch, *tensors, from_input, self.momentum or 0.0, self.eps)
        return result if is_batched else result.squeeze(0)


class InstanceNorm1d(_InstanceNorm):
    """Standardize each channel of each sample, for an (N, C, L) or (C, L) input."""

    _ranks = (2, 3)


class InstanceNorm2d(_InstanceNorm):
    """As `InstanceNorm1d`, for an (N, C, H, W) or (C, H, W) input."""

    _ranks = (3, 4)


class InstanceNorm3d(_InstanceNorm):
    """As `InstanceNorm1d`, for an (N, C, D, H, W) or (C, D, H, W) input."""

    _ranks = (4, 5)
