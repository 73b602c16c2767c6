"""The normal distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

import pyth
from pyth import Tensor
from pyth.distributions.distribution import Distribution, broadcast

LOG_SQRT_TAU = math.log(math.tau) / 2


class Normal(Distribution):
    """Gaussian, with the mean `loc` and the standard deviation `scale`."""

    has_rsample = True
    _shown = ("loc", "scale")

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.loc, self.scale = broadcast(loc, scale)
        super().__init__(self.loc.shape, (), validate_args)
        self._require(~self.loc.isnan(), "loc must be a number", self.loc)
        self._require(self.scale > 0, "scale must be positive", self.scale)

    @property
    def mean(self) -> Tensor:
        return self.loc

    mode = mean

    @property
    def stddev(self) -> Tensor:
        return self.scale

    @property
    def variance(self) -> Tensor:
        return self.scale.square()

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        noise = self.loc.new_empty(self._extended_shape(sample_shape)).normal_()
        return noise * self.scale + self.loc

    def log_prob(self, value: Tensor) -> Tensor:
        return self._z_score(value).square() / -2 - self.scale.log() - LOG_SQRT_TAU

    def entropy(self) -> Tensor:
        return self.scale.log() + (LOG_SQRT_TAU + 0.5)

    def cdf(self, value: Tensor) -> Tensor:
        """Return the probability of a sample below `value`."""
        return pyth.special.ndtr(self._z_score(value))

    def icdf(self, value: Tensor) -> Tensor:
        """The inverse of `cdf`."""
        return pyth.special.ndtri(value) * self.scale + self.loc

    def _z_score(self, value: Tensor) -> Tensor:
        return (value - self.loc) / self.scale
