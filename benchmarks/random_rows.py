"""Random numbers, against the fastest of PyTorch and both of NumPy's generators."""

from __future__ import annotations

import numpy as np
from harness import Work
from rows import Cases, M, Row, operands, row

ODD = 1_000_003


def drawing(count: int, dtype: str, ours: str, numpy: str, legacy: str) -> Cases:
    """`ours` serves PyTorch too. `$` is the library, `@x` an output and `@p` probabilities."""
    chances = np.random.default_rng(0).random(count)
    names = operands(x=np.zeros(count, dtype), p=chances.astype(dtype))
    names.update(n=count, new=np.random.default_rng(0), old=np.random.RandomState(0))
    names["shares"] = chances / chances.sum()
    statements = {
        "pyth": ours.replace("$", "pyth").replace("@", "p_"),
        "torch": ours.replace("$", "torch").replace("@", "t_"),
        "numpy": "new." + numpy.replace("@", "n_"),
        "legacy": "old." + legacy.replace("@", "n_"),
    }
    yield "", Work(statements, names)


def draws(name: str, target: float, count: int, dtype: str, *calls: str) -> Row:
    size = "1M" if count == M else f"{count:,}"
    return row("random", f"{name}, {size}", target, drawing, count, dtype, *calls)


# Name, target, type, then the calls: ours, NumPy's, and NumPy's legacy one.
AT_BOTH_SIZES = [
    ("rand", 3, "f", "$.rand(n)", "random(n, 'f')", "rand(n)"),
    ("rand, out=", 3, "f", "$.rand(n, out=@x)", "random(n, 'f', @x)", "rand(n)"),
    ("randn", 1.2, "f", "$.randn(n)", "standard_normal(n, 'f')", "randn(n)"),
    ("randn, out=", 1.2, "f", "$.randn(n, out=@x)", "standard_normal(n, 'f', @x)", "randn(n)"),
    ("randperm", 3, "l", "$.randperm(n)", "permutation(n)", "permutation(n)"),
    ("randperm, out=", 3, "l", "$.randperm(n, out=@x)", "permutation(n)", "permutation(n)"),
]
OTHERS = [
    ("rand, float64", "d", "@x.uniform_()", "random(n, 'd', @x)", "rand(n)"),
    ("randn, float64", "d", "@x.normal_()", "standard_normal(n, 'd', @x)", "randn(n)"),
    ("randint", "l", "$.randint(999, (n,))", "integers(999, size=n)", "randint(999, size=n)"),
    ("randint to 10^12", "l", "@x.random_(10**12)", "integers(0, 1e12, n)", "randint(0, 1e12, n)"),
    ("normal of tensors", "f", "$.normal(@p, @p)", "normal(@p, @p)", "normal(@p, @p)"),
    ("bernoulli_", "f", "@x.bernoulli_(0.3)", "random(n, 'f') < 0.3", "rand(n) < 0.3"),
    ("bernoulli of a tensor", "f", "$.bernoulli(@p)", "random(n, 'f') < @p", "rand(n) < @p"),
    ("exponential_", "f", "@x.exponential_()", "standard_exponential(n, 'f')", "exponential(1, n)"),
    ("exponential_, float64", "d", "@x.exponential_()", "exponential(1, n)", "exponential(1, n)"),
    (
        "randn, complex64",
        "f",
        "$.randn(n, dtype=$.complex64)",
        "standard_normal(2 * n, 'f')",
        "randn(2 * n)",
    ),
    ("poisson", "f", "$.poisson(@p * 20)", "poisson(@p * 20)", "poisson(@p * 20)"),
    ("cauchy_", "f", "@x.cauchy_()", "standard_cauchy(n)", "standard_cauchy(n)"),
    ("log_normal_", "f", "@x.log_normal_()", "lognormal(1, 2, n)", "lognormal(1, 2, n)"),
    ("geometric_", "l", "@x.geometric_(0.3)", "geometric(0.3, n)", "geometric(0.3, n)"),
]
CHOICES = [
    (f"multinomial, {name}", "f", f"@p.multinomial({call})", *[f"choice(n, {call}, shares)"] * 2)
    for name, call in [
        ("1,000 replaced", "1000, True"),
        ("all replaced", "n, True"),
        ("1,000 kept", "1000, False"),
        ("half kept", "n // 2, False"),
    ]
]

ROWS = [
    *(draws(name, goal, size, *rest) for name, goal, *rest in AT_BOTH_SIZES for size in (M, ODD)),
    *(draws(name, 1, ODD, *rest) for name, *rest in OTHERS),
    *(draws(name, 1, 100_003, *rest) for name, *rest in CHOICES),
]
