"""Every value of a tensor, laid out as Torch7 prints it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import pyth

# Each value is text, and a list of them takes several times that.
_MAX_VALUES = 10**8


def table(tensor: pyth.Tensor, line_size: int) -> str:
    size = f"of size {'x'.join(map(str, tensor.shape))}" if tensor.ndim else "with no dimension"
    footer = f"[{tensor.type()} {size}]"
    if tensor.numel() > _MAX_VALUES:
        raise ValueError(f"to_string: {footer} has over {_MAX_VALUES:,} values; use repr()")
    if tensor.numel() == 0:
        return footer
    numbers = tensor.reshape(-1).tolist()
    if tensor.is_complex():
        notation = _notation([part for number in numbers for part in (number.real, number.imag)])
    else:
        notation = _notation(numbers) if tensor.is_floating_point() else "d"
    cells = [format(number, notation) for number in numbers]
    # Every cell has room for a sign.
    width = 1 + max(len(cell.removeprefix("-")) for cell in cells)
    cells = [cell.rjust(width) for cell in cells]
    if tensor.ndim < 2:
        return "\n".join([*cells, footer])
    blocks = _blocks(cells, tensor.shape, max(1, (line_size + 1) // (width + 1)))
    return "\n\n".join(blocks) + f"\n{footer}"


def _notation(numbers: list[float]) -> str:
    sizes = [abs(number) for number in numbers if math.isfinite(number) and number != 0]
    if all(size.is_integer() and size < 1e9 for size in sizes):
        return ".0f"
    fits = min(sizes) >= 1e-3 and max(sizes) < 1e5
    return ".4f" if fits else ".4e"


def _blocks(cells: list[str], shape: tuple[int, ...], per_line: int) -> Iterator[str]:
    """Each matrix, or each block of its columns. Labels count from 1."""
    *outer, rows, columns = shape
    for number, index in enumerate(itertools.product(*(range(1, size + 1) for size in outer))):
        starts = range(number * rows * columns, (number + 1) * rows * columns, columns)
        for first in range(0, columns, per_line):
            end = min(first + per_line, columns)
            lines = [" ".join(cells[start + first : start + end]) for start in starts]
            if columns > per_line:
                lines.insert(0, f"Columns {first + 1} to {end}")
            if index and first == 0:
                lines.insert(0, f"({','.join(map(str, index))},.,.) =")
            yield "\n".join(lines)
