"""A choice among classes."""

from __future__ import annotations

from collections.abc import Sequence

import pyth
from pyth import Size, Tensor
from pyth.distributions.distribution import Distribution, clamp_probs, only_one


class Categorical(Distribution):
    """An index into the last dimension of `probs` or `logits`, which need not be normalized."""

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        name, given = only_one(self, probs=probs, logits=logits)
        if given.ndim == 0:
            raise ValueError(f"Categorical: {name} must have a dimension of classes")
        super().__init__(given.shape[:-1], (), validate_args)
        self._shown = (name,)
        if logits is None:
            self.probs: Tensor = given / given.sum(-1, keepdim=True)
            self.logits = clamp_probs(self.probs).log()
        else:
            self.logits = logits - logits.logsumexp(-1, keepdim=True)
            self.probs = self.logits.softmax(-1)
        self._require(self.probs >= 0, f"{name} must give probabilities", given)

    @property
    def mode(self) -> Tensor:
        return self.probs.argmax(-1)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        rows = self.probs.detach().reshape(-1, self.probs.shape[-1])
        drawn = rows.multinomial(Size(sample_shape).numel(), replacement=True)
        return drawn.t().reshape(self._extended_shape(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        index, count = value.long(), self.logits.shape[-1]
        self._require(index.clamp(0, count - 1) == value, f"expected one of {count} classes", value)
        shape = pyth.broadcast_shapes(index.shape, self.batch_shape)
        return self.logits.expand(*shape, -1).gather(-1, index.expand(shape)[..., None])[..., 0]

    def entropy(self) -> Tensor:
        finite = self.logits.clamp(min=pyth.finfo(self.logits.dtype).min)
        return -(self.probs * finite).sum(-1)
