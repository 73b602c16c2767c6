"""`einsum`, as diagonals, sums and batched matmuls."""

from __future__ import annotations

import re
from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from pyth import Tensor, bfloat16, float16

_TERM = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")


class _Operand(NamedTuple):
    tensor: Tensor
    labels: list[str]  # one for each dimension

    def sizes(self, labels: list[str]) -> list[int]:
        return [self.tensor.size(self.labels.index(label)) for label in labels]

    def permuted(self, labels: list[str]) -> Tensor:
        return self.tensor.permute([self.labels.index(label) for label in labels])

    def expanded(self, sizes: dict[str, int]) -> _Operand:
        return _Operand(self.tensor.expand([sizes[label] for label in self.labels]), self.labels)


def evaluate(equation: str, tensors: Sequence[Tensor]) -> Tensor:
    if not isinstance(equation, str):
        raise TypeError(f"einsum: equation must be a str, got {type(equation).__name__}")
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(tensors):
        raise ValueError(f"einsum: {equation!r} has {len(terms)} operands, got {len(tensors)}")
    operands = [
        _Operand(t, _parse_labels(term, t.ndim)) for term, t in zip(terms, tensors, strict=True)
    ]
    sizes = _broadcast_sizes(operands)
    output = _output_labels(right if arrow else None, operands)

    operands = [_take_diagonals(operand).expanded(sizes) for operand in operands]
    dtype = tensors[0].dtype
    is_half = dtype in (float16, bfloat16) and all(t.dtype is dtype for t in tensors)
    if is_half and _has_intermediates(operands, output):  # a partial result may not fit 16 bits
        return evaluate(equation, [tensor.float() for tensor in tensors]).to(dtype)
    result = operands.pop(0)
    while operands:
        other = operands.pop(0)
        result = _contract(result, other, set(output).union(*(each.labels for each in operands)))
    return _sum_out(result, set(output)).permuted(output)


def _has_intermediates(operands: list[_Operand], output: list[str]) -> bool:
    """Whether there is more to do than one sum or one product."""
    if len(operands) != 2:
        return len(operands) > 2
    return not set(operands[0].labels) ^ set(operands[1].labels) <= set(output)


def _parse_labels(term: str, rank: int) -> list[str]:
    """The dimensions of `...` are numbered from its end, so that they line up as in a broadcast."""
    found = _TERM.fullmatch(term)
    if not found:
        raise ValueError(f"einsum: expected letters and at most one '...', got {term!r}")
    before, dots, after = found.groups()
    ellipsis_rank = rank - len(before + after)
    if ellipsis_rank < 0 or (ellipsis_rank and not dots):
        raise ValueError(f"einsum: {term!r} does not match a tensor of {rank} dimensions")
    return [*before, *(f"...[{dim}]" for dim in range(-ellipsis_rank, 0)), *after]


def _broadcast_sizes(operands: list[_Operand]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for operand in operands:
        for label, size in zip(operand.labels, operand.tensor.shape, strict=True):
            known = sizes.get(label, 1)
            if size != known and 1 not in (size, known):
                raise ValueError(f"einsum: sizes {known} and {size} of {label} do not broadcast")
            sizes[label] = known if size == 1 else size
    return sizes


def _output_labels(term: str | None, operands: list[_Operand]) -> list[str]:
    used = [label for operand in operands for label in operand.labels]
    if term is None:
        once = [label for label in used if label.isalpha() and used.count(label) == 1]
        term = "..." + "".join(sorted(once))
    ellipsis_rank = len({label for label in used if not label.isalpha()})
    labels = _parse_labels(term, len(term) + (ellipsis_rank - 3 if "..." in term else 0))
    if len(set(labels)) < len(labels) or not set(labels) <= set(used):
        raise ValueError(f"einsum: the output {term!r} must use the inputs' letters, each once")
    return labels


def _take_diagonals(operand: _Operand) -> _Operand:
    """Leaves each label once."""
    tensor, labels = operand
    for second, label in enumerate(labels):
        if (first := labels.index(label)) < second:
            if tensor.size(first) != tensor.size(second):
                shape = tuple(tensor.shape)
                raise ValueError(f"einsum: the repeated {label} has unequal sizes in shape {shape}")
            rest = [other for dim, other in enumerate(labels) if dim not in (first, second)]
            return _take_diagonals(_Operand(tensor.diagonal(0, first, second), [*rest, label]))
    return operand


def _sum_out(operand: _Operand, keep: set[str]) -> _Operand:
    dims = [dim for dim, label in enumerate(operand.labels) if label not in keep]
    labels = [label for label in operand.labels if label in keep]
    return _Operand(operand.tensor.sum(dims), labels) if dims else operand


def _contract(a: _Operand, b: _Operand, needed: set[str]) -> _Operand:
    """Sums over each label that is not `needed` later."""
    dtype = a.tensor.dtype if a.tensor.dtype is b.tensor.dtype else None
    a, b = _sum_out(a, needed.union(b.labels)), _sum_out(b, needed.union(a.labels))
    batch = [label for label in a.labels if label in b.labels and label in needed]
    inner = [label for label in a.labels if label not in needed]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]

    def matrices(operand: _Operand, *groups: list[str]) -> Tensor:
        permuted = operand.permuted([label for group in groups for label in group])
        return permuted.reshape([prod(operand.sizes(group)) for group in groups])

    left, right = matrices(a, batch, rows, inner), matrices(b, batch, inner, columns)
    if inner and dtype is not None:  # a sum has made small integers int64
        left, right = left.to(dtype), right.to(dtype)
    result = left.bmm(right) if inner else left * right
    return _Operand(result.view(a.sizes(batch + rows) + b.sizes(columns)), batch + rows + columns)
