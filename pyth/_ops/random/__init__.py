"""Random sampling."""

from pyth._core.declare import declare_lazily

declare_lazily(
    "pyth._ops.random.distributions",
    "bernoulli multinomial",
    functions="normal poisson",
    methods="bernoulli_",
)
declare_lazily(
    "pyth._ops.random.dropout",
    functions="alpha_dropout alpha_dropout_ dropout dropout_ feature_alpha_dropout "
    "feature_alpha_dropout_ feature_dropout feature_dropout_",
)
declare_lazily(
    "pyth._ops.random.sampling",
    functions="rand rand_like randint randint_like randn randn_like randperm",
    methods="cauchy_ exponential_ geometric_ log_normal_ normal_ random_ uniform_",
)
