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

    def converted(operand: Tensor) -> Tensor:
        return pyth.empty_like(param, dtype=dtype).copy_(operand)

    # Often only the gradient is laid out otherwise.
    grad, buffers = converted(operands[1]), operands[2:]
    if param.dtype is dtype and try_update(update, (param, grad, *buffers)):
        return
    copies = [converted(written) for written in (param, *buffers)]
    try_update(update, (copies[0], grad, *copies[1:]))
    for written, copy in zip((param, *buffers), copies, strict=True):
        written.copy_(copy)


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
