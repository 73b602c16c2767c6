"""`slice_scatter`, `constant_pad_nd` and the like: writes to a view, in the form of functions."""

from __future__ import annotations

import pyth
from pyth._autograd.views import end_of, may_overlap
from pyth._core.arguments import as_int, dim_or_axis, normalize_dim, require_tensor
from pyth._core.declare import operation
from pyth._core.forms import write_out

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from pyth import Number, Tensor

MAX_FILLED_ELEMENTS = 1 << 15  # up to here, filling it all is quicker than filling each border


def _write(view: Tensor, src: Tensor) -> None:
    if require_tensor(src, "scatter", "src").shape != view.shape:
        raise ValueError(f"src must have shape {tuple(view.shape)}, got {tuple(src.shape)}")
    view.copy_(src)


def _replaced(input: Tensor, src: Tensor, view: Callable[[Tensor], Tensor]) -> Tensor:
    result = require_tensor(input, "scatter", "input").clone()
    _write(view(result), src)
    return result


@operation(method=True, composite=True)
def select_scatter(
    input: Tensor,
    src: Tensor,
    dim: int | None = None,
    index: int | None = None,
    *,
    axis: int | None = None,
) -> Tensor:
    """Return a copy with `src` in place of `input.select(dim, index)`."""
    return _replaced(input, src, lambda copy: copy.select(dim, index, axis=axis))


@operation(method=True, composite=True)
def slice_scatter(
    input: Tensor,
    src: Tensor,
    dim: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
    *,
    out: Tensor | None = None,
    axis: int | None = None,
) -> Tensor:
    """Return a copy with `src` in place of the slice `start:end:step` along `dim`."""
    op = "slice_scatter"
    dim = normalize_dim(dim_or_axis(dim, axis, op, 0), require_tensor(input, op, "input").ndim, op)
    if as_int(step, op, "step") < 1:
        raise ValueError(f"step must be positive, got {step}")
    key = (*[slice(None)] * dim, slice(start, end, step))
    return write_out(_replaced(input, src, lambda copy: copy[key]), out)


@operation(method=True, composite=True)
def diagonal_scatter(
    input: Tensor, src: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> Tensor:
    """Return a copy with `src` in place of `input.diagonal(offset, dim1, dim2)`."""
    return _replaced(input, src, lambda copy: copy.diagonal(offset, dim1, dim2))


@operation(method=True, composite=True)
def as_strided_scatter(
    input: Tensor,
    src: Tensor,
    size: Sequence[int],
    stride: Sequence[int],
    storage_offset: int | None = None,
) -> Tensor:
    """Return a copy with `src` in place of `input.as_strided(size, stride, storage_offset)`.

    If several elements of `input` share a memory location, the strides apply to its clone.
    """
    require_tensor(input, "as_strided_scatter", "input")
    whole = tuple(input.shape), input.stride(), input.storage_offset()
    if input.numel() == 0 or may_overlap(whole):
        return _replaced(input, src, lambda copy: copy.as_strided(size, stride, storage_offset))
    view = input.as_strided(size, stride, storage_offset)
    part = tuple(view.shape), view.stride(), view.storage_offset()
    start = min(whole[2], part[2])
    memory = input.new_zeros(max(end_of(whole), end_of(part)) - start)
    result = memory.as_strided(whole[0], whole[1], whole[2] - start).copy_(input)
    _write(memory.as_strided(part[0], part[1], part[2] - start), src)
    return result


@operation(method=True, composite=True)
def diagflat(input: Tensor, offset: int = 0) -> Tensor:
    """Return a square matrix with the flattened tensor on a diagonal, and zeros elsewhere."""
    return require_tensor(input, "diagflat", "input").flatten().diag(offset)


@operation(composite=True)
def constant_pad_nd(input: Tensor, pad: Sequence[int], value: Number = 0) -> Tensor:
    """Return a copy with borders of `value`. A negative width crops.

    `pad` has the widths before and after the last dimension, then the one before it, and so on.
    """
    op = "constant_pad_nd"
    shape = list(require_tensor(input, op, "input").shape)
    widths = [as_int(width, op, "each width") for width in pad]
    if len(widths) % 2 or len(widths) > 2 * len(shape):
        raise ValueError(f"expected pairs of widths for shape {tuple(shape)}, got {tuple(widths)}")
    kept, inside = input, [slice(None)] * len(shape)
    for dim, before, after in zip(range(-1, -len(shape) - 1, -1), widths[::2], widths[1::2]):  # noqa: B905
        length = shape[dim] + min(before, 0) + min(after, 0)
        if length < 0:
            raise ValueError(f"cannot crop shape {tuple(input.shape)} by {tuple(widths)}")
        if length < shape[dim]:
            kept = kept.narrow(dim, max(-before, 0), length)
        inside[dim] = slice(max(before, 0), max(before, 0) + length)
        shape[dim] += before + after
    layout = pyth.channels_last if len(shape) == 4 else pyth.channels_last_3d
    if input.is_contiguous() or not input.is_contiguous(memory_format=layout):
        layout = pyth.contiguous_format
    result = pyth.empty(shape, dtype=input.dtype, device=input.device, memory_format=layout)
    if result.numel() <= MAX_FILLED_ELEMENTS and any(width > 0 for width in widths):
        result.fill_(value)
    else:
        for dim, span in enumerate(inside):
            if span.start:
                result[(*inside[:dim], slice(span.start))].fill_(value)
            if span.stop is not None and span.stop < shape[dim]:
                result[(*inside[:dim], slice(span.stop, None))].fill_(value)
    result[tuple(inside)] = kept
    return result


@operation(composite=True)
def fill(input: Tensor, value: Tensor | Number) -> Tensor:
    """Return a tensor like `input` whose every element is `value`."""
    keeps_history = require_tensor(input, "fill", "input").requires_grad
    return (input.clone() if keeps_history else pyth.empty_like(input)).fill_(value)


@operation(composite=True)
def fill_(input: Tensor, value: Tensor | Number) -> Tensor:
    """The same as `Tensor.fill_`."""
    return require_tensor(input, "fill_", "input").fill_(value)


@operation(composite=True)
def zero_(input: Tensor) -> Tensor:
    """The same as `Tensor.zero_`."""
    return require_tensor(input, "zero_", "input").zero_()
