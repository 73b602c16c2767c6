"""Applies an optimizer's update to operands of any dtype and layout, under `no_grad`."""

from __future__ import annotations

import pyth
from pyth import Tensor
from pyth._ops.optimization.fused_update import Update, try_update

# What the kernel does not take is converted in pieces of this many elements, which stay in cache.
PIECE = 1 << 15


def apply_update(update: Update, operands: tuple[Tensor, ...]) -> None:
    """The operands are the parameter, its gradient and the rule's buffers."""
    if not try_update(update, operands):
        update_copies(update, operands)


def update_copies(update: Update, operands: tuple[Tensor, ...]) -> None:
    param = operands[0]
    if param.numel() > PIECE:
        dim = max(range(param.ndim), key=lambda d: (param.shape[d] > 1, param.stride(d)))
        length = max(PIECE * param.shape[dim] // param.numel(), 1)
        for piece in zip(*(operand.split(length, dim) for operand in operands), strict=True):
            update_copies(update, piece)
        return
    dtype = pyth.promote_types(param.dtype, pyth.float32)
    copies = tuple(pyth.empty_like(param, dtype=dtype).copy_(operand) for operand in operands)
    try_update(update, copies)
    for position in 0, *range(2, len(operands)):
        operands[position].copy_(copies[position])


def update_rows(update: Update, operands: tuple[Tensor, ...]) -> None:
    """For a sparse gradient: only the elements that it lists change, in the state too."""
    param, grad, *buffers = operands
    grad = grad.coalesce()
    index = tuple(grad.indices())
    if not grad.values().numel():
        return
    if not index:
        return apply_update(update, (param, grad.to_dense(), *buffers))
    written = [param, *buffers]
    rows = [tensor[index] for tensor in written]
    apply_update(update, (rows[0], grad.values(), *rows[1:]))
    for tensor, updated in zip(written, rows, strict=True):
        tensor[index] = updated
