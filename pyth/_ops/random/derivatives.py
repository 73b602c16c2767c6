"""The derivatives of random sampling, which are zero."""

from pyth._autograd.formulas import flat
from pyth._core.declare import derivative

derivative("bernoulli", "bernoulli_", input=flat, p=flat)
derivative("poisson", input=flat)
derivative("normal", mean=flat, std=flat)
derivative("cauchy_", "exponential_", "geometric_", "log_normal_", input=flat)
derivative("normal_", "random_", "uniform_", input=flat)
derivative("rand_like", "randn_like", "randint_like", input=None)
