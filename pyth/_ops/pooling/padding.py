"""`pad`, with borders that are constant, or that reflect, repeat or wrap the input."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pyth
from pyth._core.arguments import as_int, check_choice, require_tensor
from pyth._core.declare import functional, operation
from pyth._ops.pooling.kernels import add_borders

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from pyth import Tensor

__all__ = ["pad"]

MODES = "constant", "reflect", "replicate", "circular"


def pairs(widths: Sequence[int]) -> list[tuple[int, int, int]]:
    """Each dimension, from the last, with its widths before and after."""
    return [(-1 - i // 2, widths[i], widths[i + 1]) for i in range(0, len(widths), 2)]


def borders(
    padded: Tensor, dim: int, before: int, after: int, mode: str
) -> Iterator[tuple[Tensor, Tensor]]:
    """A view of each border, and one of the part of the interior that it repeats."""
    end = padded.size(dim) - after
    if mode == "reflect":
        sources = (before + 1, before), (end - 1 - after, after)
    elif mode == "circular":
        sources = (end - before, before), (before, after)
    else:
        sources = (before, 1), (end - 1, 1)
    for start, width, source in (0, before, sources[0]), (end, after, sources[1]):
        if width:
            yield padded.narrow(dim, start, width), padded.narrow(dim, *source)


@operation(module=None)
def fold_borders(input: Tensor, widths: Sequence[int], mode: str) -> Tensor:
    """The transpose of `add_borders`: each border is added to the part that it repeats."""
    total = input.clone()
    for dim, before, after in pairs(widths):
        for border, source in borders(total, dim, before, after, mode):
            if border.size(dim) == 1 or mode == "circular":
                source.add_(border)
            else:
                source.add_(border.flip(dim) if mode == "reflect" else border.sum(dim, True))
        total = total.narrow(dim, before, total.size(dim) - before - after)
    return total


@functional
def pad(
    input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None
) -> Tensor:
    """Return a copy with borders. A negative width crops.

    `pad` has the widths before and after the last dimension, then the one before it, and so on.
    `mode` is "constant", which fills them with `value`, "reflect", "replicate" or "circular".
    """
    if mode == "constant":
        return pyth.constant_pad_nd(input, pad, 0 if value is None else value)
    check_choice(mode, MODES, "pad", "mode")
    if value:
        raise ValueError(f"mode {mode!r} takes no value, got {value}")
    shape = tuple(require_tensor(input, "pad", "input").shape)
    widths = tuple([as_int(width, "pad", "each width") for width in pad])
    if len(widths) not in (2, 4, 6) or len(shape) - len(widths) // 2 not in (1, 2):
        raise ValueError(
            f"mode {mode!r} takes pairs of widths for 1 to 3 dimensions, after the channels and "
            f"perhaps a batch; got {widths} for shape {shape}"
        )
    for dim, before, after in pairs(widths):
        size, widest = shape[dim], max(before, after)
        if mode == "circular":  # which crops first, and so wraps what is left
            size += min(before, 0) + min(after, 0)
        least = widest + 1 if mode == "reflect" else widest if mode == "circular" else 1
        if size < least or (mode != "circular" and size + before + after < 1):
            raise ValueError(f"shape {shape} is too small to pad by {widths} in mode {mode!r}")
    if min(widths) >= 0:
        return add_borders(input, widths, mode)
    grown, cropped = tuple(max(width, 0) for width in widths), [min(width, 0) for width in widths]
    if mode == "circular":
        return add_borders(pyth.constant_pad_nd(input, cropped), grown, mode)
    return pyth.constant_pad_nd(add_borders(input, grown, mode), cropped)
