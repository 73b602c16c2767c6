"""A choice between 0 and 1."""

from __future__ import annotations

from collections.abc import Sequence

import pyth
from pyth import Tensor
from pyth.distributions.distribution import Distribution, broadcast, clamp_probs, only_one


class Bernoulli(Distribution):
    """1.0 with the probability `probs`, or `sigmoid(logits)`, and otherwise 0.0."""

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        name, given = only_one(self, probs=probs, logits=logits)
        (given,) = broadcast(given)
        super().__init__(given.shape, (), validate_args)
        self._shown = (name,)
        self.probs: Tensor = given if logits is None else given.sigmoid()
        self.logits: Tensor = clamp_probs(given).logit() if logits is None else given
        self._require(self.probs.clamp(0, 1) == self.probs, "expected a probability", self.probs)

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def variance(self) -> Tensor:
        return self.probs - self.probs.square()

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.probs.detach().expand(self._extended_shape(sample_shape)).bernoulli()

    def log_prob(self, value: Tensor) -> Tensor:
        self._require((value == 0) | (value == 1), "expected 0 or 1", value)
        return -self._cross_entropy(value)

    def entropy(self) -> Tensor:
        return self._cross_entropy(self.probs)

    def _cross_entropy(self, target: Tensor) -> Tensor:
        logits, target = broadcast(self.logits, target)
        return pyth.nn.functional.binary_cross_entropy_with_logits(logits, target, reduction="none")
