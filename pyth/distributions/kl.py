"""The Kullback-Leibler divergence."""

from __future__ import annotations

import math

from pyth import Tensor
from pyth.distributions.categorical import Categorical
from pyth.distributions.distribution import Distribution
from pyth.distributions.normal import Normal


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """Return the mean of `log(p / q)` under `p`. Both are `Normal`, or both `Categorical`."""
    if isinstance(p, Normal) and isinstance(q, Normal):
        ratio, shift = p.scale / q.scale, (p.loc - q.loc) / q.scale
        return (ratio.square() + shift.square() - 1) / 2 - ratio.log()
    if isinstance(p, Categorical) and isinstance(q, Categorical):
        possible = p.probs > 0
        terms = p.probs * (p.logits - q.logits).where(possible, 0)
        return terms.masked_fill(possible & (q.probs == 0), math.inf).sum(-1)
    raise NotImplementedError(f"kl_divergence: not for {type(p).__name__} and {type(q).__name__}")
