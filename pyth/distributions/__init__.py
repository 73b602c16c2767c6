"""The probability distributions that policies and variational models use most."""

from pyth.distributions.bernoulli import Bernoulli
from pyth.distributions.categorical import Categorical
from pyth.distributions.distribution import Distribution
from pyth.distributions.kl import kl_divergence
from pyth.distributions.multivariate_normal import MultivariateNormal
from pyth.distributions.normal import Normal
from pyth.distributions.uniform import Uniform

__all__ = [
    "Bernoulli",
    "Categorical",
    "Distribution",
    "MultivariateNormal",
    "Normal",
    "Uniform",
    "kl_divergence",
]
