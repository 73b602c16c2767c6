"""The uniform distribution."""

from __future__ import annotations

from collections.abc import Sequence

from pyth import Tensor
from pyth.distributions.distribution import Distribution, broadcast


class Uniform(Distribution):
    """Any number from `low` up to `high`, which is left out."""

    has_rsample = True
    _shown = ("low", "high")

    def __init__(
        self, low: Tensor | float, high: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.low, self.high = broadcast(low, high)
        super().__init__(self.low.shape, (), validate_args)
        self._require(self.low < self.high, "low must be below high", self.low)

    @property
    def mean(self) -> Tensor:
        return (self.low + self.high) / 2

    @property
    def variance(self) -> Tensor:
        return (self.high - self.low).square() / 12

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        fraction = self.low.new_empty(self._extended_shape(sample_shape)).uniform_()
        return fraction * (self.high - self.low) + self.low

    def log_prob(self, value: Tensor) -> Tensor:
        is_above = self.low <= value
        self._require(is_above & (value <= self.high), "expected a value from low to high", value)
        return (is_above & (value < self.high)).to(self.low.dtype).log() - self.entropy()

    def entropy(self) -> Tensor:
        return (self.high - self.low).log()
