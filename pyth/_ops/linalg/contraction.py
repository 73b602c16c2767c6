"""Einstein's notation, as diagonals, sums and batches of matrix products."""

from __future__ import annotations

import re
from math import prod
from typing import NamedTuple

from pyth import Tensor, bfloat16, float16

_TERM = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")


class _Factor(NamedTuple):
    tensor: Tensor
    labels: list[str]  # one for each dimension

    def sizes(self, labels: list[str]) -> list[int]:
        return [self.tensor.size(self.labels.index(label)) for label in labels]

    def arranged(self, labels: list[str]) -> Tensor:
        return self.tensor.permute([self.labels.index(label) for label in labels])


def evaluate(equation: str, operands: list[Tensor]) -> Tensor:
    if not isinstance(equation, str):
        raise TypeError(f"einsum: equation must be a str, got {type(equation).__name__}")
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(operands):
        raise ValueError(f"einsum: {equation!r} has {len(terms)} operands, got {len(operands)}")
    factors = [_Factor(t, _labels(term, t.ndim)) for term, t in zip(terms, operands, strict=True)]
    sizes = _broadcast_sizes(factors)
    wanted = _output(right if arrow else None, factors)

    factors = [_spread(_diagonals(factor), sizes) for factor in factors]
    dtype = operands[0].dtype
    is_narrow = dtype in (float16, bfloat16) and all(t.dtype is dtype for t in operands)
    if is_narrow and _takes_steps(factors, wanted):  # a partial result may not fit 16 bits
        return evaluate(equation, [tensor.float() for tensor in operands]).to(dtype)
    result = factors.pop(0)
    while factors:
        other = factors.pop(0)
        result = _product(result, other, set(wanted).union(*(each.labels for each in factors)))
    return _summed(result, set(wanted)).arranged(wanted)


def _takes_steps(factors: list[_Factor], wanted: list[str]) -> bool:
    """Whether there is more to do than one sum or one product."""
    if len(factors) != 2:
        return len(factors) > 2
    return not set(factors[0].labels) ^ set(factors[1].labels) <= set(wanted)


def _labels(term: str, rank: int) -> list[str]:
    """The dimensions of `...` are numbered from its end, so that they line up as in a broadcast."""
    found = _TERM.fullmatch(term)
    if not found:
        raise ValueError(f"einsum: expected letters and at most one '...', got {term!r}")
    before, dots, after = found.groups()
    hidden = rank - len(before + after)
    if hidden < 0 or (hidden and not dots):
        raise ValueError(f"einsum: {term!r} does not fit a tensor of {rank} dimensions")
    return [*before, *(f"...[{place}]" for place in range(-hidden, 0)), *after]


def _broadcast_sizes(factors: list[_Factor]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for factor in factors:
        for label, size in zip(factor.labels, factor.tensor.shape, strict=True):
            known = sizes.get(label, 1)
            if size != known and 1 not in (size, known):
                raise ValueError(f"einsum: {label} has the sizes {known} and {size}")
            sizes[label] = known if size == 1 else size
    return sizes


def _output(term: str | None, factors: list[_Factor]) -> list[str]:
    used = [label for factor in factors for label in factor.labels]
    if term is None:
        once = [label for label in used if label.isalpha() and used.count(label) == 1]
        term = "..." + "".join(sorted(once))
    hidden = len({label for label in used if not label.isalpha()})
    labels = _labels(term, len(term) + (hidden - 3 if "..." in term else 0))
    if len(set(labels)) < len(labels) or not set(labels) <= set(used):
        raise ValueError(f"einsum: the output {term!r} must use the inputs' letters, each once")
    return labels


def _diagonals(factor: _Factor) -> _Factor:
    """Leaves each label once."""
    tensor, labels = factor
    for second, label in enumerate(labels):
        if (first := labels.index(label)) < second:
            if tensor.size(first) != tensor.size(second):
                raise ValueError(f"einsum: {label} is repeated in size {tuple(tensor.shape)}")
            rest = [other for place, other in enumerate(labels) if place not in (first, second)]
            return _diagonals(_Factor(tensor.diagonal(0, first, second), [*rest, label]))
    return factor


def _spread(factor: _Factor, sizes: dict[str, int]) -> _Factor:
    return _Factor(factor.tensor.expand([sizes[label] for label in factor.labels]), factor.labels)


def _summed(factor: _Factor, kept: set[str]) -> _Factor:
    dims = [dim for dim, label in enumerate(factor.labels) if label not in kept]
    labels = [label for label in factor.labels if label in kept]
    return _Factor(factor.tensor.sum(dims), labels) if dims else factor


def _product(a: _Factor, b: _Factor, needed: set[str]) -> _Factor:
    """Sums over each label that is not `needed` later."""
    dtype = a.tensor.dtype if a.tensor.dtype is b.tensor.dtype else None
    a, b = _summed(a, needed.union(b.labels)), _summed(b, needed.union(a.labels))
    batch = [label for label in a.labels if label in b.labels and label in needed]
    inner = [label for label in a.labels if label not in needed]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]

    def matrices(factor: _Factor, *groups: list[str]) -> Tensor:
        arranged = factor.arranged([label for group in groups for label in group])
        return arranged.reshape([prod(factor.sizes(group)) for group in groups])

    left, right = matrices(a, batch, rows, inner), matrices(b, batch, inner, columns)
    if inner and dtype is not None:  # a sum has made small integers int64
        left, right = left.to(dtype), right.to(dtype)
    result = left.bmm(right) if inner else left * right
    return _Factor(result.view(a.sizes(batch + rows) + b.sizes(columns)), batch + rows + columns)
